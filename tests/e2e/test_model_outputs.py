"""A model.file that returns several tensors, or one logit for two classes, against PyTorch."""

import json
from typing import NamedTuple

import cleanfold
import numpy as np
import pytest
import torch
from gpu_cases import CUDA, graph, log, notes, volumes
from harness import read_csv
from torch import nn
from torch.nn import functional

STEPS = {"train.optimizer": "sgd", "train.lr": 0.1, "train.batch_size": 64, "train.epochs": 3}


class Heads(nn.Module):
    def __init__(self, outputs=2, inputs=64):
        super().__init__()
        self.body = nn.Linear(inputs, 8)
        self.head = nn.Linear(8, outputs)
        self.aux = nn.Linear(8, outputs)

    def both(self, x):
        features = self.body(x.flatten(1) / 255)
        return self.head(features), self.aux(features)


class Tupled(Heads):
    def forward(self, x):
        return self.both(x)


class Auxiliary(Tupled):
    def loss(self, output: tuple[torch.Tensor, torch.Tensor], target):
        return functional.cross_entropy(output[0], target) + 0.3 * functional.cross_entropy(output[1], target)


class Keyed(Heads):
    def forward(self, x):
        logits, aux = self.both(x)
        return {"out": logits, "aux": aux}


class KeyedLoss(Keyed):
    def loss(self, output: dict[str, torch.Tensor], target):
        return functional.cross_entropy(output["out"] + output["aux"], target)


class Fields(NamedTuple):
    logits: torch.Tensor
    more: list[torch.Tensor]
    nothing: torch.Tensor | None


class Nested(Heads):
    def forward(self, x):
        logits, aux = self.both(x)
        return Fields(logits, [aux, aux.argmax(1)], None)

    def loss(self, output: Fields, target):
        return functional.cross_entropy(output.logits, target) + output.more[0].square().mean()


class Column(Heads):
    def __init__(self):
        super().__init__(outputs=1)

    def forward(self, x):
        return self.both(x)[0]


class Flat(Column):
    def forward(self, x):
        return self.both(x)[0].squeeze(1)


class FlatLoss(Flat):
    def loss(self, output, target):
        return 3 * functional.binary_cross_entropy_with_logits(output, target.float())


class Sigmoid(Column):
    def forward(self, x):
        return self.both(x)[0].sigmoid().view(-1)


class Clamped(Column):
    def forward(self, x):
        logit, aux = self.both(x)
        return ((logit.sigmoid() + aux.sigmoid()) / 2).clamp(1e-6, 1 - 1e-6)


class SoftmaxColumn(Heads):
    def forward(self, x):
        return self.both(x)[0].softmax(1)[:, 1]


class Gated(Column):
    def forward(self, x):
        logit, gate = self.both(x)
        return logit * gate.sigmoid()


class LogOdds(Heads):
    def forward(self, x):
        logs = self.both(x)[0].log_softmax(1)
        return logs[:, 1] - logs[:, 0]


class FeaturesFirst(Heads):
    def forward(self, x):
        features = self.both(x)[0]
        return {"features": features, "logits": 2 * features}

    def loss(self, output: dict[str, torch.Tensor], target):
        return functional.cross_entropy(output["logits"], target)


class ClassFirst(Heads):
    def forward(self, x):
        logits = self.both(x)[0]
        return logits.argmax(1), logits


class ColumnAsClasses(Column):
    def loss(self, output, target):
        return functional.cross_entropy(output, target)


class Number(Heads):
    def forward(self, x):
        return self.both(x)[0].size(0)


def positive_share(model, x):
    logits = model.both(x)[0].detach()
    return (logits[:, 0].sigmoid() if logits.size(1) == 1 else logits.softmax(1)[:, 1]).numpy()


def loss_of(model, x, y):
    if hasattr(model, "loss"):
        return model.loss(model(x), y)
    logits = model.both(x)[0]
    if logits.size(1) == 1:
        return functional.binary_cross_entropy_with_logits(logits[:, 0], y.float())
    return functional.cross_entropy(logits, y)


@pytest.mark.parametrize("kind", [Tupled, Auxiliary, Keyed, KeyedLoss, Nested, Column, Flat, FlatLoss])
def test_it_trains_and_scores_as_in_pytorch(lab, kind):
    torch.manual_seed(0)
    model = kind()
    run = lab.run({"data.path": lab.images()["data.path"]} | lab.export(model) | STEPS, "--fold", 0)
    x, y, held_out = torch.tensor(lab.x).float(), torch.tensor(lab.y), run.held_out()
    optimizer = torch.optim.SGD(model.parameters(), STEPS["train.lr"])
    for _ in range(STEPS["train.epochs"]):
        optimizer.zero_grad()
        loss_of(model, x[~held_out], y[~held_out]).backward()
        optimizer.step()
    for name, tensor in model.state_dict().items():
        np.testing.assert_allclose(run.weights()[name], tensor, atol=1e-6, err_msg=name)
    loss = loss_of(model, x[held_out], y[held_out]).item()
    positive = positive_share(model, x[held_out])
    predicted = json.loads(run.file("predictions.json").read_text())["values"]
    np.testing.assert_allclose(np.reshape(predicted, (-1, 2))[:, 1], positive, atol=1e-5)
    assert run.result()["metrics"]["loss"] == pytest.approx(loss, rel=1e-5)


class Brightness(nn.Module):
    def __init__(self):
        super().__init__()
        self.level = nn.Parameter(torch.tensor(200.0))

    def forward(self, x):
        return {"out": x - self.level, "half": x[:, :, ::2]}


def test_one_logit_segments_two_classes(lab):
    settings = (
        volumes(lab, count=3)
        | lab.export(Brightness(), (1, 8, 8, 8))
        | {"train.epochs": 0, "train.patch": [8, 8, 8]}
    )
    del settings["model.channels"]
    assert lab.run(settings).summary["arms"]["main"]["metrics"]["dice"]["mean"] == 1


def test_each_tensor_of_a_graphs_model_is_cut_to_the_batch(lab):
    settings = graph(lab) | lab.export(Auxiliary(outputs=3, inputs=6)) | {"train.lr": 0.3}
    del settings["model.arch"], settings["model.hidden"]
    assert lab.run(settings, "--fold", 0).result()["metrics"]["accuracy"] > 0.8


@pytest.mark.parametrize("kind", [Keyed, Flat])
def test_predict_averages_the_folds(lab, kind):
    model = kind()
    run = lab.run({"data.path": lab.images()["data.path"], "folds.k": 2} | lab.export(model) | STEPS)
    lab("predict", run.folder, "images.npz", "--out", "new.csv")
    expected = []
    for fold in range(2):
        model.load_state_dict({name: torch.tensor(values) for name, values in run.weights(fold).items()})
        expected.append(positive_share(model, torch.tensor(lab.x).float()))
    found = [float(row["p_1"]) for row in read_csv(lab.folder / "new.csv")]
    np.testing.assert_allclose(found, np.mean(expected, 0), atol=1e-5)


@pytest.mark.parametrize("kind", [Auxiliary, Keyed, Flat])
def test_its_steps_run_as_a_graph_on_the_simulated_gpu(lab, kind):
    settings = {"data.path": lab.images()["data.path"]} | lab.export(kind())
    settings |= {"train.batch_size": 8, "train.precision": "fp32", "train.epochs": 4}
    cpu = lab.run(settings, "--fold", 0, name="cpu")
    lab.simulate_gpu()
    gpu = lab.run(settings | CUDA, "--fold", 0)
    assert notes(gpu) == []
    assert "steps run as a CUDA graph" in log(gpu)
    for name, values in cpu.weights().items():
        np.testing.assert_allclose(gpu.weights()[name], values, atol=1e-4, err_msg=name)


def test_both_heads_train_on_a_frozen_backbone(lab):
    model = Auxiliary()
    frozen = {"model.freeze": True, "model.backbone": "body"}
    run = lab.run({"data.path": lab.images()["data.path"]} | lab.export(model) | frozen, "--fold", 0)
    kept = {
        name for name, tensor in model.state_dict().items() if np.array_equal(run.weights()[name], tensor)
    }
    assert kept == {"body.weight", "body.bias"}


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (Sigmoid(), {}, "return the logit before it"),
        (Clamped(), {}, "is a probability"),
        (SoftmaxColumn(), {}, "is a probability"),
        (FeaturesFirst(), {}, 'the first, "features", is scored, but its loss() does not use that one'),
        (ClassFirst(), {}, "holds whole numbers"),
        (Tupled(outputs=4), {}, "it returns [3, 4]; expected logits [3, 2]"),
        (Auxiliary(), {"model.freeze": True}, "may have several heads"),
    ],
)
def test_what_would_mislead_is_refused(lab, model, settings, message):
    experiment = {"data.path": lab.images()["data.path"]} | lab.export(model) | settings
    assert message in lab.refused(experiment, command="check")


@pytest.mark.parametrize(
    ("model", "message"),
    [(ColumnAsClasses(), r"its loss\(\) fails"), (Number(), "returns int; expected a tensor, or a tuple")],
)
def test_what_cannot_be_trained_is_not_exported(lab, model, message):
    with pytest.raises(cleanfold.ExportError, match=message):
        lab.export(model, (64,))


@pytest.mark.parametrize(
    ("model", "note"),
    [
        (Gated(), "taken as the second class's logit"),
        (LogOdds(), "taken as the second class's logit"),
        (Keyed(), 'the first, "out", is scored and alone is trained'),
        (Nested(), 'the first, "logits", is scored\n'),
    ],
)
def test_check_says_how_the_output_is_read(lab, model, note):
    assert (
        note
        in lab("check", lab.experiment({"data.path": lab.images()["data.path"]} | lab.export(model))).stdout
    )


def test_one_logit_does_not_stand_for_three_classes(lab):
    settings = {"data.path": lab.table()["data.path"], "data.group": "patient"}
    refusal = lab.refused(settings | lab.export(Tupled(outputs=1, inputs=6)), command="check")
    assert "it returns [2, 1]; expected logits [2, 3]" in refusal
