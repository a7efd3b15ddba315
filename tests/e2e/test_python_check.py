"""`cleanfold check --json`."""

import json

import pytest


def findings(lab, settings, *arguments, status=0):
    return json.loads(lab("check", lab.experiment(settings), *arguments, "--json", status=status).stdout)


def test_the_plan_is_that_of_the_run(lab):
    settings = lab.table() | {"train.epochs": 1, "arms.a": None, "arms.b.tune.train.lr": [0.1, 0.2]}
    found = findings(lab, settings | {"train.momentum": 0.5}, "--dump", "dump")
    assert found["errors"] == []
    assert [text for text in found["warnings"] if "train.momentum" in text]
    plan = found["plan"]
    assert plan["data"].items() >= {"samples": 120, "groups": 30, "class_counts": [40, 40, 40]}.items()
    assert plan["data"]["classes"] == ["a", "b", "c"]
    assert plan["arms"]["a"].items() >= {"network": "mlp", "input_shape": [6], "parameters": 163}.items()
    assert plan["arms"]["a"]["settings"]["preprocess.normalize"] == "train"
    assert plan["arms"]["b"]["tune"] == [{"train.lr": 0.1}, {"train.lr": 0.2}]
    assert (plan["run"]["folder"], plan["run"]["folds"]) == (str(lab.folder / "runs/exp"), 6)
    run = lab.run(settings, "--arm", "a", "--fold", 0)
    assert [fold["samples"] for fold in plan["folds"]] == [run.held_out(i).sum() for i in range(3)]


@pytest.mark.parametrize(
    ("changes", "arguments", "expected"),
    [
        ({"train.lrr": 1, "train.epochs": -1}, [], ["train.lrr", "train.epochs"]),
        ({"data.label": 'la"b\x1b'}, [], ["table.csv"]),
        ({"model.arch": "cnn"}, [], ["needs images"]),
        ({}, ["--jobs", "many"], ["--jobs"]),
        ({}, ["--unknown"], ["--unknown"]),
    ],
)
def test_each_error_is_an_entry(lab, changes, arguments, expected):
    found = findings(lab, lab.table() | changes, *arguments, status=2)
    assert found["plan"] is None
    assert len(found["errors"]) == len(expected)
    assert all(word in error for word, error in zip(expected, found["errors"], strict=True))


def test_a_refused_dump_leaves_the_plan(lab):
    found = findings(lab, lab.table(), "--dump", "table.csv", status=2)
    assert found["plan"]["data"]["samples"] == 120
    assert "is no folder" in found["errors"][0]
