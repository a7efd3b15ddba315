"""data.test, and weights that come from another run's fold."""

import os
import signal

import numpy as np
import pytest
from harness import finish, read_csv, read_json, wait_for
from PIL import Image
from sklearn import metrics
from test_predict import clinic, newcomers, predict


def test_each_arm_is_scored_once_its_folds_have_ended_and_never_stale(lab):
    settings = clinic(lab) | {"data.test": "new.csv", "arms.one": None, "arms.two.train.lr": 0.1}
    newcomers(lab, label=["tip"] * 40)
    assert "data.test: new.csv:2" in lab.refused(settings, command="check")
    columns = newcomers(lab)
    assert (
        "new.csv shares 1 patient or group (p7) with data.path"
        in lab("check", lab.experiment(settings)).stderr
    )

    run = lab.run(settings, "--fold", 0)
    file = run.folder / "one/test.json"
    assert not file.exists()
    run = lab.run(settings, "-j", 2)
    rows, scores = read_csv(run.folder / "one/test-predictions.csv"), read_json(file)
    assert [row["prediction"] for row in rows] == [
        row["prediction"] for row in predict(lab, "new.csv", "--arm", "one")[0]
    ]
    accuracy = metrics.accuracy_score(columns["label"], [row["prediction"] for row in rows])
    assert (scores["samples"], scores["folds"], scores["trained_on"]) == (40, 3, ["0"])
    assert scores["metrics"]["accuracy"] == pytest.approx(accuracy)
    assert run.summary["arms"]["one"]["test"] == scores != run.summary["arms"]["two"]["test"]
    assert "data.test" in run.stdout
    low, high = scores["ci95"]["accuracy"]
    assert low <= accuracy <= high
    assert high - low == pytest.approx(2 * 1.96 * (accuracy * (1 - accuracy) / 40) ** 0.5, abs=0.06)
    assert f"({low:.3f} to {high:.3f})" in run.stdout
    assert "Scoring" not in lab.run(settings).stderr

    assert "No job is needed" in lab("submit", lab.experiment(settings), "--dry-run").stderr
    file.unlink()
    assert "#SBATCH" in lab("submit", lab.experiment(settings), "--dry-run", "--array").stdout
    assert "Scoring" in lab("summarize", run.folder).stderr
    assert read_json(file) == scores

    amended = lab.run(settings | {"train.epochs": 1}, "--amend", "--arm", "one", "--fold", 1)
    assert amended.stderr.count("Scoring") == 1
    assert read_json(file)["metrics"] != scores["metrics"]
    newcomers(lab, label=["low"] * 40)
    one_class = lab.run(settings | {"metrics.primary": "auc"})
    assert one_class.stderr.count("Scoring") == 2
    assert "one: auc is undefined on data.test: " in one_class.stdout

    lab.run(settings, "--restart", "--arm", "one", "--fold", 1)
    assert read_json(file)["folds_hash"] != scores["folds_hash"]
    del settings["data.test"]
    assert "test" not in lab.run(settings).summary["arms"]["two"]
    assert not list(run.folder.glob("*/test*"))


def test_a_stop_ends_the_scoring_and_the_run_is_not_locked_meanwhile(lab):
    settings = clinic(lab) | {"data.test": "new.csv"}
    newcomers(lab)
    worker = lab.folder / "worker"
    worker.write_text(
        f'#!/bin/sh\n[ "$1" = predict ] && touch begun && exec sleep 3600\nexec {lab.program}-worker "$@"\n'
    )
    worker.chmod(0o755)
    process, run = lab.start(settings, env={"CLEANFOLD_WORKER": str(worker)})
    wait_for((lab.folder / "begun").exists, "the prediction")
    assert not list((run.folder / ".lease").glob("*/*/"))  # its holder has a folder there
    os.kill(process.pid, signal.SIGTERM)
    finish(process, 75)
    assert (lab.processes(), "test" in run.summary["arms"]["main"]) == ({}, False)
    assert lab.run(settings).summary["arms"]["main"]["test"]["folds"] == 3


def pretrained(fold=0):
    return {"model.pretrained": f"runs/first/main/fold-{fold}"}


def test_a_fold_that_trained_on_what_is_held_out_here_is_no_pretraining(lab):
    settings = lab.images()
    lab.run(settings | {"train.epochs": 1, "train.select": "best"}, "--fold", 0, name="first")
    for changes in ({}, {"preprocess.size": [12, 12]}):
        assert "main fold 0 of runs/first trained on 40 identical samples" in lab.refused(
            settings | pretrained() | changes
        )
    lab.run(settings | pretrained() | {"train.epochs": 1}, "--fold", 0, name="second")

    np.savez(lab.folder / "images.npz", x=lab.x[::-1, ..., 0], y=lab.y[::-1])
    assert "40 identical samples" in lab.refused(settings | pretrained())
    np.savez(lab.folder / "images.npz", x=lab.x[..., 0] + 1, y=lab.y)
    lab("check", lab.experiment(settings | pretrained()))


def test_patients_and_files_are_known_again_through_other_runs(lab):
    random = np.random.default_rng(0)

    def cases(name, images, patients):
        for image in images:
            if not (lab.folder / image).exists():
                Image.fromarray(random.integers(0, 255, (8, 8), dtype=np.uint8)).save(lab.folder / image)
        lines = [
            f"{image},{patient},{i % 2}\n"
            for i, (image, patient) in enumerate(zip(images, patients, strict=True))
        ]
        (lab.folder / name).write_text("image,patient,label\n" + "".join(lines))
        return {
            "data.path": name,
            "data.input": "image",
            "data.group": "patient",
            "folds.k": 2,
            "model.arch": "cnn",
            "train.epochs": 1,
        }

    def names(prefix, ending=""):
        return [f"{prefix}{i}{ending}" for i in range(8)]

    lab.run(cases("a.csv", names("a", ".png"), names("p")), "--fold", 0, name="first")
    lab.run(cases("b.csv", names("b", ".png"), names("")) | pretrained(), "--fold", 0, name="second")
    second = {"model.pretrained": "runs/second/main/fold-0/model.safetensors"}
    errors = lab.refused(cases("c.csv", names("c", ".png"), names("P")) | second)
    assert "runs/first trained on 4 patients or groups (P" in errors
    errors = lab.refused(
        cases("c.csv", names("b", ".png"), names("q")) | second | {"preprocess.size": [9, 9]}
    )
    assert "runs/second trained on 4 identical samples (b" in errors
    assert "copy the weights out" in lab.refused(cases("c.csv", names("c", ".png"), names("")) | second)
    warned = lab("predict", "runs/second", "a.csv", "--out", "a-predicted.csv").stderr
    assert "4 identical samples (a" in warned, "which the pretraining has seen"
