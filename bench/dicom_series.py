"""The time to decode a CT series of 300 slices of 512x512: cleanfold against SimpleITK, each on one core.

cleanfold's is all of `check` on four such series, less the same on four series of two slices. So it includes
hashing the files and writing the cache, which SimpleITK does not do.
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
SLICES = 300
ROUNDS = 5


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
    return measure([BENCH.parent / "build/bin/cleanfold", "check", study / "e.toml"]).seconds


def simpleitk_seconds(study: Path) -> float:
    start = time.perf_counter()
    for i in range(SERIES):
        SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(study / str(i))))
    return time.perf_counter() - start


def main() -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for syntax in (uid.ExplicitVRLittleEndian, uid.JPEG2000Lossless):
        with tempfile.TemporaryDirectory() as scratch:
            whole, thin = (write_study(Path(scratch) / str(count), count, syntax) for count in (SLICES, 2))
            ours = [cleanfold_seconds(whole) - cleanfold_seconds(thin) for _ in range(ROUNDS)]
            theirs = [simpleitk_seconds(whole) - simpleitk_seconds(thin) for _ in range(ROUNDS)]
        print(
            f"{syntax.name}: cleanfold {statistics.median(ours) / SERIES:.2f} s, "
            f"SimpleITK {statistics.median(theirs) / SERIES:.2f} s"
        )


if __name__ == "__main__":
    main()
