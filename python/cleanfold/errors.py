"""The exceptions of this package."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cleanfold.results import Run


class Error(Exception):
    """The base of all of cleanfold's errors. The message says what went wrong and what to do."""


class ExportError(Error):
    """A network cannot be built, or would not train in cleanfold as it does in Python."""


class ProgramNotFoundError(Error):
    """The program `cleanfold` is not on PATH."""


class InputError(Error):
    """Bad settings or data, or the name of a run, arm or fold that does not exist."""


class ModelError(Error):
    """A fold's network cannot be rebuilt in Python."""


class FoldsFailedError(Error):
    """At least one fold failed. `run` has the results of the others."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message, run)  # both, so that it can be pickled
        self.run = run

    def __str__(self) -> str:
        return str(self.args[0])


class StoppedError(Error):
    """A signal or a job's time limit stopped the command early. The same call goes on from there."""
