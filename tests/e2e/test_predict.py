"""`cleanfold predict` on tables, images and graphs, against the folds' weights in NumPy or PyTorch."""

import json
import shutil

import numpy as np
import pytest
import torch
from harness import read_csv
from PIL import Image
from safetensors import safe_open
from scipy.special import expit, softmax
from sklearn import metrics
from test_tasks import features, graph, write_table
from torch import nn
from torch.nn import functional


def predict(lab, data, *arguments, out="out.csv", run="runs/exp"):
    """The rows, the printed scores and the log."""
    done = lab("predict", run, data, "--out", out, *arguments)
    scores = dict(line.split(None, 1) for line in done.stdout.splitlines())
    return read_csv(lab.folder / out), scores, done.stderr


def refusal(lab, data, *arguments, out="out.csv"):
    return lab("predict", "runs/exp", data, "--out", out, *arguments, status=2).stderr


def numbers(rows, names):
    return np.array([[float(row[name]) for name in names] for row in rows])


def metadata(run, key, fold):
    with safe_open(run.file("model.safetensors", fold), "np") as file:
        return json.loads(file.metadata()[f"cleanfold.{key}"])


def mlp(run, fold, columns):
    """The outputs of a fold's network for a table, from its model.safetensors alone."""
    inputs = []
    for column in metadata(run, "columns", fold):
        cells = [str(cell) for cell in columns[column["name"]]]
        inputs += [[cell == category for cell in cells] for category in column["categories"]]
        if not column["categories"]:
            inputs.append([float(cell or column["fill"]) for cell in cells])
    scaling = metadata(run, "input", fold)
    x = (np.transpose(inputs) - scaling["mean"]) / scaling["std"]
    weights = run.weights(fold)
    hidden, head = sorted(
        {name.rpartition(".")[0] for name in weights}, key=lambda n: -len(weights[n + ".bias"])
    )
    x = np.maximum(x @ weights[hidden + ".weight"].T + weights[hidden + ".bias"], 0)
    return x @ weights[head + ".weight"].T + weights[head + ".bias"]


def clinic(lab):
    """Three classes from numbers, a gap and a site, one of which only fold 0 holds."""
    x, columns = features()
    site = np.where(np.arange(150) % 30 == 0, "isle", np.where(x[:, 2] > 0, "north", "south"))
    label = np.array(["low", "mid", "top"])[np.digitize(x[:, 0] + x[:, 1], [-0.6, 0.6])]
    columns |= {"site": site, "patient": [f"p{i}" for i in range(150)], "label": label}
    return write_table(lab, columns) | {"data.group": "patient", "train.epochs": 3}


def newcomers(lab, **changes):
    x = np.random.default_rng(5).normal(size=(40, 2)).round(4)
    columns = {
        "label": np.array(["low", "mid", "top"])[np.digitize(x.sum(1), [-0.6, 0.6])],
        "site": ["south", "isle", "mars", ""] * 10,
        "c": [""] * 40,
        "remark": ["free text"] * 40,
        "b": x[:, 1],
        "a": x[:, 0],
        "patient": ["p7", *(f"q{i}" for i in range(39))],
    } | changes
    write_table(lab, {name: cells for name, cells in columns.items() if cells is not None}, "new.csv")
    return columns


def test_a_table_gets_the_mean_of_the_folds_each_with_its_own_coding(lab):
    settings = clinic(lab)
    run = lab.run(settings | {"tune.model.hidden": [[8], [12]]})
    columns = newcomers(lab)
    rows, scores, log = predict(lab, "new.csv")
    assert ",".join(rows[0]) == "id,group,label,prediction,p_low,p_mid,p_top,disagreement"
    folds = np.array([softmax(mlp(run, fold, columns), 1) for fold in range(3)])
    mean = folds.mean(0)
    assert numbers(rows, ["p_low", "p_mid", "p_top"]) == pytest.approx(mean, abs=1e-5)
    dissent = (folds.argmax(2) != mean.argmax(1)).mean(0)
    assert dissent.any()
    assert numbers(rows, ["disagreement"]).ravel() == pytest.approx(dissent)
    predicted = [row["prediction"] for row in rows]
    assert float(scores["accuracy"]) == pytest.approx(
        metrics.accuracy_score(columns["label"], predicted), abs=1e-3
    )
    assert float(scores["loss"]) == pytest.approx(metrics.log_loss(columns["label"], mean), abs=1e-3)
    for words in ('"mars" in "site"', '40 of 40 in "c"', "1 patient or group (p7) of new.csv"):
        assert words in log

    newcomers(lab, label=None, patient=None)
    bare, scores, log = predict(lab, "new.csv")
    assert (bare, scores) == ([row | {"label": "", "group": ""} for row in rows], {})
    assert "trained on" not in log

    newcomers(lab, label=["TOP", ""] * 20)
    rows, scores, _ = predict(lab, "new.csv")
    assert [row["label"] for row in rows[:2]] == ["top", ""]
    assert scores["samples"] == "20 of 40 have labels"

    header, *lines = (lab.folder / "table.csv").read_text().splitlines()
    (lab.folder / "one.csv").write_text(f"{header}\n{lines[9].replace('p9', 'other')}\n")
    assert "1 identical sample (0)" in predict(lab, "one.csv")[2]

    newcomers(lab, label=["tip"] * 40, a=["?!"] * 40)
    errors = refusal(lab, "new.csv")
    assert (
        """new.csv:2: column "label": expected one of the run's classes (low, mid, top), found "tip\""""
        in errors
    )
    assert 'new.csv:2: column "a": expected a number' in errors
    newcomers(lab, b=None)
    assert 'expected one column "b"' in refusal(lab, "new.csv")


def test_targets_come_back_in_their_units(lab):
    x, columns = features()
    targets = {"u": 1000 + 50 * x[:, 0], "v": -x[:, 1]}
    run = lab.run(write_table(lab, columns | targets) | {"data.task": "regression", "data.label": ["u", "v"]})
    new = newcomers(lab, v=[0.5] * 40, u=range(980, 1020))
    rows, scores, _ = predict(lab, "new.csv")
    outputs = [metadata(run, "output", fold) for fold in range(3)]
    folds = np.array([mlp(run, fold, new) * own["std"] + own["mean"] for fold, own in enumerate(outputs)])
    assert numbers(rows, ["prediction_u", "prediction_v"]) == pytest.approx(folds.mean(0), abs=1e-3)
    assert numbers(rows, ["disagreement"]).ravel() == pytest.approx(folds.std(0, ddof=1).mean(1), abs=1e-3)
    truth = np.transpose([new["u"], new["v"]])
    assert float(scores["loss"]) == pytest.approx(metrics.mean_squared_error(truth, folds.mean(0)), rel=1e-3)


def test_lists_of_labels_follow_the_runs_labels(lab):
    x, columns = features()
    lists = ["|".join(name for name, value in zip("pqr", row, strict=True) if value > 0) for row in x]
    run = lab.run(write_table(lab, columns | {"label": lists}) | {"data.task": "multilabel"})
    new = newcomers(lab, label=["r", ""] * 20)
    rows, scores, _ = predict(lab, "new.csv")
    mean = np.mean([expit(mlp(run, fold, new)) for fold in range(3)], 0)
    assert numbers(rows, ["p_p", "p_q", "p_r"]) == pytest.approx(mean, abs=1e-5)
    assert numbers(rows[:2], ["label_p", "label_q", "label_r"]).tolist() == [[0, 0, 1], [0, 0, 0]]
    assert float(scores["auc"]) == pytest.approx(metrics.roc_auc_score([1, 0] * 20, mean[:, 2]), abs=1e-3)


def test_every_node_of_a_graph_is_predicted(lab):
    run = lab.run(graph(lab)[0], "--fold", 0)
    rows, scores, log = predict(lab, "table.csv")
    assert (len(rows), scores["samples"]) == (120, "96 of 120 have labels")
    held_out = read_csv(run.folder / "main/predictions.csv")
    assert numbers([rows[int(row["id"])] for row in held_out], ["p_1"]) == pytest.approx(
        numbers(held_out, ["p_1"]), abs=1e-5
    )
    assert f"{96 - len(held_out)} identical samples" in log


def pooled():
    return nn.Sequential(
        nn.Conv2d(1, 4, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 2)
    )


def applied(run, fold, images):
    model = pooled()
    model.load_state_dict({name: torch.tensor(values) for name, values in run.weights(fold).items()})
    scaling = metadata(run, "input", fold)
    x = (torch.tensor(images).float().unsqueeze(1) - scaling["mean"][0]) / scaling["std"][0]
    return functional.softmax(model(x), 1)[:, 1].detach().numpy()


def pictures(lab):
    lab.images()
    return lab.export(pooled()) | {"data.path": "images.npz", "folds.k": 3, "preprocess.normalize": "train"}


def test_images_are_read_from_any_layout_by_a_run_that_has_moved(lab):
    run = lab.run(pictures(lab))
    new = np.random.default_rng(3).integers(0, 200, (4, 8, 8), dtype=np.uint8)
    expected = np.mean([applied(run, fold, new) for fold in range(3)], 0)
    for name in ("flat", "classes/1"):
        (lab.folder / name).mkdir(parents=True)
        for i, image in enumerate(new):
            Image.fromarray(image).convert("RGB" if name == "flat" else "L").save(
                lab.folder / name / f"{i}.png"
            )
    (lab.folder / "list.csv").write_text("image\n" + "".join(f"flat/{i}.png\n" for i in range(4)))
    np.savez(lab.folder / "new.npz", images=new)
    shutil.rmtree(run.folder / "cache")
    (lab.folder / "images.npz").unlink()
    run.folder.rename(lab.folder / "moved")
    for data, first, label in [
        ("flat", "0.png", ""),
        ("classes/", "1/0.png", "1"),
        ("list.csv", "flat/0.png", ""),
        ("new.npz", "0", ""),
        ("flat/0.png", "0.png", ""),
    ]:
        rows = predict(lab, data, run="moved")[0]
        assert (rows[0]["id"], rows[0]["label"]) == (first, label)
        assert numbers(rows, ["p_1"]).ravel() == pytest.approx(
            expected[: 1 if "png" in data else 4], abs=1e-5
        )
    assert not list(lab.folder.glob(".cleanfold*"))


def test_images_of_another_size_are_resized_and_other_units_are_caught(lab):
    run = lab.run(pictures(lab), "--fold", 1)
    image = Image.fromarray(lab.x[0, ..., 0]).resize((16, 12))
    image.save(lab.folder / "large.png")
    rows, _, log = predict(lab, "large.png")
    small = np.array(image.resize((8, 8), Image.Resampling.BILINEAR))
    assert float(rows[0]["p_1"]) == pytest.approx(applied(run, 1, small[None])[0], abs=2e-3)
    assert "brought to [1, 8, 8]" in log
    assert "1 of 3 folds" in log

    Image.fromarray(lab.x[0, ..., 0] * np.uint16(257)).save(lab.folder / "deep.png")
    assert "expected 8-bit images" in refusal(lab, "deep.png")
    np.savez(lab.folder / "unit.npz", x=lab.x[..., 0] / 255)
    assert "if their units differ" in predict(lab, "unit.npz")[2]
    np.savez(lab.folder / "rows.npz", x=np.ones((3, 64)))
    assert "expected samples with shape [1, 8, 8]" in refusal(lab, "rows.npz")


def test_an_amended_fold_keeps_its_own_preprocessing(lab):
    settings = pictures(lab)
    lab.run(settings)
    run = lab.run(settings | {"preprocess.window": [20, 90]}, "--amend", "--fold", 2)
    x = lab.x[..., 0]
    expected = np.mean([applied(run, 0, x), applied(run, 1, x), applied(run, 2, x.clip(20, 90))], 0)
    assert numbers(predict(lab, "images.npz")[0], ["p_1"]).ravel() == pytest.approx(expected, abs=1e-5)


def test_rows_of_an_array_are_found_beside_their_table(lab):
    x, columns = features()
    np.save(lab.folder / "x.npy", x)
    run = lab.run(
        write_table(lab, {"fold": columns["fold"], "label": x[:, 0] > 0}) | {"data.array": "x.npy"},
        "--fold",
        0,
    )
    np.save(lab.folder / "new.npy", x[run.held_out(0)])
    held_out = read_csv(run.folder / "main/predictions.csv")
    write_table(lab, {"label": [row["label"] for row in held_out]}, "new.csv")
    for data in ("new.npy", "new.csv"):
        assert numbers(predict(lab, data)[0], ["p_True"]) == pytest.approx(
            numbers(held_out, ["p_True"]), abs=1e-5
        )
    assert "save the values of these rows as table.npy" in refusal(lab, "table.csv")


def test_what_is_missing_is_named_and_nothing_is_overwritten(lab):
    run = lab.run(pictures(lab) | {"arms.one": None, "arms.two": None}, "--arm", "one", "--fold", 0)
    assert "has the arms one, two; choose one with --arm" in refusal(lab, "images.npz")
    assert 'no fold of arm "two" is done' in refusal(lab, "images.npz", "--arm", "two")
    one = ("--arm", "one")
    for name in ("images.npz", "exp.toml", "runs/exp/one/predictions.csv"):
        before = (lab.folder / name).read_bytes()
        assert "is not overwritten" in refusal(lab, "images.npz", *one, out=name)
        assert (lab.folder / name).read_bytes() == before
    assert 'did you mean "images.npz"' in refusal(lab, "image.npz", *one)
    lab.export(pooled())
    assert "model.pt2 has changed" in refusal(lab, "images.npz", *one)
    (lab.folder / "model.pt2").unlink()
    run.file("model.safetensors", arm="one").unlink()
    errors = refusal(lab, "images.npz", *one)
    assert "model.pt2 is gone" in errors
    assert "fold-0/model.safetensors is gone" in errors
    assert not (lab.folder / "out.csv").exists()
