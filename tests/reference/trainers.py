"""Writes what PyTorch gives for the scaler, its own files and a pretrained ResNet-18.

usage: trainers.py OUT_DIR DATA_DIR|WEIGHTS
"""

import argparse
import json
import math
import os
import random
import sys
from pathlib import Path

import torch
import torchvision
from safetensors.torch import load_file, save_file

out = Path(sys.argv[1])
out.mkdir(parents=True, exist_ok=True)


def scales(settings, overflows):
    weight = torch.nn.Parameter(torch.ones(1))
    optimizer = torch.optim.SGD([weight], lr=0)
    scaler = torch.amp.GradScaler("cpu", **settings)
    for overflow in overflows:
        scaler.scale(weight).backward()
        weight.grad.fill_(math.inf if overflow else 1)
        scaler.step(optimizer)
        scaler.update()
        yield scaler.get_scale()


def scaler_scripts():
    draw = random.Random(0)
    names = ("init_scale", "growth_factor", "backoff_factor", "growth_interval")
    for values, rate in [
        ((65536.0, 2.0, 0.5, 7), 0.1),
        ((1000.3, 1.7, 0.3, 3), 0.1),
        ((1e30, 100.0, 0.5, 2), 0.05),
    ]:
        settings = dict(zip(names, values, strict=True))
        overflows = [draw.random() < rate for _ in range(300)]
        yield {**settings, "overflows": overflows, "scales": list(scales(settings, overflows))}


def features(weights):
    """Called by the test itself, once it has fetched the weights."""
    model = torchvision.models.resnet18().eval()
    model.load_state_dict(load_file(weights))
    model.fc = torch.nn.Identity()
    torch.manual_seed(0)
    images = torch.nn.functional.interpolate(torch.randn(3, 3, 14, 14), size=224, mode="bicubic")
    with torch.no_grad():
        save_file({"images": images, "features": model(images)}, out / "features.safetensors")


class Call:
    """Loading it with pickle would make a folder."""

    def __reduce__(self):
        return os.mkdir, (str(out / "was-called"),)


class Subclass(torch.Tensor):
    pass


def torch_files():
    shared = torch.arange(24.0)
    weights = {
        "transposed": shared[4:16].view(3, 4).t(),
        "strided": shared[::5],
        "parameter": torch.nn.Parameter(torch.ones(2, 2)),
        "subclass": torch.ones(2).as_subclass(Subclass),
        "half": torch.tensor([1.5, -2]).half(),
        "brain": torch.tensor([3.0]).bfloat16(),
        "count": torch.tensor(2**40),
        "empty": torch.zeros(0, 3),
    }
    plain = {name: torch.tensor(t.tolist(), dtype=t.dtype).view(t.shape) for name, t in weights.items()}
    save_file(plain, out / "expected.safetensors")
    extras = {
        "epoch": -3,
        "best": torch.tensor(0.9),
        "args": argparse.Namespace(lr=0.1, tags={"a"}, seed=2**70),
    }
    extras["optimizer"] = {
        "state": {0: {"exp_avg": torch.zeros(3)}},
        "param_groups": [{"betas": (0.9, 0.99)}],
    }
    nestings = {
        "plain": weights,
        "lightning": extras | {"state_dict": weights},
        "twice": {"model": {"state_dict": weights}},
        "unusual": extras | {"my_weights": weights},
    }
    for name, content in nestings.items():
        torch.save(content, out / f"{name}-zip.pth")
        torch.save(content, out / f"{name}-protocol5.pth", pickle_protocol=5)
        torch.save(content, out / f"{name}-old.pth", _use_new_zipfile_serialization=False)
    torch.save({"weight": shared, "hook": Call()}, out / "with-call.pth")
    torch.save({"student": weights, "teacher": weights}, out / "two.pth")
    torch.save(torch.nn.Linear(2, 2), out / "whole-model.pth")
    torch.jit.script(torch.nn.Linear(2, 2)).save(out / "scripted.pt")


if sys.argv[2].endswith(".safetensors"):
    features(sys.argv[2])
else:
    torch_files()
    (out / "scaler.json").write_text(json.dumps(list(scaler_scripts())))
