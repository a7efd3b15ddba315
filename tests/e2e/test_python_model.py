"""Run.model() gives the worker's predictions on the dumped samples, in PyTorch and through ONNX."""

import copy
import shutil
from pathlib import Path

import cleanfold
import gpu_cases
import nibabel
import numpy as np
import onnxruntime
import pytest
import torch
from cleanfold.models.graph_network import GraphNetwork
from harness import read_csv
from notebook import in_the_lab  # noqa: F401
from PIL import Image
from torch import nn

pytestmark = pytest.mark.filterwarnings("error:.*fold-:UserWarning")
torch.set_num_threads(1)

SHORT = {"train.epochs": 1, "run.device": "cpu", "run.threads": 1}


def trained(settings, folds=0, **options):
    return cleanfold.run(SHORT | settings, folds=folds, jobs=1, quiet=True, **options)


def dumped(settings):
    cleanfold.check(
        settings if isinstance(settings, str) else SHORT | settings, "unused", dump="dump", quiet=True
    )
    count = len([file for file in Path("dump").glob("*.npy") if "mask" not in file.name])
    return [torch.from_numpy(np.load(f"dump/{row}.npy")) for row in range(count)]


def assert_reproduces(run, samples, arm=None, fold=0, repeat=0, model=None):
    model = model or run.model(arm, fold, repeat=repeat)
    assert not any(module.training for module in model.modules())
    frame = run.predictions(arm).query("fold == @fold and repeat == @repeat")
    ids = [row["id"] for row in read_csv(run.folder / "folds.csv")]
    x = torch.stack(samples)
    with torch.no_grad():
        outputs = model(x)[[ids.index(name) for name in frame.id]]
    assert torch.equal(x.nan_to_num(), torch.stack(samples).nan_to_num())
    task = run.summary["task"]
    found = (
        outputs if task == "regression" else outputs.sigmoid() if task == "multilabel" else outputs.softmax(1)
    )
    expected = frame.filter(regex="^prediction" if task == "regression" else "^p_")
    assert len(frame) > 0
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
    return model


def assert_onnx_agrees(model, samples, example=2):
    """On another batch size than the example's, unless that is None."""
    x = torch.stack(samples)
    shapes = example and ({0: "batch"},)
    torch.onnx.export(model, (x[:example],), "model.onnx", dynamic_shapes=shapes, verbose=False)
    session = onnxruntime.InferenceSession("model.onnx")
    np.testing.assert_allclose(
        session.run(None, {"x": x.numpy()})[0], model(x).detach(), rtol=1e-3, atol=1e-3
    )


def assert_ordinary(model, samples):
    """It can be copied, converted and trained."""
    x = torch.stack(samples[:4])
    wide = copy.deepcopy(model).to("cpu", torch.float64)
    torch.testing.assert_close(wide(x[:1]), model(x)[:1].double(), rtol=1e-4, atol=1e-4)
    assert wide.to("meta")(x.to("meta")).is_meta
    learner = copy.deepcopy(model).train()
    learner(x).square().sum().backward()
    assert any(parameter.grad is not None for parameter in learner.parameters())


def test_a_table_with_gaps_and_categories_tuned_amended_repeated_and_final(lab):
    random = np.random.default_rng(0)
    lines = ["age,site,stage,label"]
    for i in range(48):
        site = "rare" if i == 5 else ["north", "south", ""][i % 3]
        age = "" if i % 7 == 0 else f"{50 + 9 * (i % 2) + 5 * random.normal():.2f}"
        lines.append(f"{age},{site},{random.choice(['I', 'II'])},{'ab'[i % 2]}")
    Path("table.csv").write_text("\n".join(lines))
    settings = {
        "data.path": "table.csv",
        "folds": {"k": 2, "repeats": 2, "final": True},
        "train.lr": 0.05,
        "tune.model.hidden": [[], [9, 5]],
    }
    samples = dumped(settings)
    run = trained(settings, folds=None)
    for repeat, fold in (0, 0), (0, 1), (1, 1):
        model = assert_reproduces(run, samples, fold=fold, repeat=repeat)
    assert_ordinary(model, samples)
    assert_onnx_agrees(model, samples)

    lab("predict", run.folder, "table.csv", "--final", "--out", "final.csv")
    expected = [float(row["p_b"]) for row in read_csv("final.csv")]
    assert run.model("main", "final")(torch.stack(samples)).softmax(1)[:, 1].tolist() == pytest.approx(
        expected, abs=1e-5
    )
    trained(settings | {"tune.model.hidden": [[3], [4]], "preprocess.normalize": "none"}, folds=1, amend=True)
    for fold in 0, 1:
        assert_reproduces(run, samples, fold=fold)


@pytest.mark.parametrize("kind", ["regression", "multilabel", "ordinal", "graph"])
def test_each_task_of_a_table(lab, kind):
    settings = gpu_cases.experiment(lab, kind)
    run, samples = trained(settings), dumped(settings)
    model = assert_reproduces(run, samples)
    if kind == "graph":
        assert_onnx_agrees(model, samples, example=None)
        shutil.rmtree(run.folder / "cache")
        x = torch.stack(samples)
        with pytest.raises(ValueError, match=r"model\(x, edges\)"):
            run.model()(x)
        assert torch.equal(run.model()(x, model.edges), model(x))


def test_networks_for_images_with_each_normalization(lab):
    settings = lab.images(rows=18, size=10, channels=3)
    x = lab.x.astype(np.float32) * [1, 2, 3] - 50
    x[::4, 0, 0] = 1e6  # outliers, which ImageNet's scaling clips
    x[1, ..., 1] = 0.1
    np.savez("images.npz", x=x.astype(np.float32), y=lab.y)
    settings["arms"] = {
        "train": {},
        "sample": {"preprocess.normalize": "sample", "model.dropout": 0.5},
        "mixed": {"preprocess.normalize": ["train", "sample", "none"], "model.arch": "mlp"},
        "imagenet": {"preprocess.normalize": "imagenet", "model.arch": "resnet18"},
        "resnet34": {"model.arch": "resnet34", "train.epochs": 0, "preprocess.normalize": "imagenet"},
        "resnet50": {"model.arch": "resnet50", "train.lr": 0, "preprocess.normalize": "imagenet"},
    }
    run, samples = trained(settings), dumped(settings | {"arms": {"train": {}}})
    models = {arm: assert_reproduces(run, samples, arm) for arm in run.arms}
    assert models["imagenet"].normalization.clip is not None
    assert_ordinary(models["sample"], samples)
    assert_onnx_agrees(models["sample"], samples)


def test_networks_for_volumes(lab):
    settings = gpu_cases.volumes(lab)
    Path("cases.csv").write_text("image,label\n" + "".join(f"{i}.nii,{i % 2}\n" for i in range(12)))
    settings = {key: settings[key] for key in ("data.path", "data.input", "folds.k", "model.channels")}
    settings |= {"preprocess.size": [6, 9, 8], "model.arch": "cnn"}
    arms = {"arms.cnn": {}, "arms.resnet": {"model.arch": "resnet18", "train.epochs": 0}}
    run, samples = trained(settings | arms), dumped(settings)
    for arm in run.arms:
        assert_reproduces(run, samples, arm)


def assert_same_masks(run, samples, arm, read):
    model = run.model(arm)
    frame = run.predictions(arm)
    for name, file in zip(frame.id, frame["mask"], strict=True):
        expected = read(run.folder / arm / file) > 0
        with torch.no_grad():
            found = model(samples[int(Path(name).stem)][None])[0].argmax(0)
        assert 0 < expected.mean() < 1
        assert (found.numpy() != expected).mean() < 0.002
    return model


@pytest.mark.parametrize("more", [{}, gpu_cases.PLANNED], ids=["plain", "planned"])
def test_a_u_net_slides_over_volumes(lab, more):
    settings = gpu_cases.volumes(lab) | more
    run = trained(settings)
    assert_same_masks(run, dumped(settings), "main", lambda file: nibabel.load(file).get_fdata().T)


def test_u_nets_for_images(lab):
    random = np.random.default_rng(0)
    for i in range(6):
        mask = np.zeros((13, 21), np.uint8)
        mask[i : i + 7, 2 * i : 2 * i + 10] = 1
        Image.fromarray(100 * mask + random.integers(0, 99, mask.shape, np.uint8)).save(f"{i}.png")
        Image.fromarray(mask).save(f"mask-{i}.png")
    Path("cases.csv").write_text("image,mask\n" + "".join(f"{i}.png,mask-{i}.png\n" for i in range(6)))
    settings = {
        "data": {"path": "cases.csv", "task": "segmentation", "input": "image", "label": "mask"},
        "folds.k": 2,
        "train.patch": [13, 21],
    }
    arms = {
        "arms.plain": {"model.channels": [4, 6], "train.patch": [16, 15]},
        "arms.resnet.model.encoder": "resnet18",
    }
    run, samples = trained(settings | arms), dumped(settings)
    for arm in "resnet", "plain":
        model = assert_same_masks(run, samples, arm, lambda file: np.array(Image.open(file)))
    assert_onnx_agrees(model, samples)


NET = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.dropout = nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.Dropout(0.5)
        self.first, self.second, self.fc = nn.Linear(4, 4), nn.Linear(4, 4), nn.Linear(4, 1)
        self.second.weight = self.first.weight
        self.register_buffer("offset", torch.randn(4), persistent=False)
        self.gain = torch.tensor([1.0, 2, 3, 4])

    def forward(self, x):
        x = self.norm(self.conv(x)).relu().mean((2, 3)) * self.gain + self.offset + torch.arange(4.0)
        x = self.second(self.first(self.dropout(x)).tanh())
        return {"logit": self.fc(x)[:, 0], "features": x}

def build(input_shape, outputs):
    return Net()
"""


def images_without_a_network(lab):
    return {"data.path": lab.images(rows=24)["data.path"], "folds.k": 2, "train.lr": 0.05}


def test_a_function_gives_its_own_module_unless_that_has_changed(lab, monkeypatch):
    settings = images_without_a_network(lab)
    code = Path("net.py")
    code.write_text(
        NET.replace("self.gain +", "self.gain * int(os.environ.get('GAIN', 1)) +") + "import os\n"
    )
    run, samples = trained(settings | {"model.file": "net.py:build"}), dumped(settings)
    state = torch.get_rng_state()
    model = assert_reproduces(run, samples)
    assert torch.equal(state, torch.get_rng_state())
    assert isinstance(model.network.conv, nn.Conv2d)
    assert model.network.first.weight is model.network.second.weight

    def assert_falls_back(reason):
        with pytest.warns(UserWarning, match=f"the graph that the run exported.*{reason}"):
            model = assert_reproduces(run, samples)
        assert isinstance(model.network, GraphNetwork)
        return model

    with monkeypatch.context() as changed:
        changed.setenv("GAIN", "2")  # stands for another version of a library
        assert_falls_back("computes something else")
    code.write_text("raise SystemExit")
    assert_falls_back("has changed")
    code.unlink()
    graph = assert_falls_back("is gone")
    assert_ordinary(graph, samples)
    assert_onnx_agrees(graph, samples)
    x = torch.stack(samples)
    torch.manual_seed(0)
    expected = model.train()(x)
    torch.manual_seed(0)
    torch.testing.assert_close(graph.train()(x), expected)


def test_a_librarys_network(lab):
    settings = images_without_a_network(lab) | {"train.lr": 0.001}
    model = assert_reproduces(trained(settings | {"model.arch": "timm:test_resnet"}), dumped(settings))
    assert type(model.network).__module__ == "timm.models.resnet"


def small_network():
    return nn.Sequential(nn.Conv2d(1, 2, 3), nn.Tanh(), nn.Flatten(), nn.Linear(72, 2))


def test_a_pt2_file_has_to_be_unchanged(lab, monkeypatch):
    settings = images_without_a_network(lab) | {"preprocess.normalize": "train"}
    any_batch = ({0: torch.export.Dim.DYNAMIC},)
    torch.export.save(
        torch.export.export(small_network(), (torch.rand(2, 1, 8, 8),), dynamic_shapes=any_batch), "net.pt2"
    )
    run, samples = trained(settings | {"model.file": "net.pt2"}), dumped(settings)
    assert_ordinary(assert_reproduces(run, samples), samples)
    with pytest.raises(ValueError, match=r"exported for samples of shape \[1, 8, 8\]"):
        run.model()(samples[0])

    with open("net.pt2", "ab") as file:
        file.write(b" ")
    with pytest.raises(cleanfold.ModelError, match="has changed"):
        run.model()
    monkeypatch.setenv("PATH", "")
    with pytest.warns(UserWarning, match="nothing checks"):
        run.model()


def test_torchscript_needs_a_pytorch_that_has_it(lab, monkeypatch):
    settings = images_without_a_network(lab)
    run, samples = trained(settings | lab.script(small_network())), dumped(settings)
    model = assert_reproduces(run, samples)
    assert model.to(torch.float64).train()(torch.stack(samples)).dtype == torch.float64
    monkeypatch.delattr(torch.jit, "load")
    with pytest.raises(cleanfold.ModelError, match="is TorchScript"):
        run.model()


def test_a_run_of_the_first_release(lab):
    shutil.unpack_archive(Path(__file__).parent / "released/format-1.tar.gz", lab.folder, filter="data")
    assert_reproduces(cleanfold.load("table-run"), dumped("table.toml"), "tuned")
