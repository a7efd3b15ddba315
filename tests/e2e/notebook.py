"""Makes the test's own process that of a user who calls the package."""

import pytest


@pytest.fixture(autouse=True)
def in_the_lab(lab, monkeypatch):
    for name, value in lab.env.items():
        monkeypatch.setenv(name, value)
    for name in "CLEANFOLD_PYTHON", "CLEANFOLD_CACHE", "CLEANFOLD_WORKER":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(lab.program.parent), prepend=":")
    monkeypatch.chdir(lab.folder)
