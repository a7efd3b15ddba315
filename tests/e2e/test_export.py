"""cleanfold.export, and the .pt2 files of model.file."""

import copy
import random
import zipfile

import cleanfold
import numpy as np
import pytest
import torch
from harness import CONFIGS, ROOT, read_csv
from torch import nn
from torch.nn import functional
from torchvision.ops import StochasticDepth

STEPS = {"train.optimizer": "sgd", "train.lr": 0.01, "train.batch_size": 64, "train.epochs": 2}


class Net(nn.Module):
    """`middle` gets the network and [batch, 4, 8, 8], and returns that shape."""

    def __init__(self, middle=lambda net, x: x, **layers):
        super().__init__()
        self.middle = middle
        self.conv = nn.Conv2d(1, 4, 3, padding=1)
        self.head = nn.Linear(256, 2)
        self.register_buffer("gain", torch.ones(()))
        for name, layer in layers.items():
            setattr(self, name, layer)

    def forward(self, x):
        return self.head(self.middle(self, self.conv(x / 100)).reshape(x.shape[0], -1))


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.clone()

    @staticmethod
    def backward(context, gradient):
        return -gradient


def counts(net, x):
    net.calls += 1
    return x * 2 if net.calls > 1000 else x


def accumulates(net, x):
    net.total += x.detach().mean()
    return x


def hooks_a_tensor(net, x):
    if x.requires_grad:
        x.register_hook(lambda gradient: 3 * gradient)
    return x


def with_module_hook():
    net = Net(lambda net, x: net.act(x), act=nn.Tanh())
    net.act.register_full_backward_hook(lambda layer, inputs, outputs: (2 * inputs[0],))
    return net


def with_parameter_hook():
    net = Net()
    net.conv.weight.register_hook(lambda gradient: gradient.clamp(-100, 100))
    return net


def behind_a_head_of_zeros():
    net = Net(lambda net, x: Reverse.apply(x))
    nn.init.zeros_(net.head.weight)
    return net


class Stashes(Net):
    def forward(self, x):
        self.penalty = self.conv(x).square().mean()
        return super().forward(x)

    def loss(self, output, target):
        return functional.cross_entropy(output, target) + self.penalty


TRAPS = {
    "custom backward": (lambda: Net(lambda net, x: Reverse.apply(x)), r"backward\(\) of Reverse. .*detach"),
    "hidden custom backward": (behind_a_head_of_zeros, r"backward\(\) of Reverse"),
    "module hook": (with_module_hook, "backward hooks"),
    "parameter hook": (with_parameter_hook, '"conv.weight" has a gradient hook'),
    "tensor hook": (lambda: Net(hooks_a_tensor), "register_hook"),
    "random": (
        lambda: Net(lambda net, x: -x if random.random() < 1e-9 else x),
        "Python's random.*torch.rand",
    ),
    "numpy": (lambda: Net(lambda net, x: x * np.random.beta(1, 1)), "from NumPy"),
    "counter": (lambda: Net(counts, calls=0), 'attribute "calls".*register_buffer'),
    "tensor attribute": (lambda: Net(accumulates, total=torch.zeros(())), "total.*register_buffer"),
    "batch of one": (lambda: Net(lambda net, x: x if x.shape[0] == 1 else 2 * x), "path for a batch of 1"),
    "large batch": (lambda: Net(lambda net, x: x if x.shape[0] <= 16 else 2 * x), "path for a batch of 17"),
    "fixed batch": (lambda: Net(lambda net, x: torch.stack(list(x))), "size of the batch"),
    "branch": (lambda: Net(lambda net, x: x if x.sum() > 0 else -x), r"test_export.py:\d+.*torch.where"),
    "momentum": (lambda: Net(norm=nn.BatchNorm2d(4, momentum=None)), '"norm" has momentum=None'),
    "stash": (Stashes, "attribute"),
    "shape": (lambda: Net(lambda net, x: x[:, 1:]), "shape 1x8x8, the network itself fails.*mat1 and mat2"),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_what_export_would_get_wrong_is_refused_with_the_cause(lab, trap):
    make, message = TRAPS[trap]
    with pytest.raises(cleanfold.ExportError, match=message):
        lab.export(make(), (1, 8, 8))
    assert list(lab.folder.iterdir()) == []


def without_gradients(net, x):
    with torch.no_grad():
        level = x.mean(1, keepdim=True)
    return x * level


def assigns(net, x):
    y = x * net.gain
    if net.training:
        net.gain = net.gain * 0.5 + y.detach().abs().mean()
    return y


def writes_through_a_view(net, x):
    x.view(x.shape[0], -1)[:, :100].mul_(2)
    return x


def limits_its_weights(net, x):
    net.head.weight.data = net.head.weight.data.renorm(2, 0, 0.25)
    return x + x.data.sin()


def tied():
    net = Net(lambda net, x: net.b(net.a(x).tanh()), a=nn.Conv2d(4, 4, 1), b=nn.Conv2d(4, 4, 1))
    net.b.weight = net.a.weight
    return net


def with_forward_hook():
    net = Net()
    net.conv.register_forward_hook(lambda layer, inputs, output: output.tanh())
    return net


def layer(module):
    return Net(lambda net, x: net.layer(x), layer=module)


def sequence(module, result=lambda y: y):
    return Net(lambda net, x: result(net.layer(x.flatten(1, 2))), layer=module)


FEATURES = {
    "no_grad": lambda: Net(without_gradients),
    "assigned buffer": lambda: Net(assigns),
    "view": lambda: Net(lambda net, x: x.contiguous().view(x.shape[0] * 4, 64).softmax(1)),
    "write through a view": lambda: Net(writes_through_a_view),
    "data": lambda: Net(limits_its_weights),
    "tied weights": tied,
    "forward hook": with_forward_hook,
    "cond": lambda: Net(lambda net, x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,))),
    "item": lambda: Net(lambda net, x: x / x.abs().max().item()),
    "batch arithmetic": lambda: Net(lambda net, x: x * (x.shape[0] // 2 + 1) / (x.shape[0] + 0.5)),
    "reversal by detach": lambda: Net(lambda net, x: x.detach() - (x - x.detach())),
    "weight norm": lambda: layer(nn.utils.parametrizations.weight_norm(nn.Conv2d(4, 4, 3, padding="same"))),
    "spectral norm": lambda: layer(nn.utils.parametrizations.spectral_norm(nn.Conv2d(4, 4, 1))),
    "instance norm": lambda: layer(nn.Sequential(nn.InstanceNorm2d(4, eps=0.1), nn.ReLU())),
    "lstm": lambda: sequence(nn.LSTM(8, 8, 2, batch_first=True), lambda y: y[0]),
    "transformer": lambda: sequence(nn.TransformerEncoderLayer(8, 2, 16, 0.0, batch_first=True)),
}


@pytest.mark.parametrize("feature", FEATURES)
def test_it_trains_as_in_pytorch(lab, feature):
    torch.manual_seed(0)
    model = FEATURES[feature]()
    run = lab.run({"data.path": lab.images()["data.path"]} | lab.export(model) | STEPS, "--fold", 0)
    x, y = torch.tensor(lab.x).float().view(-1, 1, 8, 8), torch.tensor(lab.y)
    optimizer = torch.optim.SGD(model.parameters(), STEPS["train.lr"])
    for _ in range(STEPS["train.epochs"]):
        optimizer.zero_grad()
        functional.cross_entropy(model(x[~run.held_out()]), y[~run.held_out()]).backward()
        optimizer.step()
    expected = model.eval()(x[run.held_out()]).softmax(1)[:, 1].detach()
    for name, tensor in model.state_dict().items():
        np.testing.assert_allclose(run.weights()[name], tensor, atol=1e-5, err_msg=name)
    found = [float(row["p_1"]) for row in read_csv(run.folder / "main/predictions.csv")]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def scatters(net, x):
    mixed = torch.zeros(x.shape, dtype=x.dtype).index_add(1, torch.tensor([1, 0, 3, 2]), x)
    return mixed.masked_fill(mixed < -1e4, torch.finfo(x.dtype).min)


def test_types_that_export_has_fixed_do_not_stop_mixed_precision(lab):
    settings = lab.images() | lab.export(Net(scatters)) | {"train.precision": "fp16", "train.epochs": 2}
    in_half = lab.run(settings | {"train.lr": 0}, "--fold", 0).history()[0]["train_loss"]
    in_full = lab.run(
        settings | {"train.lr": 0, "train.precision": "fp32"}, "--fold", 0, name="full"
    ).history()[0]["train_loss"]
    assert in_half == pytest.approx(in_full, rel=0.01)
    assert in_half != in_full


def test_export_changes_nothing_and_stores_neither_the_example_nor_a_path(lab):
    model = Net(lambda net, x: without_gradients(net, net.norm(x)), norm=nn.BatchNorm2d(4)).eval()
    before, generator = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    secret = torch.full((1, 1, 8, 8), 123.456)
    with torch.inference_mode():
        path = cleanfold.export(model, secret, lab.folder / "a.pt2")
    assert not model.training
    assert torch.equal(generator, torch.get_rng_state())
    assert all(torch.equal(before[name], tensor) for name, tensor in model.state_dict().items())
    assert secret.numpy().tobytes()[:8] not in path.read_bytes()
    assert str(ROOT).encode() not in path.read_bytes()
    again = cleanfold.export(nn.DataParallel(model), torch.rand(5, 1, 8, 8), lab.folder / "b.pt2")
    assert again.read_bytes() == path.read_bytes()
    x = torch.rand(7, 1, 8, 8)
    assert torch.equal(torch.export.load(path).module()(x)[0], model(x))


def test_a_file_of_the_newest_pytorch_trains(lab):
    file = ROOT / "tests/e2e/exported/newest.pt2"
    assert b'"torch_version":"2.16' in file.read_bytes()
    settings = {"model.file": str(file), "preprocess.normalize": "train", "train.lr": 0.02}
    assert lab.run(lab.images() | settings, "--fold", 0).result()["metrics"]["auc"] > 0.9


def save_plainly(lab, model, dynamic=True):
    shapes = ({0: torch.export.Dim.DYNAMIC},) if dynamic else None
    program = torch.export.export(model, (torch.rand(4, 1, 8, 8),), dynamic_shapes=shapes)
    torch.export.save(program, lab.folder / "plain.pt2")
    return lab.images() | {"model.file": "plain.pt2", "preprocess.normalize": "none"}


def test_a_file_of_torch_export_save_trains_if_it_has_one_mode(lab):
    run = lab.run(save_plainly(lab, Net()) | {"model.freeze": True, "train.lr": 0.02}, "--fold", 0)
    assert run.result()["metrics"]["auc"] > 0.9
    assert 'the head is "head"' in run.stderr
    assert "batches of exactly 4" in lab.refused(save_plainly(lab, Net(), dynamic=False), command="check")
    for module in nn.Dropout(0.1), nn.BatchNorm2d(4):
        for training in True, False:
            message = lab.refused(save_plainly(lab, layer(module).train(training)), command="check")
            assert "is fixed in one mode" in message
            assert "cleanfold.export" in message


class Segments(nn.Conv2d):
    def __init__(self, masks_padding):
        from monai.losses import DiceLoss

        super().__init__(1, 2, 1)
        self.dice, self.masks_padding = DiceLoss(), masks_padding

    def loss(self, output, target):
        known = (target != -100).unsqueeze(1)
        one_hot = functional.one_hot(target.clamp(min=0) if self.masks_padding else target, 2).movedim(-1, 1)
        return self.dice(output.softmax(1) * known, one_hot * known)


def test_monais_dice_loss_trains_and_a_loss_that_fails_on_padding_is_told_so(lab):
    settings = {"data.path": str(CONFIGS / "health/roads/scenes.csv"), "data.task": "segmentation"}
    settings |= {"data.input": "image", "data.label": "mask", "preprocess.size": [30, 30]}
    settings |= {"train.patch": [32, 32], "train.lr": 0.5, "train.epochs": 20}
    scaled = {"preprocess.normalize": "train"}
    run = lab.run(settings | lab.export(Segments(True), (1, 32, 32)) | scaled, "--fold", 0)
    assert run.result()["metrics"]["dice"] > 0.8
    settings |= lab.export(Segments(False), (1, 32, 32))
    assert "-100 for padding" in lab.refused(settings | {"augment.rotate": 10}, command="check")
    failed = lab.run(settings, "--fold", 0, name="padded", status=1)
    assert "-100 for padding" in failed.stderr
    assert len(failed.attempts()) == 1


def test_a_module_serves_as_the_loss_and_a_network_that_is_all_head_is_not_frozen(lab):
    settings = lab.images() | lab.export(Net(loss=nn.CrossEntropyLoss(torch.tensor([1.0, 50]))))
    assert "the model's own loss()" in lab("check", lab.experiment(settings)).stdout
    model = nn.Sequential()
    model.classifier = Net()
    assert "nothing would be frozen" in lab.refused(settings | lab.export(model) | {"model.freeze": True})


def two_stages(first):
    second = nn.Sequential(nn.Conv2d(4, 4, 1), nn.BatchNorm2d(4))
    return Net(lambda net, x: net.second(net.first(net.first(x))), first=first, second=second)


def test_any_backbone_of_a_file_can_be_frozen(lab):
    torch.manual_seed(0)
    model = two_stages(nn.Sequential(nn.Conv2d(4, 4, 1), nn.BatchNorm2d(4), nn.ReLU(), nn.Dropout(0.5)))
    frozen = lab.images() | STEPS | {"model.freeze": True, "model.backbone": "first"}
    run = lab.run(frozen | lab.export(model), "--fold", 0)
    traced = lab.run(frozen | lab.export(model, backbone="first"), "--fold", 0, name="traced")
    assert run.model() == traced.model()
    assert (run.weights()["first.1.num_batches_tracked"], run.weights()["second.1.num_batches_tracked"]) == (
        0,
        2,
    )

    model = two_stages(nn.Sequential(nn.Conv2d(4, 4, 1), StochasticDepth(0.5, "row")))
    message = lab.refused(frozen | lab.export(model), command="check")
    assert 'the layer "first.1"' in message
    assert 'backbone="first"' in message
    del model.second[1]
    lab("check", lab.experiment(frozen | lab.export(model)))


def test_a_file_that_does_not_fit_says_what_to_do(lab):
    model = Net()
    settings = lab.images() | lab.export(model)
    assert "[any, 1, 8, 8], and is given floats of [3, 1, 9, 9]" in lab.refused(settings | lab.images(size=9))

    file = lab.folder / "model.pt2"
    content = bytearray(file.read_bytes())
    with zipfile.ZipFile(file) as archive:
        content[content.index(archive.read("archive/data/weights/weight_0"))] ^= 1
    file.write_bytes(content)
    assert "does not have its checksum" in lab.refused(settings)
    file.write_bytes(content[:-100])
    assert "cut short" in lab.refused(settings)
    torch.save(model.state_dict(), file)
    assert "belong in model.pretrained" in lab.refused(settings)
