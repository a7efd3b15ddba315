"""`cleanfold run` and `cleanfold check` as functions."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from cleanfold import program
from cleanfold.errors import FoldsFailedError, InputError
from cleanfold.results import Run
from cleanfold.toml_text import overrides, toml_document

StrPath = str | os.PathLike[str]
Experiment = StrPath | Mapping[str, Any]
Fold = int | Literal["final"]


def run(
    experiment: Experiment,
    out: StrPath | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    arms: str | Iterable[str] | None = None,
    folds: Fold | Iterable[Fold] | None = None,
    restart: bool = False,
    amend: bool = False,
    quiet: bool = False,
) -> Run:
    """Trains the folds that are not finished yet, and returns the run.

    An interrupt stops the run at a checkpoint, and the same call then goes on.

    Args:
        experiment: A TOML file, or its content as a dict. Paths in a dict start at the working directory.
        out: The run directory. The default is runs/ and the file's stem, or runs/experiment for a dict.
        set: Overrides, such as `{"train.lr": 0.01, "arms.small.model.hidden": [16]}`.
        jobs: The ranks to start. The default is one for each GPU, or for each core.
        arms: Only these arms.
        folds: Only these folds, from 0.
        restart: Discards the chosen arms and folds, and starts them over.
        amend: Runs the chosen folds, by default the failed ones, again with changed settings.
        quiet: Prints no progress.

    Raises:
        InputError: The settings or the data are bad.
        FoldsFailedError: A fold failed. Its attribute `run` has the results of the others.
        StoppedError: A signal or a job's time limit stopped the run.
        ProgramNotFoundError: The program `cleanfold` is not on PATH.
    """
    folder = run_folder(experiment, out)
    arguments = shared_arguments(folder, set, jobs) + repeated("arm", arms) + repeated("fold", folds)
    arguments += ["--restart"] * restart + ["--amend"] * amend
    with as_file(experiment) as file:
        outcome = program.call(["run", file, *arguments], quiet=quiet)
    if outcome.status == 0:
        return Run(folder)
    if outcome.status == program.EXIT_FAILED and (folder / "summary.json").is_file():
        results = Run(folder)
        if failures := failures_in(results.summary):
            raise FoldsFailedError("\n".join(failures), results)
    raise outcome.error()


def check(
    experiment: Experiment,
    out: StrPath | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    dump: StrPath | None = None,
    quiet: bool = False,
) -> dict[str, Any]:
    """Checks the settings, the data and the networks. Returns what `cleanfold check --json` prints.

    The arguments are those of `run`. With `dump`, each sample is also written to DUMP/ROW.npy, as a fold's
    model takes it.

    Raises:
        InputError: With every problem that was found.
    """
    arguments = shared_arguments(run_folder(experiment, out), set, jobs)
    arguments += [] if dump is None else [f"--dump={Path(dump).expanduser()}"]
    with as_file(experiment) as file:
        outcome = program.call(["check", file, "--json", *arguments], quiet=quiet, captures_output=True)
    if outcome.status != 0:
        raise outcome.error()
    findings: dict[str, Any] = json.loads(outcome.output)
    return findings


def run_folder(experiment: Experiment, out: StrPath | None) -> Path:
    name = "experiment" if isinstance(experiment, Mapping) else Path(experiment).stem
    return Path("runs", name) if out is None else Path(out).expanduser()


def shared_arguments(folder: Path, settings: Mapping[str, Any] | None, jobs: int | None) -> list[str]:
    arguments = [f"--out={folder}", *(f"--set={override}" for override in overrides(settings or {}))]
    return arguments + repeated("jobs", jobs)


def repeated(option: str, values: object) -> list[str]:
    if values is None:
        return []
    items = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if not items:  # the program would take that for all of them
        raise InputError(f"{option}s is empty; name at least one, or leave the argument out to get all")
    return [f"--{option}={item}" for item in items]


@contextlib.contextmanager
def as_file(experiment: Experiment) -> Iterator[str]:
    if not isinstance(experiment, Mapping):
        yield str(Path(experiment).expanduser().absolute())
        return
    text = toml_document(experiment)
    with contextlib.ExitStack() as stack:
        try:  # in the working directory, as the paths in a file start at its folder
            file = stack.enter_context(
                tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix=".dict-", suffix=".toml", dir=".")
            )
        except OSError as error:
            raise InputError(
                f"an experiment that is a dict needs a file in the working directory ({error}); change to a "
                "folder that you can write in, or give a TOML file"
            ) from error
        file.write(text)
        file.flush()
        yield file.name


def failures_in(summary: dict[str, Any]) -> list[str]:
    failures = []
    for name, arm in summary["arms"].items():
        for fold in [*arm["folds"], *([arm["final"]] if "final" in arm else [])]:
            if fold["status"] == "failed":
                repeat = f" repeat {fold['repeat']}" if fold["repeat"] else ""
                failures.append(f"{name}{repeat} fold {fold['fold']} failed: {fold['error']}")
    return failures
