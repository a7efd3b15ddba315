"""Writes scikit-learn's metrics and folds. Usage: folds.py OUT_DIR DATA_DIR"""

import csv
import json
import sys
from pathlib import Path

import numpy as np
from scipy import optimize, special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, StratifiedGroupKFold

# name: (file, label, group)
TABLES = {
    "chest-xray": ("chest-xray/metadata.csv", "projection", "patient_id"),
    "parkinsons": ("parkinsons/parkinsons.csv", "status", "subject"),
    "flowers": ("flowers/metadata.csv", "label", "photographer"),
    "digits": ("tables/digits.csv", "label", None),
    "breast_cancer": ("tables/breast_cancer.csv", "label", None),
}


def expected_metrics(labels, probabilities, positive):
    predicted = probabilities.argmax(axis=1)
    binary = probabilities.shape[1] == 2
    present = [positive] if binary else np.unique(labels)
    seen = [positive] if binary else np.union1d(labels, predicted)
    return {
        "loss": metrics.log_loss(labels, probabilities, labels=range(probabilities.shape[1])),
        "accuracy": metrics.accuracy_score(labels, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, predicted),
        "f1": metrics.f1_score(
            labels, predicted, average="binary" if binary else "macro", pos_label=present[0] if binary else 1
        ),
        "auc": np.mean([metrics.roc_auc_score(labels == c, probabilities[:, c]) for c in present]),
        "average_precision": np.mean(
            [metrics.average_precision_score(labels == c, probabilities[:, c]) for c in present]
        ),
        "sensitivity": metrics.recall_score(labels, predicted, labels=present, average="macro"),
        "specificity": np.mean([metrics.recall_score(labels != c, predicted != c) for c in seen]),
    }


def further_metrics(labels, probabilities):
    """Of two classes, the second is positive."""
    predicted, width = probabilities.argmax(axis=1), probabilities.shape[1]
    classes = [1] if width == 2 else range(width)

    def precision(pairs):
        return np.nanmean([metrics.precision_score(*pair, zero_division=np.nan) for pair in pairs])

    found = {
        "ppv": precision((labels == c, predicted == c) for c in classes),
        "npv": precision((labels != c, predicted != c) for c in classes),
        "mcc": metrics.matthews_corrcoef(labels, predicted),
        "brier": metrics.brier_score_loss(labels, probabilities),
    }
    if width > 2:
        return found
    log_odds = special.logit(probabilities[:, 1])
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(log_odds[:, None], labels)
    return found | {
        "calibration_slope": fit.coef_.item(),
        "calibration_intercept": optimize.brentq(
            lambda a: (special.expit(a + log_odds) - labels).sum(), -20, 20
        ),
        "kappa": metrics.cohen_kappa_score(labels, predicted),
    }


def metric_cases():
    random = np.random.default_rng(0)
    for case in range(120):
        classes = int(random.choice([2, 2, 3, 7]))
        size = int(random.choice([4, 15, 200]))  # the small ones lack classes
        labels = np.concatenate([[0, classes - 1], random.integers(classes, size=size - 2)])
        scores = random.integers(1, random.choice([2, 4, 10**6]), size=(size, classes)).astype(
            float
        )  # with ties
        scores[np.arange(size), labels] *= random.choice([1, 2], size=size) if case % 3 else 1
        probabilities = scores / scores.sum(axis=1, keepdims=True)
        positive = case % 2 if classes == 2 else -1
        yield {
            "classes": classes,
            "positive": positive,
            "labels": labels.tolist(),
            "probabilities": probabilities.ravel().tolist(),
            "expected": expected_metrics(labels, probabilities, positive),
        }


def multilabel_metrics(truth, probabilities):
    predicted = probabilities > 0.5
    pairs = list(zip(truth.T, predicted.T, strict=True))
    return {
        "loss": metrics.log_loss(truth.ravel(), probabilities.ravel()),
        "accuracy": 1 - metrics.hamming_loss(truth, predicted),
        "balanced_accuracy": np.mean([metrics.balanced_accuracy_score(*pair) for pair in pairs]),
        "f1": metrics.f1_score(truth, predicted, average="macro"),
        "auc": metrics.roc_auc_score(truth, probabilities),
        "average_precision": metrics.average_precision_score(truth, probabilities),
        "sensitivity": metrics.recall_score(truth, predicted, average="macro"),
        "specificity": metrics.recall_score(1 - truth, ~predicted, average="macro"),
        "ppv": metrics.precision_score(truth, predicted, average="macro", zero_division=np.nan),
        "npv": metrics.precision_score(1 - truth, ~predicted, average="macro", zero_division=np.nan),
        "mcc": np.mean([metrics.matthews_corrcoef(*pair) for pair in pairs]),
        "brier": metrics.brier_score_loss(truth.ravel(), probabilities.ravel()),
    }


def regression_metrics(truth, predicted):
    return {
        "mae": metrics.mean_absolute_error(truth, predicted),
        "rmse": metrics.root_mean_squared_error(truth, predicted),
        "r2": metrics.r2_score(truth, predicted),
    }


def task_case(task, random):
    width = int(random.integers(1 if task == "regression" else 2, 5))
    groups = random.permutation(np.concatenate([np.arange(8), random.integers(8, size=22)]))
    losses = random.random(len(groups))

    def means(values):
        return np.array([values[groups == group].mean(axis=0) for group in range(8)])

    case: dict[str, list] = {"labels": [], "targets": []}
    if task == "classification":
        labels = np.arange(8) % width
        values = random.dirichlet(np.ones(width), size=len(groups))
        case["labels"] = labels[groups].tolist()
        of_samples = expected_metrics(labels[groups], values, 1) | further_metrics(labels[groups], values)
        of_groups = expected_metrics(labels, means(values), 1) | further_metrics(labels, means(values))
    elif task == "multilabel":
        truth = np.vstack([np.zeros(width), np.ones(width), random.integers(2, size=(6, width))]).astype(int)
        values = random.integers(1, 8, size=(len(groups), width)) / 8  # with ties, and exactly one half
        case["targets"] = truth[groups].ravel().tolist()
        of_samples = multilabel_metrics(truth[groups], values)
        of_groups = multilabel_metrics(truth, means(values))
    else:
        targets = random.normal(1000, 10, size=(len(groups), width))
        values = targets + random.normal(size=targets.shape) * np.arange(1, width + 1)
        case["targets"] = targets.ravel().tolist()
        of_samples = regression_metrics(targets, values)
        of_groups = regression_metrics(means(targets), means(values))
    of_groups = {"loss": means(losses).mean()} | of_groups
    expected = {"loss": 0} | of_samples | {"loss": losses.mean()}
    return case | {
        "task": task,
        "classes": [f"c{c}" for c in range(width)],
        "groups": [f"g{group}" for group in groups],
        "values": values.ravel().tolist(),
        "losses": losses.tolist(),
        "expected": expected | {f"group_{name}": value for name, value in of_groups.items()},
    }


def nnunet_cases():
    random = np.random.default_rng(1)
    for size, k in ((5, 5), (17, 2), (64, 5), (65, 3), (1031, 10)):
        names = [f"{'Case' if i % 7 else 'case'}_{i // 2}{'-b' * (i % 2)}" for i in random.permutation(size)]
        ordered = np.sort(names)
        splits = [
            {"train": ordered[train].tolist(), "val": ordered[val].tolist()}
            for train, val in KFold(k, shuffle=True, random_state=12345).split(ordered)
        ]
        yield {"names": names, "splits": splits}


def stratified_group_splits(labels, groups, k):
    for seed in [None, *range(10)]:
        split = np.zeros(len(labels), dtype=int)
        splitter = StratifiedGroupKFold(k, shuffle=seed is not None, random_state=seed)
        for fold, (_, held_out) in enumerate(splitter.split(labels, labels, groups)):
            split[held_out] = fold
        yield split.tolist()


def table(path, label, group):
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    splits = {
        k: list(stratified_group_splits(columns[label], columns[group], k)) for k in (3, 5, 10) if group
    }
    return {"columns": columns, "label": label, "group": group, "splits": splits}


def main():
    out, data = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    (out / "metrics.json").write_text(json.dumps(list(metric_cases())))
    random = np.random.default_rng(0)
    tasks = ["classification", "multilabel", "regression"] * 4
    (out / "tasks.json").write_text(json.dumps([task_case(task, random) for task in tasks]))
    (out / "nnunet.json").write_text(json.dumps(list(nnunet_cases())))
    if data.exists():
        for name, (file, label, group) in TABLES.items():
            (out / f"{name}.json").write_text(json.dumps(table(data / file, label, group)))


if __name__ == "__main__":
    main()
