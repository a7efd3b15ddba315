"""Decoded samples that a command needs only while it runs end with it, however it ends."""

import os
import shutil
import signal
import subprocess

import pytest
from harness import needs, wait_for


def start_and_hold(lab, *arguments):
    """Returns the command once it has decoded the data and waits for a worker that never answers."""
    needs(shutil.which("setpriv"), "needs setpriv (util-linux)")
    worker = lab.folder / "worker"
    worker.write_text("#!/bin/sh\nexec setpriv --pdeathsig KILL sleep 600\n")
    worker.chmod(0o755)
    process = subprocess.Popen(
        [lab.program, *arguments],
        cwd=lab.folder,
        env=lab.env | {"TMPDIR": str(lab.folder / "tmp"), "CLEANFOLD_WORKER": str(worker)},
        start_new_session=True,
    )
    wait_for(lambda: "sleep 600 " in lab.processes().values(), "the worker")
    (scratch,) = (lab.folder / "tmp").iterdir()
    assert scratch.stat().st_mode & 0o777 == 0o700
    assert list(scratch.glob("*.samples"))
    return process


@pytest.fixture
def experiment(lab):
    (lab.folder / "tmp").mkdir()
    return lab.experiment(lab.images() | {"folds.k": 2, "train.epochs": 1})


def left(lab):
    return list((lab.folder / "tmp").iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_check_leaves_nothing(lab, experiment, number):
    process = start_and_hold(lab, "check", experiment)
    os.killpg(process.pid, number)
    assert process.wait() == 75
    assert not left(lab)


@pytest.mark.parametrize("command", ["check", "predict"])
def test_a_killed_command_leaves_nothing(lab, experiment, command):
    arguments = [experiment]
    if command == "predict":
        arguments = [lab.run(experiment, "--fold", 0).folder, "images.npz", "--out", "tmp/new.csv"]
    process = start_and_hold(lab, command, *arguments)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    wait_for(lambda: not lab.processes(), "the end of every process")
    assert not left(lab)


def test_the_next_check_removes_what_a_lost_machine_left_and_no_more(lab, experiment):
    process = start_and_hold(lab, "check", experiment)
    (lab.folder / "tmp/cleanfold-notes").mkdir()
    temporary = {"TMPDIR": str(lab.folder / "tmp")}
    lab("check", experiment, env=temporary)
    assert len(left(lab)) == 2
    # The remover goes first. If it were only stopped, the kernel would wake it as its parent dies.
    (remover,) = (pid for pid, command in lab.processes().items() if "rm -rf" in command)
    os.kill(remover, signal.SIGKILL)
    lab.kill_all()
    process.wait()
    assert len(left(lab)) == 2
    lab("check", experiment, env=temporary)
    assert left(lab) == [lab.folder / "tmp/cleanfold-notes"]
