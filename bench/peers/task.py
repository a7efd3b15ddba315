"""A peer's command line and data."""

import argparse
import csv
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from workloads import WORKLOADS, mask_of

Array = NDArray[np.generic]


def worker_number() -> int:
    """From 0, in a pool of multiprocessing's or joblib's."""
    number = multiprocessing.current_process().name.rpartition("-")[2]
    return int(number) - 1 if number.isdigit() else 0


def decode(file: Path, size: int) -> Array:
    from PIL import Image

    with Image.open(file) as image:
        image.draft("RGB", (size, size))
        return np.asarray(image.convert("RGB").resize((size, size), Image.Resampling.BILINEAR))


def read_scan(file: Path, patch: tuple[int, ...], is_mask: bool) -> Array:
    """One patch at its centre, which spares the peers sliding windows. A scan is standardised first."""
    from nibabel.nifti1 import Nifti1Image

    values = Nifti1Image.from_filename(file).get_fdata(dtype=np.float32).T
    values = np.pad(values if is_mask else (values - values.mean()) / values.std(), max(patch) // 2)
    corner = (np.array(values.shape) - patch) // 2
    return values[tuple(map(slice, corner, corner + patch))]


class Task:
    """`x` is fp32, with channels last in memory and second in its shape. `fold` has each sample's fold."""

    def __init__(self) -> None:
        parser = argparse.ArgumentParser()
        parser.add_argument("workload", choices=WORKLOADS)
        parser.add_argument("data", type=Path)
        parser.add_argument("folds", type=Path, help="a folds.csv of cleanfold's")
        parser.add_argument("--epochs", type=int, required=True)
        parser.add_argument("--jobs", type=int, required=True)
        parser.add_argument("--device", choices=["cpu", "cuda"], required=True)
        parser.add_argument("--compile", action="store_true")
        parser.add_argument("--graph", action="store_true", help="the script captures its whole step")
        parser.add_argument("--all-at-once", action="store_true", help="the script starts all folds together")
        self.options = parser.parse_args()
        self.workload = WORKLOADS[self.options.workload]

        with self.options.folds.open() as file:
            rows = list(csv.DictReader(file))
        self.fold = np.array([int(row["fold"]) for row in rows])
        x, labels = self.read(self.options.data / self.workload.data, [row["id"] for row in rows])
        self.x = np.moveaxis(x.astype(np.float32), -1, 1)
        names, self.y = np.unique(labels, return_inverse=True)
        self.y = self.y.reshape(labels.shape)
        self.classes = len(names)

    def read(self, path: Path, ids: list[str]) -> tuple[Array, Array]:
        if path.suffix == ".csv":
            table = np.loadtxt(path, delimiter=",", skiprows=1, dtype=np.float32)
            return table[:, :-1], table[:, -1]
        if path.suffix == ".npz":
            archive = np.load(path)
            x, y = (
                np.concatenate([archive[f"{part}_{kind}"] for part in ("train", "val", "test")])
                for kind in ("images", "labels")
            )
            return x[..., None], y[:, 0]
        if patch := self.workload.patch:
            scans = np.stack([read_scan(path / name, patch, False) for name in ids])
            return scans[..., None], np.stack([read_scan(mask_of(path / name), patch, True) for name in ids])
        with ThreadPoolExecutor(max(self.options.jobs, 2 if self.options.device == "cpu" else 8)) as pool:
            images = list(pool.map(lambda name: decode(path / name, self.workload.size), ids))
        return np.stack(images), np.array([Path(name).parent.name for name in ids])
