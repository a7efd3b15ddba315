"""Exports a network that is built for the run, with the way that its weights are drawn."""

import dataclasses
import inspect
from pathlib import Path
from typing import Any

import torch
from torch import nn

from cleanfold.exporting import heads
from cleanfold.exporting.checking import refuse_known_traps
from cleanfold.exporting.examples import Examples, class_numbers, class_of_each_sample, numbers
from cleanfold.exporting.exporter import Job, materialize, unwrapped, weight_type, write
from cleanfold.exporting.initialization import Recorder
from cleanfold.exporting.libraries import Blueprint
from cleanfold.exporting.network import Network
from cleanfold.exporting.tracing import explained

MOST_KEPT = 0.1  # share of the weights. A network with more from a file counts as trained
NODES = 8


def examples_for(blueprint: Blueprint, request: dict[str, Any]) -> Examples:
    ring = torch.stack([torch.arange(NODES), torch.arange(NODES).roll(1)])
    classes = class_numbers if blueprint.gives_masks else class_of_each_sample
    return Examples(
        torch.randn(NODES if request["is_graph"] else 3, *blueprint.input_shape),
        torch.cat([ring, ring.flip(0)], 1) if request["is_graph"] else None,
        classes if request["has_class_numbers"] else numbers,
    )


def fitted(examples: Examples, network: Network) -> Examples:
    """In the type of the network's weights, and without the edges of a graph if it does not take them."""
    parameters = inspect.signature(network.net.forward).parameters.values()
    takes_edges = len(parameters) > 1 or any(p.kind == p.VAR_POSITIONAL for p in parameters)
    return dataclasses.replace(
        examples, x=examples.x.to(weight_type(network)), edges=examples.edges if takes_edges else None
    )


def built(blueprint: Blueprint, examples: Examples) -> Network:
    with explained("building it fails"):
        module, adapter = blueprint.build()
    network = Network(unwrapped(module).cpu(), adapter)
    materialize(network, fitted(examples, network))
    return network


def with_more_classes(blueprint: Blueprint, examples: Examples) -> nn.Module | None:
    try:
        return built(dataclasses.replace(blueprint, outputs=blueprint.outputs + 1), examples).net
    except Exception:  # a function may insist on its own number of classes
        return None


def export_blueprint(blueprint: Blueprint, request: dict[str, Any], path: Path) -> dict[str, bool]:
    """Returns the facts that the plan needs."""
    examples = examples_for(blueprint, request)
    larger = with_more_classes(blueprint, examples)  # first, so that the recorder sees no library's imports
    with Recorder() as recorder:
        network = built(blueprint, examples)
    refuse_known_traps(network.net)
    found = [] if larger is None else heads.class_layers(network.net, larger)
    del larger
    if blueprint.library == "python":  # a user's head may have hidden layers, which no weights file has
        found = list(dict.fromkeys(map(heads.head_around, found)))
    examples = fitted(examples, network)
    job = Job(network, examples, request["modes"], request["backbone"], request["head"], found, recorder)
    evaluation = write(job, path).forward

    sizes = {name: parameter.numel() for name, parameter in network.net.named_parameters()}
    kept = recorder.kept(network.net)
    is_new = not any(heads.lies_in(name, heads.last_layer(evaluation) or "") for name in kept)
    return {
        "brings_weights": sum(sizes[name] for name in kept) > MOST_KEPT * sum(sizes.values()),
        "is_cacheable": not kept,  # a library may read a file of weights unseen
        "has_loss": network.has_loss,
        "standardizes_targets": is_new and not network.has_loss and heads.ends_in_linear_layer(evaluation),
    }
