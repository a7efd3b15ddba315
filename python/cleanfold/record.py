"""Reads a run directory's run.json, which docs/run-directory.md describes."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cleanfold.errors import InputError

RUN_FORMAT = 6  # as in records/run_record.hpp


def read_json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{file} cannot be read ({error})") from error


@dataclass(frozen=True)
class FinishedFold:
    run: Path
    name: str  # for messages
    folder: Path
    recipe: dict[str, Any]  # the arm's entry in run.json, or that of the fold's amendment
    settings: dict[str, Any]  # with the fold's choice from [tune]
    threshold: float | list[float] | None  # as in result.json


class Record:
    def __init__(self, folder: Path) -> None:
        file = folder / "run.json"
        if not file.is_file():
            raise InputError(f"{folder} is no run directory: it has no run.json")
        self.folder = folder
        self.content = read_json(file)
        if not isinstance(self.content, dict) or not {"format", "arms", "samples"} <= self.content.keys():
            raise InputError(f"{file} is damaged or not cleanfold's")
        if self.content["format"] > RUN_FORMAT:
            raise InputError(
                f"{file} has format {self.content['format']}, and this package reads up to format "
                f"{RUN_FORMAT}; install a newer one"
            )
        self.samples: dict[str, Any] = self.content["samples"]
        self.arms: dict[str, Any] = {arm["name"]: arm for arm in self.content["arms"]}

    def arm_named(self, arm: str | None) -> str:
        """None stands for the only arm."""
        if arm is None and len(self.arms) == 1:
            return next(iter(self.arms))
        if arm is None or arm not in self.arms:
            problem = "has several arms" if arm is None else f"has no arm {arm!r}"
            raise InputError(f"{self.folder} {problem}; name one of {', '.join(self.arms)}")
        return arm

    def finished_fold(self, arm: str, fold: int | str, repeat: int) -> FinishedFold:
        splits = self.content["splits"]
        if repeat not in range(len(splits)):
            raise InputError(f"repeat={repeat!r}: the repeats are numbered 0 to {len(splits) - 1}")
        if fold == "final":
            repeat, place = 0, Path(arm, "final")
        elif fold in range(count := max(splits[repeat]) + 1):
            place = Path(arm, f"repeat-{repeat}" if repeat else "", f"fold-{int(fold)}")
        else:
            raise InputError(f'fold={fold!r}: expected a number from 0 to {count - 1}, or "final"')

        folder = self.folder / place
        if not (folder / "result.json").is_file():
            remedy = "run the experiment with folds.final = true" if fold == "final" else "run it first"
            raise InputError(f"{folder} has no model yet; {remedy}")
        result = read_json(folder / "result.json")
        if result["status"] != "done":
            raise InputError(f"{folder} has no model, as it failed: {result.get('error')}")
        recipe = self.arms[arm]
        for amended in self.content["amendments"]:
            if (amended["arm"], amended["repeat"], amended["fold"]) == (arm, repeat, fold):
                recipe = amended
        chosen = (result.get("tuned") or {}).get("chosen") or {}
        settings = recipe["settings"] | chosen
        return FinishedFold(self.folder, str(place), folder, recipe, settings, result.get("threshold"))
