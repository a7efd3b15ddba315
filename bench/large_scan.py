"""The time and the worker's own memory for a scan of 512 x 512 x 600 with 100 classes, and for a tenth of it.

usage: .env/test/bin/python bench/large_scan.py [KEY=VALUE...]     (on an idle machine)

The U-Net is small and hardly trained, so that the time is that of blending and measuring. The fold and the
ensemble run side by side, and share the machine's cores.
"""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nibabel
import numpy as np
from measure import BENCH, measure, own_memory_of_worker

CLEANFOLD = BENCH.parent / "build/bin/cleanfold"
EXPERIMENT = """
data = { path = "cases.csv", task = "segmentation", input = "image", label = "mask" }
preprocess.spacing = [1.5, 1.5, 1.5]
folds.column = "fold"
model.channels = [8, 16]
train = { steps = 2, batch_size = 1, patch = [96, 96, 96], overlap = 0.25 }
run = { device = "cpu", threads = 1 }
"""


def write_case(folder: Path, name: str, shape: tuple[int, int, int]) -> str:
    """The classes are 5 x 5 x 4 boxes. Returns the start of the case's row."""
    x, y, z = (
        (np.arange(length) * parts // length).astype(np.uint8)
        for length, parts in zip(shape, (5, 5, 4), strict=True)
    )
    mask = x[:, None, None] + 5 * y[:, None] + 25 * z
    for file, values in (f"{name}.nii", mask * np.int16(10)), (f"mask-{name}.nii", mask):
        nibabel.Nifti1Image(values, np.diag([0.8, 0.8, 1, 1])).to_filename(folder / file)
    return f"{name}.nii,mask-{name}.nii"


def report(shape: tuple[int, int, int], changes: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large = write_case(folder, "large", shape)
        small = [f"{write_case(folder, f'small{i}', (40, 40, 40 + i))},{i}" for i in range(2)]
        tables = {"cases": [*small, f"{large},0"], "small": small, "large": [f"{large},0"]}
        for table, rows in tables.items():
            (folder / f"{table}.csv").write_text("\n".join(["image,mask,fold", *rows, ""]))
        (folder / "exp.toml").write_text(EXPERIMENT)
        experiment = [folder / "exp.toml", *(f"--set={change}" for change in changes)]
        estimate = json.loads(measure([CLEANFOLD, "check", *experiment, "--json"]).output)
        measure(
            [CLEANFOLD, "run", *experiment, "--out", folder / "folds", f"--set=data.path={folder}/small.csv"]
        )
        commands = {
            "scored by a fold": ["run", *experiment, "--out", folder / "run", "--fold", 0],
            "predicted by 2 folds": [
                "predict",
                folder / "folds",
                folder / "large.csv",
                "--out",
                folder / "new",
            ],
        }
        expected = estimate["plan"]["arms"]["main"]["memory_bytes"]["scoring"]
        print(f"{shape}: check expects {expected / 1e9:.2f} GB")
        with ThreadPoolExecutor() as pool:
            runs = pool.map(
                lambda words: measure([CLEANFOLD, *words], own_memory_of_worker), commands.values()
            )
            for what, run in zip(commands, runs, strict=True):
                print(f"  {what}: {run.seconds:.0f} s, own memory {run.peak_bytes / 1e9:.2f} GB", flush=True)


if __name__ == "__main__":
    for size in (238, 238, 278), (512, 512, 600):
        report(size, sys.argv[1:])
