"""Scores that rank samples do so by log-odds, which tell apart what probabilities round together."""

import numpy as np
import pytest
import torch
from harness import read_json
from scipy.special import log_softmax, logsumexp
from sklearn.metrics import average_precision_score, roc_auc_score
from torch import nn


def saturated(lab, outputs):
    """A network whose logits are `outputs` times a, near 100. Returns the settings, a and the labels."""
    y = np.arange(40) // 2 % 2
    a = (100 + y + np.random.default_rng(0).normal(size=40)).round(2)
    lines = [f"{a[i]},p{i // 2},{y[i]},{y[i]}\n" for i in range(40)]
    (lab.folder / "cases.csv").write_text("a,patient,label,twin\n" + "".join(lines))
    for name, sign in (("model.pt2", 1.0), ("reversed.pt2", -1.0)):
        model = nn.Linear(1, 2)
        model.weight.data = sign * torch.tensor(outputs)[:, None]
        model.bias.data = (1 - sign) * 100 * torch.tensor(outputs)
        lab.export(model, name=name)
    settings = {"data.path": "cases.csv", "data.group": "patient", "data.features": ["a"], "folds.k": 2}
    return settings | {"model.file": "model.pt2", "train.epochs": 0, "preprocess.normalize": "none"}, a, y


@pytest.mark.parametrize(
    ("task", "outputs"),
    [
        ({"data.label": "label"}, [0.0, 1.0]),
        ({"data.task": "multilabel", "data.label": ["label", "twin"]}, [1.0, 1.0]),
    ],
    ids=["classes", "labels"],
)
def test_folds_groups_and_ensembles_are_ranked_where_every_probability_is_one(lab, task, outputs):
    settings, a, y = saturated(lab, outputs)
    run = lab.run(settings | task | {"data.test": "cases.csv"})
    assert set(read_json(run.file("predictions.json"))["values"][1::2]) == {1}

    def expected(rows):
        of_groups = -logsumexp(-a[rows].reshape(-1, 2), 1)  # the order of the mean probabilities
        return {
            prefix + name: metric(truth, scores)
            for prefix, truth, scores in (("", y[rows], a[rows]), ("group_", y[rows][::2], of_groups))
            for name, metric in (("auc", roc_auc_score), ("average_precision", average_precision_score))
        }

    arm = run.summary["arms"]["main"]
    for found, rows in ((run.result(), run.held_out()), (arm["test"], slice(None))):
        assert {name: found["metrics"][name] for name in expected(rows)} == pytest.approx(expected(rows))
    auc = roc_auc_score(y, a)
    assert arm["out_of_fold"]["value"] == pytest.approx(auc)
    assert arm["out_of_fold"]["ci95"][0] < auc < arm["out_of_fold"]["ci95"][1]
    assert f"AUC {auc:.3f}" in (run.folder / "report.html").read_text()


def test_delongs_test_ranks_by_log_odds(lab):
    settings, a, y = saturated(lab, [0.0, 1.0])
    settings |= {"data.label": "label", "arms.up": None, "arms.down.model.file": "reversed.pt2"}
    run = lab.run(settings)
    delong = run.summary["comparisons"][0]["delong"]
    assert sorted([delong["auc_a"], delong["auc_b"]]) == pytest.approx(
        [roc_auc_score(y, -a), roc_auc_score(y, a)]
    )


class Positions(nn.Module):
    """Three classes at two positions."""

    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.tensor(64.0))

    def forward(self, x):
        return x.reshape(-1, 3, 2) * self.scale


def test_log_odds_are_each_class_against_the_rest_over_all_positions(lab):
    settings = lab.table() | lab.export(Positions()) | {"train.epochs": 0, "preprocess.normalize": "none"}
    saved = read_json(lab.run(settings, "--fold", 0).file("predictions.json"))
    x = np.loadtxt(lab.folder / "table.csv", np.float32, delimiter=",", skiprows=1, usecols=range(6))
    logs = logsumexp(log_softmax(64 * x[saved["rows"]].astype(float).reshape(-1, 3, 2), 1), 2)
    expected = np.stack([logs[:, c] - logsumexp(np.delete(logs, c, 1), 1) for c in range(3)], 1)
    assert expected.max() > 40
    np.testing.assert_allclose(np.reshape(saved["log_odds"], (-1, 3)), expected, atol=1e-9)
