"""[tune]: nested cross-validation, chosen on the validation split alone."""

import signal

from harness import finish, read_json

RATES = {"tune.train.lr": [1e-6, 0.02, 1e30]}


def tunable(lab):
    settings = lab.table()
    del settings["train.lr"]
    return settings


def trial(run, number, fold=0):
    return read_json(run.file(f"trial-{number}/result.json", fold))


def test_each_fold_trains_with_the_best_candidate(lab):
    run = lab.run(tunable(lab) | RATES, "-j", 2)
    for fold in range(3):
        tuned = run.result(fold)["tuned"]
        assert tuned["chosen"] == {"train.lr": 0.02}
        values = [candidate["value"] for candidate in tuned["candidates"]]
        assert values == [
            trial(run, 0, fold)["metrics"]["loss"],
            trial(run, 1, fold)["metrics"]["loss"],
            None,
        ]
        assert trial(run, 2, fold)["failure"] == "numeric", "which fails neither the fold nor the run"
        sizes = trial(run, 1, fold)["samples"]
        assert sizes["train"] + sizes["validation"] == run.result(fold)["samples"]["train"]
    assert run.outputs().items() >= lab.run(lab.table(), name="fixed").outputs().items()
    assert "finished already" in lab.run(run.folder / "experiment.toml").stderr
    assert "tune: was" in lab.refused(tunable(lab) | {"tune.train.lr": [0.1, 0.2]})


def test_the_choice_does_not_depend_on_what_is_held_out(lab):
    settings = tunable(lab) | {"tune.model.hidden": [[4], [8, 8]], "tune.train.optimizer": ["adamw", "sgd"]}
    del settings["model.hidden"]
    run = lab.run(settings, "--fold", 0)
    table = lab.folder / "table.csv"
    header, *lines = table.read_text().splitlines()
    lines = [
        "9," + line.split(",", 1)[1] if out else line
        for line, out in zip(lines, run.held_out(0), strict=True)
    ]
    table.write_text("\n".join([header, *lines]) + "\n")
    other = lab.run(settings, "--fold", 0, name="other")
    assert other.result()["tuned"] == run.result()["tuned"]
    assert other.model() == run.model()
    assert other.result()["metrics"] != run.result()["metrics"]


def test_a_stop_among_the_trials_loses_and_changes_nothing(lab):
    settings = lab.long_run() | {"train.epochs": 40, "tune.train.lr": [0.01, 0.001]}
    whole = lab.run(settings, "--fold", 0, "-j", 2, name="whole")
    process, run = lab.start(settings, "--fold", 0, "-j", 1)
    run.wait_for_checkpoint(fold="0/trial-1")
    process.send_signal(signal.SIGTERM)
    finish(process, 75)
    assert lab.run(settings, "--fold", 0).outputs() == whole.outputs()
    assert (trial(run, 0)["attempts"], trial(run, 1)["attempts"]) == (1, 2)


def test_a_fold_fails_if_every_candidate_does(lab):
    run = lab.run(tunable(lab) | {"tune.train.lr": [1e30, 1e35]}, "--fold", 0, status=1)
    assert "no candidate of [tune] has a loss" in run.result()["error"]


def test_a_candidate_whose_model_cannot_be_built_is_refused_at_once(lab):
    settings = lab.images() | {"tune.model.channels": [[4], [4, 4, 4, 4, 4, 4]]}
    del settings["model.channels"]
    assert "6 stages pool samples" in lab.refused(settings, command="check")
