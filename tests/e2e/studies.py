"""Made-up studies whose truth is known."""

import numpy as np
import pandas as pd
from PIL import Image

QUICK = {"folds.k": 3, "train.lr": 0.01}
CNN = QUICK | {"data.input": "image", "model.arch": "cnn", "model.channels": [8, 8], "train.batch_size": 16}


def save(lab, frame, name):
    frame.to_csv(lab.folder / name, index=False)
    lab.cases = frame
    return {"data.path": name}


def clinic(lab, rows=600, share=0.15, gap=1.3, name="clinic.csv", seed=0):
    """A table with two visits of each patient. `marker` is higher in the ill, who are rare."""
    random = np.random.default_rng(seed)
    ill = np.repeat(random.random(rows // 2) < share, 2)
    frame = pd.DataFrame(
        {
            "patient": [f"{seed}-{i // 2}" for i in range(rows)],
            "marker": (random.normal(size=rows) + gap * ill).round(4),
            "noise": random.normal(size=rows).round(4),
            "site": np.repeat(random.choice(["north", "south", "east"], rows // 2, p=[0.5, 0.45, 0.05]), 2),
            "age": np.repeat(random.integers(20, 90, rows // 2), 2),
            "label": np.where(ill, "ill", "well"),
        }
    )
    return (
        save(lab, frame, name)
        | QUICK
        | {"data.group": "patient", "data.positive": "ill", "data.features": ["marker", "noise"]}
        | {"model.hidden": [8], "train.epochs": 8}
    )


def pictures(lab, spots, folder, sizes=None, seed=0):
    """Noise, with a bright square in the upper left quarter where `spots` says. Returns the paths."""
    random = np.random.default_rng(seed)
    (lab.folder / folder).mkdir()
    lab.x = random.integers(0, 120, (len(spots), 16, 16), dtype=np.uint8)
    lab.x[np.asarray(spots, bool), 2:6, 2:6] += 130
    paths = [f"{folder}/{i:04}.png" for i in range(len(spots))]
    for i, path in enumerate(paths):
        Image.fromarray(lab.x[i]).resize((sizes[i],) * 2 if sizes is not None else (16, 16)).save(
            lab.folder / path
        )
    return paths


def slices(lab, patients=60, name="slices.csv", seed=0):
    """Each patient has 2 to 9 slices. In half of them, one slice has a spot, and only `spot` says which."""
    random = np.random.default_rng(seed)
    rows = []
    for patient in range(patients):
        count, age, sex = random.integers(2, 10), random.integers(20, 90), random.choice(["F", "M"])
        spot = random.integers(count) if patient % 2 else -1
        rows += [(f"{seed}-{patient}", patient % 2, int(i == spot), age, sex) for i in range(count)]
    frame = pd.DataFrame(rows, columns=["patient", "label", "spot", "age", "sex"])
    frame = frame.sample(frac=1, random_state=seed, ignore_index=True)
    frame["image"] = pictures(lab, frame["spot"], name.removesuffix(".csv"), seed=seed)
    return save(lab, frame, name) | CNN | {"data.group": "patient", "train.epochs": 25, "train.batch_size": 8}


def table_of(file):
    texts = dict.fromkeys(["id", "group", "label", "prediction"], str)
    return pd.read_csv(file, dtype=texts, float_precision="round_trip")
