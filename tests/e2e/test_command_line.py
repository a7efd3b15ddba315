"""The commands, their files and their refusals."""

import json
import os
import pty
import statistics
import subprocess

import numpy as np
import pytest
import tomllib
from harness import CONFIGS, ROOT, read_csv, read_json, wait_for
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score


def test_a_run_leaves_the_documented_files_with_scikit_learns_scores(lab):
    run = lab.run(
        lab.table() | {"folds.repeats": 2, "arms.narrow": None, "arms.wide.model.hidden": [32]}, "-j", 2
    )
    assert run.summary["format"] == 1
    assert run.summary["primary_metric"] == "accuracy"
    assert list(run.summary["arms"]) == ["narrow", "wide"]
    assert {fold["rank"] for arm in ("narrow", "wide") for fold in run.folds(arm)} == {0, 1}
    assert read_json(run.folder / "environment.json")["versions"]["libtorch"].startswith("2.")
    for folder in ("wide/fold-2", "wide/repeat-1/fold-0"):
        names = {entry.name for entry in (run.folder / folder).iterdir()}
        assert names >= {
            "result.json",
            "metrics.jsonl",
            "log.txt",
            "model.safetensors",
            "checkpoint",
            "incidents",
        }
    assert "health: healthy: 30 steps, 0 skipped" in run.file("log.txt", arm="wide").read_text()

    rows = read_csv(run.folder / "wide/predictions.csv")
    assert list(rows[0]) == ["id", "group", "repeat", "fold", "label", "prediction", "p_a", "p_b", "p_c"]
    assert [{key: row[key] for key in ("id", "repeat", "fold")} for row in rows] == read_csv(
        run.folder / "folds.csv"
    )
    for fold in run.folds("wide"):
        own = [
            row for row in rows if (row["repeat"], row["fold"]) == (str(fold["repeat"]), str(fold["fold"]))
        ]
        labels = [row["label"] for row in own]
        probabilities = [[float(row[f"p_{name}"]) for name in "abc"] for row in own]
        assert fold["metrics"]["accuracy"] == pytest.approx(
            accuracy_score(labels, [row["prediction"] for row in own])
        )
        assert fold["metrics"]["loss"] == pytest.approx(log_loss(labels, probabilities))
        assert fold["metrics"]["auc"] == pytest.approx(
            roc_auc_score(labels, probabilities, multi_class="ovr")
        )
    scores = [fold["metrics"]["accuracy"] for fold in run.folds("wide")]
    mean, deviation = statistics.mean(scores), statistics.stdev(scores)
    assert run.summary["arms"]["wide"]["metrics"]["accuracy"] == pytest.approx(
        {"mean": mean, "std": deviation, "n": 6}
    )
    assert mean > 0.8
    assert f"{mean:.3f} ± {deviation:.3f}" in run.stdout
    assert "\x1b" not in run.stderr


def test_the_resolved_experiment_repeats_the_run(lab):
    first = lab.run(lab.table() | {"arms.a": None, "arms.b.train.optimizer": "sgd"}, "--fold", 0)
    resolved = tomllib.loads((first.folder / "experiment.toml").read_text())
    assert (resolved["train"]["precision"], resolved["preprocess"]["normalize"]) == ("fp32", "train")
    second = lab.run(first.folder / "experiment.toml", "--fold", 0, name="again")
    assert second.outputs() == first.outputs()
    assert "warning:" not in second.stderr


def test_arm_and_fold_choose_and_the_rest_follows_later(lab):
    settings = lab.table() | {"arms.a": None, "arms.b": None}
    run = lab.run(settings, "--arm", "b", "--fold", 0, "--fold", 2)
    assert [fold["status"] for fold in run.folds("b")] == ["done", "pending", "done"]
    assert "(2 of 3 folds)" in run.stdout
    assert "2 done, 0 failed, 0 running, 4 pending" in lab("status", run.folder).stdout
    assert json.loads(lab("status", run.folder, "--json").stdout) == run.summary
    pid = run.result(0, "b")["pid"]
    lab.run(settings)
    assert run.result(0, "b")["pid"] == pid
    assert run.model(1, "a") == run.model(1, "b"), "an arm's name must not reach its seeds"


def test_check_prints_the_plan_and_leaves_nothing(lab):
    done = lab("check", lab.experiment(lab.table() | {"train.momentum": 0.9}))
    assert "120 samples in 30 groups" in done.stdout
    assert "fold 2 holds out 40 samples" in done.stdout
    assert "no arm uses train.momentum" in done.stderr
    assert sorted(entry.name for entry in lab.folder.iterdir()) == ["exp.toml", "table.csv"]


def test_check_dumps_samples_in_their_own_units(lab):
    lab("check", lab.experiment(lab.images(channels=3)), "--dump", "dump")
    assert np.array_equal(np.load(lab.folder / "dump/59.npy"), lab.x[59].transpose(2, 0, 1))


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"train.epocs": 3}, [], 'exp.toml:8: unknown setting "train.epocs" (did you mean "train.epochs"?)'),
        ({}, ["--set", "train.lr=fast"], "train.lr: expected a number"),
        ({}, ["--arm", "mian"], 'did you mean "main"'),
        ({}, ["--fold", 3], "numbered 0 to 2"),
        ({}, ["--frobnicate"], "--frobnicate"),
        ({"folds.k": 31}, [], "30 groups"),
        ({"model.arch": "resnet18"}, [], "needs images"),
        ({"train.class_weights": [1, 2]}, [], "one weight for each of the 3 classes"),
        ({"model.pretrained": "absent.safetensors"}, [], "absent.safetensors"),
        ({"run.devices_per_fold": 2}, ["-j", 3], "cannot form groups of 2"),
        ({}, ["--amend"], "no run"),
    ],
)
def test_bad_input_is_refused_before_training(lab, settings, arguments, message):
    assert message in lab.refused(lab.table() | settings, *arguments)
    assert not list(lab.folder.glob("runs/*/*/fold-*"))


def test_a_missing_gpu_is_an_error(lab):
    done = lab(
        "run",
        lab.experiment(lab.table() | {"run.device": "cuda"}),
        status=2,
        env={"CUDA_VISIBLE_DEVICES": ""},
    )
    assert 'run.device: asked for "cuda"' in done.stderr


def test_a_refusal_under_mpirun_is_made_once_with_its_status(lab):
    done = lab(
        "run", lab.experiment(lab.table() | {"data.label": "lable"}), status=2, before=lab.under_mpirun(2)
    )
    assert done.stderr.count('did you mean "label"') == 1


def test_non_finite_input_is_refused_by_row(lab):
    settings = lab.table()
    lines = (lab.folder / "table.csv").read_text().splitlines()
    lines[5] = "inf" + lines[5][lines[5].index(",") :]
    (lab.folder / "table.csv").write_text("\n".join(lines))
    assert "table.csv:6" in lab.refused(settings)


def test_a_folder_that_is_not_a_run_is_left_alone(lab):
    (lab.folder / "summary.json").write_text("mine")
    assert "would overwrite its summary.json" in lab.refused(lab.table(), "--out", ".")
    assert (lab.folder / "summary.json").read_text() == "mine"
    assert "no run directory" in lab("status", ".", status=2).stderr


def test_a_terminal_gets_live_bars_with_the_time_left(lab):
    ours, theirs = pty.openpty()
    file = lab.experiment(lab.table() | {"train.epochs": 10**6})
    process = subprocess.Popen(
        [lab.program, "run", file, "-j", "2"], cwd=lab.folder, env=lab.env | {"TERM": "xterm"}, stderr=theirs
    )
    os.close(theirs)
    screen = bytearray()

    def read_on():
        screen.extend(os.read(ours, 4096))
        return screen.count(b" left") >= 4

    wait_for(read_on, "the time left")
    process.kill()
    assert b"main fold 1  [" in screen
    assert b"2 running, 1 waiting" in screen


def test_help_version_and_the_settings_page(lab):
    assert lab("--version").stdout.startswith("cleanfold 0.")
    assert "--set KEY=VALUE" in lab("run", "--help").stdout
    assert lab("settings").stdout == (ROOT / "docs/settings.md").read_text(), (
        "cleanfold settings > docs/settings.md"
    )


def test_only_the_worker_links_libtorch_and_only_the_runner_mpi(lab):
    def needed(program):
        return subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout

    assert "libmpi" in needed(lab.program)
    assert "libtorch" not in needed(lab.program)
    assert "libmpi." not in needed(lab.program.with_name("cleanfold-worker"))


def test_the_installed_program_runs_the_demo_with_an_empty_environment(lab):
    cmake = next(
        line
        for line in (lab.build / "CMakeCache.txt").read_text().splitlines()
        if line.startswith("CMAKE_COMMAND")
    )
    subprocess.run(
        [cmake.split("=")[1], "--install", lab.build, "--prefix", lab.folder / "prefix"], check=True
    )
    lab.program = lab.folder / "prefix/bin/cleanfold"
    lab.env = {"PATH": "/usr/bin:/bin", "HOME": str(lab.folder)}
    run = lab.run(CONFIGS / "demo/demo.toml", "-j", 2, "--fold", 0, "--set", "run.device=cpu")
    assert (
        run.result(0, "pretrained")["metrics"]["accuracy"]
        > run.result(0, "scratch")["metrics"]["accuracy"]
        > 0.5
    )
