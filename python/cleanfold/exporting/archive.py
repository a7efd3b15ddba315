"""Writes several graphs of one network, with one copy of its weights, as a .pt2 that PyTorch can load."""

import io
import json
import uuid
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram

from cleanfold.exporting.network import Network

NAME_KEYS = ("parameter_name", "buffer_name", "tensor_constant_name", "fqn")


def own_name(name: str) -> str:
    return (name + ".").removeprefix(Network.PREFIX)[:-1]


def tidy(entry: dict[str, Any]) -> dict[str, Any]:
    """Gives names as the user's module has them, and drops the stack traces with their paths."""
    for key in NAME_KEYS:
        if isinstance(entry.get(key), str):
            entry[key] = own_name(entry[key])
    if "nn_module_stack" in entry:
        _, path, kind = entry["nn_module_stack"].rpartition(";")[2].split(",", 2)
        return {"nn_module_stack": f"module,{own_name(path)},{kind}"}
    entry.pop("stack_trace", None)
    return entry


class Archive:
    def __init__(self, left_out: Collection[str] = ()) -> None:
        """The tensors in `left_out` are stored as zeros, in no space."""
        self.left_out = left_out
        self.records: dict[str, bytes] = {}
        self.graphs: dict[str, str] = {}  # the name of each, by its content

    def add(self, name: str, program: ExportedProgram) -> str:
        """Returns `name`, or that of an earlier graph that is the same."""
        saved = io.BytesIO()
        torch.export.save(program, saved)
        with zipfile.ZipFile(saved) as source:
            records = {entry.partition("/")[2]: source.read(entry) for entry in source.namelist()}
        graph = json.loads(records["models/model.json"], object_hook=tidy)
        del graph["graph_module"]["module_call_graph"][1:]
        text = json.dumps(graph, separators=(",", ":"))
        constants = [content for key, content in records.items() if key.startswith("data/constants/")]
        if (same := self.graphs.setdefault(text + repr(list(map(hash, constants))), name)) != name:
            return same
        self.records[f"models/{name}.json"] = text.encode()
        self.records[f"data/sample_inputs/{name}.pt"] = b""
        for key in "archive_format", "archive_version", ".data/version", "byteorder":
            self.records[key] = records[key]
        self.add_tensors(name, "weights", records, "")
        self.add_tensors(name, "constants", records, "_" + name)
        return name

    def add_tensors(self, name: str, kind: str, records: dict[str, bytes], suffix: str) -> None:
        config = json.loads(records[f"data/{kind}/model_{kind}_config.json"])["config"]
        for tensor, entry in config.items():
            content = records[f"data/{kind}/{entry['path_name']}"]
            entry["path_name"] += suffix
            if own_name(tensor) in self.left_out:
                meta = entry["tensor_meta"]
                meta["strides"], meta["storage_offset"] = [{"as_int": 0}] * len(meta["sizes"]), {"as_int": 0}
                content = bytes(8)
            self.records.setdefault(f"data/{kind}/{entry['path_name']}", content)
        renamed = {own_name(tensor): entry for tensor, entry in config.items()}
        self.records[f"data/{kind}/{name}_{kind}_config.json"] = json.dumps({"config": renamed}).encode()

    def write(self, path: Path, manifest: dict[str, Any]) -> None:
        """The file appears whole or not at all, and its bytes do not depend on the time or the place."""
        self.records["extra/cleanfold.json"] = json.dumps(manifest, separators=(",", ":")).encode()
        draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
        try:
            with zipfile.ZipFile(draft, "w") as target:
                for name, content in self.records.items():
                    target.writestr(zipfile.ZipInfo(f"archive/{name}"), content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
