"""Counts the audit's false alarms on the public data sets, and how much it finds of what is planted.

usage: .env/test/bin/python bench/audit.py DATA_DIR [SHUFFLINGS] [NAME...]

Each data set is run in three ways, with a frozen ResNet-18 or an MLP:
- As it is.
- With 3% of the labels changed at random, and a column that has the label for 70% of the groups.
- With the labels shuffled between groups, and five columns of noise. Every finding is then false.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

CLEANFOLD = Path(__file__).resolve().parent.parent / "build/bin/cleanfold"
ROWS = "train.steps=500 model.dropout=0.3 augment.noise=0.5"
FROZEN = (
    "data.input=path model.pretrained=hf://timm/resnet18.a1_in1k model.freeze=true model.dropout=0.3 "
    "train.lr=3e-3 train.steps=300"
)
Study = tuple[pd.DataFrame, str]


def studies(data: Path, scratch: Path) -> dict[str, Study]:
    """The tables have the label in `label`, and any groups in `group`."""

    def files(folder: str, shape: str, **columns: str) -> Study:
        rows = pd.read_csv(data / folder / "metadata.csv").rename(columns=columns)
        return rows.assign(path=f"{data / folder}/" + rows["path"]), f"{FROZEN} preprocess.size={shape}"

    def table(file: str, **columns: str) -> Study:
        rows = pd.read_csv(data / file).rename(columns=columns)
        features = json.dumps(list(rows.columns.difference(["label", "group"])), separators=(",", ":"))
        return rows, f"{ROWS} data.features={features}"

    archive = np.load(data / "medmnist/breastmnist.npz")
    images, labels = (
        np.concatenate([archive[f"{part}_{kind}"] for part in ("train", "val", "test")])
        for kind in ("images", "labels")
    )
    breasts = pd.DataFrame(
        {"path": [scratch / f"{i}.png" for i in range(len(labels))], "label": labels.ravel()}
    )
    for path, image in zip(breasts["path"], images, strict=True):
        Image.fromarray(image).save(path)
    return {
        "chest-xray": files("chest-xray", "[96,96]", projection="label", patient_id="group"),
        "flowers": files("flowers", "[96,96]"),
        "blood-cells": files("blood-cells", "[64,64]", image="path"),
        "hippocampus": files("hippocampus", "[24,32,24]", image="path", size="label"),
        "breastmnist": (breasts, f"{FROZEN} preprocess.size=[64,64]"),
        "parkinsons": table("parkinsons/parkinsons.csv", status="label", subject="group"),
        "breast-cancer": table("tables/breast_cancer.csv"),
        "digits": table("tables/digits.csv"),
    }


def audit(rows: pd.DataFrame, settings: str, scratch: Path) -> tuple[list[str], set[int]]:
    """Returns the shortcuts, and the rows whose labels are doubted."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows.to_csv(folder / "data.csv", index_label="id")
        group = '"group"' if "group" in rows else "false"
        (folder / "exp.toml").write_text(f'data = {{ path = "data.csv", id = "id", group = {group} }}\n')
        command = [
            str(CLEANFOLD),
            "run",
            "exp.toml",
            f"--set=run.cache_dir={scratch}",
            "--set=audit.saliency=false",
        ]
        command += [f"--set={setting}" for setting in settings.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        found = json.loads((folder / "runs/exp/summary.json").read_text())["audit"]
    shortcuts = [one["where"] for one in found if one["kind"] == "shortcut"]
    return shortcuts, {int(one["where"]) for one in found if one["kind"] == "label_error"}


def groups_of(rows: pd.DataFrame) -> np.ndarray:
    return np.asarray(pd.factorize(rows.get("group", rows.index))[0])


def planted(rows: pd.DataFrame) -> tuple[pd.DataFrame, set[int]]:
    random, groups = np.random.default_rng(0), groups_of(rows)
    codes, classes = pd.factorize(rows["label"])
    others = random.integers(len(classes), size=len(rows))[groups]
    site = np.where(random.random(len(rows))[groups] < 0.7, codes, others)
    wrong = random.choice(len(rows), round(0.03 * len(rows)), replace=False)
    codes[wrong] = (codes[wrong] + random.integers(1, len(classes), len(wrong))) % len(classes)
    return rows.assign(label=classes[codes], planted=site), set(wrong.tolist())


def shuffled(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    random, groups = np.random.default_rng(seed), groups_of(rows)
    labels = random.permutation(rows["label"].groupby(groups).first())
    noise = {f"noise{levels}": random.integers(levels, size=len(rows))[groups] for levels in (2, 3, 5, 9, 60)}
    return rows.assign(label=labels[groups], **noise)


def main(data: str, shufflings: str = "10", *names: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name, (rows, settings) in studies(Path(data).resolve(), scratch).items():
            if names and name not in names:
                continue
            shortcuts, doubted = audit(rows, settings, scratch)
            print(f"{name}, {len(rows)} samples: shortcuts {shortcuts}, {len(doubted)} labels doubted")
            changed, wrong = planted(rows)
            shortcuts, doubted = audit(changed, settings, scratch)
            print(
                f"  planted: shortcut found: {'planted' in shortcuts}; {len(doubted & wrong)} of "
                f"{len(wrong)} wrong labels found, and {len(doubted - wrong)} others doubted"
            )
            audits = [audit(shuffled(rows, seed), settings, scratch) for seed in range(int(shufflings))]
            counts = [sum(len(one[kind]) for one in audits) for kind in (0, 1)]
            print(
                f"  in {shufflings} shufflings: {counts[0]} shortcuts, {counts[1]} labels doubted", flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
