"""The comparison of arms, against SciPy."""

import csv
import io
import json
import shutil

import markdown
import numpy as np
import pytest
from harness import read_csv, read_json
from scipy import stats
from sklearn import metrics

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


def test_many_arms_are_each_compared_with_a_reference_arm(lab):
    rates = [0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064]
    names = [f"lr{rate}" for rate in rates]
    settings = lab.table() | {"sweep.train.lr": rates, "train.epochs": 1, "metrics.primary": "loss"}
    run = lab.run(settings, "-j", 2)

    def check(summary, reference):
        comparisons = summary["comparisons"]
        assert summary["reference"] == reference
        assert [(c["a"], c["b"]) for c in comparisons] == [(a, reference) for a in names if a != reference]
        for comparison in comparisons:
            a, b = ([fold["metrics"]["loss"] for fold in run.folds(comparison[key])] for key in "ab")
            statistic = stats.ttest_rel(a, b).statistic / np.sqrt(1 + 3 * 40 / 80)
            assert comparison["p"] == pytest.approx(2 * stats.t.sf(abs(statistic), 2))
        p, holm = zip(*sorted((c["p"], c["p_holm"]) for c in comparisons), strict=True)
        assert holm == pytest.approx(np.maximum.accumulate(np.array(p) * [6, 5, 4, 3, 2, 1]).clip(max=1))

    check(run.summary, names[0])
    assert f"Each arm is compared with the reference arm, {names[0]};" in run.stdout
    assert [line.split()[0] for line in run.stdout.splitlines()[:8]] == ["loss", *names]
    check(compare(lab, run.folder, "--reference", names[2]), names[2])
    again = lab.run(settings | {"metrics.reference": names[4]}, "-j", 1)
    assert "21 of 21 folds finished already" in again.stderr
    check(again.summary, names[4])

    shutil.copytree(run.folder, lab.folder / "copy")
    both = compare(lab, run.folder, "copy")
    assert [c["b"] for c in both["comparisons"]] == [f"exp/{names[4]}"] * 13
    assert 'metrics.reference: no arm "best"' in lab.refused(settings | {"metrics.reference": "best"})
    assert "--reference best: no such arm" in lab("compare", "copy", "--reference", "best", status=2).stderr


def test_missing_folds_and_equal_arms_are_said_to_be_so(lab):
    run = lab.run(lab.table() | ARMS | {"arms.similar.train.lr": 0.02}, "--fold", 0, "--fold", 2, "-j", 2)
    assert "over 2 of 3 folds" in run.stdout
    assert "similar against fast cannot be tested: the difference is the same in every fold" in run.stdout
    assert (run.summary["comparisons"][2]["difference"], run.summary["comparisons"][2]["p"]) == (0, None)


def two_classes(lab, names=("no", "yes"), name="two.csv", seed=1):
    """Classes that overlap, with three rows for each patient."""
    random = np.random.default_rng(seed)
    y = np.arange(120) // 3 % 2
    x = random.normal(size=(120, 3)) + 0.7 * y[:, None]
    with open(lab.folder / name, "w", newline="") as file:
        csv.writer(file).writerows(
            [
                ["f0", "f1", "f2", "patient", "label"],
                *([*x[i], f"p{i // 3}", names[y[i]]] for i in range(120)),
            ]
        )
    return {"data.path": name, "data.group": "patient", "folds.k": 3, "model.hidden": [8], "train.lr": 0.02}


def compare(lab, *arguments):
    return json.loads(lab("compare", *arguments, "--format", "json").stdout)


def pooled(run, arm, folds="012"):
    rows = [row for row in read_csv(run.folder / arm / "predictions.csv") if row["fold"] in folds]
    return [row["label"] == "yes" for row in rows], [float(row["p_yes"]) for row in rows]


def test_out_of_fold_statistics_pair_the_folds_that_both_arms_have(lab):
    run = lab.run(two_classes(lab) | {"arms.slow.train.lr": 1e-4, "arms.fast": None}, "-j", 2)
    assert compare(lab, run.folder) == run.summary
    auc = {arm: metrics.roc_auc_score(*pooled(run, arm)) for arm in ("slow", "fast")}
    for arm, value in auc.items():
        figures = run.summary["arms"][arm]["out_of_fold"]
        assert (figures["value"], figures["units"], figures["n"]) == (pytest.approx(value), 40, 3)
        assert figures["ci95"][0] < value < figures["ci95"][1]
    (pair,) = run.summary["comparisons"]
    assert pair["out_of_fold"]["difference"] == pytest.approx(auc["fast"] - auc["slow"])
    assert (pair["delong"]["auc_a"], pair["delong"]["auc_b"]) == pytest.approx((auc["fast"], auc["slow"]))
    assert "DeLong's test assumes independent samples" in run.stdout
    assert "Warning: samples of one group are not independent" in run.stdout

    (of_groups,) = compare(lab, run.folder, "--metric", "group_auc")["comparisons"]
    assert (of_groups["delong"]["samples"], of_groups["delong"]["independent"]) == (40, True)
    assert "Warning" not in lab("compare", run.folder, "--metric", "group_auc").stdout
    assert 'did you mean "accuracy"' in lab("compare", run.folder, "--metric", "acuracy", status=2).stderr

    shutil.rmtree(run.file("", 1, "slow"))
    (pair,) = compare(lab, run.folder)["comparisons"]
    fast, slow = (metrics.roc_auc_score(*pooled(run, arm, "02")) for arm in ("fast", "slow"))
    assert pair["out_of_fold"]["difference"] == pytest.approx(fast - slow)
    for name in ("text", "markdown", "latex", "csv"):
        assert "2 of 3 folds" in lab("compare", run.folder, "--format", name).stdout


def test_runs_are_compared_like_arms_and_what_differs_is_listed(lab):
    settings = two_classes(lab)
    together = lab.run(settings | {"arms.slow.train.lr": 1e-4, "arms.fast": None}, "-j", 2)
    slow = lab.run(settings | {"train.lr": 1e-4}, "-j", 2, name="slow")
    fast = lab.run(settings | {"folds.repeats": 2}, "-j", 2, name="fast")
    environment = read_json(slow.folder / "environment.json")
    environment["versions"]["libtorch"] = "1.0"
    (slow.folder / "environment.json").write_text(json.dumps(environment))

    summary = compare(lab, slow.folder, fast.folder)
    (pair,), (expected,) = summary["comparisons"], together.summary["comparisons"]
    assert pair == expected | {"a": "fast/main", "b": "slow/main", "folds": 6}
    assert summary["differences"]["settings"] == {
        "folds.repeats": {"slow/main": 1, "fast/main": 2},
        "train.lr": {"slow/main": 1e-4, "fast/main": 0.02},
    }
    assert list(summary["differences"]["environment"]) == ["libtorch"]
    assert summary["differences"]["data"] == []
    text = lab("compare", slow.folder, fast.folder).stdout
    assert "over 3 of 6 folds" in text
    assert ["train.lr", "0.0001", "0.02"] in [line.split() for line in text.splitlines()]


def test_runs_with_other_samples_labels_or_splits_are_never_paired_silently(lab):
    settings = two_classes(lab) | {"train.epochs": 1}
    lab.run(settings, "--fold", 0, "--fold", 1, name="first")
    lines = (lab.folder / "two.csv").read_text().splitlines()
    (lab.folder / "short.csv").write_text("\n".join(lines[:-3]))
    (lab.folder / "relabelled.csv").write_text(
        "\n".join([lines[0], lines[1].replace("no", "yes"), *lines[2:]])
    )
    refusals = {
        "they have 120 and 117 samples": {"data.path": "short.csv"},
        'the label differs for 1 of 120 samples: "0" has "no" against "yes"': {"data.path": "relabelled.csv"},
        "the fold differs for": {"seed": 1},
        'their positive classes are "yes" and "no"': {"data.positive": "no"},
    }
    for number, (message, change) in enumerate(refusals.items()):
        other = lab.run(settings | change, "--fold", 0, name=f"other{number}")
        done = lab("compare", "runs/first", other.folder, status=2)
        assert message in done.stderr
        assert not done.stdout
    assert "is given twice" in lab("compare", "runs/first", "./runs/first/", status=2).stderr

    lab.run(settings | two_classes(lab, name="redrawn.csv", seed=2), "--fold", 0, "--fold", 1, name="redrawn")
    for name in ("text", "markdown", "latex", "csv", "json"):
        text = lab("compare", "runs/first", "runs/redrawn", "--format", name).stdout
        assert "the content of their data differs under the same preprocessing" in text
    assert "but on data whose content differs." in lab("compare", "runs/first", "runs/redrawn").stdout
    lab.run(settings | {"data.ignore": ["f0"]}, "--fold", 0, name="fewer")
    assert "not known whether their files were the same" in lab("compare", "runs/first", "runs/fewer").stdout


def test_names_stay_text_in_every_format(lab):
    label = "<i>a</i>|*b*_\\c{%"
    settings = two_classes(lab, names=("-", label)) | {"arms.one": None, "arms.-two.train.lr": 1e-4}
    run = lab.run(settings, "-j", 2)
    shutil.copytree(run.folder, lab.folder / "=1+1|<x>")

    def formatted(name):
        return lab("compare", run.folder, "=1+1|<x>", "--format", name).stdout

    rows = list(csv.DictReader(io.StringIO(formatted("csv"))))
    assert {row["arm"] for row in rows} == {"", "exp/one", "exp/-two", "'=1+1|<x>/one", "'=1+1|<x>/-two"}
    assert not any(row[key].startswith("=") for row in rows for key in row)
    paired = next(row for row in rows if row["kind"] == "paired")
    expected = run.summary["comparisons"][0]
    assert [float(paired[key]) for key in ("value", "low", "high")] == [
        expected["difference"],
        *expected["ci95"],
    ]

    page = markdown.markdown(formatted("markdown"), extensions=["tables"])
    assert page.count("<table>") == 6
    assert "<th>=1+1|&lt;x&gt;/-two</th>" in page
    assert "&lt;i&gt;a&lt;/i&gt;|*b*_\\c{%" in page
    assert r"\textbar{}{*}b{*}\_\textbackslash{}c\{\%" in formatted("latex")
