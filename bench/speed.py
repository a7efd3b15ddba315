"""The time from the command to the last fold's result: cleanfold against its peers. Use an idle machine.

Each side runs once with its memory watched, and then all run in turn for each round: the whole workload, and
the same with no epochs, which is its start-up. docs/speed.md has the method and the figures.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import against_nnunet
import savings
from measure import BENCH, measure
from sides import Bench, Result
from workloads import FOLDS, SOURCES, WORKLOADS

Side = Callable[[int, bool], Result]


def sides_of(bench: Bench, name: str, options: argparse.Namespace) -> dict[str, Side]:
    def cleanfold(changes: dict[str, object]) -> Side:
        return lambda epochs, watch: bench.cleanfold(name, changes | {"train.epochs": epochs}, watch)

    def peer(*module: str) -> Side:
        return lambda epochs, watch: bench.peer(name, list(module), epochs, watch)

    sides = {
        "cleanfold": cleanfold({}),
        "script": peer("peers.script"),
        "script, 5 at once": peer("peers.script", "--all-at-once"),
        "skorch": peer("peers.with_skorch"),
    }
    if bench.device == "cuda":
        sides |= {
            "cleanfold, 5 at once": cleanfold({"run.device": "cuda", "run.workers_per_device": FOLDS}),
            "cleanfold, no graph": cleanfold({"run.device": "cuda", "cuda.graphs": False}),
            "script, compiled": peer("peers.script", "--compile"),
            "script, graph": peer("peers.script", "--graph"),
            "script, graph, 5 at once": peer("peers.script", "--graph", "--all-at-once"),
            "skorch, compiled": peer("peers.with_skorch", "--compile"),
        }
    if unknown := set(options.side) - set(sides):
        sys.exit(
            f"--side: no side {unknown.pop()!r} on {bench.device}; there are {', '.join(map(repr, sides))}"
        )
    chosen = {"cleanfold", *(options.side or sides)}
    without = [*options.without, *(["skorch"] if WORKLOADS[name].patch else [])]  # it cannot score masks
    return {side: run for side, run in sides.items() if side in chosen and side.split(",")[0] not in without}


def compare(bench: Bench, name: str, options: argparse.Namespace) -> None:
    workload = WORKLOADS[name]
    epochs = options.epochs or workload.epochs
    sides = sides_of(bench, name, options)
    export = f"; its export took {bench.export_seconds(name):.1f} s" if ":" in workload.arch else ""
    peaks = {
        side: "" if options.no_memory else f"{run(epochs, True).peak_bytes / 1e6:.0f} MB"
        for side, run in sides.items()
    }
    whole: dict[str, list[Result]] = {side: [] for side in sides}
    empty: dict[str, list[float]] = {side: [] for side in sides}
    for seed in range(options.rounds):
        bench.seed = seed
        for side, run in sides.items():
            whole[side].append(run(epochs, False))
            empty[side].append(run(0, False).seconds)

    print(f"\n{name}: {workload.arch}, {epochs} epochs{export}")
    print(f"{'':24}    whole  ratio      its range  start-up        step    memory     score")
    steps = {}
    for side, results in whole.items():
        ratios = [a.seconds / b.seconds for a, b in zip(results, whole["cleanfold"], strict=True)]
        steps[side] = statistics.median(result.training_seconds / result.steps for result in results)
        print(
            f"{side:24}{statistics.median(result.seconds for result in results):7.2f} s"
            f"{statistics.median(ratios):7.2f}{f'{min(ratios):.2f} to {max(ratios):.2f}':>15}"
            f"{statistics.median(empty[side]):8.2f} s{1000 * steps[side]:9.3f} ms{peaks[side]:>10}"
            f"{statistics.mean(result.score for result in results):10.3f}",
            flush=True,
        )
    if bench.device == "cpu" and workload.arch.startswith("resnet"):
        print_share_of_peak(bench, name, steps["cleanfold"])


def print_share_of_peak(bench: Bench, name: str, step_seconds: float) -> None:
    program = bench.program.with_name("bench-peak")
    if not program.exists():
        print(f"{program} is not built, so the share of the peak is not known")
        return
    peak = float(measure([program, bench.jobs]).output)
    real, nominal = map(float, measure([sys.executable, "-m", "peers.arithmetic", name]).output.split())
    print(
        f"A core peaks at {peak / 1e9:.0f} GFLOP/s. To match cleanfold's whole step, direct convolutions "
        f"need {real / step_seconds / peak:.0%} of that, or {nominal / step_seconds / peak:.0%} "
        "if products with padding count."
    )


def count_gpus() -> int:
    probe = [sys.executable, "-c", "import torch; print(torch.cuda.device_count())"]
    return int(subprocess.run(probe, capture_output=True, check=True).stdout)


def main() -> None:
    parts = [*WORKLOADS, *savings.PARTS, "nnunet"]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; default: all that suit, but nnunet"
    )
    parser.add_argument("--program", type=Path, default=BENCH.parent / "build/bin/cleanfold")
    parser.add_argument("--data", type=Path, default=BENCH.parent / "../shared/data", help="the data folder")
    parser.add_argument("--device", choices=["cpu", "cuda"], help="default: cuda where there is a GPU")
    parser.add_argument(
        "--jobs", type=int, help="each side's workers; default: 2. On GPUs only the peers'; default: one each"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--epochs", type=int, help="instead of each workload's own, for a quick look")
    parser.add_argument("--without", action="append", default=[], choices=["script", "skorch"])
    parser.add_argument(
        "--side", action="append", default=[], help="only this one beside cleanfold; may be repeated"
    )
    parser.add_argument(
        "--no-memory", action="store_true", help="saves each side's run with its memory watched"
    )
    parser.add_argument("--folds", type=int, default=2, choices=range(1, FOLDS + 1), help="for nnunet")
    parser.add_argument("--steps", type=int, default=200, help="for nnunet")
    parser.add_argument(
        "--keep", type=Path, help="for nnunet: a folder for its runs; those in it are not repeated"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part {', '.join(sorted(unknown))}; there are {', '.join(parts)}")
    if any(count is not None and count < 1 for count in (options.jobs, options.rounds, options.epochs)):
        parser.error("--jobs, --rounds and --epochs are at least 1")

    gpus = 0 if options.device == "cpu" else count_gpus()
    if options.device == "cuda" and gpus == 0:
        parser.error(f"--device cuda: the PyTorch of {sys.executable} sees no GPU; name another in $PYTHON")
    device = options.device or ("cuda" if gpus else "cpu")
    suited = [name for name, workload in WORKLOADS.items() if device in workload.devices]
    chosen = options.parts or [*suited, *(part for part in savings.PARTS if part != "moving" or not gpus)]
    for part in chosen:
        workload = savings.WORKLOAD if part in savings.PARTS else "hippocampus" if part == "nnunet" else part
        if not (needed := options.data / WORKLOADS[workload].data).exists():
            parser.error(f"there is no {needed}; give --data a folder with\n{SOURCES}")

    jobs = options.jobs or gpus or 2
    if not gpus:  # or five processes at once would have more cores than two workers
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:jobs])
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"CLEANFOLD_PYTHON": sys.executable, "XDG_CACHE_HOME": scratch}  # for exports
        bench = Bench(options.program.resolve(), options.data.resolve(), device, jobs, Path(scratch))
        method = f"; medians of {options.rounds}; a ratio is to cleanfold's time"
        print(f"{jobs} workers on {device}{method if chosen != ['nnunet'] else ''}")
        for part in chosen:
            if part in savings.PARTS:
                savings.PARTS[part](bench, options.rounds)
            elif part == "nnunet":
                folder = (options.keep or bench.scratch).resolve()
                against_nnunet.compare(bench, folder, options.folds, options.steps)
            else:
                compare(bench, part, options)


if __name__ == "__main__":
    main()
