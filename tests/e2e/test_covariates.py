"""Columns beside images."""

import json

import cleanfold
import numpy as np
import pandas as pd
import pytest
import torch
from safetensors import safe_open
from studies import CNN, pictures, save, table_of


def study(lab, rows=240, name="cases.csv", seed=0):
    """The ill are those with a spot, or old men."""
    random = np.random.default_rng(seed)
    spot, age, sex = random.random(rows) < 0.3, random.integers(20, 90, rows), random.choice(["F", "M"], rows)
    frame = pd.DataFrame({"age": age * 1.0, "sex": sex, "label": (spot | ((age > 50) & (sex == "M"))) * 1})
    frame.loc[::20, "age"] = np.nan
    frame["image"] = pictures(lab, spot, name.removesuffix(".csv"), seed=seed)
    return save(lab, frame, name) | CNN | {"data.features": ["age", "sex"], "train.epochs": 12}


def test_images_and_columns_together_beat_either_alone(lab):
    study(lab, rows=80, name="test.csv", seed=1)
    arms = {"arms.columns.data.input": False, "arms.images.data.features": [], "arms.both": None}
    images_only = {"preprocess.size": [16, 16], "augment.shift": 0.05, "data.test": "test.csv"}
    run = lab.run(study(lab) | images_only | arms, "-j", 2)
    assert "warning:" not in run.stderr
    for scores in (
        {name: arm["metrics"]["auc"]["mean"] for name, arm in run.summary["arms"].items()},
        {name: arm["test"]["metrics"]["auc"] for name, arm in run.summary["arms"].items()},
    ):
        assert scores["both"] > 0.95 > 0.9 > max(scores["columns"], scores["images"]), scores
        assert min(scores.values()) > 0.65
    assert table_of(run.folder / "columns/predictions.csv")["id"].tolist() == lab.cases["image"].tolist()
    assert all("test" in comparison for comparison in run.summary["comparisons"])
    assert not [arm for arm in run.summary["arms"].values() if arm["test"]["trained_on"]]
    shortcuts = {finding["where"] for finding in run.summary["audit"] if finding["kind"] == "shortcut"}
    assert "sex" in shortcuts  # which one arm with images was not given


def test_columns_are_coded_from_the_training_part_and_follow_the_model(lab):
    settings = study(lab) | {"train.epochs": 2}
    run = lab.run(settings, "--fold", 0)
    held_out, cases = run.held_out(0), lab.cases
    with safe_open(run.file("model.safetensors"), "np") as file:
        coding = json.loads(file.metadata()["cleanfold.covariates"])
    ages = cases["age"][~held_out]
    assert coding["columns"][0]["fill"] == pytest.approx(ages.mean())
    assert coding["scaling"]["std"] == pytest.approx([ages.fillna(ages.mean()).std(ddof=0), 1, 1])

    p = table_of(run.folder / "main/predictions.csv")["p_1"]
    model, images = cleanfold.load(run.folder).model(), torch.from_numpy(lab.x[held_out, None])
    assert model(images, columns=cases[held_out]).softmax(1)[:, 1].detach().numpy() == pytest.approx(
        p, abs=1e-5
    )
    with pytest.raises(ValueError, match="expected columns="):
        model(images)

    save(lab, cases[held_out][["sex", "image", "age"]].replace({"M": " m"}), "new.csv")
    assert "units" not in lab("predict", run.folder, "new.csv", "--out", "out.csv").stderr
    assert table_of(lab.folder / "out.csv")["p_1"].to_numpy() == pytest.approx(p, abs=1e-5)
    save(lab, cases.assign(age=cases["age"] * 365), "new.csv")
    assert (
        "and was 20 to 89; if their units" in lab("predict", run.folder, "new.csv", "--out", "out.csv").stderr
    )
    save(lab, cases[["image", "age"]], "new.csv")
    assert (
        'expected one column "sex"'
        in lab("predict", run.folder, "new.csv", "--out", "out.csv", status=2).stderr
    )

    save(lab, cases.assign(age=cases["age"] + 1), "cases.csv")
    assert "has changed" in lab.refused(settings)
    assert "the label cannot be a feature" in lab.refused(settings | {"data.features": ["label"]})


def test_columns_that_would_not_be_read_as_meant_are_named(lab):
    settings, cases = study(lab) | {"train.epochs": 0}, lab.cases
    assert "also in data.ignore" in lab.run(settings | {"data.ignore": ["age"]}, name="ignored").stderr
    save(lab, cases.assign(age=cases["age"].map("{:03.0f}Y".format, na_action="ignore")), "cases.csv")
    assert "remove the units" in lab.run(settings).stderr
    save(lab, lab.cases[:60], "cases.csv")
    assert "remove the units; otherwise" in lab.refused(settings)
    for limit in ">85", "≥ 86", "86+":
        save(lab, cases.assign(age=cases["age"].astype(object).mask(cases["age"] > 85, limit)), "cases.csv")
        assert f'found the limit "{limit}"' in lab.refused(settings)
