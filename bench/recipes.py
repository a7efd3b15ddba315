"""The trials behind the recipes that `init` writes: each candidate on each public data set, made small.

usage: .env/test/bin/python bench/recipes.py DATA_DIR [CANDIDATE...]

Each cell is the held-out loss as a share of the loss of always predicting the class shares, so below 1 is
better than knowing nothing, and then the accuracy. The trials use two folds of seed 100.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

CLEANFOLD = os.environ.get("CLEANFOLD", Path(__file__).resolve().parent.parent / "build/bin/cleanfold")

XRAYS = "data.path=chest-xray/metadata.csv data.input=path data.group=patient_id preprocess.size=[64,64]"
SMALL = "train.batch_size=16"
IMAGES = {
    "X-ray view": f"{XRAYS} {SMALL} data.label=projection",
    "X-ray sex": f"{XRAYS} {SMALL} data.label=sex data.missing=ignore",
    "BreastMNIST": "data.path=medmnist/breastmnist.npz preprocess.size=[48,48]",
    "Flowers": "data.path=flowers/images preprocess.size=[48,64]",
    "Blood cells": f"data.path=blood-cells/metadata.csv data.input=image preprocess.size=[48,48] {SMALL}",
}
VOLUMES = {
    "Hippocampus size": "data.path=hippocampus/metadata.csv data.input=image data.label=size "
    "train.batch_size=4 preprocess.size=[24,32,24] preprocess.normalize=sample train.steps=100"
}
TABLES = {
    "Parkinson's": "data.path=parkinsons/parkinsons.csv data.label=status data.group=subject",
    "Breast cancer": "data.path=tables/breast_cancer.csv",
    "Digits": "data.path=tables/digits.csv",
}

AUGMENTED = (
    "augment.rotate=10 augment.scale=0.15 augment.shift=0.08 augment.brightness=0.2 augment.contrast=0.2 "
    "train.weight_decay=0.05 train.warmup_epochs=1 train.epoch_steps=20"
)
BEST_EPOCH = "train.select=best train.epoch_steps=20 folds.validation_fraction=0.15"
WEIGHTS = "model.pretrained=hf://timm/resnet18.a1_in1k"
FINE_TUNED = f"{WEIGHTS} {AUGMENTED} train.steps=100"
FROZEN = f"{WEIGHTS} model.freeze=true train.steps=300"
ROWS = "train.steps=500"
CANDIDATES = {
    "scratch, plain": (IMAGES | VOLUMES, ""),
    "scratch, augmented": (IMAGES | VOLUMES, AUGMENTED),
    "scratch, augmented, smoothed": (IMAGES | VOLUMES, f"{AUGMENTED} train.label_smoothing=0.1"),
    "scratch, augmented, best epoch": (IMAGES, f"{AUGMENTED} {BEST_EPOCH}"),
    "fine-tuned, 1e-3": (IMAGES, FINE_TUNED),
    "fine-tuned, 1e-3, smoothed": (IMAGES, f"{FINE_TUNED} train.label_smoothing=0.1"),
    "fine-tuned, backbone 3e-4": (IMAGES, f"{FINE_TUNED} train.backbone_lr=3e-4 train.lr=3e-3"),
    "frozen, 1e-3": (IMAGES, FROZEN),
    "frozen, 3e-3, dropout": (IMAGES, f"{FROZEN} train.lr=3e-3 model.dropout=0.3"),
    "frozen, 1e-2": (IMAGES, f"{FROZEN} train.lr=1e-2"),
    "rows, plain": (TABLES, ROWS),
    "rows, dropout": (TABLES, f"{ROWS} model.dropout=0.3 train.weight_decay=0.05"),
    "rows, dropout, noise": (TABLES, f"{ROWS} model.dropout=0.3 train.weight_decay=0.05 augment.noise=0.5"),
    "rows, best epoch": (TABLES, f"{ROWS} {BEST_EPOCH}"),
}


def trial(data: Path, settings: str) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "exp.toml").write_text('seed = 100\ntrain = { steps = 200, schedule = "cosine" }\n')
        command = [CLEANFOLD, "run", folder / "exp.toml", "--out", folder / "run", "--fold=0", "--fold=1"]
        command += [f"--set={setting}" for setting in settings.split()]
        subprocess.run(command, cwd=data, check=True, capture_output=True)
        rows = pd.read_csv(folder / "run/main/predictions.csv", dtype={"label": str, "prediction": str})
    loss = -np.log([row[f"p_{row['label']}"] for _, row in rows.iterrows()]).mean()
    knowing_nothing = stats.entropy(rows["label"].value_counts())
    return f"{loss / knowing_nothing:.2f}, {(rows['label'] == rows['prediction']).mean():.2f}"


def main(data: str, *names: str) -> None:
    for name, (data_sets, settings) in CANDIDATES.items():
        if not names or name in names:
            cells = [f"{title}: {trial(Path(data), f'{settings} {own}')}" for title, own in data_sets.items()]
            print(name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
