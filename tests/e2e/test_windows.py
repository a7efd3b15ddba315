"""Blending windows in little memory, mirroring, cropping, and the estimate of memory."""

import json

import nibabel
import numpy as np
import pytest
import torch
from cleanfold.models.sliding_window import SlidingWindow
from PIL import Image
from test_segmentation import TASK, Thresholds, nested_balls, pictures, scans, write_cases, written
from torch import nn
from torch.nn import functional

UNTRAINED = TASK | {"folds.k": 2, "train.epochs": 0}


def noisy_scans(lab, shape=(21, 26, 33)):
    """In LPS, so that the arrays are as cleanfold has them. Returns the images."""
    random = np.random.default_rng(0)
    images = random.normal(size=(2, *shape)).astype(np.float32)
    for i, image in enumerate(images):
        for name, values in (f"{i}.nii", image), (f"mask-{i}.nii", nested_balls(shape, random)):
            nibabel.Nifti1Image(values.T, np.diag([-1, -1, 2, 1])).to_filename(lab.folder / name)
    write_cases(lab, ["0.nii", "1.nii"])
    return torch.tensor(images)


def context_network():
    """Its answer depends on the whole window, and on its direction."""
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv3d(1, 3, 3, padding=1), nn.InstanceNorm3d(3))


@pytest.mark.parametrize("mirror", [(), ("x", "z")])
@pytest.mark.parametrize("spacing", [None, [1.4, 2, 1.5]])
def test_any_memory_gives_the_mask_of_blending_the_whole_case(lab, mirror, spacing):
    images, network = noisy_scans(lab), context_network()
    settings = UNTRAINED | lab.script(network) | {"train.patch": [8, 6, 10]}
    settings |= {"augment.flip": mirror, "predict.mirror": True} if mirror else {}
    settings |= {"preprocess.spacing": spacing} if spacing else {}
    lab("check", lab.experiment(settings), "--dump", "dump")
    with torch.no_grad():
        logits = SlidingWindow((8, 6, 10), 0.5, mirror)(
            network, torch.tensor(np.load(lab.folder / "dump/0.npy"))[None]
        )
    expected = functional.interpolate(logits.softmax(1), images.shape[1:], mode="trilinear")[0].argmax(0)
    masks = []
    for name, memory in ("whole", {}), ("parts", {"run.blending_gb": 3e-5}):
        run = lab.run(settings | memory, "-j", 2, name=name)
        masks.append((nibabel.load(written(run, "0.nii.gz")).get_fdata().T, run.result()["metrics"]["loss"]))
    assert (masks[0][0] != expected.numpy()).mean() < 2e-4
    np.testing.assert_equal(masks[1][0], masks[0][0])
    assert masks[1][1] == pytest.approx(masks[0][1])


def test_the_ensemble_gives_one_mask_in_any_memory(lab):
    noisy_scans(lab)
    settings = TASK | {"folds.k": 2, "model.channels": [4, 4], "train.steps": 2, "train.patch": [8, 8, 16]}
    for name, memory in ("whole", {}), ("parts", {"run.blending_gb": 1e-4}):
        lab("predict", lab.run(settings | memory, "-j", 2, name=name).folder, "cases.csv", "--out", name)
    for file in "0.nii.gz", "predictions.csv":
        assert (lab.folder / "whole" / file).read_bytes() == (lab.folder / "parts" / file).read_bytes()


def test_flips_that_would_swap_two_sides_are_dropped(lab):
    random = np.random.default_rng(0)
    for i in range(12):
        mask, top = np.zeros((32, 32), np.uint8), 2 + 20 * (i % 2)
        mask[top : top + 8, 3:12], mask[top : top + 8, 20:29] = 1, 2
        Image.fromarray(100 * mask + random.integers(0, 9, mask.shape, np.uint8)).save(
            lab.folder / f"{i}.png"
        )
        Image.fromarray(mask).save(lab.folder / f"mask-{i}.png")
    write_cases(lab, [f"{i}.png" for i in range(12)])
    settings = UNTRAINED | lab.script(Thresholds()) | {"augment.flip": ["x", "y"], "augment.keep_sides": True}
    assert lab.run(settings | {"folds.k": 6}, "--fold", 0).result()["inference"]["flips"] == ["y"]


class Everywhere(Thresholds):
    def forward(self, x):
        return torch.cat([0 * x, 0 * x + self.sharpness, 0 * x], 1)


def test_a_border_of_zeros_is_cropped_and_predicted_as_background(lab):
    scans(lab)
    assert "crop = true" in lab("init", "cases.csv").stdout
    run = lab.run(UNTRAINED | lab.script(Everywhere()) | {"preprocess.crop": True, "train.patch": [8, 8, 8]})
    places = np.nonzero(nibabel.load(lab.folder / "0.nii.gz").get_fdata())
    predicted = nibabel.load(written(run, "0.nii.gz")).get_fdata()
    box = tuple(slice(axis.min(), axis.max() + 1) for axis in places)
    assert predicted[box].all()
    assert predicted.sum() == predicted[box].size < predicted.size


def test_check_estimates_the_memory_and_refuses_what_cannot_fit(lab):
    pictures(lab, size=(256, 256))
    settings = TASK | {"folds.k": 2, "model.channels": [32, 64], "train.steps": 2, "train.batch_size": 3}
    plan = json.loads(lab("check", lab.experiment(settings), "--json").stdout)["plan"]
    used = lab.run(settings, "--fold", 0).result()["health"]["peak_memory_bytes"]
    assert 0.7 < plan["arms"]["main"]["memory_bytes"]["training"] / used < 1.5
    for command in "check", "run":
        message = lab.refused(settings | {"train.patch": [16_000, 16_000]}, command=command)
        assert "to train" in message
        assert "Lower train.patch, or take one patch at a time with train.accumulate = 3" in message
