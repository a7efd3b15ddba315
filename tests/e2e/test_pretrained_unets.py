"""U-Nets that start from nnU-Net's checkpoints, from another run, and from 2-D weights."""

import cleanfold
import nibabel
import numpy as np
import pytest
import torch
from dynamic_network_architectures.architectures.unet import PlainConvUNet, ResidualEncoderUNet
from test_segmentation import TASK, pictures, scans, written
from test_windows import noisy_scans
from torch import nn
from torch.nn import functional

SHAPE = (8, 16, 24)
CT = {"mean": 0.2, "std": 0.7, "percentile_00_5": -1.5, "percentile_99_5": 1.8}


def save_checkpoint(file, residual=False, transpose=(0, 1, 2), scheme="ZScoreNormalization"):
    """With the entries that nnU-Net 2.8 writes and cleanfold reads. Returns the network."""
    torch.manual_seed(0)
    kernels, strides = [[1, 3, 3], 3, 3, 3], [1, [1, 2, 2], 2, [2, 1, 2]]
    depths = ([1, 2, 2, 1], 3, [1, 1, 1]) if residual else (2, 3, 2)
    network = (ResidualEncoderUNet if residual else PlainConvUNet)(
        *(1, 4, [8, 16, 24, 24], nn.Conv3d, kernels, strides, *depths),
        conv_bias=True,
        norm_op=nn.InstanceNorm3d,
        norm_op_kwargs={"affine": True, "eps": 1e-5},
        nonlin=nn.LeakyReLU,
        nonlin_kwargs={"inplace": True},
    )
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    configurations = {
        "3d_fullres": {"spacing": [2.0, 1.0, 1.0], "normalization_schemes": [scheme]},
        "own": {"inherits_from": "3d_fullres"},
    }
    plans = {
        "dataset_name": "Dataset001_Other",
        "transpose_forward": list(transpose),
        "configurations": configurations,
        "foreground_intensity_properties_per_channel": {"0": CT},
    }
    torch.save(
        {
            "network_weights": network.state_dict(),
            "optimizer_state": {"state": {0: {"momentum_buffer": torch.ones(3)}}},
            "_best_ema": np.float64(0.8),
            "init_args": {"plans": plans, "configuration": "own", "dataset_json": {"labels": {"a": 0}}},
            "inference_allowed_mirroring_axes": (0, 1, 2),
        },
        file,
    )
    return network


@pytest.mark.parametrize(
    ("residual", "transpose", "scheme"),
    [(False, (0, 1, 2), "ZScoreNormalization"), (True, (1, 2, 0), "CTNormalization")],
)
def test_an_nnunet_checkpoint_gives_nnunets_logits(lab, residual, transpose, scheme):
    images = noisy_scans(lab, SHAPE)
    network = save_checkpoint(lab.folder / "checkpoint_final.pth", residual, transpose, scheme)
    run = lab.run(
        TASK
        | {"folds.k": 2, "train.steps": 0, "train.patch": SHAPE, "model.pretrained": "checkpoint_final.pth"}
    )
    image = images[0]
    x = (image - image.mean()) / image.std(correction=0)
    if scheme == "CTNormalization":
        x = (image.clamp(CT["percentile_00_5"], CT["percentile_99_5"]) - CT["mean"]) / CT["std"]
    fold = int(run.held_out(1)[0])
    with torch.no_grad():
        logits = network(x.permute(transpose)[None, None]).permute(0, 1, *(2 + np.argsort(transpose)))
        torch.testing.assert_close(
            cleanfold.load(run.folder).model("main", fold)(image[None, None]), logits, rtol=1e-3, atol=1e-4
        )
    assert (logits[0].argmax(0).numpy() != nibabel.load(written(run, "0.nii.gz")).get_fdata().T).mean() < 1e-3
    truth = torch.tensor(nibabel.load(lab.folder / "mask-0.nii").get_fdata().T).long()
    p, t = logits.softmax(1)[0], functional.one_hot(truth, 3).movedim(-1, 0)
    dice = (2 * (p * t).sum((1, 2, 3)) + 1) / ((p + t).sum((1, 2, 3)) + 1)
    loss = functional.cross_entropy(logits, truth[None]) + 1 - dice[1:].mean()
    assert run.result(fold)["metrics"]["loss"] == pytest.approx(loss.item(), rel=1e-5)


@pytest.mark.parametrize("encoder", [{}, {"model.encoder": "residual"}])
def test_the_scratch_arm_is_told_how_to_be_the_same_network(lab, encoder):
    noisy_scans(lab, SHAPE)
    save_checkpoint(lab.folder / "weights.pth", residual=True)
    arms = {"arms.scratch": None, "arms.pretrained.model.pretrained": "weights.pth"}
    settings = TASK | arms | {"folds.k": 2, "train.steps": 2, "train.deep_supervision": True}
    warning = lab("check", lab.experiment(settings | encoder)).stderr
    advice = warning.partition("pretraining alone, set ")[2].partition(" for all")[0]
    file = lab.experiment(settings)
    file.write_text(advice.replace(", model.", "\nmodel.") + "\n" + file.read_text())
    run = lab.run(file, "--fold", 0)
    assert "differ" not in run.stderr
    assert "the encoder and the decoder started from weights.pth" in (run.folder / "report.html").read_text()
    scratch, pretrained = (
        {name: t.shape for name, t in run.weights(arm=arm).items()} for arm in ("scratch", "pretrained")
    )
    assert scratch == pretrained
    assert "auxiliary.1.weight" in scratch


def test_nnunets_weights_are_refused_on_the_data_that_they_were_trained_on(lab):
    noisy_scans(lab, SHAPE)
    save_checkpoint(lab.folder / "weights.pth")
    folder = lab.folder / "Dataset001_Other"
    folder.mkdir()
    for file in [*lab.folder.glob("*.nii"), lab.folder / "cases.csv"]:
        file.rename(folder / file.name)
    settings = TASK | {
        "data.path": "Dataset001_Other/cases.csv",
        "folds.k": 2,
        "model.pretrained": "weights.pth",
    }
    assert "seen held-out cases" in lab.refused(settings, command="check")


@pytest.mark.parametrize("make", [pictures, scans])
def test_a_fold_of_another_run_starts_a_3d_unet(lab, make):
    make(lab)
    stages = {"model.channels": [4, 6, 8], "model.encoder": "residual", "model.blocks": [1, 2, 1]}
    source = lab.run(TASK | stages | {"folds.k": 2, "train.steps": 2}, "--fold", 0, name="source")
    noisy_scans(lab, SHAPE)
    weights = {"model.pretrained": str(source.file("model.safetensors"))}
    found = lab.run(TASK | weights | {"folds.k": 2, "train.steps": 0}, "--fold", 0).weights()
    for name, values in source.weights().items():
        if name.startswith("fc."):
            continue
        if found[name].ndim > values.ndim:
            found[name] = found[name].sum(2)
        np.testing.assert_allclose(found[name], values, atol=1e-6, err_msg=name)


def test_weights_for_volumes_are_refused_on_images(lab):
    pictures(lab)
    save_checkpoint(lab.folder / "weights.pth")
    settings = TASK | {"folds.k": 2, "model.pretrained": "weights.pth"}
    assert "the weights are for volumes" in lab.refused(settings, command="check")
