"""Starts cleanfold in a scratch folder and reads what it leaves."""

import contextlib
import csv
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
CONFIGS = ROOT / "configs"
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))


def needs(condition, reason):
    """Skips, or fails where skipping is forbidden, as in CI."""
    if not condition:
        (pytest.fail if os.environ.get("CLEANFOLD_NO_SKIP") else pytest.skip)(reason)


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def read_json(file):
    """None while the file is not there."""
    with contextlib.suppress(FileNotFoundError):
        return json.loads(file.read_text())


def read_csv(file):
    with open(file, newline="") as rows:
        return list(csv.DictReader(rows))


def toml(settings):
    """Dotted keys, with None for an empty table."""
    return "".join(
        f"{key} = {'{}' if value is None else json.dumps(value)}\n" for key, value in settings.items()
    )


class Run:
    """A run directory."""

    def __init__(self, folder, process=None):
        self.folder = folder
        if process:
            self.stdout, self.stderr = process.stdout, process.stderr

    @property
    def summary(self):
        return read_json(self.folder / "summary.json")

    def folds(self, arm="main"):
        return self.summary["arms"][arm]["folds"]

    def file(self, name, fold=0, arm="main"):
        return self.folder / arm / f"fold-{fold}" / name

    def result(self, fold=0, arm="main"):
        return read_json(self.file("result.json", fold, arm))

    def incidents(self, fold=0, arm="main"):
        return {incident["kind"]: incident for incident in self.result(fold, arm)["health"]["incidents"]}

    def model(self, fold=0, arm="main"):
        return self.file("model.safetensors", fold, arm).read_bytes()

    def weights(self, fold=0, arm="main"):
        from safetensors.numpy import load

        return load(self.model(fold, arm))

    def history(self, fold=0, arm="main"):
        return [json.loads(line) for line in self.file("metrics.jsonl", fold, arm).read_text().splitlines()]

    def held_out(self, fold=0):
        """A mask over the rows."""
        return np.array([row["fold"] == str(fold) for row in read_csv(self.folder / "folds.csv")])

    def outputs(self):
        """The bytes of all that must not depend on how the run went."""
        names = ("model.safetensors", "metrics.jsonl", "predictions.csv")
        return {
            str(f.relative_to(self.folder)): f.read_bytes()
            for n in names
            for f in self.folder.glob(f"[!.]*/**/{n}")
        }

    def wait_for_checkpoint(self, fold=0, arm="main", count=1):
        folder = self.file("checkpoint", fold, arm)
        wait_for(lambda: len(list(folder.glob("*.safetensors"))) >= count, f"a checkpoint of fold {fold}")

    def attempts(self, fold=0, arm="main"):
        return read_json(self.file("attempts.json", fold, arm)) or []


class Lab:
    def __init__(self, build, folder):
        self.build = build
        self.folder = folder
        self.program = build / "bin/cleanfold"
        self.mpirun = re.search("^MPIEXEC_EXECUTABLE:.*=(.*)", (build / "CMakeCache.txt").read_text(), re.M)[
            1
        ]
        # CLEANFOLD_TEST_LAB marks every process that a test starts, however far down.
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("CLEANFOLD_")}
        self.env |= {
            "CLEANFOLD_TEST_LAB": str(folder),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "CLEANFOLD_PYTHON": sys.executable,
            "XDG_CACHE_HOME": str(folder.with_name(folder.name + "-cache")),  # for exports; not the hub's
            "HF_HOME": os.environ.get("HF_HOME", str(USER_CACHE / "huggingface")),
            "UCX_MEM_EVENTS": "no",  # saves each command 0.4 s; see docs/speed.md
        }

    def simulate_gpu(self):
        self.env["CLEANFOLD_WORKER"] = str(self.build / "tests/bin/simulated-worker")

    def table(self, rows=120, name="table.csv"):
        """Three classes that six features tell apart, with four rows for each patient."""
        random = np.random.default_rng(0)
        self.sample_shape = (6,)
        y = np.arange(rows) // 4 % 3
        x = random.normal(size=(rows, 6)) + 2.5 * np.eye(6)[y]
        lines = [",".join([*(f"{v:.4f}" for v in x[i]), f"p{i // 4}", "abc"[y[i]]]) for i in range(rows)]
        (self.folder / name).write_text("\n".join(["f0,f1,f2,f3,f4,f5,patient,label", *lines]) + "\n")
        return {
            "data.path": name,
            "data.group": "patient",
            "folds.k": 3,
            "model.hidden": [16],
            "train.lr": 0.02,
        }

    def images(self, rows=60, size=8, channels=1):
        """Two classes of noise, one with a brighter corner."""
        random = np.random.default_rng(0)
        self.sample_shape = (channels, size, size)
        self.y = (np.arange(rows) % 3 == 0).astype(int)
        self.x = random.integers(0, 120, (rows, size, size, channels), dtype=np.uint8)
        self.x[self.y == 1, : size // 2, : size // 2] += 100
        np.savez(self.folder / "images.npz", x=self.x if channels > 1 else self.x[..., 0], y=self.y)
        return {"data.path": "images.npz", "folds.k": 3, "model.arch": "cnn", "model.channels": [4, 8]}

    def long_run(self):
        """Seconds of training with dropout, BatchNorm, a scaler, a schedule and a best epoch."""
        return self.images() | {
            "folds.k": 2,
            "model.dropout": 0.2,
            "train.epochs": 120,
            "train.batch_size": 5,
            "train.schedule": "cosine",
            "train.select": "best",
            "train.precision": "fp16",
            "scaler.growth_interval": 100,
            "run.checkpoint_seconds": 0.05,
        }

    def export(self, model, example=None, name="model.pt2", **options):
        """`example` may be a sample's shape. The default suits a Linear, table() or images()."""
        import cleanfold
        import torch

        example = example or ((model.in_features,) if hasattr(model, "in_features") else self.sample_shape)
        batch = torch.rand(3, *example) if isinstance(example[0], int) else example
        cleanfold.export(model, batch, self.folder / name, **options)
        return {"model.file": name, "preprocess.normalize": "none"}

    def script(self, model, name="model.pt"):
        import torch

        torch.jit.script(model).save(self.folder / name)
        return {"model.file": name, "preprocess.normalize": "none"}

    def experiment(self, settings, name="exp"):
        file = self.folder / f"{name}.toml"
        file.write_text(toml({"run.device": "cpu", "run.threads": 1} | settings))
        return file

    def __call__(self, *arguments, status=0, before=(), env=None):
        command = [*map(str, before), str(self.program), *map(str, arguments)]
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == status, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def run(self, settings, *arguments, name="exp", **options):
        """`settings` is a dictionary or an experiment file."""
        file = settings if isinstance(settings, Path) else self.experiment(settings, name)
        return Run(
            self.folder / "runs" / name, self("run", file, "--out", f"runs/{name}", *arguments, **options)
        )

    def refused(self, settings, *arguments, command="run"):
        return self(command, self.experiment(settings), *arguments, status=2).stderr

    def start(self, settings, *arguments, name="exp", before=(), env=None):
        """Returns the process and its run directory."""
        command = [
            *map(str, before),
            self.program,
            "run",
            self.experiment(settings, name),
            *map(str, arguments),
        ]
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        return process, Run(self.folder / "runs" / name)

    def under_mpirun(self, ranks):
        return [self.mpirun, "-n", ranks, "--oversubscribe", "--bind-to", "none"]

    def processes(self):
        """The command line of each living process that this lab started, by id."""
        mark = f"CLEANFOLD_TEST_LAB={self.folder}\0".encode()
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if mark in (entry / "environ").read_bytes():
                    found[int(entry.name)] = (entry / "cmdline").read_text().replace("\0", " ")
        return found

    def kill_all(self):
        while pids := self.processes():
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def finish(process, status=0):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == status, f"exit status {process.returncode}\n{output}"
    return output
