"""Running again: what is skipped, continued, refused, amended and restarted."""

import json
import os
import signal

import pytest
from harness import finish, read_json, wait_for


@pytest.mark.parametrize(("number", "ranks"), [(signal.SIGINT, 2), (signal.SIGTERM, 1), (signal.SIGUSR1, 2)])
def test_a_signal_makes_all_folds_checkpoint_and_the_next_run_ends_with_the_same_bytes(lab, number, ranks):
    settings = lab.long_run()
    process, run = lab.start(settings | {"run.checkpoint_seconds": 300}, "-j", ranks)
    wait_for(
        lambda: all(run.file("metrics.jsonl", f).exists() and run.history(f) for f in range(ranks)),
        "an epoch",
    )
    os.killpg(process.pid, number)  # as a terminal does
    assert "run the same command again" in finish(process, 75)
    assert not lab.processes()
    assert [fold["status"] for fold in run.folds()] == ["pending"] * 2
    assert "stopped in epoch" in lab("status", run.folder).stdout

    lab.run(settings, "-j", 2)
    assert all(run.result(fold)["resumed_from_step"] > 0 for fold in range(ranks))
    undisturbed = lab.run(settings, "-j", 2, name="undisturbed")
    assert run.outputs() == undisturbed.outputs()
    for key in ("steps", "skipped_steps", "loss", "loss_scale", "incidents", "layers"):
        assert run.result()["health"][key] == undisturbed.result()["health"][key]


def test_sigusr1_to_mpirun_stops_with_status_75(lab):
    process, run = lab.start(lab.table() | {"train.epochs": 10**6}, before=lab.under_mpirun(2))
    wait_for(lambda: run.file("progress.json", 1).exists(), "training")
    process.send_signal(signal.SIGUSR1)
    finish(process, 75)
    assert [run.attempts(fold)[-1]["outcome"] for fold in (0, 1)] == ["stopped"] * 2


def test_the_ranks_stop_when_only_their_launcher_is_killed(lab):
    process, run = lab.start(lab.table() | {"train.epochs": 10**6}, "-j", 2)
    wait_for(lambda: run.file("progress.json", 1).exists(), "training")
    assert "2 running" in lab("status", run.folder).stdout
    assert "stop that run first" in lab.refused(lab.table(), "--restart")
    process.kill()
    wait_for(lambda: not lab.processes(), "the ranks to end")
    assert run.attempts(1)[-1]["outcome"] == "stopped"


@pytest.mark.parametrize("damage", ["truncate", "flip"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(lab, damage):
    settings = lab.long_run()
    process, run = lab.start(settings, "--fold", 0)
    run.wait_for_checkpoint(count=2)
    process.terminate()
    finish(process, 75)
    older, newer = sorted(run.file("checkpoint").iterdir())
    content = bytearray(newer.read_bytes())
    content[-9] ^= 4
    newer.write_bytes(content if damage == "flip" else newer.read_bytes()[:-100])
    resumed = lab.run(settings, "--fold", 0)
    assert f"{newer.name} is truncated or damaged" in resumed.stderr
    assert resumed.result()["resumed_from_step"] > 0
    assert not older.exists()
    assert resumed.outputs() == lab.run(settings, "--fold", 0, name="undisturbed").outputs()


def test_changed_settings_and_data_are_refused_with_the_difference(lab):
    settings = lab.table()
    run = lab.run(settings, "--fold", 0)
    before = run.outputs()
    assert "train.lr: was 0.02, is now 0.5" in lab.refused(settings, "--set", "train.lr=0.5")
    assert "seed: was 0, is now 1" in lab.refused(settings | {"seed": 1})
    assert "run.threads: was 1, is now 2" in lab.refused(settings | {"run.threads": 2})
    assert "train.lr: was 0.02" in lab("check", lab.experiment(settings | {"train.lr": 0.5})).stderr

    table = lab.folder / "table.csv"
    text = table.read_text()
    table.write_text(text.replace(",p0,a", ",p0,b", 1))
    assert 'the label of sample "0" was "a", is now "b"' in lab.refused(settings)
    table.write_text(text.replace("0.1", "0.2", 1))
    assert 'table.csv" has changed' in lab.refused(settings)
    assert run.outputs() == before


def test_what_cannot_change_a_result_is_accepted(lab):
    settings = lab.table()
    first = lab.run(settings, "-j", 1)
    pids = [fold["pid"] for fold in first.folds()]
    (lab.folder / "table.csv").rename(lab.folder / "moved.csv")
    more = settings | {
        "data.path": "moved.csv",
        "folds.repeats": 2,
        "run.retries": 9,
        "arms.main": None,
        "arms.new.train.lr": 0.1,
    }
    run = lab.run(more, "-j", 2)
    assert [fold["pid"] for fold in run.folds()[:3]] == pids
    assert run.outputs() == lab.run(more, "-j", 2, name="at-once").outputs()
    assert "3 of 3 folds finished already" in lab.run(settings | {"data.path": "moved.csv"}).stderr
    assert run.summary["arms"]["new"]["metrics"]["accuracy"]["n"] == 6


def test_threads_are_resolved_once_for_the_run(lab):
    file = lab.experiment(lab.table())
    file.write_text(file.read_text().replace("run.threads = 1\n", ""))
    run = lab.run(file, "-j", len(os.sched_getaffinity(0)), "--fold", 0)
    lab.run(file, "-j", 1)
    assert [fold["start_state"]["threads"] for fold in run.folds()] == [1] * 3


def test_a_run_directory_can_be_moved(lab):
    run = lab.run(lab.table(), "--fold", 0)
    run.folder.rename(lab.folder / "runs/moved")
    assert "1 of 3 folds finished already" in lab.run(lab.table(), name="moved").stderr


def test_amend_runs_failed_folds_again_and_marks_them(lab):
    settings = lab.table() | {"preprocess.normalize": "none", "train.precision": "fp16", "arms.a": None}
    settings |= {"arms.b.train.optimizer": "sgd", "arms.b.train.lr": 1e4}
    run = lab.run(settings, "--fold", 0, status=1)
    pid = run.result(0, "a")["pid"]
    assert "use --amend" in lab.run(settings, "--fold", 0, status=1).stderr

    amended = lab.run(settings, "--amend", "--set", "train.lr=0.1")
    assert amended.result(0, "a")["pid"] == pid
    assert amended.folds("b")[0]["amended"] == ["train.lr: was 10000.0, is now 0.1"]
    assert "healthy, amended" in amended.stdout
    assert "healthy, amended" in lab("status", run.folder).stdout
    pid = amended.result(0, "b")["pid"]
    lab.run(settings, "--amend", "--set", "train.lr=0.1")
    assert lab.run(settings, "--fold", 0).result(0, "b")["pid"] == pid
    assert "seed: was 0" in lab.refused(settings, "--amend", "--fold", 0, "--set", "seed=3")


def test_restart_obeys_arm_and_fold(lab):
    settings = lab.table() | {"folds.k": 2, "arms.a": None, "arms.b": None}
    run = lab.run(settings, "-j", 2)

    def rerun(*arguments):
        before = {(arm, fold): run.result(fold, arm)["pid"] for arm in "ab" for fold in (0, 1)}
        lab.run(settings, "--restart", "-j", 2, *arguments)
        return {key for key, pid in before.items() if run.result(key[1], key[0])["pid"] != pid}

    assert rerun("--arm", "a", "--fold", 1) == {("a", 1)}
    assert rerun("--arm", "b", "--set", "train.epochs=2") == {("b", 0), ("b", 1)}
    assert (len(run.history(0, "a")), len(run.history(0, "b"))) == (10, 2)
    assert "train.epochs: was 2" in lab.refused(settings, "--restart", "--fold", 0)
    lab.run(lab.table() | {"seed": 5}, "--restart", "--fold", 0, status=2)
    lab.run(lab.table() | {"seed": 5}, "--restart")
    assert list(run.summary["arms"]) == ["main"]
    assert not (run.folder / "a").exists()


def test_a_newer_format_is_refused(lab):
    run = lab.run(lab.table(), "--fold", 0)
    record = run.folder / "run.json"
    assert read_json(record)["format"] == 6
    record.write_text(record.read_text().replace('"format":6', '"format":99'))
    assert "use a newer cleanfold" in lab("status", run.folder, status=2).stderr


def test_a_job_asks_for_the_cpus_of_the_threads_that_the_run_began_with(lab):
    file = lab.experiment(lab.table() | {"run.threads": 2})
    lab.run(file, "--fold", 0)
    file.write_text(file.read_text().replace("run.threads = 2\n", ""))
    assert "--cpus-per-task=2" in lab("submit", file, "--dry-run").stdout


@pytest.mark.parametrize("damage", ["{}", '{"status": "do', {"epochs": "x"}, {"metrics": None}])
def test_a_damaged_result_is_named_and_restart_mends_it(lab, damage):
    settings = lab.table() | {"train.epochs": 1}
    run = lab.run(settings)
    before = run.outputs()
    run.file("result.json").write_text(
        damage if isinstance(damage, str) else json.dumps(run.result() | damage)
    )
    assert "fold-0/result.json is damaged" in lab("status", run.folder, status=2).stderr
    assert lab.run(settings, "--restart", "--fold", 0).outputs() == before


def test_damaged_scores_on_the_test_data_are_computed_again(lab):
    settings = lab.table() | {"train.epochs": 1, "data.test": "table.csv"}
    run = lab.run(settings)
    before = run.summary["arms"]["main"]["test"]
    (run.folder / "main/test.json").write_text("{}")
    assert "test.json is damaged" in lab("status", run.folder).stderr
    assert lab.run(settings).summary["arms"]["main"]["test"] == before
