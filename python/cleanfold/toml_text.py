"""Python values as the TOML that the program reads."""

import json
import numbers
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cleanfold.errors import InputError


def quoted(text: object) -> str:
    return json.dumps(str(text), ensure_ascii=False).replace("\x7f", "\\u007f")


def toml_value(value: Any, key: str) -> str:
    """`key` names the setting in an error."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | os.PathLike):
        return quoted(os.fspath(value))
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        # NumPy prints its float32 of 0.1 as 0.1, which float() alone would make 0.10000000149.
        return repr(float(str(value) if hasattr(value, "dtype") else value))
    if isinstance(value, Mapping):
        entries = (f"{quoted(name)} = {toml_value(item, key)}" for name, item in value.items())
        return "{" + ", ".join(entries) + "}"
    if (isinstance(value, Sequence) and not isinstance(value, bytes)) or getattr(value, "ndim", 0) > 0:
        return "[" + ", ".join(toml_value(item, key) for item in value) + "]"
    if hasattr(value, "item"):  # NumPy's booleans, and arrays or tensors without an axis
        return toml_value(value.item(), key)
    raise InputError(
        f"{key}: expected a number, text, path, boolean, list or dict, found {value!r:.80}; leave a setting "
        "out to get its default"
    )


def overrides(settings: Mapping[str, Any]) -> Iterator[str]:
    """KEY=VALUE for `--set`. A section, as in {"train": {"lr": 0.1}}, gives one for each of its settings."""
    for key, value in settings.items():
        if isinstance(value, Mapping) and "." not in key:
            yield from overrides({f"{key}.{name}": item for name, item in value.items()})
        else:
            yield f"{key}={toml_value(value, key)}"


def toml_document(experiment: Mapping[str, Any]) -> str:
    """The outermost keys may be dotted, as in {"data.path": "cases.csv"}."""

    def lines(path: list[str], value: Any) -> Iterator[str]:
        if isinstance(value, Mapping) and value:
            for name, item in value.items():
                yield from lines([*path, str(name)], item)
        else:
            yield f"{'.'.join(map(quoted, path))} = {toml_value(value, '.'.join(path))}\n"

    return "".join(line for key, value in experiment.items() for line in lines(key.split("."), value))
