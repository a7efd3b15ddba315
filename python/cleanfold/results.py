"""A run directory as an object."""

from __future__ import annotations

import html
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cleanfold import program
from cleanfold.errors import Error, InputError
from cleanfold.record import Record, read_json

if TYPE_CHECKING:
    import pandas as pd

    from cleanfold.models.fold_model import FoldModel


class Run:
    """The results in a run directory. They are read at each use, so they follow a run that goes on."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().resolve()
        Record(self.folder)  # raises InputError unless this is a run

    @property
    def arms(self) -> list[str]:
        return list(Record(self.folder).arms)

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json: the scores of all arms, and their comparisons."""
        summary: dict[str, Any] = read_json(self.folder / "summary.json")
        return summary

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each fold: `arm`, `repeat`, `fold`, `status`, and a column for each metric."""
        from cleanfold.frames import scores_frame

        return scores_frame(self.summary)

    def predictions(self, arm: str | None = None) -> pd.DataFrame:
        """The out-of-fold predictions. Ids, groups and classes are text. A run's only arm needs no name."""
        from cleanfold.frames import predictions_frame

        record = Record(self.folder)
        file = self.folder / record.arm_named(arm) / "predictions.csv"
        if not file.is_file():
            raise InputError(f"{file} is missing; run the experiment again, which writes it")
        return predictions_frame(file, record.samples)

    def model(
        self, arm: str | None = None, fold: int | Literal["final"] = 0, *, repeat: int = 0
    ) -> FoldModel:
        """A fold's trained network as an nn.Module, on the CPU and in evaluation mode.

        It takes a batch of what `check --dump` writes, normalises it as the fold did, and returns logits.
        For regression it returns the targets, in their units. Its attribute `network` is the bare network.

        For `model.file = "net.py:build"`, this runs net.py.

        Raises:
            InputError: There is no such fold, or it is not done.
            ModelError: The network cannot be rebuilt, as for a C++ plug-in.
        """
        from cleanfold.models.loading import load_model

        record = Record(self.folder)
        return load_model(record.finished_fold(record.arm_named(arm), fold, repeat))

    def __repr__(self) -> str:
        return f"cleanfold.Run({str(self.folder)!r})"

    def _repr_html_(self) -> str | None:
        try:
            page = self._report()
        except (Error, OSError):
            return None  # the notebook then shows repr()
        # Without a base, a link to a section would load the notebook's own address into the frame.
        page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<iframe srcdoc="{html.escape(page)}" sandbox="allow-scripts allow-downloads" '
            'title="cleanfold report" style="width: 100%; height: 720px; border: 0"></iframe>'
        )

    def _report(self) -> str:
        if (file := self.folder / "report.html").is_file():
            return file.read_text(encoding="utf-8", errors="replace")
        with tempfile.TemporaryDirectory() as scratch:  # a run has no report while it trains
            file = Path(scratch, "report.html")
            program.output_of("report", str(self.folder), f"--out={file}")
            return file.read_text(encoding="utf-8", errors="replace")


def load(run: str | os.PathLike[str]) -> Run:
    """Opens a run directory, finished or not. This needs neither the program nor the data."""
    return Run(run)
