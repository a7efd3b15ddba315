"""Counts incidents and warnings on sound experiments, over many seeds.

usage: .env/test/bin/python bench/false_alarms.py DATA_DIR [SEEDS] [NAME...]

DATA_DIR holds the public data sets, as for the tests. Small experiments run all five folds for each seed;
the others run one fold for each seed, in turn. Anything but `healthy` is listed. It fails the script
unless it is a flag of a poor fit, which these short and untuned experiments can deserve.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CONFIGS = ROOT / "configs"
POOR_FIT = {"worse_than_baseline", "undertrained", "misses_rare_class"}


class Experiment(NamedTuple):
    file: Path
    settings: list[str]
    all_folds: bool


def experiments(data: Path, empty: Path) -> dict[str, Experiment]:
    def table(path: str, *settings: str, all_folds: bool = True) -> Experiment:
        return Experiment(empty, [f"data.path={data / path}", *settings], all_folds)

    return {
        "demo": Experiment(CONFIGS / "demo/demo.toml", [], False),
        "fresh-scaler": Experiment(CONFIGS / "health/fresh-scaler.toml", [], False),
        "scale-growth": Experiment(CONFIGS / "health/scale-growth.toml", [], True),
        "half-model": Experiment(CONFIGS / "health/half-model.toml", [], False),
        "digits-fp16": table("tables/digits.csv", "train.precision=fp16", all_folds=False),
        "breast-cancer": table("tables/breast_cancer.csv"),
        "parkinsons": table("parkinsons/parkinsons.csv", "data.label=status", "data.group=subject"),
        "breastmnist": table("medmnist/breastmnist.npz", "model.arch=cnn", all_folds=False),
        "chest-xray": Experiment(
            CONFIGS / "chest-xray.toml",
            [f"data.path={data}/chest-xray/metadata.csv", "preprocess.size=[32,32]"],
            False,
        ),
        "flowers": Experiment(
            CONFIGS / "flowers.toml",
            [f"data.path={data}/flowers/images", "preprocess.size=[32,32]", "train.epochs=2"],
            False,
        ),
    }


def health_of_folds(experiment: Experiment, seed: int) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as out:
        command = [str(ROOT / "build/bin/cleanfold"), "run", str(experiment.file), "--out", out, "-j", "1"]
        command += [f"--set={setting}" for setting in [*experiment.settings, f"seed={seed}", "run.threads=1"]]
        command += [] if experiment.all_folds else ["--fold", str(seed % 5)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            sys.exit(done.stderr)
        arms = json.loads(Path(out, "summary.json").read_text())["arms"]
    return [fold["health"] for arm in arms.values() for fold in arm["folds"] if fold["status"] != "pending"]


def main(data: str, seeds: str = "20", *names: str) -> int:
    troubled = 0
    with (
        tempfile.NamedTemporaryFile(suffix=".toml") as empty,
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
    ):
        for name, experiment in experiments(Path(data).resolve(), Path(empty.name)).items():
            if names and name not in names:
                continue
            runs = pool.map(health_of_folds, [experiment] * int(seeds), range(int(seeds)))
            folds = [health for run in runs for health in run]
            kinds = Counter(
                entry["kind"] for health in folds for entry in health["incidents"] + health.get("flags", [])
            )
            healthy = sum(health["verdict"] == "healthy" for health in folds)
            troubled += healthy < len(folds) and not kinds.keys() <= POOR_FIT
            print(f"{name}: {healthy} of {len(folds)} folds healthy; {dict(kinds)}", flush=True)
    return 1 if troubled else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
