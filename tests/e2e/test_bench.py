"""That the benchmark compares like with like. No time is judged here."""

import copy
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from gpu_cases import save_nifti, volumes
from harness import ROOT
from safetensors.torch import load
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score


def bench(lab, *arguments):
    command = [sys.executable, "-B", ROOT / "bench/speed.py", "--program", lab.program, "--device", "cpu"]
    return subprocess.run([*command, "--data", lab.folder, *arguments], capture_output=True, text=True)


def test_the_scripts_auc_is_scikit_learns(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    from peers.script import score

    torch.manual_seed(0)
    logits, labels = torch.randint(4, (50, 2)).float(), torch.randint(2, (50,))
    assert score(logits, labels) == pytest.approx(roc_auc_score(labels, logits[:, 1] - logits[:, 0]))


def test_the_peers_recompute_batch_norms_statistics_as_pytorch_does(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    from peers.networks import network, recompute_statistics
    from workloads import Workload

    torch.manual_seed(0)
    peer = network(Workload("", "cnn", 0, (4, 8)), 1, 2)
    reference, batches = copy.deepcopy(peer), (3 + torch.randn(12, 1, 8, 8)).split(4)
    recompute_statistics(peer, batches)
    torch.optim.swa_utils.update_bn(batches, reference)
    torch.testing.assert_close(peer.state_dict(), reference.state_dict())


def test_all_sides_train_and_score_alike(lab):
    refusal = bench(lab, "digits")
    assert refusal.returncode == 2
    assert "give --data a folder with" in refusal.stderr

    (lab.folder / "tables").mkdir()
    header = ",".join([*(f"f{i}" for i in range(64)), "label"])
    table = np.column_stack(load_digits(return_X_y=True))
    np.savetxt(lab.folder / "tables/digits.csv", table, "%d", ",", header=header, comments="")
    done = bench(lab, "digits", "--rounds", "1", "--epochs", "4")
    assert done.returncode == 0, done.stderr
    rows = re.findall(r"^(\w+).* (\d+) MB +([\d.]+)$", done.stdout, re.M)
    assert [side for side, _, _ in rows] == ["cleanfold", "script", "script", "skorch"]
    for _, megabytes, accuracy in rows:
        assert int(megabytes) > 20
        assert float(accuracy) == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize(
    ("arch", "widths"), [("mlp", (7, 5)), ("cnn", (4, 8, 6)), ("resnet18", ()), ("resnet50", ())]
)
def test_the_peers_networks_are_cleanfolds(lab, monkeypatch, arch, widths):
    monkeypatch.syspath_prepend(ROOT / "bench")
    from peers.networks import network
    from workloads import Workload

    workload = Workload("", arch, 0, widths)
    settings = {"data.path": lab.images(rows=15, size=16)["data.path"], "preprocess.normalize": "none"}
    run = lab.run(settings | workload.settings(), "--fold", 0)
    weights = load(run.model())
    peer = network(workload, 256 if arch == "mlp" else 1, 2).eval()
    peer.load_state_dict(weights)
    x = torch.tensor(lab.x[run.held_out()], dtype=torch.float32).movedim(-1, 1)
    with torch.no_grad():
        logits = peer(x.flatten(1) if arch == "mlp" else x).double()
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(lab.y[run.held_out()]))
    assert run.result()["metrics"]["loss"] == pytest.approx(loss.item(), rel=1e-3)


def test_the_peers_densenet_is_timms(monkeypatch):
    import timm

    monkeypatch.syspath_prepend(ROOT / "bench")
    from peers.networks import network
    from workloads import WORKLOADS

    peer, original = network(WORKLOADS["densenet"], 3, 5), timm.create_model("densenet121", num_classes=5)
    peer.load_state_dict(dict(zip(peer.state_dict(), original.state_dict().values(), strict=True)))
    x = torch.randn(2, 3, 32, 32)
    torch.testing.assert_close(peer(x), original(x))


def test_the_peers_u_net_and_its_loss_are_cleanfolds(lab, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    from peers.networks import loss_of, network
    from peers.task import read_scan
    from workloads import Workload

    workload = Workload("", "unet", 0, (4, 8, 6), patch=(8, 12, 16))
    settings = volumes(lab) | workload.settings() | {"folds.k": 3}
    random = np.random.default_rng(0)
    for i in range(12):
        save_nifti(lab.folder / f"{i}.nii", random.integers(0, 100, workload.patch))
        save_nifti(lab.folder / f"mask-{i}.nii", random.integers(0, 3, workload.patch))
    weights = load(lab.run(settings, "--fold", 0, name="untrained").model())
    run = lab.run(settings | {"train.epochs": 1}, "--fold", 0)

    peer = network(workload, 1, 3)
    peer.load_state_dict(weights)
    x, y = (
        torch.tensor(
            np.stack(
                [read_scan(lab.folder / f"{kind}{i}.nii", workload.patch, bool(kind)) for i in range(12)]
            )
        )
        for kind in ("", "mask-")
    )
    training = ~torch.tensor(run.held_out())
    loss = loss_of(peer(x[training, None]), y[training].long())
    assert run.history()[0]["train_loss"] == pytest.approx(loss.item(), rel=1e-3)
