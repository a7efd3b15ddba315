"""What only a card can show. These skip without one, in CI too."""

import math
import subprocess

import numpy as np
import pytest
import torch
from harness import CONFIGS, finish

CUDA = {"run.device": "cuda"}
EXACT = CUDA | {"cuda.deterministic": True}
GRAPHS = {"cuda.graphs": True}
STRICT = {"CLEANFOLD_FORBID_SYNC": "1"}


class Waits(torch.nn.Module):
    """Reads a value back in the middle of its forward pass."""

    def __init__(self):
        super().__init__()
        self.fc = torch.nn.Linear(6, 3)

    def forward(self, x):
        return self.fc(x / float(x.abs().max()))


class ScalesOnTheCpu(Waits):
    """Makes a tensor on the CPU, as attention layers often do."""

    def forward(self, x):
        return self.fc(x) / torch.sqrt(torch.tensor(float(x.size(1))))


class TossesACoin(Waits):
    """Branches on a number from the CPU's generator, which a graph would freeze."""

    def forward(self, x):
        return self.fc(x * 2 if float(torch.rand(1)) < 1e-6 else x)


def experiment(lab, kind):
    """Several full batches an epoch, and a sample of the layers now and then."""
    settings = lab.table() if kind == "table" else lab.images(size=32, channels=3)
    more = {
        "resnet": {"model.arch": "resnet18"},
        "fp16": {"train.precision": "fp16", "scaler.init_scale": 256, "scaler.growth_interval": 10},
        "augmented": {"augment.flip": ["x"], "augment.rotate": 10, "augment.noise": 0.1},
        "frozen": {"model.freeze": True},
    }
    short = {"model.dropout": 0.2, "train.batch_size": 7, "train.epochs": 4, "health.sample_steps": 9}
    return settings | short | more.get(kind, {})


KINDS = ["table", "resnet", "fp16", "augmented", "frozen"]


def graph_notes(run):
    return [note for note in run.result()["health"]["notes"] if note.startswith("cuda.graphs")]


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


def test_nccl_with_one_rank_changes_nothing(lab):
    settings = lab.table() | EXACT
    plain = lab.run(settings, "--fold", 0, name="plain")
    summed = lab.run(settings, "--fold", 0, env={"CLEANFOLD_FORCE_NCCL": "1", "NCCL_DEBUG": "INFO"})
    assert "NCCL INFO" in summed.file("log.txt").read_text()
    assert summed.outputs() == plain.outputs()


@pytest.mark.parametrize("kind", ["table", "resnet", "augmented"])
def test_resident_samples_give_the_bytes_of_prefetched_ones(lab, kind):
    settings = experiment(lab, kind) | EXACT
    resident = lab.run(settings, "--fold", 0)
    prefetched = lab.run(settings | {"cuda.resident": False}, "--fold", 0, name="prefetched")
    kept = ["kept on the GPU" in run.file("log.txt").read_text() for run in (resident, prefetched)]
    assert kept == [True, False]
    assert resident.outputs() == prefetched.outputs()


@pytest.mark.parametrize("kind", KINDS)
def test_a_graph_gives_the_bytes_of_ordinary_steps(lab, kind):
    settings = experiment(lab, kind) | EXACT
    graph = lab.run(settings | GRAPHS, "--fold", 0)
    assert graph_notes(graph) == []
    assert "steps run as a CUDA graph" in graph.file("log.txt").read_text()
    assert graph.outputs() == lab.run(settings, "--fold", 0, name="ordinary").outputs()


def test_a_graph_passes_its_check_with_autotuning_class_weights_and_checkpoints(lab):
    more = {"train.class_weights": [3, 0.5], "run.checkpoint_seconds": 0}
    run = lab.run(experiment(lab, "resnet") | CUDA | GRAPHS | more, "--fold", 0)
    assert graph_notes(run) == []
    assert "steps run as a CUDA graph" in run.file("log.txt").read_text()


@pytest.mark.parametrize(("model", "reason"), [(Waits, "synchronizing"), (TossesACoin, "on the CPU")])
def test_what_cannot_be_captured_falls_back_with_a_note(lab, model, reason):
    settings = lab.table() | lab.script(model()) | EXACT
    del settings["model.hidden"]
    run = lab.run(settings | GRAPHS, "--fold", 0)
    (note,) = graph_notes(run)
    assert reason in note
    assert run.outputs() == lab.run(settings, "--fold", 0, name="ordinary").outputs()


@pytest.mark.parametrize("more", [{}, {"cuda.resident": False}, GRAPHS])
@pytest.mark.parametrize("kind", KINDS)
def test_a_step_waits_for_nothing_but_its_vector(lab, kind, more):
    run = lab.run(experiment(lab, kind) | CUDA | more | {"train.epochs": 6}, "--fold", 0, env=STRICT)
    assert run.result()["health"]["steps"] > 25  # so weights were kept, too


def test_a_model_may_make_tensors_on_the_cpu(lab):
    settings = lab.table() | lab.script(ScalesOnTheCpu()) | CUDA
    del settings["model.hidden"]
    assert [row["layer"] for row in lab.run(settings, "--fold", 0).result()["health"]["layers"]] == [
        "input",
        "fc",
    ]


def test_a_hidden_wait_is_noticed(lab):
    settings = lab.table() | lab.script(Waits()) | CUDA | {"run.retries": 0}
    del settings["model.hidden"]
    assert "synchronizing CUDA operation" in lab.run(settings, "--fold", 0, status=1, env=STRICT).stderr


def test_a_checkpoint_of_a_gpu_resumes_with_the_same_bytes(lab):
    settings = lab.long_run() | EXACT | GRAPHS
    process, run = lab.start(settings, "--fold", 0)
    run.wait_for_checkpoint()
    process.terminate()
    finish(process, 75)
    assert lab.run(settings, "--fold", 0).result()["resumed_from_step"] > 0
    assert run.outputs() == lab.run(settings, "--fold", 0, name="undisturbed").outputs()
