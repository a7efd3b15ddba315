"""pip installs the package, and nothing else, from the checkout, a wheel or a git URL."""

import os
import shutil
import subprocess
import sys
import tarfile

import cleanfold
import pytest
from harness import ROOT, needs

FILES = {
    file.relative_to(ROOT / "python").as_posix()
    for file in (ROOT / "python/cleanfold").rglob("*")
    if file.suffix in (".py", ".typed")
}


def python(*arguments, **options):
    return subprocess.run([sys.executable, "-B", *arguments], check=True, **options)


def wheel_from_the_sdist(folder):
    python("-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=ROOT)
    with tarfile.open(*folder.glob("*.tar.gz")) as sdist:
        names = {name.partition("/")[2].removeprefix("python/") for name in sdist.getnames()}
        sdist.extractall(folder, filter="data")
    assert names == FILES | {".gitignore", "LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}
    source = folder / f"cleanfold-{cleanfold.__version__}"
    python("-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=source)
    return folder / f"cleanfold-{cleanfold.__version__}-py3-none-any.whl"


def git_url(folder):
    """Of a new repository, as the checkout may have changes that are not committed."""
    needs(shutil.which("git"), "needs git")
    repository = folder / "repository"
    shutil.copytree(ROOT / "python", repository / "python")
    for name in ".gitignore", "LICENSE", "README.md", "pyproject.toml":
        shutil.copy(ROOT / name, repository)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in ["init", "-q"], ["add", "."], ["commit", "-qm", "Add the package"]:
        subprocess.run([*git, *command], cwd=repository, check=True)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize(
    "source", [lambda _: ROOT, wheel_from_the_sdist, git_url], ids=["checkout", "wheel", "git"]
)
def test_pip_installs_it(tmp_path, source):
    target = tmp_path / "installed"
    offline = ["--no-index", "--no-build-isolation", "--no-deps", "--no-compile", "--no-cache-dir"]
    python("-m", "pip", "install", "-q", *offline, "--target", target, source(tmp_path))
    installed = {file.relative_to(target).as_posix() for file in target.rglob("*") if file.is_file()}
    assert {name for name in installed if ".dist-info/" not in name} == FILES
    code = f"import cleanfold; assert cleanfold.__file__.startswith({str(target)!r})"
    python("-c", code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(target)})


def test_the_package_has_the_programs_version(lab):
    assert lab("--version").stdout.split()[-1] == cleanfold.__version__
