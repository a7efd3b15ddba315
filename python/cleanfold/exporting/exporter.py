"""Traces and checks a network in each mode that it is run in, and writes the file."""

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from cleanfold.errors import ExportError
from cleanfold.exporting.archive import Archive
from cleanfold.exporting.checking import check, refuse_known_traps
from cleanfold.exporting.examples import Examples
from cleanfold.exporting.heads import Split, head_around, last_layer
from cleanfold.exporting.initialization import Recorder
from cleanfold.exporting.network import Network, copy_of
from cleanfold.exporting.tracing import Trace, explained, trace

FORMAT = 1


@dataclass
class Job:
    network: Network
    examples: Examples
    modes: list[str]  # beside evaluation: "training", "frozen"
    backbone: str = ""
    head: str = ""
    found_heads: list[str] = field(default_factory=list)  # if empty, the head is the last layer
    recorder: Recorder | None = None  # that saw the network being built


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """The caller's modes do not reach the export, and the export leaves the caller's generator alone."""
    with (
        torch.random.fork_rng(devices=[]),
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast("cpu", enabled=False),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        torch.default_generator.manual_seed(0)
        yield


def unwrapped(module: object) -> nn.Module:
    if not isinstance(module, nn.Module) or isinstance(module, torch.jit.ScriptModule):
        raise ExportError(f"expected a torch.nn.Module that is not scripted, found {type(module).__name__}")
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(module.module)
    return unwrapped(module._orig_mod) if hasattr(module, "_orig_mod") else module


def weight_type(module: nn.Module) -> torch.dtype:
    return next((p.dtype for p in module.parameters() if p.is_floating_point()), torch.float32)


def materialize(network: Network, examples: Examples) -> None:
    """Lazy layers make their weights in their first call."""
    if any(map(nn.parameter.is_lazy, network.parameters())):
        with torch.no_grad(), explained(f"on {examples.describe()}, the network itself fails"):
            network.eval()(*examples.inputs(2))


def default_heads(job: Job, traces: dict[str, Trace]) -> list[str] | None:
    """None if the network may have several heads, as then the layer that runs last can be the wrong one."""
    if job.found_heads:
        return job.found_heads
    if any(len(traced.forward.graph_signature.output_specs) > 1 for traced in traces.values()):
        return None
    layer = last_layer(traces["evaluation"].forward)
    return [head_around(layer)] if layer else []


def write(job: Job, path: Path) -> Trace:
    """Returns the trace in evaluation mode."""
    network, net = job.network, job.network.net
    traces: dict[str, Trace] = {}

    def add(mode: str) -> None:
        traces[mode] = trace(network, job.examples)
        check(network, traces[mode], job.examples, trains=mode != "evaluation")

    net.eval()
    add("evaluation")
    if "training" in job.modes:
        net.train()
        add("training")
    heads = [job.head] if job.head else default_heads(job, traces)
    split = Split(job.backbone, heads or [])
    if "frozen" in job.modes and (heads is not None or job.backbone):
        split.freeze(net, traces["evaluation"].forward)
        add("frozen")

    drawn = job.recorder.drawn(net) if job.recorder else {}
    archive = Archive(left_out=drawn)
    manifest: dict[str, Any] = {
        "format": FORMAT,
        "modes": {},
        "modules": {name: type(layer).__name__ for name, layer in net.named_modules(remove_duplicate=False)},
        "backbone": job.backbone,
        "heads": heads,
    }
    for mode, traced in traces.items():
        name = "model" if mode == "evaluation" else mode  # torch.export.load gives the graph named "model"
        manifest["modes"][mode] = {
            "forward": archive.add(name, traced.forward),
            "loss": traced.loss and archive.add(name + "_loss", traced.loss),
            "outputs": traced.output_names,
        }
    if job.recorder:
        graph = job.recorder.graph(drawn)
        manifest["initialization"] = {"graph": graph, "drawn": list(drawn), "kept": job.recorder.kept(net)}
    archive.write(path, manifest)
    return traces["evaluation"]


def export_instance(
    model: nn.Module, example: object, path: Path, target: Tensor | None, backbone: str, head: str
) -> None:
    if path.suffix != ".pt2":
        raise ExportError(f"{path}: the name has to end in .pt2, by which cleanfold knows the format")
    if not path.parent.is_dir():
        raise ExportError(f"{path}: there is no folder {path.parent}; create it first")
    model = unwrapped(model)
    names = [name for name, _ in model.named_modules()]
    for argument, name in ("backbone", backbone), ("head", head):
        if name not in names:
            children = ", ".join(child for child, _ in model.named_children())
            raise ExportError(f'{argument}: the model has no submodule "{name}"; it has {children}')
    refuse_known_traps(model)
    with isolated():
        network = Network(copy_of(model).cpu())
        examples = Examples.of(example, target, weight_type(model))
        materialize(network, examples)
        write(Job(network, examples, ["training", "frozen"], backbone, head), path)
