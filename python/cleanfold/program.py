"""Starts the program `cleanfold`, shows what it prints, and stops it cleanly."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cleanfold.errors import Error, InputError, ProgramNotFoundError, StoppedError

EXIT_FAILED = 1
EXIT_BAD_INPUT = 2
EXIT_STOPPED = 75


@dataclass(frozen=True)
class Outcome:
    status: int
    log: str
    output: str

    def error(self) -> Error:
        """The exception for a status other than 0."""
        if self.status == EXIT_STOPPED:
            return StoppedError(
                "cleanfold stopped early; repeat the call, without restart=True, to go on from there"
            )
        errors = "\n".join(re.findall(r"^error: (.*(?:\n .*)*)", self.log, re.MULTILINE))
        last_lines = "\n".join(self.log.splitlines()[-8:])
        if self.status == EXIT_BAD_INPUT:
            return InputError(errors or last_lines)
        ending = f"signal {-self.status}" if self.status < 0 else f"exit status {self.status}"
        return Error(errors or f"cleanfold ended with {ending}\n{last_lines}".strip())


def find_program() -> str:
    # A notebook's kernel often runs in a conda environment that was never activated.
    found = shutil.which("cleanfold") or shutil.which("cleanfold", path=Path(sys.executable).parent)
    if found is None:
        raise ProgramNotFoundError(
            "the program `cleanfold` is not on PATH, and pip installs only the Python package. Install the "
            "conda package or run `./dev build` in the checkout, then add the program's folder to PATH, as "
            'with os.environ["PATH"] += ":/path/to/cleanfold/build/bin"'
        )
    return found


def call(arguments: Sequence[str], *, quiet: bool, captures_output: bool = False) -> Outcome:
    """Prints the program's lines as they come. Its standard output counts as log unless it is captured.

    After a KeyboardInterrupt, this waits for the folds' checkpoints. A second one does not wait.
    """
    log: list[str] = []
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [find_program(), *arguments],
            env=os.environ | {"CLEANFOLD_PYTHON": os.environ.get("CLEANFOLD_PYTHON") or sys.executable},
            stdin=subprocess.DEVNULL,
            stdout=output if captures_output else subprocess.PIPE,
            stderr=subprocess.PIPE if captures_output else subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

        def relay(shows: bool) -> None:
            # Through sys.stdout, as a notebook does not show what a child writes to its descriptors.
            for line in process.stderr or process.stdout or ():
                log.append(line)
                if shows:
                    print(line, end="", flush=True)
            process.wait()

        with process:
            try:
                relay(not quiet)
            except BaseException as cause:
                # Not SIGINT: the program may have got that with this process, and takes a second one for an
                # order to quit without checkpoints.
                process.terminate()
                try:
                    relay(not quiet and isinstance(cause, KeyboardInterrupt))
                finally:
                    process.kill()
                raise
        output.seek(0)
        return Outcome(process.returncode, "".join(log), output.read().decode())


def output_of(*arguments: str) -> str:
    """Runs a command silently, and raises its error."""
    outcome = call(arguments, quiet=True, captures_output=True)
    if outcome.status != 0:
        raise outcome.error()
    return outcome.output
