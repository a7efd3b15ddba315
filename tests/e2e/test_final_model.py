"""folds.final: each arm trained on all samples, with the choices that its folds made."""

import json
import math
import shutil
import signal
import statistics

import numpy as np
import pytest
from harness import finish, read_csv, read_json, wait_for
from safetensors import safe_open
from safetensors.numpy import load_file
from test_segmentation import TASK, pictures
from test_tasks import graph

FINAL = {"folds.final": True}
BEST = {"train.select": "best", "train.epochs": 12, "train.lr": 0.1}


def folder(run, arm="main"):
    return run.folder / arm / "final"


def result(run, arm="main"):
    return read_json(folder(run, arm) / "result.json")


def model(run, arm="main"):
    return (folder(run, arm) / "model.safetensors").read_bytes()


def median_epoch(folds):
    return math.ceil(statistics.median(fold["scored_epoch"] for fold in folds))


def scores(run):
    arms = run.summary["arms"].values()
    return [(arm["metrics"], arm["out_of_fold"]) for arm in arms], run.summary["comparisons"]


def test_it_is_fitted_on_all_samples_and_changes_no_score(lab):
    settings = lab.table(rows=124) | {"arms.a": None, "arms.b.train.class_weights": "balanced"}
    run = lab.run(settings)
    before, outputs = scores(run), run.outputs()
    assert "set folds.final = true" in lab.refused(settings, "--fold", "final")
    arguments = ("predict", run.folder, "table.csv", "--arm", "a", "--final", "--out", "p.csv")
    assert "set folds.final = true" in lab(*arguments, status=2).stderr

    run = lab.run(settings | FINAL)
    assert run.stderr.count(": started on rank") == 2
    assert scores(run) == before
    assert run.outputs().items() > outputs.items()
    final = result(run, "b")
    assert (final["fold"], final["metrics"], final["epochs"]) == ("final", {}, 10)
    assert final["samples"] == {"train": 124, "validation": 0, "held_out": 0}
    assert not (folder(run, "b") / "predictions.json").exists()
    x = np.loadtxt(lab.folder / "table.csv", delimiter=",", skiprows=1, usecols=range(6))
    assert final["normalization"]["mean"] == pytest.approx(x.mean(0), abs=1e-5)
    assert final["class_weights"] == pytest.approx(124 / 3 / np.array([44, 40, 40]))
    assert run.summary["arms"]["b"]["final"]["status"] == "done"
    assert "8 done, 0 failed" in lab("status", run.folder).stdout
    assert "was trained on all 124 samples" in (run.folder / "report.html").read_text()
    assert lab.run(settings | FINAL, "-j", 2, name="together").outputs() == run.outputs()


def test_it_needs_no_fold_unless_there_is_something_to_choose(lab):
    settings = lab.table() | FINAL | {"folds.train_fraction": 0.5}
    assert result(lab.run(settings, "--fold", "final", name="alone"))["samples"]["train"] == 60
    assert result(lab.run(settings, "--fold", 0, name="one")) is None
    assert "needs the choices of main fold 0" in lab.refused(settings | BEST, "--fold", "final")
    assert result(lab.run(settings | BEST, "--fold", 0, "--fold", 1)) is None
    assert result(lab.run(settings | BEST, "--fold", 2))["choices"]["folds"] == 3


@pytest.mark.parametrize("rule", [{"train.select": "best"}, {"train.patience": 2}], ids=["best", "patience"])
def test_it_stops_at_the_median_epoch_of_the_folds_schedule(lab, rule):
    plain = lab.table() | FINAL | {"train.epochs": 30, "train.lr": 0.1, "train.schedule": "cosine"}
    run = lab.run(plain | rule | {"folds.k": 4}, "-j", 2)
    epochs = median_epoch(run.folds())
    final = result(run)
    assert final["choices"]["fold_epochs"] == [fold["scored_epoch"] for fold in run.folds()]
    assert final["choices"]["epochs"] == final["epochs"] == epochs < 30
    assert final["samples"] == {"train": 120, "validation": 0, "held_out": 0}
    whole = lab.run(plain, "--fold", "final", name="whole")
    lines = [(folder(r) / "metrics.jsonl").read_text().splitlines() for r in (run, whole)]
    assert lines[0] == lines[1][:epochs]
    assert "the median of the epochs that the folds chose" in (run.folder / "report.html").read_text()


def test_the_most_chosen_candidate_wins_and_validation_breaks_a_tie(lab):
    rates = [0.01, 0.02, 0.03]
    settings = lab.table() | {"folds.k": 4, "train.epochs": 3, "train.select": "best", "tune.train.lr": rates}
    del settings["train.lr"]
    run = lab.run(settings, "-j", 2)

    def choices_after(votes, losses):
        for fold, vote in enumerate(votes):
            edited = run.result(fold) | {"scored_epoch": 1 + vote}
            edited["tuned"]["chosen"] = {"train.lr": rates[vote]}
            for candidate, loss in zip(edited["tuned"]["candidates"], losses, strict=True):
                candidate["value"] = loss
            run.file("result.json", fold).write_text(json.dumps(edited))
        lab.run(settings | FINAL)
        final = result(run)
        assert final["tuned"]["chosen"] == final["choices"]["candidate"]
        last = json.loads((folder(run) / "metrics.jsonl").read_text().splitlines()[-1])
        return last["lr"], final["choices"]["votes"], last["epoch"]

    assert choices_after([0, 2, 1, 2], [0.1, 0.2, 0.3]) == (0.03, 2, 3)
    assert choices_after([0, 1, 1, 0], [0.3, 0.2, 0.1]) == (0.02, 2, 2)
    assert "train.lr = 0.02 (the choice of 2 of 4 folds)" in (run.folder / "report.html").read_text()
    assert choices_after([0, 1, 1, 0], [0.3, None, 0.1]) == (0.01, 2, 1)


def test_it_follows_restarts_amendments_and_new_repeats(lab):
    settings = lab.table() | BEST | FINAL
    run = lab.run(settings)
    first = model(run)
    assert "1 finished fold and 1 final model" in lab.run(settings, "--restart", "--fold", 1).stderr
    assert model(run) == first
    assert "2 done" in lab("status", run.folder / ".discarded/1").stdout

    lab.run(settings, "--amend", "--fold", 0, "--fold", 1, "--set", "train.epochs=1")
    assert result(run)["epochs"] == 1
    assert "amended" not in run.summary["arms"]["main"]["final"]
    lab.run(settings | {"folds.final": False}, "--restart", "--fold", 0, "--fold", 1)
    assert result(run) is None, "also while the setting is off"
    assert model(lab.run(settings)) == first

    repeated = settings | {"folds.repeats": 2}
    lab.run(repeated, "--fold", 0)
    assert result(run) is None
    lab.run(repeated)
    assert (result(run)["choices"]["folds"], result(run)["epochs"]) == (6, median_epoch(run.folds()))

    assert lab.run(repeated, "--restart", "--fold", "final").stderr.count(": started on rank") == 1
    lab.run(lab.table(), "--restart", "--arm", "main")
    assert not folder(run).exists()


def test_a_result_from_elsewhere_is_refused(lab):
    settings = lab.table() | FINAL
    run = lab.run(settings, "--fold", 0, "--fold", "final")
    shutil.copy(run.file("result.json"), folder(run))
    assert "--restart --arm main --fold final" in lab.refused(settings)
    (folder(run) / "notes.txt").write_text("mine")
    lab.run(settings, "--restart", "--fold", "final")
    assert (result(run)["fold"], (folder(run) / "notes.txt").read_text()) == ("final", "mine")


def test_a_numeric_failure_is_explained_replayed_and_amended(lab):
    settings = lab.table() | FINAL | {"train.lr": 1e30}
    run = lab.run(settings, "--fold", "final", status=1)
    assert result(run)["failure"] == "numeric"
    assert "main final: " in run.stdout
    lab("replay", next((folder(run) / "incidents").iterdir()))
    lab.run(settings, "--amend", "--set", "train.lr=0.02")
    assert run.summary["arms"]["main"]["final"]["amended"]

    waiting = lab.run(settings | {"train.select": "best"}, name="waiting", status=1)
    assert 'every fold of arm "main" failed' in result(waiting)["error"]
    lab.run(settings | {"train.select": "best"}, "--amend", "--set", "train.lr=0.02", name="waiting")
    assert result(waiting)["choices"]["folds"] == 3


def test_a_stop_and_a_kill_change_no_byte(lab):
    settings = lab.long_run() | FINAL | {"train.epochs": 40, "train.select": "last", "train.patience": 40}
    whole = lab.run(settings, name="whole")
    process, run = lab.start(settings)
    wait_for(lambda: any(folder(run).glob("checkpoint/*.safetensors")), "a checkpoint")
    process.send_signal(signal.SIGTERM)
    finish(process, 75)
    assert "main final  stopped in epoch" in lab("status", run.folder).stdout
    saved = set(folder(run).glob("checkpoint/*.safetensors"))
    process, run = lab.start(settings)
    wait_for(lambda: set(folder(run).glob("checkpoint/*.safetensors")) - saved, "another checkpoint")
    lab.kill_all()
    process.communicate()
    assert lab.run(settings).outputs() == whole.outputs()
    assert result(run)["resumed_from_step"] > 0


def test_several_ranks_share_it(lab):
    settings = lab.table() | FINAL
    one = lab.run(settings, "--fold", "final", name="one")
    team = lab.run(settings | {"run.devices_per_fold": 2}, "--fold", "final")
    alone, shared = (load_file(folder(run) / "model.safetensors") for run in (one, team))
    for name, values in alone.items():
        np.testing.assert_allclose(shared[name], values, atol=2e-5)


def test_it_predicts_and_scores_the_test_data_beside_the_ensemble(lab):
    lab.table(rows=24, name="other.csv")
    other = lab.folder / "other.csv"
    other.write_text(
        other.read_text().replace(",p", ",q").replace(",qatient", ",patient").replace("\n0.", "\n1.")
    )
    settings = lab.table() | FINAL | {"data.test": "other.csv"}
    run = lab.run(settings)
    arm = run.summary["arms"]["main"]
    assert arm["final"]["test"] == read_json(folder(run) / "test.json")
    assert arm["final"]["test"]["metrics"]["loss"] != arm["test"]["metrics"]["loss"]
    assert "main final" in run.stdout
    assert "main final" in (run.folder / "report.html").read_text()
    assert "final_test,main" in lab("compare", run.folder, "--format", "csv").stdout
    assert "with the final model" in lab("predict", run.folder, other, "--final", "--out", "p.csv").stderr
    assert read_csv(lab.folder / "p.csv") == read_csv(folder(run) / "test-predictions.csv")
    assert read_csv(lab.folder / "p.csv") != read_csv(run.folder / "main/test-predictions.csv")
    warning = lab("predict", run.folder, "table.csv", "--final", "--out", "p.csv").stderr
    assert "the final model trained on 30 patients or groups" in warning
    assert "120 identical samples" in warning

    assert lab.run(settings, "--restart", "--fold", "final").stderr.count("Scoring ") == 1
    assert (run.folder / ".discarded/1/main/final/test.json").exists()
    lab.run(lab.table() | FINAL)
    assert not (folder(run) / "test.json").exists()


def test_its_weights_are_pretrained_weights_for_other_samples_only(lab):
    settings = lab.images()
    source = lab.run(settings | FINAL | {"train.epochs": 1}, "--fold", "final", name="source")
    settings |= {"model.pretrained": "runs/source/main/final", "train.epochs": 1}
    assert "60 identical samples" in lab.refused(settings)
    np.savez(lab.folder / "images.npz", x=255 - lab.x[..., 0], y=lab.y)
    lab.run(settings, "--fold", 0)
    with safe_open(folder(source) / "model.safetensors", "np") as weights:
        assert len(json.loads(weights.metadata()["cleanfold.provenance"])[0]["hashes"]) == 60 * 16


def test_its_patients_are_not_held_out_by_a_run_that_starts_from_it(lab):
    lab.run(lab.table() | FINAL, "--fold", "final", name="source")
    settings = lab.table() | {"model.pretrained": "runs/source/main/final"}
    table = lab.folder / "table.csv"
    header, *lines = table.read_text().splitlines()
    table.write_text("\n".join([header, *("9," + line.split(",", 1)[1] for line in lines)]) + "\n")
    assert "main final of runs/source trained on 30 patients" in lab.refused(settings)


def targets(lab, task):
    settings = lab.table()
    header, *lines = (lab.folder / "table.csv").read_text().splitlines()
    rows = [
        f"{line.rsplit(',', 1)[0]},{i // 4 % 3},{i // 4 % 2},{i // 8 % 2}" for i, line in enumerate(lines)
    ]
    (lab.folder / "table.csv").write_text("\n".join([header + ",u,v", *rows]) + "\n")
    return settings | {"data.task": task, "data.label": ["u", "v"] if task == "multilabel" else "label"}


@pytest.mark.parametrize("kind", ["regression", "ordinal", "multilabel", "graph", "segmentation"])
def test_every_task_has_one(lab, kind):
    if kind == "segmentation":
        pictures(lab)
        settings = TASK | {"model.channels": [4, 8]}
    else:
        settings = graph(lab)[0] if kind == "graph" else targets(lab, kind)
    path = settings["data.path"]
    run = lab.run(
        settings | FINAL | {"folds.k": 2, "train.epochs": 2, "train.select": "best", "data.test": path}
    )
    assert result(run)["samples"]["train"] == run.summary["samples"]
    test = run.summary["arms"]["main"]["final"]["test"]
    assert test["metrics"][run.summary["primary_metric"]] is not None
    assert len(test["trained_on"]) == run.summary["samples"]
    assert {row["disagreement"] for row in read_csv(folder(run) / "test-predictions.csv")} == {"0"}
    assert not (folder(run) / "masks").exists()
