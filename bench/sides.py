"""Runs one workload on cleanfold or on a peer, from a cold start."""

import csv
import json
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import Measurement, measure, memory_of_all
from workloads import WORKLOADS, Workload, mask_of


@dataclass
class Result:
    seconds: float
    peak_bytes: int
    score: float  # AUC for two classes, Dice for masks, else accuracy
    training_seconds: float  # in the loops of all folds
    steps: int

    @staticmethod
    def of(run: Measurement, folds: list[dict[str, float]]) -> "Result":
        return Result(
            run.seconds,
            run.peak_bytes,
            statistics.mean(fold["score"] for fold in folds),
            sum(fold["seconds"] for fold in folds),
            round(sum(fold["steps"] for fold in folds)),
        )


def write_experiment(folder: Path, settings: dict[str, object]) -> Path:
    file = folder / "experiment.toml"
    file.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
    return file


@dataclass
class Bench:
    program: Path
    data: Path
    device: str
    jobs: int
    scratch: Path
    seed: int = 0

    def folds_file(self, name: str) -> Path:
        return self.scratch / f"{name}-folds.csv"

    def data_settings(self, workload: Workload) -> dict[str, object]:
        path = self.data / workload.data
        if not workload.samples and not workload.patch:
            return {"data.path": str(path)}
        files = sorted(path.glob("*.nii*" if workload.patch else "*/*.jpg"))
        count = workload.samples or len(files)
        manifest = self.scratch / "manifest.csv"
        with manifest.open("w") as table:
            rows = csv.writer(table)
            rows.writerow(["id", "image", "label"])
            for file in files[:: max(len(files) // count, 1)][:count]:
                rows.writerow(
                    [file.relative_to(path), file, mask_of(file) if workload.patch else file.parent.name]
                )
        return {"data.path": str(manifest), "data.id": "id", "data.input": "image", "data.label": "label"}

    def cleanfold(self, name: str, changes: dict[str, object], watch_memory: bool = False) -> Result:
        """Leaves its folds for the peers."""
        workload = WORKLOADS[name]
        # Where there is a GPU, cleanfold chooses the device and the number of workers, as it does for a user.
        device, jobs = ("auto", []) if self.device == "cuda" else ("cpu", ["-j", self.jobs])
        settings = self.data_settings(workload) | {"run.device": device, "seed": self.seed}
        with tempfile.TemporaryDirectory(dir=self.scratch) as place:
            experiment = write_experiment(Path(place), settings | workload.settings() | changes)
            run = Path(place) / "run"
            whole = measure(
                [self.program, "run", experiment, "--out", run, *jobs],
                memory_of_all if watch_memory else None,
            )
            self.folds_file(name).write_bytes((run / "folds.csv").read_bytes())
            metric = json.loads((run / "summary.json").read_text())["primary_metric"]
            results = [json.loads(file.read_text()) for file in run.glob("main/fold-*/result.json")]
        folds = [
            {
                "score": result["metrics"][metric],
                "seconds": sum(result["time"][part] for part in ("data", "step", "watch", "replay")),
                "steps": result["health"]["steps"],
            }
            for result in results
        ]
        return Result.of(whole, folds)

    def export_seconds(self, name: str) -> float:
        """How much longer `check` takes with an empty cache of exports. Leaves the export in the cache."""
        workload = WORKLOADS[name]
        experiment = write_experiment(self.scratch, self.data_settings(workload) | workload.settings())
        first, again = (measure([self.program, "check", experiment]).seconds for _ in range(2))
        return first - again

    def peer(self, name: str, module: list[str], epochs: int, watch_memory: bool = False) -> Result:
        command = [sys.executable, "-m", *module, name, self.data, self.folds_file(name)]
        options = ["--epochs", epochs, "--jobs", self.jobs, "--device", self.device]
        whole = measure([*command, *options], memory_of_all if watch_memory else None)
        return Result.of(whole, json.loads(whole.output.splitlines()[-1]))
