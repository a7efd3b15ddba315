"""Writes what PyTorch gives for the scaler and for a pretrained ResNet-18. usage: trainers.py OUT_DIR DATA_DIR"""

import json
import math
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


if sys.argv[2].endswith(".safetensors"):
    features(sys.argv[2])
else:
    (out / "scaler.json").write_text(json.dumps(list(scaler_scripts())))
