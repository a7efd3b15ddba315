"""Fixtures of the tests that run the built programs as a user would."""

import json
import subprocess
from pathlib import Path

import pytest
from cluster import private_cluster, without_slurm
from harness import Lab, needs

ROOT = Path(__file__).resolve().parents[2]


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, default=(ROOT / "build/bin").resolve().parent)
    parser.addoption("--data", type=Path, default=ROOT.parent / "shared/data")
    parser.addoption("--all-networks", action="store_true", help="compare every network of zoo.py")
    parser.addoption("--simulated-gpu", action="store_true", help="the tests of a GPU use the stand-in")


def pytest_sessionfinish(session):
    """Lets ctest show a suite whose tests all skipped as skipped."""
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if session.exitstatus == 0 and "passed" not in stats:
        session.exitstatus = 77


@pytest.fixture
def lab(request, tmp_path):
    lab = Lab(request.config.getoption("--build").resolve(), tmp_path)
    yield lab
    lab.kill_all()


@pytest.fixture
def simulated(request):
    return request.config.getoption("--simulated-gpu")


@pytest.fixture
def gpus(lab, simulated):
    """How many there are. Without any the test skips, in CI too."""
    if simulated:
        lab.simulate_gpu()
    worker = lab.env.get("CLEANFOLD_WORKER", lab.program.with_name("cleanfold-worker"))
    answer = subprocess.run([worker, "inspect"], input="[]", capture_output=True, text=True, check=True)
    count = len(json.loads(answer.stdout)["gpus"])
    assert count > 0 or not simulated
    if count == 0:
        pytest.skip("needs a GPU, and a build with CUDA (./dev test --cuda -L gpu)")
    return count


@pytest.fixture
def data(request):
    folder = request.config.getoption("--data")
    needs(folder.exists(), "needs the public data sets (CLEANFOLD_TEST_DATA in docs/development.md)")
    return folder.resolve()


@pytest.fixture(scope="module")
def cluster():
    with private_cluster() as cluster:
        yield cluster


@pytest.fixture
def slurm(cluster, lab):
    lab.env = without_slurm(lab.env) | cluster.variables
    yield cluster
    cluster.clear()
