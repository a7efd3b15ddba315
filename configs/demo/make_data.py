"""Makes the demo's files from Fashion-MNIST, as Debian's dataset-fashion-mnist installs it.

usage: make_data.py PRETRAINING.npz [FASHION_MNIST_DIR]

Writes fashion.npz and fashion-small.npz beside this script, from the test set, and all 60,000 images
of the training set to PRETRAINING.npz.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

CLASSES = np.array(
    ["top", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "boot"]
)


def read_idx(file: Path, header_bytes: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=header_bytes)


def save(target: Path, source: Path, part: str, each_class: int) -> None:
    images = read_idx(source / f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    labels = read_idx(source / f"{part}-labels-idx1-ubyte.gz", 8)
    rows = np.sort(np.concatenate([np.flatnonzero(labels == c)[:each_class] for c in range(10)]))
    np.savez_compressed(target, x=images[rows], y=CLASSES[labels[rows]])


def main(pretraining: str, source: str = "/usr/share/datasets/fashion-mnist") -> None:
    here = Path(__file__).parent
    save(here / "fashion.npz", Path(source), "t10k", 200)
    save(here / "fashion-small.npz", Path(source), "t10k", 20)
    save(Path(pretraining), Path(source), "train", 6000)


if __name__ == "__main__":
    main(*sys.argv[1:])
