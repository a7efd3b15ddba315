"""Run directories that released versions wrote open whole, keep their splits and go on."""

import json
import shutil
from pathlib import Path

import pytest
from harness import Run, read_csv


@pytest.fixture
def study(lab):
    shutil.unpack_archive(Path(__file__).parent / "released/format-1.tar.gz", lab.folder, filter="data")
    return lab


def go_on(lab, name, *arguments, **options):
    return Run(
        lab.folder / f"{name}-run", lab("run", f"{name}.toml", "--out", f"{name}-run", *arguments, **options)
    )


def scores(summary):
    return {
        arm: (entry["metrics"], entry["out_of_fold"], [fold["pid"] for fold in entry["folds"]])
        for arm, entry in summary["arms"].items()
    }


@pytest.mark.parametrize(
    ("name", "data", "arm"), [("table", "test.csv", "tuned"), ("masks", "masks.csv", "main")]
)
def test_a_finished_run_opens_with_its_scores_and_trains_nothing(study, name, data, arm):
    run = Run(study.folder / f"{name}-run")
    before, outputs = run.summary, run.outputs()
    assert scores(json.loads(study("status", run.folder, "--json").stdout)) == scores(before)
    study("compare", run.folder)
    study("report", run.folder, "--out", "report.html")
    study("predict", run.folder, data, "--arm", arm, "--out", "predicted")
    if name == "table":
        stored = [float(row["p_1"]) for row in read_csv(run.folder / "tuned/test-predictions.csv")]
        assert [float(row["p_1"]) for row in read_csv(study.folder / "predicted")] == pytest.approx(
            stored, abs=1e-5
        )

    again = go_on(study, name)
    assert "finished already" in again.stderr
    assert "two sets of rules" not in again.stdout
    assert scores(run.summary) == scores(before)
    if name == "masks":  # the table gains columns for the metrics that its folds lack
        outputs["main/predictions.csv"] = (
            outputs["main/predictions.csv"]
            .replace(b",mask\n", b",hd95_1,nsd_1,lesion_f1_1,mask\n")
            .replace(b",fold-", b",,,,fold-")
        )
    assert run.outputs() == outputs


def test_a_stopped_run_keeps_its_splits_goes_on_and_says_that_its_rules_are_mixed(study):
    run = Run(study.folder / "slices-run")
    splits, model = (run.folder / "folds.csv").read_bytes(), run.model(0)
    assert "stopped in epoch" in study("status", run.folder).stdout

    said = go_on(study, "slices").stdout
    assert run.result(1)["resumed_from_step"] > 0
    assert ((run.folder / "folds.csv").read_bytes(), run.model(0)) == (splits, model)
    for text in (said, study("status", run.folder).stdout, (run.folder / "report.html").read_text()):
        assert "two sets of rules: 1 of 2 by an earlier cleanfold (main fold 0)" in text

    assert len(list(run.file("", 1).glob("*tfevents*"))) == 1

    assert "two sets of rules" not in go_on(study, "slices", "--restart", "--fold", 0).stdout
    assert (run.folder / "folds.csv").read_bytes() == splits
    assert Run(run.folder / ".discarded/1").model(0) == model


def test_only_a_fold_that_was_under_way_keeps_its_scaling_by_extreme_pixels(study):
    run = go_on(study, "hot")
    assert run.result(0)["resumed_from_step"] > 0
    assert run.result(0)["normalization"]["mean"][0] > 20000
    assert run.result(1)["normalization"]["mean"][0] < 900
    assert "two sets of rules: 1 of 2" in run.stdout

    run = go_on(study, "hot", "--restart", "--fold", 0)
    assert run.result(0)["normalization"]["mean"][0] < 900
    assert "two sets of rules" not in run.stdout


def test_batch_norm_on_one_sample_goes_on_with_a_warning_and_is_not_begun(study):
    fault = "BatchNorm needs at least 2 samples"
    assert fault in go_on(study, "hot").stdout
    assert fault in go_on(study, "hot", "--restart", "--arm", "main", status=2).stderr
    assert (
        fault
        in go_on(study, "slices", "--amend", "--fold", 0, "--set", "train.batch_size=1", status=2).stderr
    )


def test_an_arm_is_added_to_a_finished_run(study):
    with open(study.folder / "table.toml", "a") as file:
        file.write("[arms.again]\n")
    run = go_on(study, "table")
    assert "two sets of rules: 4 of 6" in run.stdout
    held_out = [
        [(r["id"], r["fold"]) for r in read_csv(run.folder / a / "predictions.csv")]
        for a in ("plain", "again")
    ]
    assert held_out[0] == held_out[1]


def test_a_result_without_an_identity_must_fit_the_split_of_a_run_of_its_time(study):
    old = Run(study.folder / "masks-run")
    new = study.run(study.folder / "masks.toml", "--fold", 0)
    shutil.copytree(old.file("", 1), new.file("", 1))
    assert "it names no origin" in study("status", new.folder, status=2).stderr

    shutil.copytree(old.file("", 1), old.file("", 0), dirs_exist_ok=True)
    assert "another split" in study("status", old.folder, status=2).stderr
