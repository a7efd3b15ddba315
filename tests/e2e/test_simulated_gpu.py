"""What needs the simulated GPU: counts of launches, waits and bytes, and faults that are planted in it."""

import json
import re

import numpy as np
import pytest
from gpu_cases import CUDA, EXACT, KINDS, MASKED, experiment, log, notes, own_model
from torch import nn

COUNTING = {"CLEANFOLD_SIMULATED_LOG": "1"}


@pytest.fixture(autouse=True)
def stand_in(lab):
    lab.simulate_gpu()


def counts(run, name):
    """Of each range of that name."""
    lines = re.findall(rf"simulated: {name}: (.*)", log(run))
    return [{key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", line)} for line in lines]


def check_budgets(run, batches):
    health = run.result()["health"]
    queued = counts(run, "queued step")
    assert all(step["waits"] == 0 for step in queued)
    assert len([step for step in queued if step["launches"] <= 5]) >= 0.6 * health["steps"]
    # The device is left idle at an epoch's end, and around a step that is waited for.
    training = log(run).partition("steps run as a CUDA graph")[2].rpartition(": loss ")[0]
    assert (
        training.count("simulated: wait") <= 2 * (health["steps"] - len(queued)) + health["steps"] / batches
    )


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("fp16", "graph")])
def test_a_steady_step_has_five_launches_and_no_wait(lab, kind):
    settings = experiment(lab, kind) | CUDA | {"train.batch_size": 2, "health.sample_steps": 0}
    run = lab.run(settings | {"train.epochs": 8 if kind in MASKED else 2}, "--fold", 0, env=COUNTING)
    check_budgets(run, run.history()[0]["step"])


def test_so_has_one_of_a_users_model_in_fp16_with_samples_from_the_host(lab):
    model = nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 3))
    more = {"train.precision": "fp16", "scaler.init_scale": 64, "cuda.resident": False}
    check_budgets(lab.run(own_model(lab, model) | CUDA | more, "--fold", 0, env=COUNTING), 10)


@pytest.mark.parametrize("kind", ["augmented", "volumes"])
def test_without_a_graph_a_larger_batch_takes_no_more_launches(lab, kind):
    def launches(batch_size):
        settings = experiment(lab, kind) | CUDA | {"train.batch_size": batch_size, "cuda.graphs": False}
        run = lab.run(settings | {"train.epochs": 2}, "--fold", 0, name=f"of{batch_size}", env=COUNTING)
        return {step["launches"] for step in counts(run, "queued step")}

    few = launches(2)
    assert len(few) == 1
    assert launches(4) == few


def test_sharing_a_fold_costs_a_deeper_network_no_more_launches(lab):
    def added_launches(widths):
        settings = experiment(lab, "cnn") | CUDA | {"model.channels": widths, "cuda.graphs": False}
        alone, shared = (
            lab.run(settings | {"train.epochs": 1}, "--fold", 0, name=f"{len(widths)}-{len(env)}", env=env)
            for env in (COUNTING, COUNTING | {"CLEANFOLD_FORCE_NCCL": "1"})
        )
        return counts(shared, "queued step")[0]["launches"] - counts(alone, "queued step")[0]["launches"]

    assert added_launches([8]) == added_launches([8, 8, 8, 8]) > 0


@pytest.mark.parametrize("kind", ["resnet", "volumes"])
def test_gradients_are_summed_during_the_backward_pass(lab, kind):
    settings = experiment(lab, kind) | CUDA | {"train.epochs": 1}
    run = lab.run(settings, "--fold", 0, env=COUNTING | {"CLEANFOLD_FORCE_NCCL": "1"})
    assert counts(run, "beside the sums")[-1]["launches"] > 0.3 * counts(run, "backward")[-1]["launches"]


def test_of_sliding_windows_only_the_mask_comes_back_in_any_memory(lab):
    settings = experiment(lab, "volumes") | EXACT | {"train.epochs": 0, "health.sample_steps": 0}
    settings |= {"model.channels": [2], "train.batch_size": 1, "cuda.kernels": "libtorch"}
    roomy = lab.run(settings, "--fold", 0, env=COUNTING)
    tight = lab.run(settings | {"run.blending_gb": 1e-6}, "--fold", 0, name="tight", env=COUNTING)
    voxels = 4 * 7 * 14 * 15
    for run in roomy, tight:
        assert sum(part["down"] for part in counts(run, "evaluation")) < 1.5 * voxels
    assert tight.outputs() == roomy.outputs()


def test_a_graph_is_given_up_where_it_would_crowd_out_ordinary_steps(lab):
    settings = experiment(lab, "cnn") | EXACT | {"train.epochs": 2, "cuda.kernels": "libtorch"}
    roomy = lab.run(settings, "--fold", 0, name="roomy")
    room = str(int(1.5 * roomy.result()["health"]["peak_device_memory_bytes"]))
    tight = lab.run(settings, "--fold", 0, env={"CLEANFOLD_SIMULATED_BYTES": room})
    assert "too little of the GPU's memory" in notes(tight)[0]
    assert tight.outputs() == roomy.outputs()


def test_a_graph_is_given_up_where_its_check_lacks_the_memory(lab):
    settings = experiment(lab, "table") | EXACT | {"train.epochs": 1, "model.hidden": [256] * 6}
    plain = lab.run(settings | {"cuda.graphs": False}, "--fold", 0, name="plain")
    room = str(int(1.3 * plain.result()["health"]["peak_device_memory_bytes"]))
    tight = lab.run(settings, "--fold", 0, env={"CLEANFOLD_SIMULATED_BYTES": room})
    assert "too little memory to check" in notes(tight)[0]
    for name, values in plain.weights().items():
        np.testing.assert_array_equal(tight.weights()[name], values)


@pytest.mark.parametrize(
    ("fault", "setting", "value"), [("graph", "cuda.graphs", False), ("norm", "cuda.kernels", "libtorch")]
)
def test_a_fold_does_without_what_fails_its_check(lab, fault, setting, value):
    settings = experiment(lab, "cnn") | EXACT | {"train.epochs": 2}
    run = lab.run(settings, "--fold", 0, env={"CLEANFOLD_SIMULATED_FAULT": fault})
    assert "differ" in notes(run, setting)[0]
    without = lab.run(settings | {setting: value}, "--fold", 0, name="without")
    for name, values in without.weights().items():
        np.testing.assert_array_equal(run.weights()[name], values)


@pytest.mark.parametrize(
    ("fault", "is_hit"),
    [
        ("convolution", lambda name: name.startswith(("cnn", "unet"))),
        ("norm", lambda name: name.startswith(("cnn", "unet"))),
        ("graph", lambda name: name.endswith("graph")),
    ],
)
def test_doctor_finds_a_planted_fault(lab, fault, is_hit):
    report = json.loads(lab("doctor", "--json", status=1, env={"CLEANFOLD_SIMULATED_FAULT": fault}).stdout)
    assert not report["ok"]
    for check in report["checks"]:
        assert (check["outcome"] == "failed") == (
            check["subject"][:5] == "cuda:" and is_hit(check["name"])
        ), check
