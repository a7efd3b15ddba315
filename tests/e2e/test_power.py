"""What a comparison could have found, equivalence, and arms on data.test, against SciPy."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from studies import clinic, table_of

ARMS = {"arms.small": None, "arms.large.model.hidden": [32]}


def test_the_smallest_gap_is_found_four_times_in_five_and_the_margin_splits_the_t_distribution(lab):
    settings = clinic(lab) | ARMS | {"folds.k": 5}
    assert "equivalence" not in lab.run(settings, "-j", 2).summary["comparisons"][0]
    run = lab.run(settings | {"metrics.margin": 0.01})
    assert "finished already" in run.stderr
    (comparison,) = run.summary["comparisons"]
    gaps = np.subtract(*([fold["metrics"]["auc"] for fold in run.folds(arm)] for arm in ("large", "small")))

    def error(folds):
        return gaps.std(ddof=1) * np.sqrt(1 / folds + 1 / 4)

    for key, folds in ("smallest_gap", 5), ("with_more_repeats", 20), ("with_endless_repeats", 10**6):
        found = stats.nct.sf(
            stats.t.ppf(0.975, folds - 1), folds - 1, comparison["power"][key] / error(folds)
        )
        assert found == pytest.approx(0.8, abs=0.015)
    assert "folds.repeats = 4" in run.stdout

    posterior = stats.t(4, gaps.mean(), error(5))
    equivalent = posterior.cdf(0.01) - posterior.cdf(-0.01)
    assert comparison["equivalence"] == pytest.approx(
        {
            "margin": 0.01,
            "a_better": posterior.sf(0.01),
            "equivalent": equivalent,
            "b_better": posterior.cdf(-0.01),
        }
    )
    assert "large and small are equivalent within 0.2" in lab.run(settings | {"metrics.margin": 0.2}).stdout


def test_arms_are_compared_on_the_test_data_with_the_same_resamples_of_its_patients(lab):
    clinic(lab, rows=300, name="test.csv", seed=1)
    arms = {"arms.blind.data.features": ["noise"], "arms.seeing": None}
    run = lab.run(clinic(lab) | arms | {"data.test": "test.csv"}, "-j", 2)
    seeing, blind = (table_of(run.folder / arm / "test-predictions.csv") for arm in ("seeing", "blind"))
    truth = (seeing["label"] == "ill").to_numpy()

    def gap(rows):
        return np.subtract(
            *(metrics.roc_auc_score(truth[rows], arm["p_ill"][rows]) for arm in (seeing, blind))
        )

    draws = 2 * np.random.default_rng(0).integers(150, size=(400, 150))
    interval = np.percentile([gap(np.concatenate([rows, rows + 1])) for rows in draws], [2.5, 97.5])
    test = run.summary["comparisons"][0]["test"]
    assert test["difference"] == pytest.approx(gap(np.arange(300)))
    assert test["ci95"] == pytest.approx(interval, abs=0.025)
    assert test["p"] < 0.01
    assert "On data.test, their ensembles differ by" in run.stdout
