"""Several labels, regression, tables with text and gaps, graphs, and augmentation of whole samples."""

import json

import numpy as np
import pytest
import torch
from harness import CONFIGS, read_csv
from safetensors import safe_open
from sklearn import metrics
from torch import nn
from torch.nn import functional


def write_table(lab, columns, name="table.csv"):
    rows = [columns, *zip(*columns.values(), strict=True)]
    (lab.folder / name).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return {"data.path": name, "folds.column": "fold", "model.hidden": [16], "train.lr": 0.02}


def features(rows=150):
    x = np.random.default_rng(0).normal(size=(rows, 3)).round(4)
    return x, {"a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "fold": np.arange(rows) % 3}


def values_of(run, fold=0):
    saved = json.loads(run.file("predictions.json", fold).read_text())
    return np.reshape(saved["values"], (len(saved["rows"]), -1))


def test_several_labels_are_learned_and_scored_as_scikit_learn_does(lab):
    x, columns = features()
    y = (x[:, :2] > [0, 0.8]).astype(int)
    settings = write_table(lab, columns | {"p": y[:, 0], "q": y[:, 1]})
    run = lab.run(settings | {"data.task": "multilabel", "data.label": ["p", "q"]}, "--fold", 0)
    truth, scores = y[run.held_out(0)], run.result()["metrics"]
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(truth, values_of(run)))
    assert scores["loss"] == pytest.approx(metrics.log_loss(truth.ravel(), values_of(run).ravel()))
    assert scores["auc"] > 0.95


def test_balanced_labels_weigh_their_positives_as_pytorch_does(lab):
    x, columns = features()
    y = (x[:, :2] > [0, 0.8]).astype(int)
    model = nn.Linear(3, 2)
    settings = write_table(lab, columns | {"p": y[:, 0], "q": y[:, 1]}) | lab.export(model)
    settings |= {"data.task": "multilabel", "data.label": ["p", "q"], "train.class_weights": "balanced"}
    run = lab.run(settings | {"train.batch_size": 100, "train.accumulate": 3}, "--fold", 0)
    inputs, targets = (torch.tensor(values[~run.held_out(0)]).float() for values in (x, y))
    weights = (1 - targets).sum(0) / targets.sum(0)
    expected = functional.binary_cross_entropy_with_logits(model(inputs), targets, pos_weight=weights)
    assert run.result()["health"]["loss"]["first"] == pytest.approx(expected.item(), rel=1e-5)


def test_regression_works_in_any_units_and_never_sees_held_out_targets(lab):
    x, columns = features()
    y = 2e9 + 30 * x[:, 0] - 10 * x[:, 1]
    task = {"data.task": "regression", "train.precision": "fp16"}
    run = lab.run(write_table(lab, columns | {"label": y}) | task, "--fold", 0)
    scores = run.result()["metrics"]
    assert scores["rmse"] == pytest.approx(
        metrics.root_mean_squared_error(y[run.held_out(0)], values_of(run))
    )
    assert scores["loss"] == pytest.approx(scores["rmse"] ** 2)
    assert scores["r2"] > 0.95
    assert (run.summary["primary_metric"], run.history()[0]["train_accuracy"]) == ("rmse", None)

    other = write_table(lab, columns | {"label": np.where(run.held_out(0), -5, y)})
    assert lab.run(other | task, "--fold", 0, name="other").model() == run.model()


def test_a_regression_that_learns_nothing_is_flagged(lab):
    settings = write_table(lab, features()[1] | {"label": np.random.default_rng(1).normal(size=150)})
    run = lab.run(settings | {"data.task": "regression", "train.lr": 1e-5}, "--fold", 0)
    assert [flag["kind"] for flag in run.result()["health"]["flags"]] == ["never_beats_majority"]


def test_categories_and_fillings_come_from_the_training_part(lab):
    x, columns = features()
    site = np.random.default_rng(1).choice(["north", "south", "west"], 150).astype(object)
    gaps = np.arange(150) % 7 == 0
    columns |= {"a": np.where(gaps, "", x[:, 0].astype(str)), "site": site, "label": site == "south"}
    run = lab.run(write_table(lab, columns), "--fold", 0)
    assert run.result()["metrics"]["accuracy"] > 0.95
    held_out = run.held_out(0)
    with safe_open(run.file("model.safetensors"), "np") as file:
        coded = {column["name"]: column for column in json.loads(file.metadata()["cleanfold.columns"])}
    assert coded["a"]["fill"] == pytest.approx(x[~held_out & ~gaps, 0].mean(), abs=1e-6)
    assert coded["site"]["categories"] == ["north", "south", "west"]

    columns |= {"site": np.where(held_out, "east", site), "a": np.where(held_out, "1000", columns["a"])}
    assert lab.run(write_table(lab, columns), "--fold", 0, name="other").model() == run.model()


def graph(lab, labels=None):
    """Two communities whose features alone say little. Every fifth node has no label."""
    random = np.random.default_rng(0)
    x, columns = features(120)
    y = np.arange(120) // 60
    x[:, 0] += 1.5 * y
    links = np.triu(random.random((120, 120)) < np.where(y[:, None] == y, 0.12, 0.004), 1)
    source, target = links.nonzero()
    write_table(lab, {"source": source, "target": target}, "edges.csv")
    cells = np.where(np.arange(120) % 5 == 0, "", (y if labels is None else labels).astype(str))
    settings = write_table(lab, columns | {"a": x[:, 0], "label": cells})
    return (
        settings | {"data.edges": "edges.csv", "preprocess.normalize": "none", "train.epochs": 40},
        x,
        links,
    )


def test_gcn_is_kipf_and_wellings_and_never_sees_held_out_labels(lab):
    settings, x, links = graph(lab)
    run = lab.run(settings, "--fold", 0)
    assert run.result()["health"]["steps"] == 40
    assert run.result()["metrics"]["accuracy"] > 0.9
    nodes = [int(row["id"]) for row in read_csv(run.folder / "main/predictions.csv")]
    assert nodes == [node for node in range(0, 120, 3) if node % 5]

    adjacency = links + links.T + np.eye(120)
    adjacency /= np.sqrt(np.outer(adjacency.sum(0), adjacency.sum(0)))
    w = run.weights()
    hidden = np.maximum(adjacency @ x @ w["hidden.0.weight"].T + w["hidden.0.bias"], 0)
    expected = torch.tensor(adjacency @ hidden @ w["fc.weight"].T + w["fc.bias"]).softmax(1)
    np.testing.assert_allclose(values_of(run), expected[nodes], atol=1e-5)

    wrong = np.arange(120) // 60 ^ (np.arange(120) % 3 == 0)
    assert lab.run(graph(lab, wrong)[0], "--fold", 0, name="other").model() == run.model()


def test_cora(lab, data):
    paths = [f"--set=data.path={data}/cora/nodes.csv", f"--set=data.edges={data}/cora/edges.csv"]
    run = lab.run(CONFIGS / "cora.toml", *paths, "--fold", 0, "--arm", "gcn", "--set", "train.epochs=40")
    assert run.result(arm="gcn")["metrics"]["accuracy"] > 0.84


class Recorder(nn.Module):
    """Keeps the last batch that it was trained on, and the last that it scored."""

    def __init__(self):
        super().__init__()
        self.head = nn.Linear(1, 2)
        self.register_buffer("trained", torch.zeros(40, 1, 16, 32))
        self.register_buffer("scored", torch.zeros(1, 16, 32))

    def forward(self, x):
        if x.size(0) == 40:
            self.trained.copy_(x)
        elif not self.training:
            self.scored.copy_(x[0])
        return self.head(x.mean((2, 3)))


def augmented(lab, image, changes, name="exp"):
    np.savez(lab.folder / "images.npz", x=np.broadcast_to(image, (60, 16, 32)), y=np.arange(60) % 2)
    settings = {"data.path": "images.npz", "folds.k": 3, "train.epochs": 1, "train.batch_size": 40}
    weights = lab.run(settings | lab.script(Recorder()) | changes, "--fold", 0, name=name).weights()
    np.testing.assert_array_equal(weights["scored"][0], image, "held-out samples stay as they are")
    return weights["trained"][:, 0]


def test_flips_mirror_the_chosen_axis_of_some_samples(lab):
    image = np.arange(512, dtype=np.float32).reshape(16, 32)
    batch = augmented(lab, image, {"augment.flip": ["y"]})
    mirrored = [np.array_equal(sample, image[::-1]) for sample in batch]
    assert mirrored == [not np.array_equal(sample, image) for sample in batch]
    assert 10 < sum(mirrored) < 30


def test_a_rotation_is_rigid_in_an_image_that_is_not_square(lab):
    batch = augmented(lab, np.indices((16, 32), np.float32)[1], {"augment.rotate": 40})
    along_x, along_y = batch[:, 8, 17] - batch[:, 8, 16], batch[:, 9, 16] - batch[:, 8, 16]
    np.testing.assert_allclose(np.hypot(along_x, along_y), 1, atol=1e-4)
    angles = np.degrees(np.arctan2(along_y, along_x))
    assert -40 <= angles.min() < -25 < 25 < angles.max() <= 40


def test_a_crop_stays_inside_and_intensities_keep_their_bounds(lab):
    ramp = np.indices((16, 32), np.float32)[1] + 1
    cropped = augmented(lab, ramp, {"augment.crop": 0.5})[:, 1:-1, 1:-1]
    slopes = np.diff(cropped, axis=2)
    assert 0.5 <= slopes.min() < 0.6 < 0.9 < slopes.max() <= 1.001
    np.testing.assert_allclose(np.ptp(slopes, axis=(1, 2)), 0, atol=1e-4)

    batch = augmented(lab, ramp, {"augment.brightness": 3, "augment.contrast": 0.2}, "intensity")
    assert 2 < np.abs(batch.mean((1, 2)) - ramp.mean()).max() <= 3
    assert 0.1 < np.abs(batch.std((1, 2)) / ramp.std() - 1).max() <= 0.2
    assert (augmented(lab, ramp, {"augment.noise": 2}, "noise") - ramp).std() == pytest.approx(2, rel=0.03)


def test_columns_that_give_the_label_or_the_patient_away_are_warned_of(lab):
    columns = features(60)[1] | {"label": np.arange(60) // 30}

    def warnings(more, **settings):
        return lab("check", lab.experiment(write_table(lab, columns | more) | settings)).stderr

    assert not warnings({})
    assert "gives the label away" in warnings({"code": 7 + columns["label"]})
    assert "looks like an id" in warnings({"nr": np.arange(1, 61)})
    visits = {"case": [f"c{i}" for i in range(60)], "patient": [f"p{i // 2}" for i in range(60)]}
    assert '"patient" looks like a patient id' in warnings(
        visits, **{"data.group": "case", "data.ignore": ["patient"]}
    )

    run = lab.run(write_table(lab, columns | {"code": columns["label"]}), "--fold", 0)
    for text in run.stdout, run.summary["warnings"][0], (run.folder / "report.html").read_text():
        assert "gives the label away" in text
