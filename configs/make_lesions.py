"""Writes abdominal CT phantoms with thick slices and small liver lesions, in nnU-Net's layout.

usage: python configs/make_lesions.py FOLDER [CASES]

It needs NumPy and nibabel. Then: cleanfold init FOLDER > lesions.toml
"""

import json
import sys
from pathlib import Path

import nibabel
import numpy as np
from numpy.typing import NDArray

FIELD_MM = np.array([128, 104, 100])  # along x, y and z
AIR, FAT, LIVER, LESION, BONE = -1000, -90, 100, 45, 500
LABELS = {"background": 0, "liver": 1, "lesion": 2}


def phantom(random: np.random.Generator, spacing: list[float]) -> tuple[NDArray[np.int16], NDArray[np.uint8]]:
    """One to four lesions of 6 to 12 mm. A muscle outside the liver has the same values as they have."""
    shape = np.round(FIELD_MM * random.uniform(0.9, 1.1, 3) / spacing).astype(int)
    places = (np.moveaxis(np.indices(tuple(shape)), 0, -1) - (shape - 1) / 2) * spacing

    def inside(centre: object, radii: object) -> NDArray[np.bool_]:
        return np.asarray((((places - np.asarray(centre)) / np.asarray(radii)) ** 2).sum(-1) < 1)

    centre, radii = random.uniform([10, -4, -8], [20, 4, 8]), random.uniform([26, 24, 26], [34, 30, 36])
    mask = inside(centre, radii).astype(np.uint8)
    for _ in range(random.integers(1, 5)):
        mask[inside(centre + radii * random.uniform(-0.45, 0.45, 3), random.uniform(3, 6))] = 2
    values = np.where(inside(0, [58, 46, 500]), FAT, AIR)
    values[inside([-34, random.uniform(-10, 10), 0], [6, 6, 500])] = LESION
    values[inside([-18, -30, 0], [8, 8, 500])] = BONE
    values = np.choose(mask, [values, LIVER + random.normal(0, 6), LESION])
    return np.asarray(values + random.normal(0, 18, values.shape), np.int16), mask


def main(out: Path, cases: int) -> None:
    random = np.random.default_rng(0)
    for folder in "imagesTr", "labelsTr":
        (out / folder).mkdir(parents=True, exist_ok=True)
    for case in range(cases):
        spacing = [*[random.uniform(0.9, 1.1)] * 2, float(random.choice([4, 5]))]
        names = f"imagesTr/case{case}_0000.nii.gz", f"labelsTr/case{case}.nii.gz"
        for name, values in zip(names, phantom(random, spacing), strict=True):
            nibabel.Nifti1Image(values, np.diag([*spacing, 1])).to_filename(out / name)
    description = {
        "channel_names": {"0": "CT"},
        "labels": LABELS,
        "numTraining": cases,
        "file_ending": ".nii.gz",
    }
    (out / "dataset.json").write_text(json.dumps(description))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 30)
