"""Writes archives with several labels for each sample, as NumPy does. Usage: tables.py OUT_DIR DATA_DIR"""

import sys
from pathlib import Path

import numpy as np


def main():
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    x = np.arange(6.0).reshape(3, 2)
    y = np.array([[1, 0], [1, 1], [0, 0]])
    np.savez(out / "labels.npz", x=x, y=np.asfortranarray(y == 1))
    np.savez(out / "parts.npz", train_x=x[:2], test_x=x[2:], train_labels=y[:2], test_labels=y[2:])
    np.savez(out / "targets.npz", x=x, y=x + 0.125, age=[61, 70, 45])


if __name__ == "__main__":
    main()
