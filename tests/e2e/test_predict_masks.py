"""`cleanfold predict` for segmentation: masks with the run's values, on each case's own grid."""

import json
import shutil

import nibabel
import numpy as np
import pytest
from harness import read_csv
from PIL import Image
from test_segmentation import TASK, Thresholds, dice, nested_balls, pictures
from torch import nn


def predict(lab, data, out="out", status=0):
    return lab("predict", "runs/exp", data, "--out", out, status=status)


def test_pictures_get_masks_with_the_runs_values_whether_or_not_they_have_one(lab):
    pictures(lab)
    classes = nested_balls((40, 19), np.random.default_rng(9))
    rough = np.where(classes > 0, 128, 0).astype(np.uint8)  # lacks the last class
    Image.fromarray(classes * 100).save(lab.folder / "new.png")
    Image.fromarray(classes * 100).convert("RGB").save(lab.folder / "colour.png")
    Image.fromarray(rough).save(lab.folder / "rough.png")
    (lab.folder / "new.csv").write_text("image,mask\nnew.png,rough.png\ncolour.png,\n")
    run = lab.run(TASK | lab.script(Thresholds()) | {"folds.k": 2, "train.epochs": 1, "data.test": "new.csv"})
    done = predict(lab, "new.csv")

    rows = read_csv(lab.folder / "out/predictions.csv")
    for row in rows:
        assert np.array_equal(Image.open(lab.folder / "out" / row["mask"]), np.uint8([0, 128, 255])[classes])
    assert float(rows[0]["dice_128"]) == pytest.approx(np.mean(dice(classes, rough // 128, [1])))
    assert (rows[0]["dice_255"], rows[1]["dice_128"], rows[1]["disagreement"]) == ("0", "", "0")
    assert "dice_128" in done.stdout
    assert "loss" not in done.stdout
    tested = read_csv(run.folder / "main/test-predictions.csv")
    assert tested == [row | {"mask": "test-masks/" + row["mask"]} for row in rows]
    assert (run.folder / "main/test-masks/new.png").read_bytes() == (lab.folder / "out/new.png").read_bytes()

    assert "is not overwritten" in predict(lab, "new.csv", out=".", status=2).stderr
    (lab.folder / "again.csv").write_text("image,mask\nnew.png,out/new.png\n")
    assert "out/new.png is read as input" in predict(lab, "again.csv", status=2).stderr
    Image.fromarray(rough // 2).save(lab.folder / "rough.png")
    assert "found 64" in predict(lab, "new.csv", status=2).stderr


class SecondChannel(nn.Module):
    def __init__(self):
        super().__init__()
        self.thresholds = Thresholds()

    def forward(self, x):
        return self.thresholds(x[:, 1:])


@pytest.mark.parametrize("layout", ["nnunet", "decathlon"])
def test_the_test_images_of_a_data_set_are_predicted_on_their_own_grids(lab, layout):
    random = np.random.default_rng(0)
    affine = np.array([[0, 1.0, 0, 5], [0, 0, -2.0, 7], [1.5, 0, 0, -3], [0, 0, 0, 1]])

    def save(values, name):
        (lab.folder / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        nibabel.save(nibabel.Nifti1Image(values, affine), lab.folder / "set" / f"{name}.nii.gz")

    for i, part in enumerate(["Tr", "Tr", "Ts"]):
        classes = nested_balls((18 + i, 27 - i, 13 + 2 * i), random)
        channels = [np.ones_like(classes, np.int16), classes * np.int16(100)]
        if layout == "decathlon":
            save(np.stack(channels, -1), f"images{part}/case{i}")
        for number, values in enumerate(channels if layout == "nnunet" else []):
            save(values, f"images{part}/case{i}_{number:04}")
        save(classes * 3, f"labels{part}/case{i}")
    description = {"labels": {"background": 0, "organ": 3, "core": 6}}
    if layout == "nnunet":
        description |= {"channel_names": {"0": "T1", "1": "T2"}, "file_ending": ".nii.gz"}
    else:
        description["training"] = [
            {"image": f"imagesTr/case{i}.nii.gz", "label": f"labelsTr/case{i}.nii.gz"} for i in range(2)
        ]
    (lab.folder / "set/dataset.json").write_text(json.dumps(description))
    lab.run(
        {"data.path": "set", "data.task": "segmentation", "folds.k": 2, "train.epochs": 1}
        | lab.script(SecondChannel())
    )

    assert "dice_core 1.000" in " ".join(predict(lab, "set/imagesTs").stdout.split())
    shutil.rmtree(lab.folder / "set/labelsTs")
    assert predict(lab, "set/imagesTs", out="bare/").stdout == ""
    mask = nibabel.load(lab.folder / "bare/case2.nii.gz")
    assert np.array_equal(mask.dataobj, classes * 3)
    assert mask.affine == pytest.approx(affine)
    assert "2 identical samples" in predict(lab, "set").stderr
    if layout == "nnunet":
        (lab.folder / "set/imagesTs/case2_0001.nii.gz").unlink()
        assert 'case "case2": expected 2 files' in predict(lab, "set/imagesTs", status=2).stderr
