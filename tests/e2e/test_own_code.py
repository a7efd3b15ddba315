"""model.file = "net.py:build": exported while the run is planned, and kept in the run."""

import json
import re
import shutil
import sys
import venv

import numpy as np
import pytest
from harness import finish, read_csv, read_json

NO_PYTHON = {"CLEANFOLD_PYTHON": "/nonexistent/python"}

BLOCKS = """
from torch import nn

def block(inputs, width):
    return nn.Sequential(nn.Conv2d(inputs, width, 3, padding=1), nn.BatchNorm2d(width), nn.ReLU())
"""

NET = """
import torch
from blocks import block
from torch import nn

class Net(nn.Module):
    def __init__(self, channels, outputs, depth):
        super().__init__()
        blocks = [block(channels, 8), *(block(8, 8) for _ in range(depth))]
        self.encoder = nn.Sequential(*blocks, nn.Dropout2d(0.1))
        self.mix = nn.Parameter(nn.init.orthogonal_(torch.empty(8, 8)))
        self.twin = nn.Parameter(self.mix.detach().clone())
        self.drop = nn.Dropout(0.2)
        self.head = nn.Linear(8, outputs)
        self.encoder[0][0].weight.data.uniform_(1, 2)[0].zero_()

    def forward(self, x):
        features = self.encoder(x).amax((2, 3)) @ (self.mix + self.twin)
        return self.head(self.drop(features.view(x.shape[0], -1)))

def build(input_shape, outputs, depth=1):
    return Net(input_shape[0], outputs, depth)
"""


@pytest.fixture
def settings(lab):
    (lab.folder / "blocks.py").write_text(BLOCKS)
    (lab.folder / "net.py").write_text(NET)
    lab.images()
    return {"data.path": "images.npz", "folds.k": 3, "model.file": "net.py:build", "train.lr": 0.02}


def test_each_fold_draws_the_networks_own_initialisation(lab, settings):
    arms = {"arms.a": None, "arms.deeper.model.args.depth": 2, "train.epochs": 0}
    run = lab.run(settings | arms)
    first, second, deeper = run.weights(0, "a"), run.weights(1, "a"), run.weights(0, "deeper")
    for weights in first, second:
        np.testing.assert_allclose(weights["mix"] @ weights["mix"].T, np.eye(8), atol=1e-5)
        np.testing.assert_array_equal(weights["mix"], weights["twin"])
        filters = weights["encoder.0.0.weight"]
        assert not filters[0].any()
        assert 1 <= filters[1:].min() < filters[1:].max() <= 2
    drawn = ["mix", "head.weight", "head.bias", "encoder.0.0.weight", "encoder.1.0.weight"]
    assert not any(np.array_equal(first[name], second[name]) for name in drawn)
    assert all(np.array_equal(first[name], deeper[name]) for name in drawn)
    assert "encoder.2.0.weight" in deeper
    assert "normalize train" in run.stderr
    assert "that of net.py:build, with depth = 2" in (run.folder / "report.html").read_text()
    assert not list(lab.folder.glob("__pycache__"))


def test_a_run_goes_on_and_predicts_without_python_with_the_same_bytes(lab, settings):
    settings |= {"folds.k": 2, "train.epochs": 60, "train.batch_size": 5, "run.checkpoint_seconds": 0.05}
    undisturbed = lab.run(settings, "-j", 2, name="undisturbed")
    assert undisturbed.result()["metrics"]["auc"] > 0.9
    process, run = lab.start(settings, "-j", 1)
    run.wait_for_checkpoint()
    process.terminate()
    assert "exporting" not in finish(process, 75)
    moved = shutil.move(run.folder, lab.folder / "runs/moved")
    elsewhere = NO_PYTHON | {"XDG_CACHE_HOME": str(lab.folder / "empty")}
    run = lab.run(settings, "-j", 2, name="moved", env=elsewhere)
    assert run.result()["resumed_from_step"] > 0
    assert run.outputs() == undisturbed.outputs()

    (lab.folder / "net.py").unlink()
    lab("predict", moved, "images.npz", "--out", "new.csv", env=elsewhere)
    assert len(read_csv(lab.folder / "new.csv")) == 60
    next(moved.glob("@exports/*.pt2")).write_bytes(b"")
    assert "has changed" in lab("predict", moved, "images.npz", "--out", "other.csv", status=2).stderr


def test_an_edit_of_the_file_or_of_what_it_imports_is_a_changed_setting(lab, settings):
    lab.run(settings | {"train.epochs": 0}, "--fold", 0)
    (lab.folder / "blocks.py").write_text(BLOCKS.replace("ReLU", "GELU"))
    assert 'net.py:build" has changed' in lab.refused(settings | {"train.epochs": 0})
    (lab.folder / "blocks.py").write_text(BLOCKS)
    (lab.folder / "net.py").write_text(NET.replace("0.2", "0.3"))
    assert 'net.py:build" has changed' in lab.refused(settings | {"train.epochs": 0})


WIDTHS = """
import os
import sys
from pathlib import Path
from torch import nn

sys.path.insert(0, str(Path(__file__).parents[1]))
from shared import WIDTH

def build(input_shape, outputs):
    width = WIDTH + int(Path("extra.txt").read_text()) + int(os.environ.get("MORE", 0))
    return nn.Sequential(nn.Linear(6, width, bias=False), nn.Linear(width, outputs, bias=False))
"""


def test_no_export_is_taken_for_another_that_has_the_same_file(lab):
    for project, width in ("a", 1), ("b", 2):
        (lab.folder / project / "code").mkdir(parents=True)
        (lab.folder / project / "shared.py").write_text(f"WIDTH = {width}\n")
        (lab.folder / project / "code/net.py").write_text(WIDTHS)
        (lab.folder / project / "code/extra.txt").write_text("0")
    both = lab.table() | {f"arms.{arm}.model.file": f"{arm}/code/net.py" for arm in "ab"}

    def widths(*arguments, **options):
        plan = lab("check", lab.experiment(both), *arguments, **options).stdout
        return [int(count) // 9 for count in re.findall(r"\((\d+) parameters", plan)]

    lab.run(both | {"train.epochs": 0}, "--fold", 0)
    assert widths(env=NO_PYTHON) == [1, 2]
    del both["arms.a.model.file"]
    (lab.folder / "b/code/extra.txt").write_text("10")
    assert widths("--out", "new") == [12]
    assert widths("--out", "new", env={"MORE": "100"}) == [112]


def test_a_frozen_backbone_is_computed_once_and_only_the_heads_dropout_acts(lab, settings):
    pretrained = lab.run(settings, "--fold", 0, name="pretraining").weights()
    from safetensors.numpy import save_file

    save_file(pretrained, lab.folder / "weights.safetensors")
    settings |= {"model.pretrained": "weights.safetensors", "model.freeze": True, "arms.reused": None}
    run = lab.run(settings | {"arms.anew.model.reuse_features": False}, "-j", 1)
    logs = [run.file("log.txt", fold, "reused").read_text() for fold in range(2)]
    assert "computed 60 of 60" in logs[0]
    assert "computed 0 of 60" in logs[1]
    for name, values in run.weights(arm="anew").items():
        np.testing.assert_allclose(run.weights(arm="reused")[name], values, atol=1e-4, err_msg=name)
        assert np.array_equal(pretrained[name], values) != name.startswith("head."), name
    still = lab.run(settings | {"train.lr": 0, "train.batch_size": 40}, "--fold", 0, name="still")
    assert len({round(epoch["train_loss"], 4) for epoch in still.history(arm="reused")}) > 5


def test_two_devices_and_a_backbones_own_rate(lab, settings):
    start = lab.run(settings | {"train.epochs": 0}, "--fold", 0, name="start").weights()
    more = {"run.devices_per_fold": 2, "model.backbone": "encoder", "train.backbone_lr": 0}
    weights = lab.run(settings | more, "--fold", 0, "-j", 2).weights()
    assert np.array_equal(weights["encoder.1.0.weight"], start["encoder.1.0.weight"])
    assert not np.array_equal(weights["mix"], start["mix"])


TABLES = """
import torch
from torch import nn

def linear(input_shape, outputs):
    return nn.LazyLinear(outputs)

def positive(input_shape, outputs):
    return nn.Sequential(nn.Linear(input_shape[0], outputs), nn.Softplus())

class Graph(nn.Module):
    def __init__(self, input_shape, outputs):
        super().__init__()
        self.head = nn.Linear(input_shape[0], outputs)

    def forward(self, x, edge_index):
        return self.head(x.index_add(0, edge_index[1], x[edge_index[0]]))
"""


def test_regression_standardises_the_targets_unless_the_output_is_shaped(lab):
    x = np.random.default_rng(0).normal(size=(90, 2))
    (lab.folder / "t.csv").write_text("a,b,y\n" + "".join(f"{a},{b},{5000 + 100 * a}\n" for a, b in x))
    (lab.folder / "net.py").write_text(TABLES)
    settings = {"data.path": "t.csv", "data.task": "regression", "data.label": "y", "train.lr": 0.1}
    arms = {"arms.linear.model.file": "net.py:linear", "arms.positive.model.file": "net.py:positive"}
    run = lab.run(settings | arms | {"train.epochs": 30}, "--fold", 0)
    assert run.result(arm="linear")["metrics"]["r2"] > 0.99
    assert "positive: the network has to give the targets in their own units" in run.stderr
    assert "linear: the network has to" not in run.stderr


def test_a_graph_network_gets_the_edges(lab):
    from gpu_cases import graph

    (lab.folder / "net.py").write_text(TABLES)
    run = lab.run(graph(lab) | {"model.file": "net.py:Graph", "train.lr": 0.1}, "--fold", 0)
    assert run.result()["metrics"]["accuracy"] > 0.9


LOADS = """
import torch
from torch import nn

def build(input_shape, outputs):
    net = nn.Sequential(nn.Flatten(), nn.Linear(64, 64), nn.Linear(64, 8), nn.Linear(8, outputs))
    net[1].load_state_dict(torch.load("weights.pth"))
    return net
"""


def test_weights_that_the_function_loads_are_kept_and_need_a_scale(lab):
    import torch

    trained = torch.nn.Linear(64, 64).state_dict()
    torch.save(trained, lab.folder / "weights.pth")
    (lab.folder / "net.py").write_text(LOADS)
    settings = lab.images() | {"model.file": "net.py", "train.epochs": 0}
    assert "does not say at what scale" in lab.refused(settings)
    trained["bias"] += 1
    torch.save(trained, lab.folder / "weights.pth")
    run = lab.run(settings | {"preprocess.normalize": "train"})
    assert all(np.array_equal(run.weights(fold)["1.bias"], trained["bias"]) for fold in range(2))
    assert not np.array_equal(run.weights(0)["2.weight"], run.weights(1)["2.weight"])
    frozen = settings | {"preprocess.normalize": "train", "model.freeze": True}
    assert "would freeze 2.weight, 2.bias at random values" in lab.refused(frozen, "--out", "frozen")


def test_what_is_missing_is_named_with_what_to_install(lab, settings):
    def refusal(changes=None, **options):
        return lab("check", lab.experiment(settings | (changes or {})), status=2, **options).stderr

    assert "CLEANFOLD_PYTHON" in refusal(env=NO_PYTHON)
    venv.create(lab.folder / "bare", symlinks=True)
    assert "pip install 'torch>=2.10'" in refusal(
        env={"CLEANFOLD_PYTHON": str(lab.folder / "bare/bin/python")}
    )
    assert 'did you mean "net.py"' in refusal({"model.file": "nett.py:build"})
    assert 'no function "make"' in refusal({"model.file": "net.py:make"})
    assert "unexpected keyword argument 'width'" in refusal({"model.args.width": 3})
    (lab.folder / "net.py").write_text("import argparse\nargparse.ArgumentParser().parse_args(['-x'])\n")
    assert '__name__ == "__main__"' in refusal()
    (lab.folder / "net.py").write_text("import absent_library\n")
    assert f"{sys.executable} -m pip install absent_library" in refusal()


def test_a_submitted_job_needs_no_python(lab, slurm, settings):
    file = lab.experiment(settings | {"slurm.setup": ["export CLEANFOLD_PYTHON=/nonexistent/python"]})
    job = lab("submit", file, "--restart", "--fold", 0, "--set", "slurm.gpus=0").stdout.split()[2]
    assert slurm.wait(job)[0] == "COMPLETED"
    assert read_json(lab.folder / "runs/exp/main/fold-0/result.json")["status"] == "done"
    assert json.loads((lab.folder / "runs/exp/run.json").read_text())["arms"][0]["exported"]["versions"][
        "torch"
    ]
