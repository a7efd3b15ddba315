"""A run's scores and predictions as data frames."""

import re
from pathlib import Path
from typing import Any

import pandas as pd


def scores_frame(summary: dict[str, Any]) -> pd.DataFrame:
    folds = [(name, fold) for name, arm in summary["arms"].items() for fold in arm["folds"]]
    keys = pd.DataFrame(
        [(name, fold["repeat"], fold["fold"], fold["status"]) for name, fold in folds],
        columns=["arm", "repeat", "fold", "status"],
    )
    return keys.join(pd.DataFrame([fold.get("metrics") or {} for _, fold in folds], dtype=float))


def predictions_frame(file: Path, samples: dict[str, Any]) -> pd.DataFrame:
    """`samples` is that entry of run.json."""
    names = ["id", "group", "mask"] + ([] if samples["task"] == "regression" else ["label", "prediction"])
    columns = list(pd.read_csv(file, nrows=0))
    texts = [column for column in columns if column in names]
    frame = pd.read_csv(
        file,
        dtype=dict.fromkeys(texts, str),
        keep_default_na=False,  # "NA" and "None" can be classes
        na_values={column: [""] for column in columns if column == "group" or column not in texts},
        float_precision="round_trip",
    )
    # The file has an apostrophe before text that a spreadsheet would run as a formula.
    own = {*samples["ids"], *samples["groups"], *samples["classes"]}
    for column in texts:
        escaped = [text for text in frame[column].dropna().unique() if re.match(r"'\s*[-=+@]", text)]
        if originals := {text: text[1:] for text in escaped if text not in own}:
            frame[column] = frame[column].map(originals).fillna(frame[column])
    return frame
