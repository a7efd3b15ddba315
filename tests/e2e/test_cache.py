"""Building the cache in parts, and bringing it to the nodes."""

import fcntl
import os
import re
import signal
import subprocess
import time

import numpy as np
import pytest
from harness import finish, needs, wait_for
from PIL import Image

ROWS = 36


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """Settings for images that take a while to decode, and no time to train on."""
    folder = tmp_path_factory.mktemp("large")
    random = np.random.default_rng(0)
    for row in range(ROWS):
        (folder / "ab"[row % 2]).mkdir(exist_ok=True)
        blocks = Image.fromarray(random.integers(0, 256, (8, 8), np.uint8))
        blocks.resize((4000, 4000), Image.Resampling.NEAREST).save(folder / f"{'ab'[row % 2]}/{row}.jpg")
    return {
        "data.path": str(folder),
        "preprocess.size": [8, 8],
        "folds.k": 2,
        "model.arch": "mlp",
        "train.epochs": 1,
    }


def caches(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def built_alone(lab, settings):
    lab("check", lab.experiment(settings | {"run.cache_dir": "alone"}))
    return caches(lab.folder / "alone")


def test_a_killed_build_is_resumed(lab, slow):
    process, run = lab.start(slow)
    wait_for(lambda: list(run.folder.glob(f"cache/.drafts.*/claim-{ROWS // 2}")), "half of the cache")
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert not list(run.folder.glob("cache/*.samples"))
    assert re.search(rf"\d+ of {ROWS} samples were decoded already", lab.run(slow).stderr)
    assert caches(run.folder / "cache") == built_alone(lab, slow)


def test_ranks_share_the_build(lab, slow):
    process, run = lab.start(slow, before=lab.under_mpirun(3))
    drafts = wait_for(lambda: list(run.folder.glob("cache/.drafts.*/invitations/*")), "a build")[0].parents[1]
    # A draft's name holds the id of its writer, and the first is rank 0's.
    first = min(drafts.glob(".unfinished*"), key=lambda file: int(file.name.split(".")[-2]))
    os.kill(leader := int(first.name.split(".")[-2]), signal.SIGSTOP)
    wait_for((drafts / f"claim-{ROWS - 1}").exists, "the other ranks to reach the last sample")
    os.kill(leader, signal.SIGCONT)
    assert re.search(rf"\d+ of {ROWS} samples were decoded (by other processes|already)", finish(process))
    assert caches(run.folder / "cache") == built_alone(lab, slow)


def test_workers_wait_for_the_nodes_copy_and_read_it(lab):
    """The test holds the lock as a rank that is copying would, for longer than a worker may be silent."""
    stage = lab.folder / "node/stage"
    stage.mkdir(parents=True)
    settings = lab.images() | {"run.stage_dir": "${NODE_DISK}/stage", "run.stall_seconds": 3}
    settings |= {"run.lease_seconds": 3, "run.devices_per_fold": 2, "folds.k": 2, "train.epochs": 1}
    lock = os.open(stage, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    process, run = lab.start(settings, "-j", 2, env={"NODE_DISK": str(stage.parent)})
    wait_for(run.attempts, "a fold to start")
    time.sleep(4)
    assert not list(stage.iterdir())
    os.close(lock)
    finish(process)
    for log in ("log.txt", "log-member-1.txt"):
        assert f"reading the staged copy {stage}" in run.file(log).read_text()
    assert [fold["attempts"] for fold in run.folds()] == [1, 1]


def test_staging_copies_the_cache_and_changes_no_result(lab):
    settings = lab.images() | {"train.epochs": 1, "folds.k": 2}
    staged = lab.run(settings | {"run.stage_dir": "$NODE_DISK/new"}, "-j", 2, env={"NODE_DISK": "node"})
    assert caches(lab.folder / "node/new") == caches(staged.folder / "cache")
    unset = lab.run(settings | {"run.stage_dir": "$NODE_DISK/new"}, "-j", 1, name="unset")
    assert unset.stderr.count("$NODE_DISK is not set; the cache is read where it is") == 1
    assert unset.outputs() == staged.outputs()


def test_a_full_stage_is_a_warning(lab):
    (small := lab.folder / "small").mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "none", small], capture_output=True)
    needs(mounted.returncode == 0, "needs to mount a small file system")
    try:
        run = lab.run(lab.images() | {"train.epochs": 1, "folds.k": 2, "run.stage_dir": str(small)}, "-j", 1)
        assert run.stderr.count("free, and the cache needs") == 1
        assert not list(small.iterdir())
    finally:
        subprocess.run(["umount", small], check=True)
