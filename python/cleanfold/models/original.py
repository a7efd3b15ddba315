"""Builds a library's network or the user's once more, and makes sure that it is the one that was trained."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from cleanfold import program
from cleanfold.errors import ModelError
from cleanfold.exporting.from_blueprint import built, examples_for, fitted
from cleanfold.exporting.libraries import Blueprint
from cleanfold.exporting.network import Network, tensors_in
from cleanfold.models.graph_network import GraphNetwork
from cleanfold.models.weights import assign_weights
from cleanfold.record import FinishedFold, read_json

TOLERANCE = 1e-3  # relative to the largest output


def changed_file(hashes: Mapping[Path, str]) -> Path | None:
    """One of the files that is gone or no longer has its hash. Raises ProgramNotFoundError."""
    if gone := [file for file in hashes if not file.is_file()]:
        return gone[0]
    found = program.output_of("hash", *map(str, hashes)).split()
    return next((file for file, digest in zip(hashes, found, strict=True) if digest != hashes[file]), None)


def require_same_code(code: Path, export: Path) -> None:
    """The export has an entry beside it for each version of the user's files that led to it."""
    changed: Path | None = code
    for entry in map(read_json, sorted(export.parent.glob("*.json"))):
        if entry["file"] == export.name:
            changed = changed_file({code.parent / name: digest for name, digest in entry["sources"].items()})
            if changed is None:
                return
    raise ModelError(f"{changed} is gone or has changed since the run began")


def original_network(fold: FinishedFold, weights: dict[str, Tensor], export: Path) -> Network:
    """Raises an exception unless it computes what the graph in `export` does."""
    blueprint = Blueprint(**fold.recipe["exported"]["network"])
    if blueprint.library == "python":
        require_same_code(Path(blueprint.place), export)
    graph = GraphNetwork(export, can_train=False).float().eval()
    assign_weights(graph, weights)
    examples = examples_for(blueprint, {"is_graph": graph.takes_edges, "has_class_numbers": True})
    network = built(blueprint, examples).float().eval()
    assign_weights(network.net, weights)

    # Another version of a library can give the same tensors another meaning.
    with torch.no_grad():
        expected, found = (
            tensors_in(module(*fitted(examples, network).inputs(2)))[0] for module in (graph, network)
        )
    scale = expected.nan_to_num().abs().max().item()
    if found.shape != expected.shape or not found.allclose(expected, 0, TOLERANCE * scale, equal_nan=True):
        versions = ", ".join(map(" ".join, fold.recipe["exported"]["versions"].items()))
        raise ModelError(f"it now computes something else than it did with {versions}")
    assign_weights(network.net, weights)  # the trial may have changed a buffer
    return network
