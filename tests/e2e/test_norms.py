"""BatchNorm's running statistics and InstanceNorm's gradient, against Python PyTorch."""

import copy

import numpy as np
import pytest
import torch
from safetensors.torch import load
from torch import nn
from torch.nn import functional

RAW = {"preprocess.normalize": "none"}


def inputs(lab, rows):
    return torch.tensor(lab.x[rows]).permute(0, 3, 1, 2).float()


def assert_same_statistics(weights, model):
    statistics = {name: tensor for name, tensor in model.state_dict().items() if "running_" in name}
    assert statistics
    for name, expected in statistics.items():
        np.testing.assert_allclose(weights[name], expected, rtol=1e-4, atol=1e-4, err_msg=name)


def stripes(lab):
    """Ten steps tell them apart, but leave the running averages far behind."""
    random = np.random.default_rng(1)
    y = np.arange(40) % 2
    waves = np.sin(0.9 * np.indices((32, 32))[y] + random.uniform(0, 6, (40, 1, 1)))
    x = 120 + 40 * waves + random.normal(0, 20, waves.shape)
    np.savez(lab.folder / "stripes.npz", x=x.clip(0, 255).astype(np.uint8), y=y)
    return {"data.path": "stripes.npz"}


def test_a_short_training_is_scored_with_the_statistics_of_its_last_weights(lab):
    run = lab.run(stripes(lab))
    assert [fold["metrics"]["accuracy"] for fold in run.folds()] == [1] * 5
    assert "BatchNorm layers were recomputed" in (run.folder / "report.html").read_text()


def test_it_is_validated_with_them_too(lab):
    run = lab.run(stripes(lab) | {"train.select": "best", "cpu.kernels": "libtorch"})
    assert [run.history(fold)[-1]["validation"]["accuracy"] for fold in range(5)] == [1] * 5


class Mixed(nn.Module):
    """One layer of each kind. Dropout must not widen the statistics, and the counter must not count."""

    def __init__(self):
        super().__init__()
        self.frozen = nn.Sequential(nn.Conv2d(1, 3, 3), nn.BatchNorm2d(3))
        self.register_buffer("fixed_mean", torch.full((3,), 2.0))
        self.register_buffer("fixed_var", torch.full((3,), 9.0))
        self.register_buffer("calls", torch.zeros(1))
        self.dropout = nn.Dropout(0.5)
        self.trained = nn.Sequential(
            nn.Conv2d(3, 4, 3),
            nn.InstanceNorm2d(4, track_running_stats=True),
            nn.Flatten(),
            nn.Linear(64, 5),
            nn.BatchNorm1d(5, momentum=0.01),
        )
        self.head = nn.Linear(5, 2)

    def forward(self, x):
        if self.training:
            self.calls.add_(1)
        x = functional.batch_norm(self.frozen(x), self.fixed_mean, self.fixed_var, training=False)
        return self.head(self.trained(self.dropout(x)))


@pytest.mark.parametrize("route", ["export", "script"])
def test_an_own_models_trained_layers_are_recomputed_and_nothing_else(lab, route):
    torch.manual_seed(0)
    model = Mixed()
    settings = {"model.backbone": "frozen", "model.freeze": True, "train.batch_size": 64, "train.epochs": 3}
    run = lab.run(lab.images() | getattr(lab, route)(model) | RAW | settings, "--fold", 0)
    weights = load(run.model())
    for name, tensor in model.state_dict().items():
        assert weights[name].equal(tensor) == name.startswith(("frozen", "fixed", "trained.1.num")), name
    assert weights["calls"] == weights["trained.4.num_batches_tracked"] == 3

    model.load_state_dict(weights)
    model.eval().trained.train()
    model.trained[1].momentum = model.trained[4].momentum = 1.0
    model(inputs(lab, ~run.held_out()))
    assert_same_statistics(weights, model)


class Plain(nn.Module):
    """Its BatchNorm sees the inputs, whose statistics are known."""

    def __init__(self):
        super().__init__()
        self.norm, self.head = nn.BatchNorm2d(1), nn.Linear(64, 2)

    def forward(self, x):
        return self.head(self.norm(x).flatten(1))


@pytest.mark.parametrize("passes", [{}, {"train.accumulate": 2}, {"run.devices_per_fold": 3}], ids=str)
def test_every_training_sample_counts_alike_however_the_batches_are_split(lab, passes):
    settings = {
        "train.batch_size": 12,
        "train.epochs": 1,
    }  # the last batch has 4, and none for a third member
    run = lab.run(lab.images() | lab.export(Plain()) | RAW | settings | passes, "--fold", 0)
    assert run.weights()["norm.running_mean"] == pytest.approx(lab.x[~run.held_out()].mean(), rel=1e-5)
    assert run.weights()["norm.running_var"] == pytest.approx(lab.x[~run.held_out()].var(ddof=1), rel=1e-5)


class Deep(nn.Module):
    def __init__(self):
        super().__init__()
        blocks = [nn.Sequential(nn.Linear(16, 16), nn.BatchNorm1d(16), nn.ReLU()) for _ in range(6)]
        self.layers = nn.Sequential(nn.Flatten(), nn.Linear(64, 16), *blocks, nn.Linear(16, 2))

    def forward(self, x):
        return self.layers(x)


def test_small_batches_give_the_statistics_that_scoring_meets(lab):
    torch.manual_seed(0)
    model = Deep()
    settings = {"train.batch_size": 2, "train.epochs": 1, "train.lr": 1e-5}
    run = lab.run(lab.images(rows=150) | lab.export(model) | RAW | settings, "--fold", 0)
    model.load_state_dict(load(run.model()))
    x, last = inputs(lab, ~run.held_out()), model.layers[-2][1]

    def error():
        """Of the last layer's variance, against that of its inputs in evaluation mode."""
        met = model.eval().layers[-2][0](model.layers[:-2](x)).var(0)
        return (last.running_var / met).log().abs().median()

    assert error() < 0.3
    torch.optim.swa_utils.update_bn(x.split(2), model)
    assert error() > 0.6


def test_the_statistics_come_from_fifty_batches_at_most(lab):
    settings = lab.images(rows=240) | lab.export(Plain()) | RAW | {"train.batch_size": 2, "train.epochs": 1}
    # The mean of n of these values is a whole number over n. As 160 are trained on, 100 is no accident.
    levels = np.random.default_rng(0).integers(0, 200, 240)
    np.savez(
        lab.folder / "images.npz",
        x=(lab.x[..., 0] - lab.x.mean((1, 2))[..., None] + levels[:, None, None]).astype(np.float32),
        y=lab.y,
    )
    run = lab.run(settings, "--fold", 0)
    mean = run.weights()["norm.running_mean"].item()
    assert mean * 100 == pytest.approx(round(mean * 100), abs=0.02)
    assert mean != pytest.approx(levels[~run.held_out()].mean(), abs=0.01)


class Tiles(Plain):
    def forward(self, x):
        return self.head(self.norm(x.reshape(-1, 1, 4, 4)).reshape(x.size(0), -1))


@pytest.mark.parametrize(
    ("model", "settings", "least"),
    [
        (None, {"train.batch_size": 1}, 2),
        (None, {"train.batch_size": 4, "train.accumulate": 2, "run.devices_per_fold": 2}, 8),
        (None, {"tune.train.batch_size": [8, 1]}, 2),
        (Plain(), {"train.batch_size": 1}, 2),
        (nn.Sequential(nn.Flatten(), nn.BatchNorm1d(64), nn.Linear(64, 2)), {"train.batch_size": 1}, 2),
    ],
)
def test_batch_norm_on_one_sample_a_pass_is_refused(lab, model, settings, least):
    message = lab.refused(lab.images() | (lab.export(model) | RAW if model else {}) | settings)
    assert "BatchNorm needs at least 2 samples in a pass" in message
    assert f"Set train.batch_size = {least} or more" in message


def test_one_sample_a_pass_is_accepted_where_it_is_sound(lab):
    lab.images()
    lab.export(Tiles(), name="tiles.pt2")
    lab.export(nn.Sequential(nn.InstanceNorm2d(1, track_running_stats=True), nn.Flatten(), nn.Linear(64, 2)))
    arms = {
        "arms.frozen.model.freeze": True,
        "arms.untrained.train.epochs": 0,
        "arms.tiles.model.file": "tiles.pt2",
        "arms.instance.model.file": "model.pt2",
    }
    lab("check", lab.experiment(lab.images() | RAW | {"train.batch_size": 1} | arms))


class Tokens(nn.Module):
    """The transposition gives the norm a channels-last gradient."""

    def __init__(self, norm):
        super().__init__()
        self.conv, self.norm, self.head = nn.Conv2d(1, 4, 3), norm, nn.Linear(4, 2)

    def forward(self, x):
        return self.head(self.norm(self.conv(x)).flatten(2).transpose(1, 2).contiguous().sin().mean(1))


class ChannelsLast(Tokens):
    def __init__(self, norm):
        super().__init__(norm)
        self.after = nn.Conv2d(4, 4, 3)
        self.to(memory_format=torch.channels_last)

    def forward(self, x):
        return self.head(self.after(functional.gelu(self.norm(self.conv(x)))).sin().mean((2, 3)))


@pytest.mark.parametrize("kind", [Tokens, ChannelsLast])
def test_instance_norms_gradient_is_right_for_one_sample(lab, kind):
    torch.manual_seed(0)
    model, x = kind(nn.InstanceNorm2d(4, affine=True)), torch.randn(2, 1, 8, 8)
    np.savez(lab.folder / "two.npz", x=x[:, 0], y=[0, 1], fold=[0, 1])
    step = {"train.epochs": 1, "train.batch_size": 1, "train.optimizer": "sgd", "train.lr": 1}
    run = lab.run(
        {"data.path": "two.npz", "folds.column": "fold"} | lab.export(model, (1, 8, 8)) | RAW | step,
        "--fold",
        0,
    )

    exact = copy.deepcopy(model).double()
    exact.norm = nn.GroupNorm(4, 4).double()  # the same function, on other kernels
    exact.to(memory_format=torch.contiguous_format)
    functional.cross_entropy(exact(x[1:].double()), torch.tensor([1])).backward()
    found = model.conv.weight - load(run.model())["conv.weight"]
    assert (found - exact.conv.weight.grad).norm() < 1e-5 * exact.conv.weight.grad.norm()
