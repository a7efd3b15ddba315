"""Experiments for the tests of a GPU, from nothing that a bare GPU machine lacks."""

import struct

import numpy as np
import torch
from torch import nn

CUDA = {"run.device": "cuda"}
EXACT = CUDA | {"cuda.deterministic": True}
WAITED_FOR = {"cuda.graphs": False, "cuda.resident": False, "health.sample_steps": 1}
AUGMENTED = {
    "augment.flip": ["x", "y"],
    "augment.rotate": 10,
    "augment.contrast": 0.2,
    "augment.noise": 0.1,
}
PLANNED = {
    "preprocess.normalize": "foreground",
    "preprocess.crop": True,
    "augment.flip": ["x", "z"],
    "augment.tilt": 10,
    "augment.elastic": 0.05,
    "augment.blur": 1,
    "augment.low_resolution": 2,
    "augment.gamma": 1.5,
    "augment.probability.blur": 0.5,
    "model.encoder": "residual",
    "model.channels": [8, 8, 8, 8],
    "model.blocks": [1, 1, 1, 1],
    "model.kernels": [[1, 3, 3], [3, 3, 3], [3, 3, 3], [3, 3, 3]],
    "model.strides": [[1, 1, 1], [1, 2, 2], [2, 1, 1], [1, 2, 2]],
    "train.deep_supervision": True,
    "train.batch_dice": True,
    "predict.mirror": True,
}


def save_nifti(file, values):
    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, 3, *values.shape[::-1], 1, 1, 1, 1)
    struct.pack_into("<2h", header, 70, 4, 16)
    struct.pack_into("<9f", header, 76, *[1] * 8, 352)
    header[344:348] = b"n+1\0"
    file.write_bytes(header + values.astype("<i2").tobytes())


def volumes(lab, count=12):
    """A bright ball in noise, in scans of several sizes that are shorter than the patch along one axis."""
    random = np.random.default_rng(0)
    for i in range(count):
        shape = (7, 12 + i % 3, 15 - i % 4)
        places = np.moveaxis(np.indices(shape), 0, -1) / shape
        mask = np.linalg.norm(places - random.uniform(0.35, 0.65, 3), axis=-1) < 0.3
        save_nifti(lab.folder / f"{i}.nii", 300 * mask + random.integers(0, 100, shape))
        save_nifti(lab.folder / f"mask-{i}.nii", mask)
    (lab.folder / "cases.csv").write_text(
        "image,mask\n" + "".join(f"{i}.nii,mask-{i}.nii\n" for i in range(count))
    )
    return {
        "data.path": "cases.csv",
        "data.task": "segmentation",
        "data.input": "image",
        "data.label": "mask",
        "folds.k": 3,
        "preprocess.normalize": "sample",
        "model.channels": [8, 16],
        "train.patch": [8, 8, 8],
        "train.batch_size": 2,
        "train.lr": 0.02,
    }


def columns(lab, task):
    x = np.random.default_rng(0).normal(size=(90, 4))
    y = x[:, :2] > 0 if task == "multilabel" else 100 + 10 * x[:, :2]
    np.savetxt(lab.folder / "table.csv", np.hstack([x, y]), "%.4g", ",", header="a,b,c,d,p,q", comments="")
    return {"data.path": "table.csv", "data.task": task, "data.label": ["p", "q"], "model.hidden": [16]}


def graph(lab):
    settings = lab.table()
    ends = "".join(f"{node},{(node + 12) % 120}\n" for node in range(120))
    (lab.folder / "edges.csv").write_text("source,target\n" + ends)
    return settings | {"data.edges": "edges.csv", "model.arch": "gcn", "train.epochs": 30}


def slices(lab):
    """Images of patients who have one to three, and the patients' ages."""
    patient = np.repeat(np.arange(45), np.arange(45) % 3 + 1)
    images = np.random.default_rng(0).normal(size=(len(patient), 1, 12, 12)).astype(np.float32)
    np.save(lab.folder / "slices.npy", images + patient[:, None, None, None] % 2)
    (lab.folder / "slices.csv").write_text(
        "patient,age,label\n" + "".join(f"{i},{40 + i % 7},{i % 2}\n" for i in patient)
    )
    data = {
        "data.path": "slices.csv",
        "data.array": "slices.npy",
        "data.group": "patient",
        "data.features": ["age"],
    }
    return data | {"folds.k": 3, "model.arch": "cnn", "model.channels": [8, 16]}


def normed_network():
    torch.manual_seed(0)
    first = [
        nn.Conv2d(3, 8, 3, padding=1, bias=False),
        nn.BatchNorm2d(8, eps=1e-3, momentum=0.3),
        nn.ReLU(),
        nn.MaxPool2d(2),
    ]
    second = [nn.Conv2d(8, 8, 3, bias=False), nn.InstanceNorm2d(8), nn.ReLU()]
    return nn.Sequential(*first, *second, nn.Flatten(), nn.Linear(288, 2))


def experiment(lab, kind):
    """Several full batches an epoch and a short one, and a sample of the layers now and then."""

    def images(**more):
        return lab.images(size=16, channels=3) | {"model.channels": [8, 16]} | more

    settings = {
        "table": lab.table,
        "multilabel": lambda: columns(lab, "multilabel"),
        "ordinal": lambda: lab.table() | {"data.task": "ordinal", "data.order": ["a", "b", "c"]},
        "regression": lambda: columns(lab, "regression") | {"train.optimizer": "sgd", "train.clip_norm": 0.5},
        "graph": lambda: graph(lab),
        "cnn": lambda: images() | {"train.schedule": "cosine", "train.class_weights": [3, 0.5]},
        "resnet": lambda: lab.images(size=32) | {"model.arch": "resnet18", "train.epochs": 2},
        # The scale soon grows too far, again and again.
        "fp16": lambda: images() | {"train.precision": "fp16", "scaler.growth_interval": 3},
        "augmented": lambda: images() | AUGMENTED,
        "exported": lambda: images() | lab.export(normed_network()) | {"preprocess.normalize": "train"},
        "frozen": lambda: images() | {"model.freeze": True},
        "columns": lambda: slices(lab) | {"train.focal_gamma": 2, "train.sampling": "balanced"},
        "bags": lambda: slices(lab) | {"data.bags": True, "train.bag_size": 2, "augment.rotate": 10},
        "volumes": lambda: volumes(lab) | AUGMENTED,
        "planned": lambda: volumes(lab) | PLANNED | {"train.optimizer": "sgd", "data.regions.ball": 1},
    }[kind]()
    short = {"train.epochs": 5, "health.sample_steps": 17} | (
        {} if kind == "graph" else {"train.batch_size": 7}
    )
    return short | settings


MASKED = ["volumes", "planned"]
KINDS = [
    "table",
    "ordinal",
    "multilabel",
    "regression",
    "graph",
    "cnn",
    "fp16",
    "augmented",
    "exported",
    "frozen",
    "columns",
    *MASKED,
]


def own_model(lab, model, scripted=False):
    settings = (
        lab.table()
        | (lab.script if scripted else lab.export)(model)
        | {"train.batch_size": 8, "train.epochs": 4}
    )
    del settings["model.hidden"]
    return settings


def notes(run, setting="cuda."):
    return [note for note in run.result()["health"]["notes"] if note.startswith(setting)]


def log(run):
    return run.file("log.txt").read_text()
