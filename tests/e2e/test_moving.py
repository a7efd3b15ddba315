"""In the last round, folds are paused and resumed elsewhere so that all workers end together."""

import math

import pytest
import torch


class Remembers(torch.nn.Module):
    calls: list[int]

    def __init__(self):
        super().__init__()
        self.fc = torch.nn.Linear(6, 3)
        self.calls = [0]

    def forward(self, x):
        self.calls[0] += 1
        return self.fc(x) * (1 + 1 / self.calls[0])


def epochs_worth_a_move(lab, settings, ranks):
    """So many that, on this machine, a fold trains for far longer than a worker takes to start."""
    probe = lab.run(settings | {"train.epochs": 20, "run.move_folds": False}, "-j", ranks, name="probe")
    timing = probe.result(2)["time"]
    training = sum(timing.values()) - timing["start"]
    return math.ceil(20 * max(2, 15 * timing["start"]) / training)


@pytest.mark.parametrize("devices", [1, 2])
def test_a_moved_fold_ends_with_the_same_bytes_and_is_no_trouble(lab, devices):
    settings = lab.long_run() | {
        "folds.k": 3,
        "train.batch_size": 8,
        "run.checkpoint_seconds": 300,
        "run.retries": 0,
        "run.devices_per_fold": devices,
    }
    settings["train.epochs"] = epochs_worth_a_move(lab, settings, 2 * devices)
    run = lab.run(settings, "-j", 2 * devices)
    assert sorted(fold["moves"] for fold in run.folds()) == [0, 0, 1]
    assert [fold["attempts"] for fold in run.folds()] == [1, 1, 1]
    (moved,) = (fold for fold in run.folds() if fold["moves"])
    paused, resumed = run.attempts(moved["fold"])
    assert (paused["outcome"], resumed["outcome"]) == ("moved", "done")
    assert f"paused at step {moved['resumed_from_step']}, " in run.stderr
    assert "warning: main fold" not in run.stderr
    report = (run.folder / "report.html").read_text()
    assert "moved, so that all workers end together" in report
    assert "failed or crashed" not in report

    still = lab.run(settings | {"run.move_folds": False}, "-j", 2 * devices, name="still")
    assert [fold["moves"] for fold in still.folds()] == [0, 0, 0]
    assert run.outputs() == still.outputs()
    assert moved["health"]["steps"] == still.result(moved["fold"])["health"]["steps"]


def test_a_model_with_state_outside_its_checkpoints_stays_where_it_is(lab):
    settings = lab.table() | lab.script(Remembers()) | {"train.epochs": 500, "train.batch_size": 8}
    del settings["model.hidden"]
    run = lab.run(settings, "-j", 2)
    assert [fold["moves"] for fold in run.folds()] == [0, 0, 0]
    assert 'changes "calls", which no checkpoint holds' in lab("check", lab.experiment(settings)).stdout
    lab.script(torch.nn.Sequential(torch.nn.BatchNorm1d(6), torch.nn.Linear(6, 3)))
    assert "no checkpoint holds" not in lab("check", lab.experiment(settings), "--out", "other").stdout
