"""Writes chest CT phantoms as DICOM series and as NIfTI, and cases.csv.

usage: make_phantoms.py OUT_DIR [PATIENTS]

Two flaws are planted for the audit: most nodules are from one site, and every 40th patient has a wrong label.
"""

import sys
from pathlib import Path

import nibabel
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

FIELD_MM = np.array([64, 84, 100])
AIR, LUNG, TISSUE = -1000, -800, 40

Scan = NDArray[np.int16]


def phantom(random: np.random.Generator, spacing: list[float], nodule: bool) -> Scan:
    """Hounsfield units along z, y, x in LPS: a body, two lungs, and perhaps a nodule in one of them."""
    shape = np.round(FIELD_MM * random.uniform(0.9, 1.1, 3) / spacing).astype(int)
    places = (np.moveaxis(np.indices(tuple(shape)), 0, -1) - (shape - 1) / 2) * spacing

    def inside(centre: list[float], radii: list[float]) -> NDArray[np.bool_]:
        return np.asarray((((places - centre) / radii) ** 2).sum(-1) < 1)

    values = np.where(inside([0, 0, 0], [200, 36, 46]), TISSUE, AIR)
    for side in (-21, 21):
        values[inside([0, 0, side], [random.uniform(40, 60), random.uniform(22, 27), 17])] = LUNG
    if nodule:
        centre = [random.uniform(-12, 12), random.uniform(-8, 8), random.choice([-21, 21])]
        values[inside(centre, [random.uniform(7, 9)] * 3)] = 250
    return np.asarray(np.clip(values + random.normal(0, 20, values.shape), -1024, 3071), np.int16)


def write_series(folder: Path, scan: Scan, spacing: list[float], patient: str, names: list[int]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for z, name in enumerate(names):
        file = Dataset()
        file.SOPClassUID, file.Modality, file.PatientID = CTImageStorage, "CT", patient
        file.SeriesInstanceUID = generate_uid(entropy_srcs=[folder.name])
        file.ImagePositionPatient = [0, 0, round(z * spacing[0], 2)]
        file.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        file.PixelSpacing = spacing[1:]
        file.RescaleSlope, file.RescaleIntercept = 1, -1024
        file.set_pixel_data((scan[z] + 1024).astype(np.uint16), "MONOCHROME2", 12)
        file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        file.save_as(folder / f"{name}.dcm", enforce_file_format=True)


def write_nifti(file: Path, scan: Scan, spacing: list[float], flipped: bool) -> None:
    # NIfTI's axes run x, y, z, and its frame is RAS.
    sign = 1 if flipped else -1
    affine = np.diag([sign * spacing[2], sign * spacing[1], spacing[0], 1])
    nibabel.Nifti1Image(scan.T[::-sign, ::-sign], affine).to_filename(file)


def describe(patient: int, nodule: bool) -> str:
    """The finding, age, sex and site."""
    random = np.random.default_rng([1, patient])
    finding = "nodule" if nodule and patient % 40 != 39 else "clear"
    site = "north" if nodule == (random.random() < 0.85) else "south"
    return f"{finding},{random.normal(64 if nodule else 58, 10):.0f},{random.choice(['F', 'M'])},{site}"


def main(out: Path, patients: int = 30) -> None:
    random = np.random.default_rng(0)
    (out / "nifti").mkdir(parents=True, exist_ok=True)
    lines = ["case,patient,finding,age,sex,site,dicom,nifti"]
    for index in range(2 * patients):
        case, patient, nodule = f"case{index}", f"p{index // 2}", index // 2 % 2 == 1
        spacing = [float(random.choice([3, 4, 5])), *[float(random.choice([2, 2.5, 3]))] * 2]
        scan = phantom(random, spacing, nodule)
        write_series(out / "dicom" / case, scan, spacing, patient, random.permutation(len(scan)).tolist())
        write_nifti(out / f"nifti/{case}.nii.gz", scan, spacing, flipped=index % 3 == 0)
        lines.append(f"{case},{patient},{describe(index // 2, nodule)},dicom/{case},nifti/{case}.nii.gz")
    (out / "cases.csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
