"""Times whole commands, and finds the peak memory of all their processes."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent


@dataclass
class Measurement:
    seconds: float
    peak_bytes: int
    output: str


def kilobytes_of(mark: str, file: str, key: str, name: str = "") -> list[int]:
    """For each process that has `mark` in its environment and whose name starts with `name`."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "comm").read_text().startswith(name) and mark.encode() in (
                process / "environ"
            ).read_bytes():
                lines = (process / file).read_text().splitlines()
                found += [int(line.split()[1]) for line in lines if line.startswith(key)]
    return found


def memory_of_all(mark: str) -> int:
    """A page that several processes share counts once. Reading this slows them down."""
    return 1024 * sum(kilobytes_of(mark, "smaps_rollup", "Pss:"))


def own_memory_of_worker(mark: str) -> int:
    """Without the cache's pages: the kernel shares those among the workers, and drops them if it must."""
    return 1024 * max(kilobytes_of(mark, "status", "RssAnon:", "cleanfold-work"), default=0)


def measure(command: Sequence[object], memory: Callable[[str], int] | None = None) -> Measurement:
    words = [str(word) for word in command]
    mark = uuid.uuid4().hex
    peak = 0
    with (
        tempfile.TemporaryDirectory() as compiled,
        tempfile.TemporaryFile("w+") as output,
        tempfile.TemporaryFile("w+") as errors,
    ):
        variables = {name: value for name, value in os.environ.items() if name != "CLEANFOLD_CACHE"}
        modules = os.pathsep.join(
            filter(None, [str(BENCH), str(BENCH.parent / "python"), variables.get("PYTHONPATH")])
        )
        variables |= {"BENCHMARK_RUN": mark, "PYTHONPATH": modules, "TORCHINDUCTOR_CACHE_DIR": compiled}
        began = time.perf_counter()
        process = subprocess.Popen(words, env=variables, stdout=output, stderr=errors)
        while memory and process.poll() is None:
            peak = max(peak, memory(mark))
            time.sleep(0.05)
        status = process.wait()
        seconds = time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        if status != 0:
            sys.exit(f"{errors.read()}\n{' '.join(words)} ended with status {status}")
        return Measurement(seconds, peak, output.read())
