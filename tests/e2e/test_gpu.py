"""A GPU gives what the CPU gives. With --simulated-gpu, these run on the stand-in of tests/simulated_gpu."""

import json
import math

import numpy as np
import pytest
from gpu_cases import CUDA, EXACT, KINDS, MASKED, experiment, log, notes
from harness import CONFIGS, finish, read_csv

pytestmark = pytest.mark.usefixtures("gpus")

FULL_FP32 = {"train.precision": "fp32", "cuda.tf32": False}


def losses(run):
    return [epoch["train_loss"] for epoch in run.history()]


def predictions(run):
    return json.loads(run.file("predictions.json").read_text())["values"]


@pytest.mark.parametrize("kind", [kind for kind in [*KINDS, "bags"] if kind != "fp16"])
def test_every_task_trains_and_scores_as_on_the_cpu(lab, kind):
    settings = experiment(lab, kind) | FULL_FP32
    cpu = lab.run(settings, "--fold", 0, name="cpu")
    gpu = lab.run(settings | CUDA, "--fold", 0, env={"CLEANFOLD_FORBID_SYNC": "1"})
    assert gpu.result()["start_state"]["device"] == "cuda:0"
    assert gpu.result()["health"]["peak_device_memory_bytes"] > 0
    assert len(notes(gpu)) == (kind == "bags")
    assert ("steps run as a CUDA graph" in log(gpu)) == (kind != "bags")
    assert losses(gpu) == pytest.approx(losses(cpu), abs=2e-3)
    assert predictions(gpu) == pytest.approx(predictions(cpu), rel=0.02, abs=3 if kind in MASKED else 5e-3)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp16", 0.02), ("auto", 0.05)])
@pytest.mark.parametrize("kind", ["cnn", "volumes"])
def test_mixed_precision_trains_like_the_cpu(lab, kind, precision, tolerance):
    settings = experiment(lab, kind) | {"scaler.init_scale": 1024}
    cpu = lab.run(settings, "--fold", 0, name="cpu")
    gpu = lab.run(settings | CUDA | {"train.precision": precision}, "--fold", 0)
    assert gpu.result()["precision"] != "fp32"
    assert notes(gpu) == []
    assert losses(gpu) == pytest.approx(losses(cpu), abs=tolerance)


@pytest.mark.parametrize("kind", ["resnet", "volumes"])
def test_own_kernels_give_the_gradients_of_libtorchs(lab, kind):
    one_step = {"train.epochs": 1, "train.batch_size": 40, "train.optimizer": "sgd", "train.lr": 0.1}
    settings = experiment(lab, kind) | CUDA | FULL_FP32 | one_step
    own = lab.run(settings, "--fold", 0)
    theirs = lab.run(settings | {"cuda.kernels": "libtorch"}, "--fold", 0, name="libtorch")
    assert own.model() != theirs.model()
    expected = theirs.result()["health"]["layers"]
    for layer, wanted in zip(own.result()["health"]["layers"], expected, strict=True):
        assert layer["layer"] == wanted["layer"]
        assert layer["gradient_norm"] == pytest.approx(wanted["gradient_norm"], rel=0.01)
    for name, values in theirs.weights().items():
        assert np.linalg.norm(own.weights()[name] - values) <= 0.05 * np.linalg.norm(values), name


def test_deterministic_mode_gives_the_same_bytes_alone_and_after_other_folds(lab):
    settings = experiment(lab, "cnn") | EXACT | {"model.dropout": 0.2}
    assert lab.run(settings, "-j", 1).model(2) == lab.run(settings, "--fold", 2, name="alone").model(2)


def test_a_tiny_network_stays_on_the_cpu_unless_the_gpu_is_asked_for(lab):
    def planned(settings):
        return lab("check", lab.experiment(settings | {"run.device": "auto"})).stdout

    assert "(cpu," in planned(lab.table())
    assert "faster on the CPU" in planned(lab.table())
    assert "(cuda," in planned(lab.table() | {"model.hidden": [512, 512]})
    assert "(cuda," in planned(lab.images())


def test_overflows_are_harmless(lab):
    run = lab.run(CONFIGS / "health/fresh-scaler.toml", "--set", "run.device=cuda", "--fold", 1)
    assert run.result(1)["health"]["verdict"] == "healthy"
    assert run.incidents(1)["scaler_overflow"]["count"] > 0


def test_the_cpu_confirms_a_real_fault(lab):
    run = lab.run(CONFIGS / "health/divergence.toml", "--set", "run.device=cuda", "--fold", 0, status=1)
    assert list(run.incidents(0, "zero-distance")) == ["backward_nan"]
    assert all(math.isfinite(loss) for loss in run.incidents(0, "runaway")["divergence"]["losses"])
    (saved,) = run.file("incidents", 0, "zero-distance").iterdir()
    assert "first infinity from SqrtBackward0" in lab("replay", saved).stdout


def test_the_cpu_exposes_a_faulty_gpu(lab):
    fault = {"CLEANFOLD_INJECT_DEVICE_FAULT": "14"}
    run = lab.run(experiment(lab, "table") | CUDA, "--fold", 0, status=1, env=fault)
    assert run.incidents()["device_mismatch"]["step"] == 14


def test_too_large_a_batch_is_a_memory_failure_with_a_remedy(lab):
    np.savez(
        lab.folder / "wide.npz",
        x=np.random.default_rng(0).integers(0, 255, (6, 2048, 2048), np.uint8),
        y=np.arange(6) % 2,
    )
    wide = {"data.path": "wide.npz", "folds.k": 3, "model.arch": "cnn", "model.channels": [8192]}
    run = lab.run(wide | CUDA, "--fold", 0, status=1)
    assert run.result()["failure"] == "memory"
    assert "train.batch_size" in run.stderr


def test_two_gpus_match_one(lab, gpus):
    if gpus < 2:
        pytest.skip("needs two GPUs")
    settings = experiment(lab, "table") | CUDA | FULL_FP32
    one = lab.run(settings, "--fold", 0, name="one")
    two = lab.run(
        settings | {"run.devices_per_fold": 2, "run.checkpoint_seconds": 0.05}, "--fold", 0, "-j", 2
    )
    assert "on cuda:1" in two.file("log-member-1.txt").read_text()
    for name, values in one.weights().items():
        np.testing.assert_allclose(two.weights()[name], values, atol=1e-4)


@pytest.mark.parametrize(("kind", "passes"), [("table", 1), ("table", 3), ("volumes", 1)])
def test_summing_over_one_rank_changes_nothing(lab, simulated, kind, passes):
    settings = experiment(lab, kind) | EXACT | {"train.accumulate": passes}
    plain = lab.run(settings, "--fold", 0, name="plain")
    summed = lab.run(settings, "--fold", 0, env={"CLEANFOLD_FORCE_NCCL": "1", "NCCL_DEBUG": "INFO"})
    assert "shares them out" in notes(summed)[0]
    assert simulated or "NCCL INFO" in log(summed)
    assert summed.outputs() == plain.outputs()


def test_a_checkpoint_of_a_gpu_resumes_with_the_same_bytes(lab, simulated):
    settings = lab.long_run() | EXACT | {"model.channels": [8, 16], "train.epochs": 20 if simulated else 120}
    process, run = lab.start(settings, "--fold", 0)
    run.wait_for_checkpoint(count=2)
    process.terminate()
    finish(process, 75)
    assert lab.run(settings, "--fold", 0).result()["resumed_from_step"] > 0
    assert run.outputs() == lab.run(settings, "--fold", 0, name="undisturbed").outputs()


@pytest.mark.parametrize(("kind", "out"), [("cnn", "out.csv"), ("volumes", "out")])
def test_a_gpu_predicts_what_the_cpu_does(lab, kind, out):
    settings = experiment(lab, kind) | CUDA | FULL_FP32
    lab.run(settings | {"folds.k": 2})
    lab("predict", "runs/exp", settings["data.path"], "--out", out)
    lab.env.pop("CLEANFOLD_WORKER", None)
    lab("predict", "runs/exp", settings["data.path"], "--out", f"cpu-{out}", env={"CUDA_VISIBLE_DEVICES": ""})
    gpu, cpu = (
        read_csv(file if file.is_file() else file / "predictions.csv")
        for file in (lab.folder / out, lab.folder / f"cpu-{out}")
    )
    column = "p_1" if kind == "cnn" else "dice_1"
    assert [float(row[column]) for row in gpu] == pytest.approx([float(row[column]) for row in cpu], abs=0.01)


def test_doctor_passes(lab, gpus):
    report = json.loads(lab("doctor", "--json").stdout)
    passed = [check for check in report["checks"] if check["outcome"] == "passed"]
    assert {check["subject"] for check in passed} >= {"nccl", *(f"cuda:{i}" for i in range(gpus))}
    assert "unet, segmentation, fp16, graph" in {check["name"] for check in passed}
