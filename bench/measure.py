"""Times whole commands, and finds the peak memory of all their processes."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent


@dataclass
class Measurement:
    seconds: float
    peak_bytes: int
    output: str


def memory_of(mark: str) -> int:
    """Of the processes with this in their environment. A page that several share counts once."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark.encode() in (process / "environ").read_bytes():
                lines = (process / "smaps_rollup").read_text().splitlines()
                total += sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("Pss:"))
    return total


def measure(command: Sequence[object], watch_memory: bool = False) -> Measurement:
    """Watching memory takes processor time, so the seconds of such a run are not to be used."""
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
        while watch_memory and process.poll() is None:
            peak = max(peak, memory_of(mark))
            time.sleep(0.05)
        status = process.wait()
        seconds = time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        if status != 0:
            sys.exit(f"{errors.read()}\n{' '.join(words)} ended with status {status}")
        return Measurement(seconds, peak, output.read())
