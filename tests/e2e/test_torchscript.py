"""model.file: a TorchScript model of the user's own."""

import numpy as np
import pytest
import torch
import torchvision
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

RAW = {"preprocess.normalize": "none"}


def encoder():
    return nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Dropout(0.2))


class Resized(nn.Module):
    """A learned down-sampling stage before a backbone, with the head declared first."""

    def __init__(self):
        super().__init__()
        self.head = nn.Linear(16, 2)
        self.temperature = nn.Parameter(torch.tensor(1.5))
        self.down = nn.Conv2d(1, 3, 2, stride=2)
        self.encoder = encoder()

    def forward(self, x):
        return self.head(self.encoder(self.down(x)).mean((2, 3))) / self.temperature


class Linear(nn.Module):
    def __init__(self, inputs=64, outputs=2):
        super().__init__()
        self.head = nn.Linear(inputs, outputs)

    def forward(self, x):
        return self.head(x.flatten(1) / 255)


class OwnLoss(Linear):
    @torch.jit.export
    def loss(self, output, target):
        return 7 * functional.cross_entropy(output, target)


class UnreducedLoss(Linear):
    @torch.jit.export
    def loss(self, output, target):
        return functional.cross_entropy(output, target, reduction="none")


class Unannotated(Linear):
    def forward(self, x):
        return self.head(x.flatten(1)), x

    @torch.jit.export
    def loss(self, output, target):
        return functional.cross_entropy(output[0], target)


class Counter(Linear):
    def __init__(self):
        super().__init__()
        self.calls = 0
        self.register_buffer("seen", torch.zeros(()))

    def forward(self, x):
        if self.training:
            self.calls += 1
            self.seen = self.seen + x.size(0)
        return self.head(x.flatten(1) / 255)


def changed(weights, model):
    return {name for name, tensor in model.state_dict().items() if not np.array_equal(weights[name], tensor)}


def test_folds_start_from_the_file_unless_weights_are_drawn_anew(lab):
    model = Resized()
    nn.init.constant_(model.encoder[1].weight, 3)
    arms = {
        "arms.file": None,
        "arms.head.model.reinitialize": ["head"],
        "arms.scratch.model.reinitialize": True,
    }
    run = lab.run(lab.images() | lab.script(model) | {"train.epochs": 0} | arms, "--fold", 0, "--fold", 1)
    assert changed(run.weights(0, "file"), model) == changed(run.weights(1, "file"), model) == set()
    assert changed(run.weights(0, "head"), model) == {"head.weight", "head.bias"}
    scratch = run.weights(0, "scratch")
    assert np.all(scratch["encoder.1.weight"] == 1)
    assert np.abs(scratch["encoder.0.weight"]).max() == pytest.approx(27**-0.5, rel=0.02)
    assert not np.array_equal(scratch["down.weight"], run.weights(1, "scratch")["down.weight"])
    assert "keep the file's values: temperature" in run.stderr


def test_a_backbone_behind_a_learned_stage_is_loaded_and_frozen(lab):
    model, trained = Resized(), encoder()
    save_file(trained.state_dict(), lab.folder / "encoder.safetensors")
    backbone = {"model.backbone": "encoder", "model.pretrained": "encoder.safetensors", "model.freeze": True}
    run = lab.run(lab.images() | lab.script(model) | backbone, "--fold", 0)
    model.encoder = trained
    assert changed(run.weights(), model) == {
        "down.weight",
        "down.bias",
        "head.weight",
        "head.bias",
        "temperature",
    }


class BehindAStage(nn.Module):
    """The stage has as many outputs as there are classes, and is declared last."""

    def __init__(self):
        super().__init__()
        self.encoder = torchvision.models.resnet18()
        self.encoder.fc = nn.Sequential(nn.Linear(512, 8), nn.ReLU(), nn.Linear(8, 3))
        self.down = nn.Conv2d(1, 3, 2, stride=2)

    def forward(self, x):
        return self.encoder(self.down(x))


def test_the_head_is_what_runs_last_even_inside_the_backbone(lab):
    save_file(torchvision.models.resnet18().state_dict(), lab.folder / "resnet.safetensors")
    settings = lab.images() | lab.script(BehindAStage()) | {"model.backbone": "encoder", "model.freeze": True}
    np.savez(lab.folder / "images.npz", x=lab.x[..., 0], y=np.arange(60) % 3)
    plan = lab("check", lab.experiment(settings | {"model.pretrained": "resnet.safetensors"})).stdout
    assert "not pretrained: down, encoder.fc.0, encoder.fc.2" in plan
    assert f"{15 + 4104 + 27} trainable" in plan
    assert (
        f"{15 + 27} trainable"
        in lab("check", lab.experiment(settings | {"model.head": "encoder.fc.2"})).stdout
    )


class FrozenNorm(Linear):
    def forward(self, x):
        return self.head(functional.batch_norm(x.flatten(1), torch.zeros(64), torch.ones(64), training=False))


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(8, 2, num_layers=2, dropout=0.5, batch_first=True)

    def forward(self, x):
        return self.lstm(x[:, 0])[0][:, -1]


def test_a_mode_fixed_on_purpose_passes_and_a_traced_lstms_dropout_does_not(lab):
    lab("check", lab.experiment(lab.images() | lab.script(FrozenNorm())))
    lab("check", lab.experiment(lab.images() | lab.script(Recurrent())))
    torch.jit.trace(Recurrent(), torch.rand(4, 1, 8, 8), check_trace=False).save(lab.folder / "model.pt")
    assert "its dropout is fixed" in lab.refused(lab.images() | RAW | {"model.file": "model.pt"})


def test_a_scripted_transformer_trains_from_new_weights(lab):
    attention = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    model = nn.Sequential(nn.Flatten(1, 2), attention, nn.Flatten(), nn.Linear(64, 2))
    settings = {"model.reinitialize": True, "preprocess.normalize": "train", "train.lr": 0.01}
    run = lab.run(lab.images() | lab.script(model) | settings, "--fold", 0)
    assert "could not draw" not in run.stderr
    assert run.result()["metrics"]["auc"] > 0.9


def test_its_own_loss_is_used(lab):
    torch.manual_seed(0)
    lab.script(Linear(), "plain.pt")
    torch.manual_seed(0)
    run = lab.run(
        lab.images()
        | lab.script(OwnLoss())
        | {"train.lr": 0, "arms.own": None, "arms.plain.model.file": "plain.pt"},
        "--fold",
        0,
    )
    assert run.history(arm="own")[0]["train_loss"] == pytest.approx(
        7 * run.history(arm="plain")[0]["train_loss"]
    )
    assert run.result(arm="own")["metrics"]["loss"] == pytest.approx(
        7 * run.result(arm="plain")["metrics"]["loss"]
    )


def test_attributes_that_it_assigns_are_state_like_any_other(lab):
    settings = (
        lab.images()
        | lab.script(Counter())
        | {"train.batch_size": 64, "train.precision": "fp16", "scaler.init_scale": 2.0**22}
    )
    run = lab.run(settings, "--fold", 0)
    applied = 10 - run.result()["health"]["skipped_steps"]
    assert 0 < applied < 10
    assert (run.weights()["calls"], run.weights()["seen"]) == (applied, 40 * applied)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (Linear(outputs=5), {}, "it returns [3, 5]; expected logits [3, 2]"),
        (Linear(inputs=10), {}, "on an input of [3, 1, 8, 8], in training mode: RuntimeError: mat1 and mat2"),
        (UnreducedLoss(), {}, "expected a scalar mean"),
        (Unannotated(), {}, "needs a type annotation"),
        (OwnLoss(), {"train.label_smoothing": 0.1}, "its own loss()"),
        (Resized(), {"model.reinitialize": ["haed"]}, 'did you mean "head"'),
        (Resized(), {"model.backbone": "encodr", "model.freeze": True}, 'did you mean "encoder"'),
    ],
)
def test_check_tries_the_model(lab, model, settings, message):
    assert message in lab.refused(lab.images() | lab.script(model) | settings, command="check")


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(("layer", "name"), [(nn.Dropout(0.5), "dropout"), (nn.BatchNorm1d(64), "BatchNorm")])
def test_a_traced_model_with_a_baked_mode_is_refused(lab, training, layer, name):
    model = nn.Sequential(nn.Flatten(), nn.Sequential(nn.Sequential(layer)), nn.Linear(64, 2)).train(training)
    torch.jit.trace(model, torch.rand(4, 1, 8, 8), check_trace=False).save(lab.folder / "traced.pt")
    message = lab.refused(lab.images() | RAW | {"model.file": "traced.pt"})
    assert f"its {name} is fixed in one mode" in message
    assert "cleanfold.export" in message


def test_a_traced_model_without_modes_trains(lab):
    torch.jit.trace(Linear(), torch.rand(4, 1, 8, 8)).save(lab.folder / "traced.pt")
    run = lab.run(lab.images() | RAW | {"model.file": "traced.pt", "train.lr": 0.05}, "--fold", 0)
    assert run.result()["metrics"]["auc"] > 0.9


def test_a_state_dict_is_not_a_model(lab):
    torch.save(Linear().state_dict(), lab.folder / "weights.pt")
    assert "weights alone belong in model.pretrained" in lab.refused(
        lab.images() | RAW | {"model.file": "weights.pt"}
    )
