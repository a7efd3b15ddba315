"""Runs that span two hosts, which share the run directory and nothing else that cleanfold uses."""

import pytest
from harness import finish, wait_for
from hosts import two_hosts
from pausing import paused, slow_experiment


@pytest.fixture
def hosts(lab):
    with two_hosts(lab.folder) as hosts:
        yield hosts
        lab.kill_all()


def undisturbed(lab, settings):
    return lab.run(settings | {"run.checkpoint_seconds": 300}, "-j", 1, name="undisturbed").outputs()


def test_one_run_crosses_both_hosts(lab, hosts):
    settings = lab.table() | {"model.dropout": 0.3}
    run = lab.run(settings, before=hosts.across(lab.mpirun))
    assert [run.result(fold)["host"] for fold in (0, 1)] == ["alpha", "beta"]
    assert run.outputs() == undisturbed(lab, settings)


def test_a_host_that_is_cut_off_ends_the_job_and_the_next_run_finishes_it(lab, hosts):
    settings = slow_experiment(lab) | {"run.lease_seconds": 5}
    process, run = lab.start(settings, before=hosts.across(lab.mpirun))
    with paused(run, 0, 1):
        hosts.cable("down")
    output = process.communicate(timeout=120)[0]  # left to itself, mpirun waits for many minutes
    assert process.returncode != 0
    assert "rank 1 has been silent" in output
    assert "Stopped early" in output
    wait_for(lambda: not lab.processes(), "the end of every process on both hosts")

    hosts.cable("up")
    lab.run(settings | {"run.lease_seconds": 60}, before=hosts.across(lab.mpirun))
    assert run.outputs() == undisturbed(lab, settings)


def test_two_runs_from_two_hosts_never_train_the_same_fold(lab, hosts):
    settings = slow_experiment(lab)
    first, run = lab.start(settings, "-j", 1, before=hosts.on("alpha"))
    with paused(run, 0):
        second, _ = lab.start(settings, "-j", 1, before=hosts.on("beta"))
        wait_for(lambda: run.attempts(1), "the second run's first fold")
    finish(first)
    assert "on alpha; waiting for it" in finish(second)
    assert [len(run.attempts(fold)) for fold in range(3)] == [1, 1, 1]
    assert [run.result(fold)["host"] for fold in (0, 1)] == ["alpha", "beta"]
    assert run.outputs() == undisturbed(lab, settings)
