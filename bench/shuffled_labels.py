"""Whether scores stay at chance when the labels are shuffled, with everything on that is fitted or chosen.

usage: .env/test/bin/python bench/shuffled_labels.py DATA_DIR [SHUFFLINGS]

Both studies are small enough that any leak from the held-out folds would show:
- 100 rows of the breast cancer table, with tuning and early stopping.
- The chest X-rays as bags of a patient, with age and sex, early stopping and a threshold. The labels are
  shuffled between patients.

The script fails unless the 95% interval of each mean covers 0.5.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

CLEANFOLD = Path(__file__).resolve().parent.parent / "build/bin/cleanfold"
TUNED = """
model.hidden = [32]
train = { epochs = 30, patience = 5, monitor = "auc" }
tune.train.lr = [0.003, 0.03]
"""
BAGS = """
data.input = "path"
data.group = "patient_id"
data.features = ["age", "sex"]
data.bags = true
preprocess.size = [32, 32]
model = { arch = "cnn", channels = [8, 16] }
train = { epochs = 20, lr = 0.01, batch_size = 8, select = "best" }
folds.validation_fraction = 0.25
metrics.threshold = "youden"
"""


def shuffled_rows(data: Path, random: np.random.Generator) -> pd.DataFrame:
    rows = pd.read_csv(data / "tables/breast_cancer.csv").groupby("label").head(50)
    return rows.assign(label=random.permutation(rows["label"]))


def shuffled_patients(data: Path, random: np.random.Generator) -> pd.DataFrame:
    rows = pd.read_csv(data / "chest-xray/metadata.csv")
    labels = rows.groupby("patient_id")["projection"].first()
    labels[:] = random.permutation(labels)
    return rows.assign(path=f"{data}/chest-xray/" + rows["path"], label=rows["patient_id"].map(labels))


def mean_scores(rows: pd.DataFrame, experiment: str, seed: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows.to_csv(folder / "data.csv", index=False)
        (folder / "exp.toml").write_text(f'seed = {seed}\ndata.path = "data.csv"\n{experiment}')
        subprocess.run([CLEANFOLD, "run", "exp.toml"], cwd=folder, check=True, capture_output=True)
        metrics = json.loads((folder / "runs/exp/summary.json").read_text())["arms"]["main"]["metrics"]
    return {name: metrics[name]["mean"] for name in ("auc", "balanced_accuracy")}


def main(data: str, shufflings: str = "20") -> int:
    missed = False
    for study, shuffled, experiment in ("tuned", shuffled_rows, TUNED), ("bags", shuffled_patients, BAGS):
        scores = pd.DataFrame(
            mean_scores(shuffled(Path(data).resolve(), np.random.default_rng(seed)), experiment, seed)
            for seed in range(int(shufflings))
        )
        for metric, values in scores.items():
            low, high = stats.ttest_1samp(values, 0.5).confidence_interval()
            print(f"{study}: mean {metric} {values.mean():.3f}, 95% interval {low:.3f} to {high:.3f}")
            missed |= not low <= 0.5 <= high
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
