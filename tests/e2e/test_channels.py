"""Each channel has a window and a normalisation of its own, which `init` takes from its modality."""

import json

import nibabel
import numpy as np
import pytest
import tifffile
import tomllib
import torch
from harness import read_csv

RANDOM = np.random.default_rng(0)


def nnunet(lab, names, ending=".nii.gz"):
    def save(name, values):
        (lab.folder / name).parent.mkdir(exist_ok=True)
        if ending == ".tif":
            tifffile.imwrite(lab.folder / (name + ending), values, photometric="minisblack")
        else:
            nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), lab.folder / (name + ending))

    for case in range(6):
        for channel, name in enumerate(names):
            low, high = (-1000, 900) if name == "CT" else (0, 3000)
            save(f"imagesTr/c{case}_{channel:04}", RANDOM.integers(low, high, (8, 8, 8), np.int16))
        save(f"labelsTr/c{case}", RANDOM.integers(0, 2, (8, 8, 8), np.uint8))
    description = {"channel_names": dict(enumerate(names)), "labels": {"background": 0, "tumour": 1}}
    (lab.folder / "dataset.json").write_text(json.dumps(description | {"file_ending": ending}))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["CT", "T1"], ["foreground", "sample"]),
        (["T2", "CT", "noNorm"], ["sample", "foreground", "none"]),
        (["T1", "FLAIR"], ["sample", "sample"]),
        (["CT"], "foreground"),
    ],
)
def test_init_follows_the_names_of_the_channels(lab, names, expected):
    nnunet(lab, names)
    (lab.folder / "e.toml").write_text(lab("init", ".").stdout)
    preprocess = tomllib.loads((lab.folder / "e.toml").read_text())["preprocess"]
    assert preprocess == {"spacing": [1, 1, 1], "normalize": expected}
    lab("check", "e.toml")


def test_a_tiff_stack_has_the_spacing_of_nnunets_file_beside_it(lab):
    nnunet(lab, ["T1"], ".tif")
    for case in range(6):
        for folder in ("imagesTr", "labelsTr"):
            (lab.folder / f"{folder}/c{case}.json").write_text('{"spacing": [2, 1, 0.5]}')
    settings = {"data.path": ".", "data.task": "segmentation", "preprocess.spacing": [1, 1, 1]}
    lab("check", lab.experiment(settings | {"model.channels": [2, 4]}), "--dump", "dump")
    assert np.load(lab.folder / "dump/0.npy").shape == (1, 16, 8, 4)


class Corners(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.shift = torch.nn.Parameter(torch.zeros(1))

    def forward(self, x):
        return torch.stack([self.shift * x[:, 0, 0, 0], x[:, :, 0, 0] @ torch.tensor([1.0, 0.1, 0.01])], 1)


def test_the_network_gets_each_channel_as_it_was_asked_for(lab):
    settings = lab.images(channels=3) | lab.export(Corners()) | {"train.epochs": 0}
    del settings["model.arch"], settings["model.channels"]
    settings |= {"preprocess.window": [[20, 90], [], []], "preprocess.normalize": ["train", "sample", "none"]}
    run = lab.run(settings, "--fold", 0)
    clipped, own, raw = lab.x[..., 0].clip(20, 90), lab.x[..., 1], lab.x[..., 2]
    train = clipped[~run.held_out()]
    expected = (clipped[:, 0, 0] - train.mean()) / train.std() + 0.01 * raw[:, 0, 0]
    expected += 0.1 * (own[:, 0, 0] - own.mean((1, 2))) / own.std((1, 2))
    rows = read_csv(run.folder / "main/predictions.csv")
    found = [np.log(float(row["p_1"]) / float(row["p_0"])) for row in rows]
    np.testing.assert_allclose(found, expected[[int(row["id"]) for row in rows]], atol=1e-3)

    for key, value in [("preprocess.window", [[0, 1], []]), ("preprocess.normalize", ["train", "none"])]:
        assert key in lab.refused(settings | {key: value}, command="check")
