"""Cross-validation of PyTorch networks. This package drives the program `cleanfold`, and exports for it.

Importing it imports neither PyTorch nor pandas. docs/python.md is its manual.
"""

from cleanfold.commands import check, run
from cleanfold.errors import (
    Error,
    ExportError,
    FoldsFailedError,
    InputError,
    ModelError,
    ProgramNotFoundError,
    StoppedError,
)
from cleanfold.exporting import export
from cleanfold.results import Run, load

__version__ = "0.1.0"  # as in CMakeLists.txt

__all__ = [
    "Error",
    "ExportError",
    "FoldsFailedError",
    "InputError",
    "ModelError",
    "ProgramNotFoundError",
    "Run",
    "StoppedError",
    "check",
    "export",
    "load",
    "run",
]
