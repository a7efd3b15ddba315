"""Thresholds, and the metrics that reviewers ask for, against scikit-learn and SciPy."""

import json

import cleanfold
import numpy as np
import pytest
from scipy import optimize, special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from studies import clinic, save, table_of


def reference(truth, p, threshold):
    said, log_odds = p >= threshold, special.logit(p)
    slope = LogisticRegression(C=np.inf, tol=1e-10).fit(log_odds[:, None], truth).coef_.item()
    return {
        "accuracy": metrics.accuracy_score(truth, said),
        "f1": metrics.f1_score(truth, said),
        "sensitivity": metrics.recall_score(truth, said),
        "specificity": metrics.recall_score(~truth, ~said),
        "ppv": metrics.precision_score(truth, said),
        "npv": metrics.precision_score(~truth, ~said),
        "mcc": metrics.matthews_corrcoef(truth, said),
        "kappa": metrics.cohen_kappa_score(truth, said),
        "brier": metrics.brier_score_loss(truth, p),
        "calibration_slope": slope,
        "calibration_intercept": optimize.brentq(
            lambda a: (special.expit(a + log_odds) - truth).sum(), -20, 20
        ),
    }


def truth_and_p(rows):
    return (rows["label"] == "ill").to_numpy(), rows["p_ill"].to_numpy()


@pytest.mark.parametrize("rule", [0.2, "youden", "prevalence"])
def test_every_metric_is_at_the_folds_threshold_for_samples_and_for_patients(lab, rule):
    run = lab.run(clinic(lab) | {"metrics.threshold": rule})
    thresholds = np.array([run.result(fold)["threshold"] for fold in range(3)])
    for prefix, file in ("", "predictions.csv"), ("group_", "group-predictions.csv"):
        rows = table_of(run.folder / "main" / file)
        assert ((rows["prediction"] == "ill") == (rows["p_ill"] >= thresholds[rows["fold"]])).all()
        for fold, own in rows.groupby("fold"):
            for name, value in reference(*truth_and_p(own), thresholds[fold]).items():
                assert run.result(fold)["metrics"][prefix + name] == pytest.approx(value, abs=1e-5), name
        pooled = run.summary["arms"]["main"]["pooled"]
        for name, value in reference(*truth_and_p(rows), thresholds[rows["fold"]]).items():
            low, high = pooled[prefix + name]["ci95"]
            assert low < pooled[prefix + name]["value"] == pytest.approx(value, abs=1e-5), name
            assert value < high
    assert cleanfold.load(run.folder).model(fold=1).threshold == thresholds[1]
    if rule == "prevalence":
        assert thresholds[0] == pytest.approx((lab.cases["label"][~run.held_out(0)] == "ill").mean())
    said = {0.2: "a threshold of 0.2", "youden": "Youden", "prevalence": "share of positives"}[rule]
    for text in run.stdout, lab("compare", run.folder, "--format", "latex").stdout:
        assert said in text
    assert (run.folder / "report.html").read_text().count(said) == 2  # beside the scores, and in the methods


def test_intervals_are_those_of_a_bootstrap_over_patients_and_the_decision_curve_is_vickers(lab):
    run = lab.run(clinic(lab) | {"metrics.threshold": 0.2})
    arm, rows = run.summary["arms"]["main"], table_of(run.folder / "main/predictions.csv")
    truth, p = truth_and_p(rows)
    draws = 2 * np.random.default_rng(0).integers(300, size=(2000, 300))
    draws = np.hstack([draws, draws + 1])
    ppv = (truth[draws] & (p[draws] >= 0.2)).sum(1) / (p[draws] >= 0.2).sum(1)
    assert arm["pooled"]["ppv"]["ci95"] == pytest.approx(np.percentile(ppv, [2.5, 97.5]), abs=0.015)
    assert len(arm["decision_curve"]) == 19
    for point in arm["decision_curve"]:
        odds, said = point["threshold"] / (1 - point["threshold"]), p >= point["threshold"]
        assert point["net_benefit"] == pytest.approx((said & truth).mean() - odds * (said & ~truth).mean())
        assert point["treat_all"] == pytest.approx(truth.mean() - odds * (~truth).mean())


@pytest.mark.parametrize(
    "rule", ['"youden"', "{ sensitivity = 0.9 }", "{ specificity = 0.9 }", '"group_youden"']
)
def test_a_threshold_is_chosen_without_the_held_out_labels_and_does_what_it_is_for(lab, rule):
    settings = clinic(lab, rows=3000) | {"folds.column": "fold", "train.epochs": 2}
    del settings["folds.k"]
    cases = lab.cases.assign(fold=np.arange(3000) // 2 % 3)
    save(lab, cases, "clinic.csv")
    run = lab.run(settings, "--set", f"metrics.threshold={rule}")
    means = {name: value["mean"] for name, value in run.summary["arms"]["main"]["metrics"].items()}
    if "youden" in rule:
        assert means["sensitivity"] + means["specificity"] - 1 > 0.42  # 0.48 at best, and 0.2 at 0.5
    else:
        assert means[rule.split()[1]] == pytest.approx(0.9, abs=0.06)

    cases.loc[cases["fold"] == 0, "label"] = cases["label"].map({"ill": "well", "well": "ill"})
    save(lab, cases, "clinic.csv")
    flipped = lab.run(settings, "--set", f"metrics.threshold={rule}", "--fold", 0, name="flipped")
    assert flipped.result()["threshold"] == run.result()["threshold"] != 0.5


def test_predict_and_the_final_model_use_the_mean_of_the_folds_thresholds(lab):
    clinic(lab, rows=200, name="new.csv", seed=1)
    run = lab.run(clinic(lab) | {"metrics.threshold": "youden", "folds.final": True, "data.test": "new.csv"})
    threshold = np.mean([run.result(fold)["threshold"] for fold in range(3)])
    final = run.summary["arms"]["main"]["final"]
    assert final["threshold"] == pytest.approx(threshold)
    assert final["samples"]["train"] == 600
    for options in [], ["--final"], ["--groups"]:
        done = lab("predict", run.folder, "new.csv", "--out", "new-out.csv", *options)
        assert f"The threshold is {threshold:.3g}" in done.stdout + done.stderr
        rows = table_of(lab.folder / "new-out.csv")
        assert len(rows) == (100 if options == ["--groups"] else 200)
        assert ((rows["prediction"] == "ill") == (rows["p_ill"] >= threshold)).all()
        assert rows["p_ill"].between(threshold, 0.5).any()
    test = run.summary["arms"]["main"]["test"]
    expected = reference(*truth_and_p(table_of(run.folder / "main/test-predictions.csv")), threshold)
    assert {name: test["metrics"][name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_more_classes_and_several_labels_have_the_new_metrics_too(lab):
    settings = clinic(lab, share=0.4)
    cases = lab.cases.assign(a=(lab.cases["label"] == "ill") * 1, b=(lab.cases["noise"] > 0.8) * 1)
    save(lab, cases.assign(label=cases["a"] + cases["b"]), "clinic.csv")
    del settings["data.positive"]
    run = lab.run(settings, "--fold", 0)
    rows, found = table_of(run.folder / "main/predictions.csv"), run.result()["metrics"]
    truth, said = rows["label"], rows["prediction"]
    assert found["mcc"] == pytest.approx(metrics.matthews_corrcoef(truth, said))
    assert found["ppv"] == pytest.approx(
        metrics.precision_score(truth, said, average="macro", zero_division=np.nan)
    )
    assert found["kappa"] == pytest.approx(metrics.cohen_kappa_score(truth, said, weights="quadratic"))
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(truth, rows[["p_0", "p_1", "p_2"]]))
    assert "needs two classes" in lab.refused(settings | {"metrics.threshold": "youden"})

    labels = {"data.task": "multilabel", "data.label": ["a", "b"], "metrics.threshold": "youden"}
    run = lab.run(settings | labels, "--fold", 0, name="labels")
    rows, result = table_of(run.folder / "main/predictions.csv"), run.result()
    each = [
        reference(rows[f"label_{name}"].to_numpy() == 1, rows[f"p_{name}"].to_numpy(), threshold)
        for name, threshold in zip("ab", result["threshold"], strict=True)
    ]
    for name in "sensitivity", "ppv", "npv", "mcc", "brier":
        assert result["metrics"][name] == pytest.approx(np.mean([one[name] for one in each])), name


def test_a_rare_class_at_the_default_threshold_is_not_blamed_on_the_learning_rate(lab):
    run = lab.run(clinic(lab, rows=1200, share=0.08, gap=0.9))
    assert run.result()["threshold"] == 0.5
    assert "a threshold of 0.5" in run.stdout
    assert {flag["kind"] for fold in run.folds() for flag in fold["health"]["flags"]} == {"misses_rare_class"}
    assert "set metrics.threshold" in run.stdout
    assert "train.lr" not in run.stdout
    assert json.loads(lab("compare", run.folder, "--metric", "brier", "--format", "json").stdout)["arms"]
    assert "neither a higher" in lab("compare", run.folder, "--metric", "calibration_slope", status=2).stderr


@pytest.mark.parametrize("rule", ['"best"', "1.5", "{ sensitivity = 90 }", "{ recall = 0.9 }", "[0.3]"])
def test_a_wrong_rule_is_refused_with_the_right_ones(lab, rule):
    assert "{ sensitivity = S }" in lab.refused(clinic(lab), "--set", f"metrics.threshold={rule}")
