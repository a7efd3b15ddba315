"""What cleanfold's health checks cost a ResNet-18 step, beside what anomaly mode costs in Python PyTorch.

usage: .env/test/bin/python bench/health_cost.py [IMAGE_SIZE]     (on an idle machine)

Both train in fp32 on one thread, with batches of 32 and AdamW. cleanfold times its own checks: saving the
buffers, the gradient norm and its read, the kept weights, and the sampled figures of each layer.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import torchvision

CLEANFOLD = Path(__file__).resolve().parent.parent / "build/bin/cleanfold"
STEPS = 100  # one period of health.sample_steps


def cleanfold_seconds(size: int) -> tuple[float, float]:
    """Of a step, and of watching it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        images = np.random.default_rng(0).integers(0, 256, (400, size, size, 3), dtype=np.uint8)
        np.savez(folder / "data.npz", x=images, y=np.arange(400) % 5)
        (folder / "exp.toml").write_text(
            f'data.path = "data.npz"\ntrain.epochs = {STEPS // 10}\nrun.threads = 1\nrun.device = "cpu"\n'
        )
        subprocess.run(
            [CLEANFOLD, "run", "exp.toml", "--fold", "0"], cwd=folder, check=True, capture_output=True
        )
        result = json.loads((folder / "runs/exp/main/fold-0/result.json").read_text())
    steps = result["health"]["steps"]
    return result["time"]["step"] / steps, result["time"]["watch"] / steps


def pytorch_seconds(size: int) -> tuple[float, float]:
    """Of a step without and with anomaly mode: the medians of 20 each, taken in turn."""
    torch.set_num_threads(1)
    model = torchvision.models.resnet18(num_classes=5).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    images, labels = (
        torch.randn(32, 3, size, size).to(memory_format=torch.channels_last),
        torch.arange(32) % 5,
    )

    def step(anomaly: bool) -> float:
        began = time.perf_counter()
        with torch.autograd.set_detect_anomaly(anomaly):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
        return time.perf_counter() - began

    plain, checked = zip(*[(step(False), step(True)) for _ in range(20)], strict=True)
    return statistics.median(plain), statistics.median(checked)


def main(size: int) -> None:
    step, watch = cleanfold_seconds(size)
    print(
        f"cleanfold: {1000 * step:.0f} ms a step, {1000 * watch:.1f} ms more for watching: {watch / step:.1%}"
    )
    plain, checked = pytorch_seconds(size)
    extra = checked / plain - 1
    print(f"PyTorch: {1000 * plain:.0f} ms a step, {1000 * checked:.0f} ms in anomaly mode: {extra:.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 64)
