"""Finds a fold's network, whichever kind it is, and gives it the fold's weights."""

import inspect
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from cleanfold.errors import ModelError, ProgramNotFoundError
from cleanfold.exporting.exporter import isolated
from cleanfold.exporting.network import Adapter
from cleanfold.models import built_in
from cleanfold.models.fold_model import FoldModel
from cleanfold.models.graph_network import GraphNetwork
from cleanfold.models.joint_head import PREFIX, JointHead
from cleanfold.models.original import changed_file, original_network
from cleanfold.models.sliding_window import SlidingWindow
from cleanfold.models.unet import UNet
from cleanfold.models.weights import assign_weights
from cleanfold.record import FinishedFold

EDGES_HEADER = 32  # bytes, before the pairs of row numbers


def load_model(fold: FinishedFold) -> FoldModel:
    file = fold.folder / "model.safetensors"
    try:
        with safe_open(file, "pt") as saved:
            metadata = saved.metadata()
            weights = {name: saved.get_tensor(name) for name in saved.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise ModelError(f"{file} cannot be read ({error})") from error

    classes = len(json.loads(metadata["cleanfold.classes"]))
    of_head = {
        name.removeprefix(PREFIX): weights.pop(name) for name in list(weights) if name.startswith(PREFIX)
    }
    coding = json.loads(metadata.get("cleanfold.covariates", "{}"))
    remarks: list[str] = []
    try:
        with isolated():
            head = JointHead(of_head, coding, classes) if of_head else None
            outputs = classes + (2 * of_head["attention.weight"].shape[1] if head and head.pools else 0)
            network, adapter = network_of(fold, weights, outputs, remarks)
    except ModelError as error:
        raise ModelError(f"{fold.name}: {error}") from error
    for remark in remarks:
        warnings.warn(f"{fold.name}: {remark}", stacklevel=3)

    window = None
    if fold.recipe["masks"]:
        flips = json.loads(metadata.get("cleanfold.inference", "{}")).get("flips", [])
        window = SlidingWindow(
            tuple(fold.settings["train.patch"]), fold.settings["train.overlap"], tuple(flips)
        )
    has_graph = bool(fold.recipe["edges"]) and takes_edges(network)
    return FoldModel(
        network,
        metadata,
        fold.recipe["features"],
        adapter=adapter,
        window=window,
        crops=bool(window and fold.settings.get("preprocess.crop")),
        takes_edges=has_graph,
        edges=read_edges(fold.run / fold.recipe["edges"]) if has_graph else None,
        head=head,
        threshold=fold.threshold,
    ).eval()


def network_of(
    fold: FinishedFold, weights: dict[str, Tensor], outputs: int, remarks: list[str]
) -> tuple[nn.Module, Adapter | None]:
    """Adds to `remarks` what the user has to know about the result."""
    network: nn.Module
    if fold.recipe.get("exported"):
        export = fold.run / fold.recipe["exported_graphs"]
        if not export.is_file():
            raise ModelError(f"{export} is gone; put it back, or repeat the run's command")
        try:
            original = original_network(fold, weights, export)
        except Exception as error:  # the user's code may raise anything
            remarks.append(
                "this is the graph that the run exported, which has no layers to put hooks on. The network "
                f"itself cannot be rebuilt: {error}"
            )
            network = read_graphs(export)
        else:
            return original.net, original.adapter
    elif fold.settings["model.file"]:
        network = saved_network(
            Path(fold.settings["model.file"]), fold.recipe["hashes"]["model.file"], remarks
        )
    else:
        network = built_in_network(fold.settings, weights, outputs)
    assign_weights(network.float(), weights)
    return network, None


def built_in_network(settings: dict[str, Any], weights: dict[str, Tensor], outputs: int) -> nn.Module:
    arch, dropout = settings["model.arch"], settings["model.dropout"]
    if arch not in ("mlp", "gcn", "cnn", "unet", *built_in.RESNETS):
        raise ModelError(f'this package has no network "{arch}"; install a newer one')
    # The first layer tells the inputs. A fold has fewer than others if its training part lacks a category.
    first_layers = [
        "conv1",
        "stem.conv1",
        "encoder.conv1",
        "encoder.0.conv1",
        "stages.0.conv",
        "hidden.0",
        "fc",
    ]
    first = next(weights[f"{name}.weight"] for name in first_layers if f"{name}.weight" in weights)
    axes, inputs = first.dim() - 2, first.shape[1]
    if arch in ("mlp", "gcn"):
        kind = built_in.MLP if arch == "mlp" else built_in.GCN
        return kind(inputs, settings["model.hidden"], outputs, dropout)
    if arch == "cnn":
        return built_in.CNN(axes, inputs, settings["model.channels"], outputs, dropout)
    if arch == "unet":
        keys = "model.strides", "model.kernels", "model.blocks", "model.variant", "train.deep_supervision"
        options = {key.partition(".")[2]: settings[key] for key in keys if key in settings}
        return UNet(
            axes, inputs, settings["model.channels"], outputs, dropout, settings["model.encoder"], **options
        )
    return built_in.ResNet(arch, axes, inputs, outputs, dropout)


def saved_network(file: Path, digest: str, remarks: list[str]) -> nn.Module:
    if file.suffix == ".so":
        raise ModelError(
            f"{file.name} is a C++ plug-in, which Python cannot run. Use `cleanfold predict`, or load the "
            "fold's model.safetensors into a module of your own"
        )
    if file.suffix != ".pt2" and not hasattr(getattr(torch, "jit", None), "load"):
        raise ModelError(
            f"{file.name} is TorchScript, which PyTorch {torch.__version__} cannot load. Use `cleanfold "
            "predict` or PyTorch 2.10, or load the fold's model.safetensors into the module that you scripted"
        )
    try:
        if changed_file({file: digest}):
            raise ModelError(f"model.file {file} is gone or has changed since the run began; put it back")
    except ProgramNotFoundError:
        remarks.append(f"without the program `cleanfold` on PATH, nothing checks that {file} is unchanged")
    network: nn.Module = (
        read_graphs(file) if file.suffix == ".pt2" else torch.jit.load(file, map_location="cpu")
    )
    return network


def read_graphs(file: Path) -> GraphNetwork:
    try:
        return GraphNetwork(file)
    except Exception as error:
        raise ModelError(
            f"PyTorch {torch.__version__} cannot read {file} ({error}); use the version that exported it"
        ) from error


def takes_edges(network: nn.Module) -> bool:
    if isinstance(network, GraphNetwork):
        return network.takes_edges
    if schema := getattr(network.forward, "schema", None):  # TorchScript, where `self` counts
        return len(schema.arguments) > 2
    parameters = inspect.signature(network.forward).parameters.values()
    return len(parameters) > 1 or any(p.kind == p.VAR_POSITIONAL for p in parameters)


def read_edges(file: Path) -> Tensor | None:
    """None if the cache was deleted."""
    if not file.is_file():
        return None
    ends = torch.from_numpy(np.fromfile(file, np.int64, offset=EDGES_HEADER)).view(-1, 2).T
    return torch.cat([ends, ends.flip(0)], 1)
