"""The same cases as a CSV file and in the layouts of other tools, through `check` and `run`."""

import json

import nibabel
import numpy as np
import pytest
from harness import read_csv
from PIL import Image

CASES = [f"case_{i}" for i in range(6)]
SEGMENT = {"data.task": "segmentation", "folds.k": 3, "model.channels": [4, 8], "train.epochs": 1}


def save(file, array):
    file.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(array, np.diag([1, 1, 2, 1])), file)
    (file.parent / f"._{file.name}").write_bytes(b"\0\5\26\7")


@pytest.fixture
def layouts(lab):
    """Volumes of two channels and differing sizes. The masks hold 0, 1 and 2."""
    random = np.random.default_rng(0)
    for index, case in enumerate(CASES):
        mask = random.integers(0, 3, (8 + index, 9, 8)).astype(np.uint8)
        image = np.stack([mask + random.normal(size=mask.shape), random.normal(size=mask.shape)], -1)
        image = image.astype(np.float32)
        save(lab.folder / f"msd/imagesTr/{case}.nii.gz", image)
        for channel in range(2):
            save(lab.folder / f"raw/imagesTr/{case}_{channel:04}.nii.gz", image[..., channel])
        for folder in ("msd", "raw"):
            save(lab.folder / f"{folder}/labelsTr/{case}.nii.gz", mask)
    descriptions = {
        "msd/dataset.json": {
            "labels": {"0": "background", "1": "organ", "2": "lesion"},
            "training": [
                {"image": f"./imagesTr/{c}.nii.gz", "label": f"./labelsTr/{c}.nii.gz"} for c in CASES
            ],
        },
        "raw/dataset.json": {
            "channel_names": {"0": "T1", "1": "T2"},
            "labels": {"background": 0, "organ": 1, "ignore": 2},
            "file_ending": ".nii.gz",
        },
        "list.json": {
            "training": [
                {
                    "image": [f"raw/imagesTr/{c}_{channel:04}.nii.gz" for channel in range(2)],
                    "label": f"raw/labelsTr/{c}.nii.gz",
                    "fold": index // 3,
                    "diagnosis": "ab"[index % 2],
                }
                for index, c in enumerate(CASES)
            ]
        },
    }
    for name, description in descriptions.items():
        (lab.folder / name).write_text(json.dumps(description))


@pytest.mark.parametrize("path", ["msd", "raw", "list.json"])
def test_every_layout_gives_what_nibabel_reads(lab, layouts, path):
    lab("check", lab.experiment(SEGMENT | {"data.path": path}), "--dump", "dump")
    for row, case in enumerate(CASES):
        stored = nibabel.load(lab.folder / f"msd/imagesTr/{case}.nii.gz").get_fdata()
        np.testing.assert_array_equal(np.load(lab.folder / f"dump/{row}.npy"), stored[::-1, ::-1].T)


def test_a_decathlon_folder_is_scored_by_its_own_class_names(lab, layouts):
    metrics = lab.run(SEGMENT | {"data.path": "msd"}, "--fold", 0).result()["metrics"]
    assert {"dice_organ", "dice_lesion"} <= set(metrics)


def test_an_nnunet_folder_keeps_its_case_ids_and_ignores_its_label(lab, layouts):
    run = lab.run(SEGMENT | {"data.path": "raw"}, "--fold", 0)
    assert [row["id"] for row in read_csv(run.folder / "folds.csv")] == CASES
    assert [name for name in run.result()["metrics"] if name.startswith("dice_")] == ["dice_organ"]


def test_a_datalist_brings_its_folds_and_may_be_classified(lab, layouts):
    settings = {
        "data.path": "list.json",
        "data.label": "diagnosis",
        "preprocess.size": [8, 8, 8],
        "model.arch": "cnn",
        "train.epochs": 1,
    }
    run = lab.run(settings)
    assert [row["fold"] for row in read_csv(run.folder / "folds.csv")] == list("000111")
    again = lab.run(run.folder / "experiment.toml", name="again")
    assert read_csv(again.folder / "folds.csv") == read_csv(run.folder / "folds.csv")


def test_nnunet_keeps_a_colour_image_in_one_file(lab):
    for folder in ("imagesTr", "labelsTr"):
        (lab.folder / "roads" / folder).mkdir(parents=True)
    pixels = np.random.default_rng(0).integers(0, 256, (3, 8, 8, 3), dtype=np.uint8)
    for index, image in enumerate(pixels):
        Image.fromarray(image).save(lab.folder / f"roads/imagesTr/{index}_0000.png")
        Image.fromarray(image[..., 0] // 128).save(lab.folder / f"roads/labelsTr/{index}.png")
    description = {"channel_names": dict(enumerate("RGB")), "file_ending": ".png"}
    (lab.folder / "roads/dataset.json").write_text(json.dumps(description))
    lab("check", lab.experiment(SEGMENT | {"data.path": "roads"}), "--dump", "dump")
    np.testing.assert_array_equal(np.load(lab.folder / "dump/2.npy"), pixels[2].transpose(2, 0, 1))


@pytest.mark.parametrize("path", ["msd", "raw", "list.json"])
def test_init_knows_each_layout(lab, layouts, path):
    file = lab.folder / "guess.toml"
    file.write_text(lab("init", path).stdout)
    assert 'task = "segmentation"' in file.read_text()
    lab("check", file)
