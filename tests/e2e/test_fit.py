"""Focal loss, balanced sampling, and the flags for a poor fit."""

import cleanfold
import numpy as np
import pytest
import torch
from sklearn import metrics
from studies import clinic, save, table_of
from torchvision.ops import sigmoid_focal_loss


def flags(run):
    return {flag["kind"]: flag["message"] for flag in run.result()["health"]["flags"]}


@pytest.mark.parametrize("task", ["classification", "multilabel"])
def test_the_focal_loss_is_torchvisions(lab, task):
    settings = clinic(lab, share=0.4) | {"train.lr": 0.0, "train.epochs": 1, "train.focal_gamma": 1.5}
    cases = lab.cases.assign(label=(lab.cases["label"] == "ill") * 1, old=(lab.cases["age"] > 60) * 1)
    save(lab, cases, "clinic.csv")
    del settings["data.positive"]
    columns = ["label", "old"] if task == "multilabel" else ["label"]
    run = lab.run(settings | {"data.task": task, "data.label": columns}, "--fold", 0)
    trained = cases[~run.held_out(0)]
    logits = cleanfold.load(run.folder).model()(torch.tensor(trained[["marker", "noise"]].to_numpy()))
    logits = logits if task == "multilabel" else logits.diff()
    expected = sigmoid_focal_loss(logits, torch.tensor(trained[columns].to_numpy()).float(), -1, 1.5, "mean")
    assert run.history()[0]["train_loss"] == pytest.approx(expected.item(), rel=1e-5)


def test_balanced_sampling_finds_a_rare_class_and_its_worse_loss_is_explained(lab):
    run = lab.run(clinic(lab, rows=1200, share=0.1) | {"train.sampling": "balanced"}, "--fold", 0)
    assert min(run.result()["metrics"][rate] for rate in ("sensitivity", "specificity")) > 0.6
    assert "on purpose" in flags(run)["worse_than_baseline"]


def test_a_network_that_memorises_is_flagged_against_the_training_parts_class_shares(lab):
    random = np.random.default_rng(0)
    y = (random.random(150) < 0.4) * 1
    np.savez(lab.folder / "noise.npz", x=random.normal(size=(150, 30)), y=y)
    run = lab.run({"data.path": "noise.npz", "train.epochs": 30, "train.lr": 0.01}, "--fold", 0)
    truth = table_of(run.folder / "main/predictions.csv")["label"]
    baseline = metrics.log_loss(truth, np.full(len(truth), y[~run.held_out(0)].mean()))
    assert run.result()["metrics"]["loss"] > run.result()["baseline_loss"] == pytest.approx(baseline)
    assert run.result()["health"]["verdict"] == "warning"
    assert "memorised" in flags(run)["worse_than_baseline"]
    assert "memorised" in run.stdout


def test_too_short_a_training_is_flagged_and_a_long_enough_one_is_not(lab):
    settings = clinic(lab, share=0.5, gap=3) | {"model.hidden": [64], "train.lr": 0.0003}
    assert list(flags(lab.run(settings | {"train.epochs": 2}, "--fold", 0, name="short"))) == ["undertrained"]
    assert flags(lab.run(settings | {"train.epochs": 60}, "--fold", 0, name="long")) == {}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"train.sampling": "balanced", "train.class_weights": "balanced"}, "a second time"),
        ({"train.focal_gamma": 2, "data.task": "ordinal"}, 'data.task = "ordinal" cannot use it'),
        ({"metrics.threshold": 0.3, "data.task": "regression"}, 'data.task = "regression" cannot use it'),
    ],
)
def test_settings_that_do_not_suit_are_refused(lab, setting, message):
    assert message in lab.refused(clinic(lab) | setting)
