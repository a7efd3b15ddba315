"""With data.missing = "ignore", what is not known plays no part in the loss or the scores."""

import numpy as np
import pytest
import torch
from harness import read_csv
from sklearn.metrics import mean_absolute_error, roc_auc_score

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(90, 2)).round(3)
UNKNOWN = np.arange(90)[:, None] % 5 == [1, 3]
SETTINGS = {"data.path": "t.csv", "data.features": ["a", "b"], "data.label": ["u", "v"], "folds.k": 3}


def table(lab, task):
    values = (
        X + RANDOM.normal(size=X.shape).round(3)
        if task == "regression"
        else (X + RANDOM.normal(size=X.shape) > 0) * 1
    )
    marks = ["", "NA"] if task == "regression" else ["", "-1.0"]
    cells = np.where(UNKNOWN, np.array(marks)[np.arange(90) % 2, None], values.astype(str))
    lines = [",".join([*map(str, x), *y]) for x, y in zip(X, cells, strict=True)]
    (lab.folder / "t.csv").write_text("\n".join(["a,b,u,v", *lines, "0,0,,"]) + "\n")
    return values, SETTINGS | {"data.task": task, "data.missing": "ignore"}


@pytest.mark.parametrize(
    ("task", "prefix", "metric", "reference"),
    [("multilabel", "p_", "auc", roc_auc_score), ("regression", "prediction_", "mae", mean_absolute_error)],
)
def test_the_scores_are_scikit_learns_over_what_is_known(lab, task, prefix, metric, reference):
    values, settings = table(lab, task)
    assert 'data.missing = "ignore"' in lab.refused(settings | {"data.missing": "error"})
    run = lab.run(
        settings | {"train.epochs": 5, "model.hidden": [8], "arms.main": None, "arms.b.train.lr": 0.01}
    )
    rows = read_csv(run.folder / "main/predictions.csv")
    assert len(rows) == 90
    for fold in range(3):
        scores = []
        for column, name in enumerate("uv"):
            known = [row for row in rows if row["fold"] == str(fold) and not UNKNOWN[int(row["id"]), column]]
            truth = [values[int(row["id"]), column] for row in known]
            scores.append(reference(truth, [float(row[prefix + name]) for row in known]))
        assert run.result(fold)["metrics"][metric] == pytest.approx(np.mean(scores), abs=1e-4)
    assert "nan" not in (run.folder / "main/predictions.csv").read_text().lower()
    assert "left out of the loss" in (run.folder / "report.html").read_text()
    lab("predict", run.folder, "t.csv", "--arm", "main", "--out", "new.csv")
    assert len(read_csv(lab.folder / "new.csv")) == 91


@pytest.mark.parametrize("passes", [1, 3])
def test_a_step_is_pytorchs_over_what_is_known(lab, passes):
    values, settings = table(lab, "multilabel")
    model = torch.nn.Linear(2, 2)
    step = {"train.epochs": 1, "train.batch_size": 90, "train.accumulate": passes, "train.optimizer": "sgd"}
    run = lab.run(
        settings | lab.export(model) | step | {"train.lr": 0.5, "train.weight_decay": 0}, "--fold", 0
    )
    train = ~run.held_out()
    known = torch.tensor(~UNKNOWN[train])
    logits = model(torch.tensor(X[train]).float())
    torch.nn.functional.binary_cross_entropy_with_logits(
        logits[known], torch.tensor(values[train]).float()[known]
    ).backward()
    np.testing.assert_allclose(
        run.weights()["weight"], (model.weight - 0.5 * model.weight.grad).detach(), atol=1e-6
    )


def test_rows_without_a_class_are_left_out_and_keep_their_ids(lab):
    labels = ["1", "0", "-1", "", "1", "0"] * 4
    (lab.folder / "t.csv").write_text(
        "x,label\n" + "".join(f"{i},{label}\n" for i, label in enumerate(labels))
    )
    run = lab.run({"data.path": "t.csv", "data.missing": "ignore", "folds.k": 2, "train.epochs": 1})
    found = {int(row["id"]): row["label"] for row in read_csv(run.folder / "main/predictions.csv")}
    assert found == {i: label for i, label in enumerate(labels) if label in ("0", "1")}
