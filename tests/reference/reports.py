"""Writes DeLong's test by its definition and SciPy's bootstrap. Usage: reports.py OUT_DIR DATA_DIR"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy import stats


def delong(positive, a, b):
    """From all pairs of a positive and a negative."""
    wins = np.array([(np.sign(s[positive][:, None] - s[~positive]) + 1) / 2 for s in (a, b)])
    covariance = np.cov(wins.mean(2)) / positive.sum() + np.cov(wins.mean(1)) / (~positive).sum()
    auc = wins.mean((1, 2))
    z = (auc[0] - auc[1]) / np.sqrt(np.array([1, -1]) @ covariance @ [1, -1])
    return {"auc_a": auc[0], "auc_b": auc[1], "z": z, "p": 2 * stats.norm.sf(abs(z))}


def delong_cases(random):
    for case in range(40):
        size = int(random.integers(12, 200))
        positive = random.permutation(size) < random.integers(3, size - 3)
        a, b = (np.round(random.normal(positive * gain), case % 3) for gain in (1, 0.5))  # with ties
        yield {"labels": positive.astype(int).tolist(), "a": a.tolist(), "b": b.tolist()} | delong(
            positive, a, b
        )


def bootstrap_case(random):
    """Patients of unequal size, whose samples err together."""
    groups = np.repeat(np.arange(60), random.integers(1, 9, 60))
    labels = random.integers(2, size=60)[groups]
    p = stats.norm.cdf(labels - 0.5 + random.normal(size=60)[groups] + random.normal(0, 0.3, len(groups)))
    wins = (p[labels == 1][:, None] > p[labels == 0]).astype(float)
    right = (p > 0.5) == labels

    def auc(drawn):
        weights = np.bincount(drawn, minlength=60)[groups]
        positives, negatives = weights[labels == 1], weights[labels == 0]
        return positives @ wins @ negatives / positives.sum() / negatives.sum()

    def accuracy(drawn):
        return np.average(right, weights=np.bincount(drawn, minlength=60)[groups])

    def figures(metric):
        result = stats.bootstrap([np.arange(60)], metric, n_resamples=20000, method="percentile", rng=random)
        return {"value": metric(np.arange(60)), "ci95": list(result.confidence_interval)}

    expected = {"auc": figures(auc), "accuracy": figures(accuracy)}
    return {
        "groups": [f"p{g}" for g in groups],
        "labels": labels.tolist(),
        "p": p.tolist(),
        "expected": expected,
    }


def main():
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    (out / "delong.json").write_text(json.dumps(list(delong_cases(random))))
    (out / "bootstrap.json").write_text(json.dumps(bootstrap_case(random)))


if __name__ == "__main__":
    main()
