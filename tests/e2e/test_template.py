"""Workers are forks of a process that has loaded LibTorch once."""

import os
import signal
from pathlib import Path

import pytest
from harness import finish, wait_for
from pausing import paused, slow_experiment


def templates(lab):
    return [pid for pid, command in lab.processes().items() if "cleanfold-worker template" in command]


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


@pytest.mark.parametrize(("launcher", "count"), [("cleanfold", 1), ("mpirun", 2)])
def test_ranks_share_a_template_or_have_their_own_and_ps_shows_the_folds(lab, launcher, count):
    before = lab.under_mpirun(2) if launcher == "mpirun" else ()
    process, run = lab.start(slow_experiment(lab) | {"train.epochs": 10**6}, "-j", 2, before=before)
    for fold in (0, 1):
        run.wait_for_checkpoint(fold)
    workers = [run.attempts(fold)[0]["pid"] for fold in (0, 1)]
    for fold, pid in enumerate(workers):
        assert lab.processes()[pid].strip() == f"{lab.program}-worker train main fold {fold}"
    assert len(templates(lab)) == count
    assert {parent_of(pid) for pid in workers} == set(templates(lab))
    process.send_signal(signal.SIGUSR1)
    finish(process, 75)
    wait_for(lambda: not lab.processes(), "the templates to end")


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_dead_template_is_replaced_and_costs_no_attempt(lab, ranks):
    settings = slow_experiment(lab) | {"run.retries": 0}
    process, run = lab.start(settings, "-j", ranks)
    with paused(run, *range(ranks)):
        (first,) = templates(lab)
        os.kill(first, signal.SIGKILL)
    with paused(run, 2):
        (second,) = templates(lab)
        assert second != first
    finish(process)
    assert [fold["attempts"] for fold in run.folds()] == [1, 1, 1]
    assert run.outputs() == lab.run(settings, name="undisturbed").outputs()


def test_a_killed_rank_takes_its_suspended_worker_and_the_template_with_it(lab):
    process, run = lab.start(slow_experiment(lab), "-j", 1)
    with paused(run, 0):
        process.kill()
        wait_for(lambda: not lab.processes(), "the worker and the template to end")


def test_workers_get_the_users_environment(lab):
    script = lab.folder / "worker.sh"
    script.write_text(f'#!/bin/sh\necho "$PATH $UCX_MEM_EVENTS" >>seen\nexec {lab.program}-worker "$@"\n')
    script.chmod(0o755)
    del lab.env["UCX_MEM_EVENTS"]
    lab.run(lab.table(), "--fold", 0, env={"CLEANFOLD_WORKER": str(script)})
    assert (lab.folder / "seen").read_text().splitlines() == [lab.env["PATH"] + " "] * 2


def test_ranks_that_started_early_end_when_the_plan_is_refused(lab):
    assert "no such arm" in lab.refused(lab.table(), "-j", 2, "--arm", "other")
    assert not lab.processes()
