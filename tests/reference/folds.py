"""Writes scikit-learn's metrics and stratified-grouped folds. Usage: folds.py OUT_DIR DATA_DIR"""

import csv
import json
import sys
from pathlib import Path

import numpy as np
from sklearn import metrics
from sklearn.model_selection import StratifiedGroupKFold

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
    if data.exists():
        for name, (file, label, group) in TABLES.items():
            (out / f"{name}.json").write_text(json.dumps(table(data / file, label, group)))


if __name__ == "__main__":
    main()
