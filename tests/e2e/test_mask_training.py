"""The length of training, the loss's options, CT's normalisation, and init's plan on thick slices."""

import subprocess
import sys

import nibabel
import numpy as np
import pytest
import tomllib
import torch
from harness import CONFIGS
from test_segmentation import TASK, Thresholds, pictures, resumed_fold, scans
from torch.nn import functional


def test_a_warm_up_that_outlasts_the_steps_is_warned_of(lab):
    settings = lab.table() | {"train.epoch_steps": 100, "train.warmup_epochs": 2}
    for steps in 150, 250:
        said = lab("check", lab.experiment(settings | {"train.steps": steps})).stderr
        assert ("never reached" in said) == (steps < 200)


def test_steps_are_counted_across_passes_and_give_the_bytes_of_as_many_epochs(lab):
    settings = lab.table() | {"train.batch_size": 16, "train.schedule": "cosine"}
    by_epochs = lab.run(settings | {"train.epochs": 3}, "--fold", 0, name="epochs")
    steps = {"train.steps": by_epochs.history()[-1]["step"], "train.epoch_steps": 4}
    by_steps = lab.run(settings | steps, "--fold", 0, name="steps")
    assert [epoch["step"] for epoch in by_steps.history()] == [4, 8, 12, 15]
    np.testing.assert_equal(by_steps.weights(), by_epochs.weights())
    assert len(lab.run(settings | steps, "--fold", 0, "--set", "train.epochs=1").history()) == 1


class TwoScales(Thresholds):
    def forward(self, x):
        logits = -torch.cat([x, x - 100, x - 200], 1).abs() * self.sharpness / 50
        return [logits, functional.avg_pool2d(logits, 2)]


def loss_of(logits, truth, regions, over_batch):
    probabilities, one_hot = logits.softmax(1), functional.one_hot(truth, 3).movedim(-1, 1)
    axes = (0, 1, 2) if over_batch else (1, 2)
    dices = []
    for region in regions:
        p, t = probabilities[:, region].sum(1), one_hot[:, region].sum(1)
        dices.append((2 * (p * t).sum(axes) + 1) / (p.sum(axes) + t.sum(axes) + 1))
    return functional.cross_entropy(logits, truth) + 1 - torch.stack(dices).mean()


@pytest.mark.parametrize(("over_batch", "regions"), [(True, [[1], [2]]), (False, [[1, 2], [2]])])
def test_deep_supervision_batch_dice_and_regions_have_pytorchs_loss_and_gradient(lab, over_batch, regions):
    truth = torch.tensor(np.array(pictures(lab, size=(16, 24)))).long()
    settings = (
        TASK | lab.script(TwoScales()) | {"folds.k": 2, "train.steps": 1, "train.batch_dice": over_batch}
    )
    settings |= {
        "train.optimizer": "sgd",
        "train.lr": 1,
        "train.weight_decay": 0,
        "train.deep_supervision": True,
    }
    named = {} if over_batch else {"data.regions.whole": [128, 255], "data.regions.core": 255}
    run = lab.run(settings | named, "--fold", 0)
    truth, network = truth[~run.held_out(0)], TwoScales()
    fine, coarse = network(truth[:, None] * 100.0)
    small = functional.interpolate(truth[:, None].float(), scale_factor=0.5, mode="nearest-exact")[
        :, 0
    ].long()
    loss = (2 * loss_of(fine, truth, regions, over_batch) + loss_of(coarse, small, regions, over_batch)) / 3
    loss.backward()
    assert run.result()["health"]["loss"]["first"] == pytest.approx(loss.item(), rel=1e-5)
    assert run.weights()["sharpness"] == pytest.approx(1 - network.sharpness.grad.item(), rel=1e-5)
    assert "it returns none" in lab.refused(settings | lab.script(Thresholds()), command="check")


def test_ct_is_scaled_by_the_foreground_of_the_training_part_alone(lab):
    scans(lab)
    random, inside = np.random.default_rng(0), []
    for i in range(3):
        mask = nibabel.load(lab.folder / f"mask-{i}.nii.gz")
        values = np.where(mask.get_fdata() > 0, random.normal(100 * i, 30, mask.shape), -1000).astype(
            np.float32
        )
        nibabel.Nifti1Image(values, mask.affine).to_filename(lab.folder / f"{i}.nii.gz")
        inside.append(values[mask.get_fdata() > 0])
    run = lab.run(TASK | {"folds.k": 3, "train.steps": 1, "preprocess.normalize": "foreground"}, "--fold", 0)
    values = np.concatenate([case for case, out in zip(inside, run.held_out(0), strict=True) if not out])
    scaling = run.result()["normalization"]
    assert scaling["mean"] + scaling["std"] == pytest.approx([values.mean(), values.std()], rel=1e-4)
    assert scaling["clip"] == pytest.approx(np.percentile(values, [0.5, 99.5]), abs=2)


def test_a_stop_changes_nothing_with_all_that_init_plans(lab):
    scans(lab)
    file = lab.folder / "plan.toml"
    file.write_text(lab("init", "cases.csv", "--minutes", 0.05, "--gpu-gb", 0).stdout)
    settings = {"run.checkpoint_seconds": 0.05, "train.steps": 100, "model.encoder": "residual"}
    for section, values in tomllib.loads(file.read_text()).items():
        probabilities = values.pop("probability", {})
        settings |= {f"{section}.probability.{kind}": value for kind, value in probabilities.items()}
        settings = {f"{section}.{key}": value for key, value in values.items()} | settings
    whole = lab.run(settings, "--fold", 0, name="whole")
    assert resumed_fold(lab, settings).outputs() == whole.outputs()


def test_small_lesions_in_thick_slices_are_learnt_from_inits_plan(lab):
    subprocess.run([sys.executable, CONFIGS / "make_lesions.py", lab.folder / "ct", "15"], check=True)
    file = lab.folder / "plan.toml"
    file.write_text(lab("init", "ct", "--minutes", 1, "--gpu-gb", 0).stdout)
    plan = tomllib.loads(file.read_text())
    assert plan["preprocess"]["normalize"] == "foreground"
    assert (plan["model"]["kernels"][0], plan["model"]["strides"][1]) == ([1, 3, 3], [1, 2, 2])
    metrics = lab.run(file, "--fold", 0, "--set", "run.threads=1").result()["metrics"]
    assert metrics["dice_liver"] > 0.9
    assert metrics["dice_lesion"] > 0.5
    assert metrics["lesion_f1_lesion"] > 0.5
