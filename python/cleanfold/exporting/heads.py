"""Which layers are a network's head, and which stay in training mode when its backbone is frozen."""

from collections.abc import Iterator
from dataclasses import dataclass

from torch import nn
from torch.export import ExportedProgram
from torch.fx import Node

from cleanfold.exporting.network import Network

USUAL_NAMES = ("fc", "head", "heads", "classifier")
LINEAR_OPERATORS = ("linear", "conv1d", "conv2d", "conv3d", "addmm", "matmul")
# They pass a linear layer's output on without limiting its range or giving it units.
NEUTRAL_OPERATORS = (
    *("view", "reshape", "flatten", "squeeze", "unsqueeze", "select", "slice", "contiguous", "clone", "to"),
    *("mean", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "dropout"),
)


def lies_in(name: str, module: str) -> bool:
    return not module or name == module or name.startswith(module + ".")


def layer_of(parameter: str) -> str:
    return parameter.rpartition(".")[0] or parameter


def head_around(layer: str) -> str:
    parts = layer.split(".")
    return next((".".join(parts[: i + 1]) for i, part in enumerate(parts) if part in USUAL_NAMES), layer)


def class_layers(module: nn.Module, with_more_classes: nn.Module) -> list[str]:
    """The layers whose shape depends on the number of classes."""
    shapes = {name: parameter.shape for name, parameter in with_more_classes.named_parameters()}
    changed = (name for name, p in module.named_parameters() if shapes.get(name, p.shape) != p.shape)
    return list(dict.fromkeys(map(layer_of, changed)))


def parameters_of(node: Node, program: ExportedProgram) -> Iterator[tuple[str, int]]:
    """The name and the number of axes of each parameter that the node reads."""
    names = program.graph_signature.inputs_to_parameters
    for source in node.all_input_nodes:
        if source.name in names:
            yield names[source.name].removeprefix(Network.PREFIX), source.meta["val"].dim()


def last_layer(program: ExportedProgram) -> str | None:
    """The last one to run that has a matrix or filters."""
    used = [name for node in program.graph.nodes for name, axes in parameters_of(node, program) if axes >= 2]
    return layer_of(used[-1]) if used else None


def ends_in_linear_layer(program: ExportedProgram) -> bool:
    def operator(node: Node) -> str:
        return str(node.target).removeprefix("aten.").partition(".")[0]

    node = program.graph.output_node().all_input_nodes[0]
    while operator(node) in NEUTRAL_OPERATORS:
        node = node.all_input_nodes[0]
    return operator(node) in LINEAR_OPERATORS


@dataclass(frozen=True)
class Split:
    backbone: str  # empty for all but the heads
    heads: list[str]

    def in_backbone(self, name: str) -> bool:
        return lies_in(name, self.backbone) and not any(lies_in(name, head) for head in self.heads)

    def freeze(self, module: nn.Module, evaluation: ExportedProgram) -> None:
        """Puts the backbone in evaluation mode, and the rest in training mode. A layer without weights that
        runs between the backbone and a head, such as a dropout, counts as the head's."""
        last_run: dict[str, int] = {}
        end_of_backbone = -1
        for i, node in enumerate(evaluation.graph.nodes):
            for path, _ in node.meta.get("nn_module_stack", {}).values():
                last_run[path.removeprefix(Network.PREFIX)] = i
            if any(self.in_backbone(name) for name, _ in parameters_of(node, evaluation)):
                end_of_backbone = i

        def visit(path: str, layer: nn.Module) -> None:
            if not path or not self.in_backbone(path) or any(lies_in(head, path) for head in self.heads):
                for name, child in layer.named_children():
                    visit(f"{path}.{name}".lstrip("."), child)
            elif layer.state_dict() or last_run.get(path, -1) < end_of_backbone:
                layer.eval()

        visit("", module.train())
