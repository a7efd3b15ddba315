"""The time to decode a CT series of 512x512 slices: cleanfold against SimpleITK, each on one core.

All of `check` is shown too. It also hashes the files, writes the cache and searches for copies.
Needs `./dev build cleanfold bench-decode`.
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK
from measure import BENCH, measure
from pydicom import uid

SERIES = 4
SLICES = {uid.ExplicitVRLittleEndian: 300, uid.JPEG2000Lossless: 30}
ROUNDS = 3


def write_series(folder: Path, slices: int, syntax: uid.UID, seed: int) -> None:
    folder.mkdir(parents=True)
    random = np.random.default_rng(seed)
    file = pydicom.dcmread(Path(pydicom.__file__).parent / "data/test_files/CT_small.dcm")
    picture = np.kron(file.pixel_array, np.ones((4, 4), np.int16))
    for z in range(slices):
        file.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        file.set_pixel_data(picture + random.integers(0, 30, picture.shape, np.int16), "MONOCHROME2", 16)
        file.ImagePositionPatient = [0, 0, z]
        if syntax.is_compressed:
            file.compress(syntax)
        file.save_as(folder / f"{z}.dcm")


def write_study(folder: Path, slices: int, syntax: uid.UID) -> Path:
    for i in range(SERIES):
        write_series(folder / str(i), slices, syntax, i)
    (folder / "t.csv").write_text("scan,label\n" + "".join(f"{i},{i % 2}\n" for i in range(SERIES)))
    settings = 'data = {path = "t.csv", input = "scan", group = false}\nfolds.k = 2\n'
    (folder / "e.toml").write_text(settings + 'model = {arch = "cnn", channels = [2]}\n')
    return folder


def cleanfold_seconds(study: Path) -> float:
    return measure(
        [BENCH.parent / "build/bin/bench-decode", *(study / str(i) for i in range(SERIES))]
    ).seconds


def check_seconds(study: Path) -> float:
    return measure([BENCH.parent / "build/bin/cleanfold", "check", study / "e.toml"]).seconds


def simpleitk_seconds(study: Path) -> float:
    start = time.perf_counter()
    for i in range(SERIES):
        SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(study / str(i))))
    return time.perf_counter() - start


def main() -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    sides = {"cleanfold": cleanfold_seconds, "SimpleITK": simpleitk_seconds, "all of check": check_seconds}
    for syntax, slices in SLICES.items():
        with tempfile.TemporaryDirectory() as scratch:
            study = write_study(Path(scratch), slices, syntax)
            for side, seconds in sides.items():
                median = statistics.median(seconds(study) for _ in range(ROUNDS))
                print(f"{syntax.name}, {slices} slices, {side}: {median / SERIES:.2f} s", flush=True)


if __name__ == "__main__":
    main()
