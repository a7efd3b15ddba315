"""What only a card can show. These skip without one, in CI too."""

import math
import subprocess

import numpy as np
import pytest
from harness import CONFIGS

CUDA = {"run.device": "cuda"}


@pytest.fixture(autouse=True)
def gpus(lab):
    answer = subprocess.run(
        [lab.program.with_name("cleanfold-worker"), "inspect"],
        input="[]",
        capture_output=True,
        text=True,
        check=True,
    )
    count = answer.stdout.count('"uuid"')
    if count == 0:
        pytest.skip("needs a GPU, and a build with CUDA (./dev test --cuda -L gpu)")
    return count


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("fp16", 0.02), ("auto", 0.05)])
def test_a_gpu_trains_like_the_cpu(lab, precision, tolerance):
    settings = lab.images() | {"cuda.tf32": False, "scaler.init_scale": 1024}
    cpu = lab.run(settings, "--fold", 0, name="cpu")
    gpu = lab.run(settings | CUDA | {"train.precision": precision}, "--fold", 0)
    assert gpu.result()["start_state"]["device"] == "cuda:0"
    assert gpu.result()["health"]["peak_device_memory_bytes"] > 0
    assert gpu.history()[-1]["train_loss"] == pytest.approx(cpu.history()[-1]["train_loss"], abs=tolerance)


def test_deterministic_mode_gives_the_same_bytes(lab):
    settings = (
        lab.images(size=32)
        | CUDA
        | {"model.arch": "resnet18", "model.dropout": 0.2, "cuda.deterministic": True}
    )
    assert lab.run(settings, "-j", 1).model(2) == lab.run(settings, "--fold", 2, name="alone").model(2)


def test_overflows_in_cudnn_are_harmless(lab):
    run = lab.run(CONFIGS / "health/fresh-scaler.toml", "--set", "run.device=cuda")
    assert [fold["health"]["verdict"] for fold in run.folds()] == ["healthy"] * 5
    assert run.incidents(1)["scaler_overflow"]["count"] > 0


def test_the_cpu_confirms_a_real_fault(lab):
    run = lab.run(CONFIGS / "health/divergence.toml", "--set", "run.device=cuda", "--fold", 0, status=1)
    assert list(run.incidents(0, "zero-distance")) == ["backward_nan"]
    assert all(math.isfinite(loss) for loss in run.incidents(0, "runaway")["divergence"]["losses"])


def test_nccl_between_two_gpus_matches_one(lab, gpus):
    if gpus < 2:
        pytest.skip("needs two GPUs")
    settings = lab.table() | CUDA | {"train.precision": "fp32", "cuda.tf32": False}
    one = lab.run(settings, "--fold", 0, name="one")
    two = lab.run(settings | {"run.devices_per_fold": 2}, "--fold", 0, "-j", 2)
    for name, values in one.weights().items():
        np.testing.assert_allclose(two.weights()[name], values, atol=1e-4)
