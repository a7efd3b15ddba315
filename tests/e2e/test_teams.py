"""One fold on several ranks (run.devices_per_fold), on the CPU."""

import os
import signal

import numpy as np
import pytest
from harness import finish, read_csv, wait_for
from torch import nn

PAIR = {"run.devices_per_fold": 2}


@pytest.mark.parametrize(
    ("ranks", "batch"), [(2, 32), (3, 13)], ids=["even shares", "uneven shares and a member without samples"]
)
def test_a_shared_fold_matches_the_same_fold_on_one_rank(lab, ranks, batch):
    settings = lab.table() | {
        "train.batch_size": batch,
        "train.class_weights": [1, 2, 3],
        "train.clip_norm": 1,
    }
    one = lab.run(settings, "--fold", 0, name="one")
    team = lab.run(settings | {"run.devices_per_fold": ranks}, "--fold", 0)
    assert team.result()["health"]["steps"] == one.result()["health"]["steps"]
    for name, values in one.weights().items():
        np.testing.assert_allclose(team.weights()[name], values, atol=2e-5)
    alone, shared = (read_csv(run.folder / "main/predictions.csv") for run in (one, team))
    assert [row["id"] for row in shared] == [row["id"] for row in alone]
    assert [float(row["p_a"]) for row in shared] == pytest.approx(
        [float(row["p_a"]) for row in alone], abs=1e-4
    )


def test_two_teams_share_four_ranks(lab):
    run = lab.run(lab.images() | PAIR | {"train.lr": 0.02}, before=lab.under_mpirun(4))
    assert {fold["rank"] for fold in run.folds()} == {0, 2}
    assert run.summary["arms"]["main"]["metrics"]["auc"]["mean"] > 0.9
    assert run.weights()["stages.0.bn.num_batches_tracked"] == run.result()["health"]["steps"]


@pytest.mark.parametrize("victim", ["leader", "member"])
def test_the_death_of_one_member_restarts_the_team(lab, victim):
    settings = lab.long_run() | PAIR | {"train.epochs": 40, "scaler.init_scale": 2.0**20}
    process, run = lab.start(settings, "--fold", 0)
    run.wait_for_checkpoint()
    leader = run.attempts()[0]["pid"]
    (member,) = [
        pid for pid, command in lab.processes().items() if "worker train" in command and pid != leader
    ]
    os.kill(leader if victim == "leader" else member, signal.SIGKILL)
    finish(process)
    assert run.result()["attempts"] == 2
    assert run.result()["resumed_from_step"] > 0
    assert run.result()["health"]["skipped_steps"] > 0
    assert run.outputs() == lab.run(settings, "--fold", 0, name="undisturbed").outputs()


def test_a_team_stops_together(lab):
    process, run = lab.start(lab.table() | PAIR | {"train.epochs": 10**6}, "-j", 2)
    wait_for(lambda: run.file("progress.json").exists(), "training")
    process.terminate()
    finish(process, 75)
    assert run.attempts()[0]["outcome"] == "stopped"
    assert not lab.processes()


class BeyondFp16(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Linear(6, 8), nn.Linear(8, 3)

    def forward(self, x):
        return self.head(self.body(x) * 1e6) / 1e6


def test_a_team_fails_and_recovers_together(lab):
    settings = lab.table() | lab.export(BeyondFp16()) | PAIR | {"train.precision": "fp16"}
    failed = lab.run(settings, "--fold", 0, status=1)
    assert len(failed.incidents()["forward_overflow"]["samples"]) == 32
    assert failed.result()["attempts"] == 1
    run = lab.run(settings | {"health.on_failure": "recover"}, "--fold", 0, name="recovered")
    assert run.result()["precision"] == "bf16"
