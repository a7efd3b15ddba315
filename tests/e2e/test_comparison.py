"""The comparison of arms, against SciPy."""

import numpy as np
import pytest
from scipy import stats

ARMS = {
    "arms.slow.train.lr": 1e-4,
    "arms.fast": None,
    "arms.similar.train.lr": 0.021,
    "metrics.primary": "loss",
}


def test_the_corrected_t_test_and_holms_correction(lab):
    run = lab.run(lab.table() | ARMS, "-j", 2)
    comparisons = run.summary["comparisons"]
    assert [(c["a"], c["b"]) for c in comparisons] == [
        ("fast", "slow"),
        ("similar", "slow"),
        ("similar", "fast"),
    ]
    for comparison in comparisons:
        a, b = (np.array([fold["metrics"]["loss"] for fold in run.folds(comparison[key])]) for key in "ab")
        widening = np.sqrt(1 + 3 * 40 / 80)
        plain = stats.ttest_rel(a, b)
        margin = (plain.confidence_interval().high - np.mean(a - b)) * widening
        assert comparison["difference"] == pytest.approx(np.mean(a - b))
        assert comparison["ci95"] == pytest.approx([np.mean(a - b) - margin, np.mean(a - b) + margin])
        assert comparison["p"] == pytest.approx(2 * stats.t.sf(abs(plain.statistic) / widening, 2))
    p, holm = zip(*sorted((c["p"], c["p_holm"]) for c in comparisons), strict=True)
    assert holm == pytest.approx(np.maximum.accumulate(np.array(p) * [3, 2, 1]).clip(max=1))
    assert "fast is better than slow: loss -" in run.stdout
    assert "similar and fast are not distinguishable" in run.stdout


def test_missing_folds_and_equal_arms_are_said_to_be_so(lab):
    run = lab.run(lab.table() | ARMS | {"arms.similar.train.lr": 0.02}, "--fold", 0, "--fold", 2, "-j", 2)
    assert "over 2 of 3 folds" in run.stdout
    assert "similar against fast cannot be tested: the difference is the same in every fold" in run.stdout
    assert (run.summary["comparisons"][2]["difference"], run.summary["comparisons"][2]["p"]) == (0, None)
