"""The archive that CPack makes, and the conda recipe."""

import re
import subprocess
import tarfile

from harness import ROOT


def test_the_unpacked_archive_runs_its_own_demo(lab):
    cpack = re.findall("^CMAKE_CPACK_COMMAND:.*=(.*)", (lab.build / "CMakeCache.txt").read_text(), re.M)[0]
    subprocess.run([cpack, "--config", lab.build / "CPackConfig.cmake"], cwd=lab.folder, check=True)
    (archive,) = lab.folder.glob("*.tar.gz")
    with tarfile.open(archive) as files:
        files.extractall(lab.folder, filter="data")
    prefix = lab.folder / archive.name.removesuffix(".tar.gz")
    manual = prefix / "share/doc/cleanfold"
    assert all((manual / name).is_file() for name in ("LICENSE", "INSTALL.md", "docs/settings.md"))
    assert "libtorch=" in (manual / "packages.txt").read_text()
    lab.program = prefix / "bin/cleanfold"
    run = lab.run(manual / "configs/demo/demo.toml", "--fold", 0, "--set", "train.epochs=1")
    assert run.result(arm="pretrained")["status"] == "done"


def test_the_recipe_has_the_versions_of_the_project(lab):
    recipe = (ROOT / "packaging/conda/recipe.yaml").read_text()
    assert f'version: "{lab("--version").stdout.split()[-1]}"' in recipe
    for file in ("build.txt", "cpu.txt", "cuda.txt"):
        for name, version in re.findall(r"^([\w-]+)=([\d.]+)", (ROOT / "env" / file).read_text(), re.M):
            if name not in ("gxx", "sysroot_linux-64", "ccache", "gtest"):
                assert re.search(rf"- {name} (==)?{version}(\.\*| )", recipe), name
