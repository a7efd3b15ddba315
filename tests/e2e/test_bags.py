"""One label for each patient, from bags or from the samples' predictions."""

import cleanfold
import numpy as np
import pytest
import torch
from sklearn import metrics
from studies import save, slices, table_of
from torch import nn

BAGS = {"data.bags": True}
NETWORK = """from torch import nn
def build(input_shape, outputs):
    body = nn.Conv2d(1, 8, 3), nn.ReLU(), nn.AdaptiveMaxPool2d(1), nn.Flatten()
    return nn.Sequential(*body, nn.Linear(8, outputs))
"""


def settings_of(lab, kind):
    settings = slices(lab) | BAGS
    if kind == "built-in":
        return settings | {"data.features": ["age", "sex"], "augment.shift": 0.05, "train.bag_size": 8}
    del settings["model.arch"], settings["model.channels"]
    if kind == "function":
        (lab.folder / "net.py").write_text(NETWORK)
        return settings | {"model.file": "net.py:build"}
    torch.manual_seed(0)
    layers = nn.Conv2d(1, 8, 3), nn.ReLU(), nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(8, 2)
    return settings | lab.script(nn.Sequential(*layers)) | {"preprocess.normalize": "train"}


@pytest.mark.parametrize("kind", ["built-in", "function", "saved"])
def test_attention_finds_the_one_slice_and_python_and_predict_agree_with_the_fold(lab, kind):
    run = lab.run(settings_of(lab, kind), "--fold", 0)
    rows, cases = table_of(run.folder / "main/predictions.csv"), lab.cases
    assert sorted(rows["id"]) == sorted(set(cases["patient"][run.held_out(0)]))
    assert rows["label"].value_counts().tolist() == [10, 10]
    assert run.result()["metrics"]["auc"] == metrics.roc_auc_score(rows["label"], rows["p_1"]) > 0.9

    attention = table_of(run.folder / "main/attention.csv").merge(cases, left_on="id", right_on="image")
    assert len(attention) == run.held_out(0).sum()
    assert attention.groupby("group")["attention"].sum().to_numpy() == pytest.approx(1, abs=1e-5)
    ill = attention[attention["label"] == 1]
    assert ill.loc[ill.groupby("group")["attention"].idxmax(), "spot"].mean() >= 0.8

    model = cleanfold.load(run.folder).model()
    lab("predict", run.folder, "slices.csv", "--out", "out.csv")
    predicted = table_of(lab.folder / "out.csv").set_index("id")["p_1"]
    assert len(predicted) == 60
    for _, row in rows.iterrows():
        own = cases["patient"] == row["id"]
        bag = torch.from_numpy(lab.x[own, None])
        with torch.no_grad():
            assert model(bag, columns=cases[own]).softmax(1)[0, 1].item() == pytest.approx(
                row["p_1"], abs=1e-4
            )
            weights = attention["attention"][attention["group"] == row["id"]]
            assert model.attention(bag).numpy() == pytest.approx(weights, abs=1e-4)
        assert predicted[row["id"]] == pytest.approx(row["p_1"], abs=1e-5)


def test_a_frozen_backbone_sees_each_slice_once_and_gives_what_it_would_without_the_cache(lab):
    settings = slices(lab) | BAGS | {"model.freeze": True, "train.epochs": 3}
    run = lab.run(settings | {"arms.once": None, "arms.again.model.reuse_features": False}, "--fold", 0)
    count = len(lab.cases)
    assert run.file("log.txt", arm="once").read_text().count(f"computed {count} of {count} samples") == 1
    once, again = (table_of(run.folder / arm / "predictions.csv")["p_1"] for arm in ("once", "again"))
    assert once.to_numpy() == pytest.approx(again, abs=1e-4)


def test_a_bag_larger_than_a_pass_is_scored_whole_and_two_ranks_give_the_same_attention(lab):
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(24), [700] + [5] * 23)
    np.savez(
        lab.folder / "tiles.npz", x=random.normal(size=(len(patient), 4)), y=patient % 2, patient=patient
    )
    settings = {"data.path": "tiles.npz", "data.group": "patient", "folds.k": 2, "train.epochs": 0} | BAGS
    alone = lab.run(settings)
    shared = lab.run(settings | {"run.devices_per_fold": 2}, "-j", 2, name="shared")
    weights = table_of(alone.folder / "main/attention.csv")
    assert (weights["attention"][weights["group"] == "0"] > 0).sum() == 700
    assert table_of(shared.folder / "main/attention.csv")["attention"].to_numpy() == pytest.approx(
        weights["attention"], abs=1e-6
    )


@pytest.mark.parametrize("pooling", ["mean", "max"])
def test_a_patient_is_positive_if_any_slice_is_and_has_the_mean_or_the_highest_prediction(lab, pooling):
    settings = slices(lab) | {"data.label": "spot", "train.epochs": 2, "metrics.group_prediction": pooling}
    run = lab.run(settings | {"data.group_label": "any", "metrics.primary": "group_auc"})
    rows = table_of(run.folder / "main/predictions.csv")
    expected = rows.groupby("group").agg({"label": "max", "p_1": pooling, "fold": "first"})
    patients = table_of(run.folder / "main/group-predictions.csv").set_index("group").sort_index()
    assert patients["label"].tolist() == expected["label"].tolist()
    assert patients["p_1"].to_numpy() == pytest.approx(expected["p_1"])
    for fold, own in expected.groupby("fold"):
        assert run.result(fold)["metrics"]["group_auc"] == pytest.approx(
            metrics.roc_auc_score(own["label"], own["p_1"])
        )

    mixed = lab.run(settings, "--fold", 0, name="mixed")
    assert table_of(mixed.folder / "main/group-predictions.csv")["label"].isna().any()


def test_bags_are_compared_with_slices_by_patient_on_the_folds_and_on_test_data(lab):
    slices(lab, patients=30, name="test.csv", seed=1)
    settings = slices(lab) | {"data.label": "spot", "data.group_label": "any", "data.test": "test.csv"}
    run = lab.run(settings | {"train.epochs": 1, "arms.slices": None, "arms.bags.data.bags": True}, "-j", 2)
    assert run.summary["primary_metric"] == "group_auc"

    def gap(file):
        arms = [table_of(run.folder / arm / file) for arm in ("bags", "slices")]
        return np.subtract(*(metrics.roc_auc_score(rows["label"], rows["p_1"]) for rows in arms))

    (comparison,) = run.summary["comparisons"]
    assert comparison["out_of_fold"]["difference"] == pytest.approx(gap("group-predictions.csv"))
    assert comparison["test"]["difference"] == pytest.approx(gap("test-group-predictions.csv"))
    assert comparison["test"]["units"] == 30
    assert "compare them by group_auc" in lab("compare", run.folder, "--metric", "auc", status=2).stderr


def test_bags_without_groups_or_without_one_label_are_refused_with_the_remedy(lab):
    settings = slices(lab) | BAGS
    assert 'data.group_label = "any"' in lab.refused(settings | {"data.label": "spot"})
    assert "there are no groups" in lab.refused(settings | {"data.group": False})
    run = lab.run(settings | {"train.epochs": 0}, "--fold", 0)
    save(lab, lab.cases[["image"]], "new.csv")
    assert "there are no groups" in lab("predict", run.folder, "new.csv", "--out", "out.csv", status=2).stderr
