"""Whether a score stays at chance when the labels are shuffled, with tuning and early stopping switched on.

usage: .env/test/bin/python bench/shuffled_labels.py [SHUFFLINGS]

The data is 100 rows of scikit-learn's breast cancer table, half of each class: few enough that any leak from
the held-out folds would show. The script fails unless the 95% interval of the mean AUC covers 0.5.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn.datasets import load_breast_cancer

CLEANFOLD = Path(__file__).resolve().parent.parent / "build/bin/cleanfold"
EXPERIMENT = """
data.path = "data.npz"
model.hidden = [32]
train = { epochs = 30, patience = 5, monitor = "auc" }
tune.train.lr = [0.003, 0.03]
run = { device = "cpu", threads = 1 }
"""


def mean_auc(seed: int) -> float:
    features, labels = load_breast_cancer(return_X_y=True)
    rows = np.concatenate([np.flatnonzero(labels == label)[:50] for label in (0, 1)])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savez(
            folder / "data.npz", x=features[rows], y=np.random.default_rng(seed).permutation(labels[rows])
        )
        (folder / "exp.toml").write_text(f"seed = {seed}\n{EXPERIMENT}")
        subprocess.run([CLEANFOLD, "run", "exp.toml"], cwd=folder, check=True, capture_output=True)
        summary = json.loads((folder / "runs/exp/summary.json").read_text())
    return float(summary["arms"]["main"]["metrics"]["auc"]["mean"])


def main(shufflings: str = "20") -> int:
    scores = [mean_auc(seed) for seed in range(int(shufflings))]
    low, high = stats.ttest_1samp(scores, 0.5).confidence_interval()
    print(
        f"mean AUC {np.mean(scores):.3f} over {len(scores)} shufflings, 95% interval {low:.3f} to {high:.3f}"
    )
    return 0 if low <= 0.5 <= high else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
