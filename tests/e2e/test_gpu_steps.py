"""Queued steps and CUDA graphs change no result, whatever a model does and whenever a step goes wrong."""

import pytest
import torch
from gpu_cases import CUDA, EXACT, KINDS, MASKED, WAITED_FOR, experiment, log, notes, own_model
from harness import read_csv
from torch import nn

pytestmark = pytest.mark.usefixtures("gpus")


class Linear(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(6, 3)

    def forward(self, x):
        return self.fc(x)


class Waits(Linear):
    """Reads a value back in the middle of its forward pass."""

    def forward(self, x):
        return self.fc(x / x.abs().max().item())


class ScalesOnTheCpu(Linear):
    """Makes a tensor on the CPU, as attention layers often do."""

    def forward(self, x):
        return self.fc(x) / torch.sqrt(torch.tensor(float(x.size(1))))


class TossesACoin(Linear):
    """Branches on a number from the CPU's generator, which a graph would freeze."""

    def forward(self, x):
        return self.fc(x * 2 if float(torch.rand(1)) < 1e-6 else x)


class Counts(Linear):
    """Counts its steps on the host, which a graph would freeze too."""

    def __init__(self):
        super().__init__()
        self.steps = 0

    def forward(self, x):
        self.steps += int(self.training)
        return self.fc(x * 2 if self.steps > 20 else x)


class Remembers(Linear):
    """Keeps a list, which a halt could not put back."""

    sizes: list[int]

    def __init__(self):
        super().__init__()
        self.sizes = [0]

    def forward(self, x):
        self.sizes.append(len(x))
        return self.fc(x * (1 + len(self.sizes) % 2))


class Recurrent(Linear):
    def __init__(self, dropout):
        super().__init__()
        self.rnn = nn.RNN(1, 3, 3, batch_first=True, dropout=dropout, bidirectional=True)

    def forward(self, x):
        sequence, last = self.rnn(x.unsqueeze(2))
        return self.fc(sequence[:, -1] + last.sum(2).t())


class RecurrentWithCells(Linear):
    def __init__(self, dropout):
        super().__init__()
        self.rnn = nn.LSTM(1, 6, 2, batch_first=True, dropout=dropout)

    def forward(self, x):
        sequence, (hidden, cells) = self.rnn(x.unsqueeze(2))
        return self.fc(sequence[:, -1] + hidden[0] - cells[1])


class Assigns(Linear):
    """Replaces a buffer after it has used it."""

    def __init__(self):
        super().__init__()
        self.register_buffer("gain", torch.ones(3))

    def forward(self, x):
        y = self.fc(x) * self.gain
        if self.training:
            self.gain = 0.5 * self.gain + 0.5 / (1 + y.detach().std(0))
        return y


class Stumbles(Linear):
    """Its loss is `factor` times as high at step 15."""

    def __init__(self, factor):
        super().__init__()
        self.factor = factor
        self.register_buffer("step", torch.tensor(-1))

    def forward(self, x):
        self.step.add_(int(self.training))
        return self.fc(x)

    def loss(self, output, target):
        plain = nn.functional.cross_entropy(output, target)
        return plain * torch.ones_like(plain).masked_fill(self.step == 15, self.factor)


def both_ways(lab, settings, status=0):
    """As by default, and with a wait for each step."""
    run = lab.run(settings | EXACT, "--fold", 0, status=status)
    waited = lab.run(settings | EXACT | WAITED_FOR, "--fold", 0, name="waited", status=status)
    assert "CUDA graph" not in log(waited)
    assert "kept on the GPU" not in log(waited)
    assert run.outputs() == waited.outputs()
    for figure in ("steps", "skipped_steps", "loss", "gradient_norm", "loss_scale", "incidents"):
        assert run.result()["health"][figure] == waited.result()["health"][figure]
    return run


@pytest.mark.parametrize("kind", [*KINDS, "resnet"])
def test_queued_graphs_give_the_bytes_of_steps_that_are_waited_for(lab, kind):
    run = both_ways(lab, experiment(lab, kind) | {"model.dropout": 0.2})
    assert notes(run) == []
    assert "steps run as a CUDA graph" in log(run)
    assert ("kept on the GPU" in log(run)) == (kind not in ("graph", "frozen", *MASKED))
    assert (run.result()["health"]["skipped_steps"] > 2) == (kind == "fp16")


def test_a_batch_in_several_passes_is_queued_without_a_graph(lab):
    run = both_ways(lab, experiment(lab, "cnn") | {"train.accumulate": 2})
    assert "train.accumulate" in notes(run)[0]


def test_bags_are_queued_without_a_graph(lab):
    run = both_ways(lab, experiment(lab, "bags") | {"train.precision": "bf16"})
    assert "bags" in notes(run)[0]


def test_a_harmless_spike_halts_the_gpu_and_is_then_applied(lab):
    run = both_ways(lab, own_model(lab, Stumbles(2000.0)))
    assert run.result()["health"]["loss"]["max"] > 100 * run.result()["health"]["loss"]["first"]
    assert (run.result()["health"]["skipped_steps"], run.weights()["step"]) == (0, 39)


def test_a_nan_in_a_queued_step_is_replayed_exactly(lab):
    run = both_ways(lab, own_model(lab, Stumbles(float("nan"))), status=1)
    assert "steps run as a CUDA graph" in log(run)
    assert {kind: incident["step"] for kind, incident in run.incidents().items()} == {"forward_nan": 15}


def test_a_recovery_goes_back_to_the_same_weights(lab):
    climbing = {"train.optimizer": "sgd", "train.lr": 2, "train.warmup_epochs": 5, "train.clip_norm": 1e9}
    run = both_ways(lab, experiment(lab, "regression") | climbing | {"health.on_failure": "recover"})
    assert "went back to step" in run.result()["health"]["recoveries"][0]


def test_a_graph_follows_a_buffer_that_the_model_assigns(lab):
    assert "steps run as a CUDA graph" in log(both_ways(lab, own_model(lab, Assigns())))


def test_the_backward_pass_sees_such_a_buffer_as_it_was_used(lab):
    model = Assigns()
    run = lab.run(own_model(lab, model) | CUDA | {"train.batch_size": 80, "train.epochs": 1}, "--fold", 0)
    rows = [
        row for row, out in zip(read_csv(lab.folder / "table.csv"), run.held_out(), strict=True) if not out
    ]
    x = torch.tensor([[float(row[f"f{i}"]) for i in range(6)] for row in rows])
    nn.functional.cross_entropy(
        model(x), torch.tensor(["abc".index(row["label"]) for row in rows])
    ).backward()
    expected = torch.cat([weight.grad.flatten() for weight in model.parameters()]).norm().item()
    assert run.result()["health"]["gradient_norm"]["first"] == pytest.approx(expected, rel=0.01)


def test_a_graph_passes_its_check_with_autotuning_and_checkpoints(lab):
    run = lab.run(experiment(lab, "cnn") | CUDA | {"run.checkpoint_seconds": 0}, "--fold", 0)
    assert notes(run) == []
    assert "steps run as a CUDA graph" in log(run)


@pytest.mark.parametrize(
    ("model", "reason"), [(Waits, "synchronizing"), (Counts, "synchronizing"), (TossesACoin, "on the CPU")]
)
def test_what_cannot_be_captured_falls_back_with_a_note(lab, model, reason):
    (note,) = notes(both_ways(lab, own_model(lab, model(), scripted=model is not Waits)))
    assert reason in note


def test_a_model_with_state_on_the_host_is_waited_for(lab):
    overflowing = {"train.precision": "fp16", "scaler.growth_interval": 2, "health.replays": 0}
    run = both_ways(lab, own_model(lab, Remembers(), scripted=True) | overflowing)
    assert run.result()["health"]["skipped_steps"] > 2
    assert "in no buffer" in notes(run)[0]


@pytest.mark.parametrize("model", [Recurrent, RecurrentWithCells])
def test_an_rnn_with_dropout_makes_no_step_wait(lab, model):
    def run_with(dropout, name):
        torch.manual_seed(0)
        settings = own_model(lab, model(dropout)) | CUDA | {"train.precision": "fp32", "cuda.tf32": False}
        run = lab.run(settings, "--fold", 0, name=name, env={"CLEANFOLD_FORBID_SYNC": "1"})
        assert "steps run as a CUDA graph" in log(run)
        return [epoch["train_loss"] for epoch in run.history()]

    plain = run_with(0, "plain")
    assert run_with(1e-9, "rare") == pytest.approx(plain, abs=1e-4)
    assert run_with(0.5, "often") != pytest.approx(plain, abs=1e-4)


def test_a_model_may_make_tensors_on_the_cpu(lab):
    run = both_ways(lab, own_model(lab, ScalesOnTheCpu()))
    assert [row["layer"] for row in run.result()["health"]["layers"]] == ["input", "fc"]


def test_a_hidden_wait_is_noticed(lab):
    settings = own_model(lab, Waits()) | CUDA | {"run.retries": 0}
    run = lab.run(settings, "--fold", 0, status=1, env={"CLEANFOLD_FORBID_SYNC": "1"})
    assert "synchronizing CUDA operation" in run.stderr
