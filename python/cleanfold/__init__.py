"""Cross-validation of PyTorch networks. This package drives the program `cleanfold`, and exports for it."""

from cleanfold.errors import Error, ExportError
from cleanfold.exporting import export

__all__ = ["Error", "ExportError", "export"]
