"""How time and a worker's own memory grow with ten times the samples.

usage: .env/test/bin/python bench/scaling.py [SAMPLES]     (on an idle machine)

One fold of a small `cnn` trains for three epochs on random 64x64 RGB images, from a cold cache. A worker's
own memory is the peak of its RssAnon, which leaves out the pages of the cache: those belong to the kernel,
are shared by all workers, and are dropped when memory is short.
"""

import contextlib
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

CLEANFOLD = Path(__file__).resolve().parent.parent / "build/bin/cleanfold"
EXPERIMENT = """
data.path = "data.npz"
model = { arch = "cnn", channels = [8, 16] }
train.epochs = 3
run = { device = "cpu", threads = 1 }
"""


def own_kilobytes(fold: Path) -> int:
    with contextlib.suppress(OSError):
        pid = json.loads((fold / "attempts.json").read_text())[-1]["pid"]
        if found := re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1])
    return 0


def measure(samples: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        images = np.random.default_rng(0).integers(0, 256, (samples, 64, 64, 3), dtype=np.uint8)
        np.savez(folder / "data.npz", x=images, y=np.arange(samples) % 2)
        (folder / "exp.toml").write_text(EXPERIMENT)
        began, peak = time.perf_counter(), 0
        command = [str(CLEANFOLD), "run", "exp.toml", "--fold", "0"]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, own_kilobytes(folder / "runs/exp/main/fold-0"))
            time.sleep(0.02)
        seconds = time.perf_counter() - began
    if process.returncode != 0:
        sys.exit(f"cleanfold ended with status {process.returncode}")
    print(
        f"{samples} samples, {images.nbytes / 1e6:.0f} MB: {seconds:.1f} s, own memory {peak / 1000:.0f} MB"
    )


if __name__ == "__main__":
    for factor in 1, 10:
        measure(factor * (int(sys.argv[1]) if len(sys.argv) > 1 else 3000))
