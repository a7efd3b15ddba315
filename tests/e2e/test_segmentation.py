"""Segmentation: the loss, patches, sliding windows, the way back to the original grid, and augmentation."""

import signal

import nibabel
import numpy as np
import pytest
import torch
import torchvision
from harness import finish, read_csv
from PIL import Image
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

TASK = {"data.path": "cases.csv", "data.task": "segmentation", "data.input": "image", "data.label": "mask"}
SMALL = {"folds.k": 3, "model.channels": [8, 16], "train.batch_size": 2, "train.lr": 0.02}


def resumed_fold(lab, settings):
    """Runs fold 0, with a stop after its first checkpoint."""
    process, run = lab.start(settings, "--fold", 0)
    run.wait_for_checkpoint()
    process.send_signal(signal.SIGINT)
    finish(process, 75)
    resumed = lab.run(settings, "--fold", 0)
    assert resumed.result()["resumed_from_step"] > 0
    return resumed


def nested_balls(shape, random):
    """Class 2 inside class 1, off the centre."""
    axes = np.indices(shape) / np.reshape(shape, (-1,) + (1,) * len(shape))
    distance = np.linalg.norm(np.moveaxis(axes, 0, -1) - random.uniform(0.35, 0.65, len(shape)), axis=-1)
    return (distance < 0.33).astype(np.uint8) + (distance < 0.18)


def write_cases(lab, names):
    lines = ["image,mask", *(f"{name},mask-{name}" for name in names)]
    (lab.folder / "cases.csv").write_text("\n".join(lines) + "\n")


def pictures(lab, count=6, size=None, ignored_rows=0):
    """Grey levels 0, 100 and 200 under mask values 0, 128 and 255. Returns the classes."""
    random = np.random.default_rng(0)
    truth = [nested_balls(size or (21 + 3 * i, 37 - 2 * i), random) for i in range(count)]
    for i, classes in enumerate(truth):
        mask = np.uint8([0, 128, 255])[classes]
        mask[:ignored_rows] = 7
        Image.fromarray(classes * 100).save(lab.folder / f"{i}.png")
        Image.fromarray(mask).save(lab.folder / f"mask-{i}.png")
    write_cases(lab, [f"{i}.png" for i in range(count)])
    return truth


def scans(lab):
    """As pictures(), with axes that are swapped, mirrored and unevenly spaced."""
    random = np.random.default_rng(0)
    affine = np.array([[0, 1.0, 0, 5], [0, 0, -2.0, 7], [1.5, 0, 0, -3], [0, 0, 0, 1]])
    for i in range(3):
        classes = nested_balls((18 + i, 27 - i, 13 + 2 * i), random)
        nibabel.save(nibabel.Nifti1Image(classes * np.int16(100), affine), lab.folder / f"{i}.nii.gz")
        nibabel.save(nibabel.Nifti1Image(classes, affine), lab.folder / f"mask-{i}.nii.gz")
    write_cases(lab, [f"{i}.nii.gz" for i in range(3)])


class Thresholds(nn.Module):
    """Reads the classes off the grey levels, so any error is cleanfold's."""

    def __init__(self):
        super().__init__()
        self.sharpness = nn.Parameter(torch.ones(()))

    def forward(self, x):
        return -torch.cat([x, x - 100, x - 200], 1).abs() * self.sharpness / 50


def written(run, name):
    (file,) = run.folder.glob(f"main/fold-*/masks/{name}")
    return file


def dice(predicted, truth, classes=(1, 2)):
    return [
        2 * ((predicted == c) & (truth == c)).sum() / ((predicted == c).sum() + (truth == c).sum())
        for c in classes
    ]


@pytest.mark.parametrize("patch", [[8, 12], [64, 64], [25, 5]])
def test_windows_cover_each_case_exactly(lab, patch):
    pictures(lab)
    run = lab.run(TASK | lab.script(Thresholds()) | {"folds.k": 2, "train.epochs": 0, "train.patch": patch})
    assert run.summary["arms"]["main"]["metrics"]["dice"]["mean"] == 1
    for i in range(6):
        assert np.array_equal(Image.open(written(run, f"{i}.png")), Image.open(lab.folder / f"mask-{i}.png"))


@pytest.mark.parametrize(
    ("steps", "least"),
    [
        ({}, 1),
        ({"preprocess.size": [20, 22, 30], "preprocess.fit": "crop_pad"}, 1),
        ({"preprocess.spacing": [0.8, 1.0, 0.7], "preprocess.size": [40, 26, 33]}, 0.93),
        ({"preprocess.size": [30, 25, 40]}, 0.93),
    ],
)
def test_masks_are_scored_and_written_on_the_original_grid(lab, steps, least):
    scans(lab)
    settings = {"folds.k": 3, "train.epochs": 0, "train.patch": [16, 12, 16]}
    run = lab.run(TASK | lab.script(Thresholds()) | settings | steps)
    for row in read_csv(run.folder / "main/predictions.csv"):
        predicted, truth = (
            nibabel.load(written(run, row["id"])),
            nibabel.load(lab.folder / f"mask-{row['id']}"),
        )
        np.testing.assert_allclose(predicted.affine, truth.affine, atol=1e-5)
        scores = dice(predicted.get_fdata(), truth.get_fdata())
        assert min(scores) >= least
        assert run.result(int(row["fold"]))["metrics"]["dice"] == pytest.approx(np.mean(scores))


def test_the_loss_is_dice_and_cross_entropy_without_the_ignored_label(lab):
    truth = torch.tensor(np.array(pictures(lab, size=(16, 24), ignored_rows=7))).long()
    settings = {"folds.k": 2, "train.epochs": 1, "data.ignore_label": 7, "train.class_weights": [1, 2, 5]}
    run = lab.run(TASK | lab.script(Thresholds()) | settings, "--fold", 0)
    expected = []
    for classes in truth[~run.held_out(0)][:, None, 7:]:
        logits = Thresholds()(classes[:, None] * 100.0)
        p, t = logits.softmax(1)[0], functional.one_hot(classes[0], 3).movedim(-1, 0)
        soft = (2 * (p * t).sum((1, 2)) + 1) / (p.sum((1, 2)) + t.sum((1, 2)) + 1)
        expected.append(
            functional.cross_entropy(logits, classes, torch.tensor([1.0, 2, 5])) + 1 - soft[1:].mean()
        )
    assert run.result()["health"]["loss"]["first"] == pytest.approx(
        torch.stack(expected).mean().item(), rel=1e-5
    )


class Mismatch(Thresholds):
    @torch.jit.export
    def loss(self, output, target):
        return ((output.argmax(1) != target) & (target != -100)).float().mean() + 0 * output.sum()


class Foreground(Thresholds):
    @torch.jit.export
    def loss(self, output, target):
        return (target > 0).flatten(1).any(1).float().mean() + 0 * output.sum()


@pytest.mark.parametrize("make", [pictures, scans])
def test_masks_follow_the_augmentation(lab, make):
    make(lab)
    settings = TASK | lab.script(Mismatch()) | {"folds.k": 3, "train.epochs": 20}
    flipped = lab.run(settings | {"augment.flip": ["x", "y"]}, "--fold", 0, name="flipped")
    assert flipped.result()["health"]["loss"]["max"] == 0
    warps = {"augment.rotate": 90, "augment.crop": 0.6, "augment.scale": 0.2, "augment.shift": 0.2}
    warped = lab.run(settings | warps, "--fold", 0, name="warped")
    assert 0 < warped.result()["health"]["loss"]["max"] < 0.03, (
        "only at the edges, where the image is blended"
    )


def test_patches_are_drawn_around_the_foreground_as_often_as_asked(lab):
    for i in range(4):
        mask = np.zeros((120, 120), np.uint8)
        mask[20 + 20 * i, 100], mask[110, 10 + 25 * i] = 1, 2
        Image.fromarray(mask * 100).save(lab.folder / f"{i}.png")
        Image.fromarray(mask).save(lab.folder / f"mask-{i}.png")
    write_cases(lab, [f"{i}.png" for i in range(4)])
    settings = TASK | lab.script(Foreground()) | {"folds.k": 2, "train.epochs": 100, "train.patch": [8, 8]}
    for share in 0, 0.5, 1:
        run = lab.run(settings | {"train.foreground": share}, "--fold", 0, name=f"share{share}")
        assert run.result()["health"]["loss"]["mean"] == pytest.approx(share, abs=0.1)


def test_a_unet_learns_and_a_stop_changes_nothing(lab):
    pictures(lab)
    settings = TASK | SMALL | {"train.epochs": 100, "train.patch": [19, 22], "run.checkpoint_seconds": 0.05}
    settings |= {"augment.flip": ["x"], "augment.rotate": 20, "augment.noise": 0.05, "train.select": "best"}
    whole = lab.run(settings, "--fold", 0, name="whole")
    assert whole.result()["metrics"]["dice"] > 0.9
    assert resumed_fold(lab, settings).outputs() == whole.outputs()


def test_two_ranks_match_one_and_write_every_mask(lab):
    scans(lab)
    settings = TASK | SMALL | {"train.epochs": 3, "train.optimizer": "sgd", "augment.noise": 0.1}
    one = lab.run(settings, "--fold", 0, name="one")
    two = lab.run(settings | {"run.devices_per_fold": 2}, "--fold", 0, "-j", 2, name="two")
    for name, weights in one.weights().items():
        np.testing.assert_allclose(two.weights()[name], weights, atol=1e-4)
    assert len(list(two.file("masks").iterdir())) == two.held_out(0).sum()


@pytest.mark.parametrize("make", [pictures, scans])
def test_the_encoder_is_the_resnet_that_the_weights_are_for(lab, make):
    make(lab)
    weights = torchvision.models.resnet18().state_dict()
    save_file(weights, lab.folder / "resnet.safetensors")
    settings = {
        "arms.plain": None,
        "arms.frozen.model.pretrained": "resnet.safetensors",
        "arms.frozen.model.freeze": True,
    }
    run = lab.run(TASK | settings | {"folds.k": 3, "train.epochs": 1}, "--fold", 0, "--arm", "frozen")
    assert 'model.encoder = "resnet18"' in run.stderr
    kept = run.weights(arm="frozen")["encoder.layer4.1.conv2.weight"]
    np.testing.assert_allclose(
        kept.sum(2) if make is scans else kept, weights["layer4.1.conv2.weight"], atol=1e-6
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model.arch": "resnet18"}, 'use "unet" for segmentation'),
        ({"train.patch": [8, 8, 8]}, "train.patch: expected [y, x]"),
        ({"augment.flip": ["z"]}, 'no axis "z"'),
        ({"metrics.primary": "auc"}, "segmentation has no auc; use one of loss, dice, iou"),
        ({"model.file": "model.pt", "preprocess.normalize": "none"}, "expected logits [2, 3, 32, 32]"),
    ],
)
def test_settings_that_do_not_fit_the_task_are_refused(lab, settings, message):
    pictures(lab, size=(32, 32))
    lab.script(nn.Conv2d(1, 3, 3))
    assert message in lab.refused(TASK | settings, command="check")


def test_check_warns_of_what_would_spoil_the_score(lab):
    pictures(lab)

    def warnings(settings):
        return lab("check", lab.experiment(TASK | settings)).stderr

    assert not warnings({})
    assert "cuts away" in warnings({"preprocess.size": [8, 8], "preprocess.fit": "crop_pad"})
    assert 'the background, "cell"' in warnings({"data.classes.cell": 128, "data.classes.rest": [0, 255]})
    named_last = {"data.classes.cell": [128, 255], "data.classes.background": 0}
    assert "background first: background = 0" in lab("check", lab.experiment(TASK | named_last)).stdout


def test_the_contact_sheet_has_one_grey_scale_unless_samples_are_scaled_alone(lab):
    for i in range(3):
        np.save(lab.folder / f"{i}.npy", np.linspace(0, 100 * (i + 1), 64, dtype=np.float32).reshape(8, 8))
    (lab.folder / "cases.csv").write_text("image,label\n0.npy,0.5\n1.npy,1.5\n2.npy,2.5\n")
    settings = {"data.path": "cases.csv", "data.input": "image", "data.task": "regression", "folds.k": 3}
    for normalize, brightest in ("train", 85), ("sample", 255):
        lab("check", lab.experiment(settings | {"preprocess.normalize": normalize}), "--dump", "dump")
        first_tile = np.array(Image.open(lab.folder / "dump/sheet.png"))[20:208, 4:196]
        assert first_tile.max() == pytest.approx(brightest, abs=2)
