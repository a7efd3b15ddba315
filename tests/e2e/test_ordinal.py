"""Ordered classes: their order, the loss that knows it, and quadratic kappa."""

import numpy as np
import pytest
import torch
from harness import read_csv
from sklearn import metrics
from test_tasks import features, write_table
from torch import nn
from torch.nn import functional

GRADES = ["none", "mild", "moderate", "severe"]


def grades_of(x):
    return np.digitize(x[:, 0] + 0.3 * np.random.default_rng(1).normal(size=len(x)), [-0.6, 0.2, 1])


def graded(lab, names=GRADES, **more_columns):
    x, columns = features(240)
    y = grades_of(x)
    settings = write_table(lab, columns | {"label": np.array(names)[y]} | more_columns)
    return x, y, settings | {"data.task": "ordinal"}


def cumulative_losses(probabilities, truth):
    """For each sample, from rows of probabilities and of targets."""
    cuts = [values.cumsum(1)[:, :-1] for values in (probabilities, truth)]
    return functional.binary_cross_entropy(*cuts, reduction="none").mean(1)


def assert_scored_right(rows, scores):
    truth, predicted = ([GRADES.index(row[key]) for row in rows] for key in ("label", "prediction"))
    p = torch.tensor([[float(row[f"p_{name}"]) for name in GRADES] for row in rows], dtype=torch.float64)
    assert predicted == (p.cumsum(1) < 0.5).sum(1).tolist()
    expected = {
        "kappa": metrics.cohen_kappa_score(truth, predicted, weights="quadratic", labels=range(4)),
        "mae": metrics.mean_absolute_error(truth, predicted),
        "accuracy": metrics.accuracy_score(truth, predicted),
        "loss": cumulative_losses(p, torch.eye(4, dtype=torch.float64)[truth]).mean().item(),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    return expected["kappa"]


def test_grades_are_learned_scored_and_predicted_in_their_order(lab):
    _, _, settings = graded(lab)
    (lab.folder / "test.csv").write_text("a,b,c,label\n-2,0,0,none\n0.5,0,0,mild\n2,0,0,Severe\n")
    run = lab.run(settings | {"data.order": GRADES, "data.test": "test.csv"})
    assert (run.summary["primary_metric"], run.summary["classes"]) == ("kappa", GRADES)
    rows = read_csv(run.folder / "main/predictions.csv")
    for fold in range(3):
        own = [row for row in rows if row["fold"] == str(fold)]
        assert assert_scored_right(own, run.result(fold)["metrics"]) > 0.8
        assert run.result(fold)["health"]["verdict"] == "healthy"
    arm = run.summary["arms"]["main"]
    truth, predicted = ([GRADES.index(row[key]) for row in rows] for key in ("label", "prediction"))
    pooled = metrics.cohen_kappa_score(truth, predicted, weights="quadratic")
    assert arm["out_of_fold"]["value"] == pytest.approx(pooled)
    assert arm["out_of_fold"]["ci95"][0] < pooled < arm["out_of_fold"]["ci95"][1]
    assert_scored_right(read_csv(run.folder / "main/test-predictions.csv"), arm["test"]["metrics"])
    assert "quadratically weighted kappa" in (run.folder / "report.html").read_text()

    changed = settings | {"data.order": GRADES[::-1], "data.test": "test.csv"}
    assert "data.order: was" in lab.refused(changed, "--out", run.folder)


def test_the_loss_and_its_gradient_are_pytorchs_with_weights_and_smoothing(lab):
    x, y, settings = graded(lab, names=[8, 9, 10, 11])
    model, weights = nn.Linear(3, 4), [1.0, 2.0, 3.0, 4.0]
    settings |= lab.export(model) | {"train.class_weights": weights, "train.label_smoothing": 0.1}
    settings |= {"train.batch_size": 160, "train.accumulate": 3, "train.epochs": 1, "train.optimizer": "sgd"}
    run = lab.run(settings, "--fold", 0)
    inputs, labels = torch.tensor(x[~run.held_out(0)]).float(), torch.tensor(y[~run.held_out(0)])
    losses = cumulative_losses(model(inputs).softmax(1), 0.9 * torch.eye(4)[labels] + 0.1 / 4)
    loss = (losses * torch.tensor(weights)[labels]).sum() / torch.tensor(weights)[labels].sum()
    loss.backward()
    assert run.result()["health"]["loss"]["first"] == pytest.approx(loss.item(), rel=1e-5)
    stepped = (model.weight - 0.02 * model.weight.grad).detach().numpy()
    assert run.weights()["weight"] == pytest.approx(stepped, abs=1e-6)


def test_two_classes_train_as_a_classification_does(lab):
    _, _, settings = graded(lab, names=["no", "no", "yes", "yes"])
    ordered = lab.run(settings | {"data.order": ["no", "yes"]}, "--fold", 0)
    plain = lab.run(settings | {"data.task": "classification"}, "--fold", 0, name="plain")
    for name in ("loss", "auc", "accuracy"):
        assert ordered.result()["metrics"][name] == pytest.approx(plain.result()["metrics"][name], rel=1e-3)


def test_a_confident_mistake_keeps_a_finite_loss_and_gradient(lab):
    model = nn.Linear(3, 4)
    model.bias.data = torch.tensor([3000.0, 0, -1000, -3000])
    _, _, settings = graded(lab, names=range(4))
    health = lab.run(settings | lab.export(model) | {"train.epochs": 1}, "--fold", 0).result()["health"]
    assert health["incidents"] == []
    assert health["loss"]["first"] > 1000
    assert health["gradient_norm"]["min"] > 0.1


@pytest.mark.parametrize(
    "names",
    [
        ["-2", "0", "1.5", "10"],
        ["grade 8", "Grade 9", "grade 10", "grade 11"],
        ["0", "1+", "2+", "3+"],
        ["0_none", "1_mild", "2_moderate", "3_severe"],
        ["0.25 mm", "0.5 mm", "1 mm", "2 mm"],
    ],
)
def test_numbers_in_the_names_give_the_order(lab, names):
    said = lab("check", lab.experiment(graded(lab, names)[2])).stdout
    assert f"The order of the classes is {' < '.join(names)}," in said


@pytest.mark.parametrize(
    ("names", "order", "message"),
    [
        (GRADES, None, "do not show their order"),
        (["<10", "10-20", "20-30", ">30"], None, "do not show their order"),
        (["T1a", "T1b", "T2", "T3"], None, "do not show their order"),
        (["6 months", "1 year", "2 years", "5 years"], None, "do not show their order"),
        (["1 cm", "2 cm", "3 cm", "4 mm"], None, "do not show their order"),
        (["250", "500", '"1,000"', '"2,000"'], None, "do not show their order"),
        ([0, 1, 2, 99], None, "have a gap"),
        ([-1, 0, 1, 2], None, "-1 may be the lowest class"),
        (GRADES, ["none", "mild", "moderat", "severe"], 'list "moderate", and no sample has "moderat"'),
        (GRADES, [*GRADES, "Mild"], '"Mild" is there twice'),
    ],
)
def test_an_order_that_is_in_doubt_is_not_guessed(lab, names, order, message):
    assert message in lab.refused(graded(lab, names)[2] | ({"data.order": order} if order else {}))


def test_a_listed_class_without_samples_counts_as_a_step(lab):
    _, _, settings = graded(lab, names=[0, 1, 2, 4])
    run = lab.run(settings | {"data.order": [0, 1, 2, 3, 4], "train.epochs": 2}, "--fold", 0)
    assert run.summary["warnings"] == []
    rows = read_csv(run.folder / "main/predictions.csv")
    truth, predicted = ([int(row[key]) for row in rows] for key in ("label", "prediction"))
    expected = metrics.cohen_kappa_score(truth, predicted, weights="quadratic", labels=range(5))
    assert run.result()["metrics"]["kappa"] == pytest.approx(expected)


def test_patients_are_scored_by_their_mean_probabilities(lab):
    x, _ = features(240)
    patients = [f"p{grade}-{row % 3}-{row // 30}" for row, grade in enumerate(grades_of(x))]
    settings = graded(lab, patient=patients)[2] | {"data.order": GRADES, "data.group": "patient"}
    run = lab.run(settings, "--fold", 0)
    rows = read_csv(run.folder / "main/predictions.csv")
    means = []
    for patient in {row["group"] for row in rows}:
        own = [row for row in rows if row["group"] == patient]
        p = {f"p_{name}": np.mean([float(row[f"p_{name}"]) for row in own]) for name in GRADES}
        median = GRADES[(np.cumsum(list(p.values())) < 0.5).sum()]
        means.append(p | {"label": own[0]["label"], "prediction": median})
    scores = run.result()["metrics"]
    assert_scored_right(means, {name[6:]: scores[name] for name in scores if name.startswith("group_")})


@pytest.mark.parametrize("order", [[-1, 0, 1], [0, 1]])
def test_minus_one_is_a_class_only_if_the_order_lists_it(lab, order):
    _, y, settings = graded(lab, names=[-1, 0, 1, 1])
    run = lab.run(settings | {"data.order": order, "data.missing": "ignore", "train.epochs": 1}, "--fold", 0)
    assert run.summary["classes"] == [str(grade) for grade in order]
    assert run.summary["samples"] == (len(y) if -1 in order else (y > 0).sum())


def test_a_classification_of_grades_points_to_the_task(lab):
    settings = graded(lab)[2] | {"data.task": "classification", "metrics.primary": "kappa"}
    assert 'or set data.task = "ordinal"' in lab.refused(settings)
    assert '# task = "ordinal"' in lab("init", "table.csv").stdout
