"""The package's run(), check() and load(), and the results as data frames."""

import html
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import cleanfold
import numpy as np
import pytest
from harness import ROOT, Run
from notebook import in_the_lab  # noqa: F401


def test_a_run_shows_its_progress_its_scores_and_its_report(lab, capsys):
    file = lab.experiment(lab.table() | {"arms.a": None, "arms.b": None})
    changes = {
        "train": {"epochs": np.int64(2), "lr": np.float32(0.1)},
        "arms.b.model.hidden": np.array([4, 3]),
        "folds.stratify": np.True_,
        "data.path": Path("table.csv"),
    }
    part = cleanfold.run(file, set=changes, jobs=1, arms="a", folds=range(2))
    assert "a fold 1" in capsys.readouterr().out
    assert list(part.scores.status) == ["done"] * 2 + ["pending"] * 4
    assert part.scores.accuracy.isna().sum() == 4
    with pytest.raises(cleanfold.InputError, match="no model yet"):
        part.model("b", 0)

    run = cleanfold.run(file, set=changes, jobs=1, quiet=True)
    assert capsys.readouterr().out == ""
    assert (run.folder, run.arms) == (lab.folder / "runs/exp", ["a", "b"])
    assert "lr = 0.1\n" in (run.folder / "experiment.toml").read_text()
    means = run.scores.groupby("arm").accuracy.mean()
    assert means["b"] == pytest.approx(run.summary["arms"]["b"]["metrics"]["accuracy"]["mean"])
    assert len(run.predictions("b")) == 120
    for call in run.predictions, lambda: run.predictions("c"), lambda: run.model("a", 3):
        with pytest.raises(cleanfold.InputError, match=r"a, b$|from 0 to 2"):
            call()

    for _ in "with report.html", "without":
        page = html.unescape(re.fullmatch('<iframe srcdoc="([^"]*)" [^>]*></iframe>', run._repr_html_())[1])
        assert page.startswith("<!DOCTYPE html>")
        assert "<svg" in page
        (run.folder / "report.html").unlink(missing_ok=True)


def test_a_dict_is_an_experiment_and_text_stays_text(lab):
    ids = ["007", "7", "NA", "=1+1", "'=2", "1e3", "a,b", "é", *map("{:04}".format, range(16))]
    classes = ["None", "1.0", "-ve"]
    rows = [f'"{name}",{i % 3 + i / 50},{classes[i % 3]}' for i, name in enumerate(ids)]
    (lab.folder / 'a "b".csv').write_text("\n".join(["name,x,label", *rows]))
    experiment = {
        "data": {"path": Path('a "b".csv'), "id": "name", "group": False},
        "folds.k": 2,
        "train.epochs": 1,
        "arms": {"z": {}, "lr0.1": {"train.lr": 0.1}},
    }
    assert list(cleanfold.check(experiment)["plan"]["arms"]) == ["z", "lr0.1"]
    frame = cleanfold.run(experiment, jobs=1).predictions("z")
    assert list(frame.id) == ids
    assert list(frame.label) == classes * 8
    assert set(frame.prediction) <= set(classes)
    assert frame.group.isna().all()
    assert (frame.fold.dtype, frame["p_1.0"].dtype) == (int, float)
    assert sorted(file.name for file in lab.folder.iterdir()) == ['a "b".csv', "runs"]


def test_bad_input_is_an_exception(lab, monkeypatch):
    file = lab.experiment(lab.table())
    for call in cleanfold.run, cleanfold.check:
        with pytest.raises(cleanfold.InputError, match=r"(?s)^2 problems.*train\.lrr.*train\.epochs"):
            call(file, set={"train.lrr": 1, "train.epochs": -1})
    for arguments, message in [
        ({"set": {"train.lr": None}}, "train.lr: expected a number"),
        ({"jobs": 0}, "--jobs"),
        ({"folds": [], "restart": True}, "folds is empty"),
    ]:
        with pytest.raises(cleanfold.InputError, match=message):
            cleanfold.run(file, **arguments)
    with pytest.raises(cleanfold.InputError, match="no run directory"):
        cleanfold.load(lab.folder)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(cleanfold.ProgramNotFoundError, match="not on PATH"):
        cleanfold.run(file)


def test_failed_folds_are_an_exception_that_carries_the_run(lab):
    settings = lab.table() | {"arms.good": None, "arms.bad.train.lr": 1e30, "arms.bad.train.optimizer": "sgd"}
    with pytest.raises(cleanfold.FoldsFailedError, match=r"^bad fold 0 failed: ") as raised:
        cleanfold.run(lab.experiment(settings), folds=0, jobs=1)
    run = pickle.loads(pickle.dumps(raised.value)).run
    assert list(run.scores.query("fold == 0").status) == ["done", "failed"]
    assert run.predictions("bad").empty
    with pytest.raises(cleanfold.InputError, match="as it failed"):
        run.model("bad", 0)


@pytest.mark.parametrize("stopped", ["python", "program"])
def test_a_stopped_run_goes_on(lab, stopped):
    file = lab.experiment(lab.long_run())
    files = Run(lab.folder / "runs/exp")

    def stop():
        files.wait_for_checkpoint()
        if stopped == "python":
            os.kill(os.getpid(), signal.SIGINT)
        else:
            (pid,) = [pid for pid, command in lab.processes().items() if f"run {file}" in command]
            os.kill(pid, signal.SIGTERM)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=stop).start()
    try:
        with pytest.raises(KeyboardInterrupt if stopped == "python" else cleanfold.StoppedError):
            cleanfold.run(file, folds=0, jobs=1)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert [attempt["outcome"] for attempt in files.attempts()] == ["stopped"]
    if stopped == "python":
        cleanfold.run(file, folds=0, jobs=1)
        assert files.result()["resumed_from_step"] > 0


def test_importing_the_package_imports_no_library():
    code = "import cleanfold, sys; assert not {'torch', 'pandas', 'numpy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-B", "-c", code], cwd=ROOT / "python", check=True)
