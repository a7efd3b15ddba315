"""How time and a worker's own memory grow with ten times the samples.

usage: .env/test/bin/python bench/scaling.py [SAMPLES]     (on an idle machine)

One fold of a small `cnn` trains for three epochs on random 64x64 RGB images, from a cold cache.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import measure, own_memory_of_worker

CLEANFOLD = Path(__file__).resolve().parent.parent / "build/bin/cleanfold"
EXPERIMENT = """
data.path = "data.npz"
model = { arch = "cnn", channels = [8, 16] }
train.epochs = 3
run = { device = "cpu", threads = 1 }
"""


def report(samples: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        images = np.random.default_rng(0).integers(0, 256, (samples, 64, 64, 3), dtype=np.uint8)
        np.savez(folder / "data.npz", x=images, y=np.arange(samples) % 2)
        (folder / "exp.toml").write_text(EXPERIMENT)
        run = measure(
            [CLEANFOLD, "run", folder / "exp.toml", "--out", folder / "run", "--fold", 0],
            own_memory_of_worker,
        )
    size = f"{samples} samples, {images.nbytes / 1e6:.0f} MB"
    print(f"{size}: {run.seconds:.1f} s, own memory {run.peak_bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    for factor in 1, 10:
        report(factor * (int(sys.argv[1]) if len(sys.argv) > 1 else 3000))
