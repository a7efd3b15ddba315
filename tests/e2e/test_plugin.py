"""The example plug-in, built outside the tree against an installed cleanfold."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from harness import CONFIGS, read_csv


def test_a_plugin_builds_against_the_installed_package_and_trains(lab):
    cache = dict(re.findall(r"^(\w+):\w+=(.*)", (lab.build / "CMakeCache.txt").read_text(), re.M))
    prefix, source = lab.folder / "installed", lab.folder / "plugin"
    shutil.copytree(CONFIGS / "plugin", source, ignore=shutil.ignore_patterns("build"))
    tools = [
        f"-D{key}={cache[key]}" for key in ("CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM")
    ]
    for arguments in (
        ["--install", lab.build, "--prefix", prefix],
        [
            "-S",
            source,
            "-B",
            source / "build",
            "-G",
            cache["CMAKE_GENERATOR"],
            f"-Dcleanfold_ROOT={prefix}",
            *tools,
        ],
        ["--build", source / "build"],
    ):
        done = subprocess.run([cache["CMAKE_COMMAND"], *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    lab.program = prefix / "bin/cleanfold"
    options = [f"--set=data.path={CONFIGS}/health/points.csv", "--set=run.device=cpu", "--set=run.threads=1"]
    run = lab.run(source / "experiment.toml", *options, "-j", 2)
    assert run.summary["arms"]["main"]["metrics"]["accuracy"]["mean"] > 0.85
    assert len({fold["start_state"]["weights_hash"] for fold in run.folds()}) == 5
    assert lab.run(source / "experiment.toml", *options, "--fold", 3, name="alone").model(3) == run.model(3)

    rows = [row for row in read_csv(run.folder / "main/predictions.csv") if row["fold"] == "0"]
    p = np.array([float(row["p_" + row["label"]]) for row in rows])
    assert run.result()["metrics"]["loss"] == pytest.approx(-((1 - p) ** 2 * np.log(p)).mean(), rel=1e-4)

    failed = lab.run(
        source / "experiment.toml", *options, "--fold", 0, "--set=train.lr=1e30", name="bad", status=1
    )
    (incident,) = failed.file("incidents").iterdir()
    assert json.loads((incident / "incident.json").read_text())[-1]["where"] in ("embed", "mix", "head")
    assert "as recorded" in lab("replay", incident).stdout


def test_a_library_that_is_no_plugin_is_refused(lab):
    (lab.folder / "text.so").write_text("not a library")
    assert "cannot be loaded" in lab.refused(lab.table() | {"model.file": "text.so"}, command="check")
    shutil.copy(np.linalg._umath_linalg.__file__, lab.folder / "other.so")
    assert "model.file other.so: it " in lab.refused(
        lab.table() | {"model.file": "other.so"}, command="check"
    )
