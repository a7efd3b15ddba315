"""cleanfold against nnU-Net on the hippocampus, with the same folds. docs/nnunet.md has the figures."""

import json
import resource
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from measure import BENCH, measure
from peers.nnunet import DATASET
from sides import Bench
from workloads import mask_of

DATA = "hippocampus/images"
CLASSES = {"background": 0, "anterior": 1, "posterior": 2}


def python_with_nnunet() -> Path:
    """An environment that adds nnU-Net to this Python's packages, so that both sides have one PyTorch."""
    folder = BENCH.parent / ".env/nnunet"
    python = folder / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", "--system-site-packages", folder], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "-r", BENCH.parent / "env/nnunet.txt"], check=True)
    # So that compiling Python's bytecode is not timed.
    imports = "import nnunetv2.run.run_training, nnunetv2.experiment_planning.plan_and_preprocess_api"
    subprocess.run([python, "-c", imports], check=True, capture_output=True)
    return python


def timed(command: Sequence[object]) -> dict[str, float]:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    return {"seconds": measure(command).seconds, "cpu_seconds": used() - before}


def scores_of(masks: list[Path], truths: Path) -> dict[str, list[float]]:
    """For each case, as the mean of its classes. MONAI scores every side, and none scores itself."""
    import torch
    from monai.metrics.hausdorff_distance import compute_hausdorff_distance
    from monai.metrics.meandice import compute_dice
    from monai.metrics.surface_dice import compute_surface_dice
    from nibabel.nifti1 import Nifti1Image

    def one_hot(file: Path) -> torch.Tensor:
        values = Nifti1Image.from_filename(file).get_fdata()
        return torch.tensor(np.stack([values == 1, values == 2]))[None]

    scores: dict[str, list[float]] = {"dice": [], "hd95": [], "nsd": []}
    for mask in sorted(masks, key=lambda file: file.name):
        pair = one_hot(mask), one_hot(truths / mask.name)
        spacing = [float(step) for step in Nifti1Image.from_filename(mask).header.get_zooms()]
        options: dict[str, Any] = {"include_background": True, "spacing": spacing}
        scores["dice"].append(compute_dice(*pair).mean().item())
        scores["hd95"].append(compute_hausdorff_distance(*pair, percentile=95, **options).mean().item())
        scores["nsd"].append(compute_surface_dice(*pair, [1, 1], **options).mean().item())
    return scores


class Contest:
    """A side whose figures are in `folder` does not run again."""

    def __init__(self, bench: Bench, folder: Path, folds: int, steps: int) -> None:
        self.bench, self.folder, self.folds, self.steps = bench, folder, folds, steps
        self.scans = sorted((bench.data / DATA).glob("*.nii.gz"))
        self.table = folder / "cases.csv"
        folder.mkdir(parents=True, exist_ok=True)
        people = [sys.executable, BENCH.parent / "configs/hippocampus_people.py", self.scans[0].parents[1]]
        self.table.write_text(measure(people).output)

    def side(self, name: str, run: Callable[[Path], dict[str, float]], masks: str) -> dict[str, Any]:
        place = self.folder / name
        if not (place / "figures.json").exists():
            shutil.rmtree(place, ignore_errors=True)
            place.mkdir()
            times = run(place)
            scores = scores_of(list(place.glob(masks)), mask_of(self.scans[0]).parent)
            (place / "figures.json").write_text(json.dumps(times | scores))
        figures: dict[str, Any] = json.loads((place / "figures.json").read_text())
        return figures

    def command(self, place: Path, changes: dict[str, object], folds: int) -> list[object]:
        """Runs `init`'s plan, with the changes."""
        experiment = place / "plan.toml"
        experiment.write_text(measure([self.bench.program, "init", self.table]).output)
        changes = {"data.group": "person", "run.device": self.bench.device} | changes
        return [
            *(self.bench.program, "run", experiment, "--out", place / "run", "-j", self.bench.jobs),
            *(f"--set={key}={json.dumps(value)}" for key, value in changes.items()),
            *(f"--fold={fold}" for fold in range(folds)),
        ]

    def cleanfold(self, name: str, changes: dict[str, object]) -> dict[str, Any]:
        masks = f"run/main/fold-[0-{self.folds - 1}]/masks/*"
        return self.side(name, lambda place: timed(self.command(place, changes, self.folds)), masks)

    def run_nnunet(self, place: Path) -> dict[str, float]:
        measure(self.command(place, {"train.steps": 0}, 1))
        shutil.copy(place / "run/splits_final.json", place)
        raw = place / "raw" / DATASET
        for name in "imagesTr", "labelsTr":
            (raw / name).mkdir(parents=True)
        for scan in self.scans:
            (raw / "imagesTr" / scan.name.replace(".nii", "_0000.nii")).symlink_to(scan)
            (raw / "labelsTr" / scan.name).symlink_to(mask_of(scan))
        description = {"channel_names": {"0": "MRI"}, "labels": CLASSES, "file_ending": ".nii.gz"}
        (raw / "dataset.json").write_text(json.dumps(description | {"numTraining": len(self.scans)}))
        options = {"folds": self.folds, "steps": self.steps, "jobs": self.bench.jobs}
        words = [f"--{key}={value}" for key, value in (options | {"device": self.bench.device}).items()]
        return timed([python_with_nnunet(), "-m", "peers.nnunet", place, *words])

    def nnunet(self) -> dict[str, Any]:
        return self.side("nnunet", self.run_nnunet, "results/*/*/fold_*/validation/*.nii.gz")

    def nnunets_network(self) -> dict[str, object]:
        plans = json.loads((self.folder / "nnunet/preprocessed" / DATASET / "nnUNetPlans.json").read_text())
        plan = plans["configurations"]["3d_fullres"]
        network = plan["architecture"]["arch_kwargs"]
        return {
            "model.channels": network["features_per_stage"],
            "model.strides": network["strides"],
            "model.kernels": network["kernel_sizes"],
            "model.variant": "nnunet",
            "train.deep_supervision": True,
            "train.patch": plan["patch_size"],
            "train.batch_size": plan["batch_size"],
            "train.steps": self.steps,
        }


def compare(bench: Bench, folder: Path, folds: int, steps: int) -> None:
    from scipy.stats import t

    contest = Contest(bench, folder, folds, steps)
    theirs = contest.nnunet()
    sides = {
        "nnU-Net": theirs,
        "cleanfold, same network": contest.cleanfold("same-network", contest.nnunets_network()),
        "cleanfold, init's plan": contest.cleanfold("own-plan", {}),
    }
    print(f"\nnnunet: {folds} folds with {len(theirs['dice'])} cases; {steps} steps on nnU-Net's network")
    print(f"{'':24}    whole  ratio  CPU time    Dice   minus nnU-Net's (95%)   HD95 mm  NSD at 1 mm")
    for name, side in sides.items():
        gaps = np.subtract(side["dice"], theirs["dice"])
        margin = t.ppf(0.975, len(gaps) - 1) * gaps.std(ddof=1) / len(gaps) ** 0.5
        print(
            f"{name:24}{side['seconds']:7.0f} s{theirs['seconds'] / side['seconds']:7.2f}"
            f"{side['cpu_seconds']:8.0f} s{statistics.mean(side['dice']):8.3f}"
            f"{f'{gaps.mean():+.3f} ± {margin:.3f}':>24}{statistics.mean(side['hd95']):10.2f}"
            f"{statistics.mean(side['nsd']):13.3f}"
        )
