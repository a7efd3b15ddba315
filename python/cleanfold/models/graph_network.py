"""A .pt2 file as a module that can be trained, moved and given any batch."""

import io
import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind

# They hold a graph to the device, the type and the batch sizes that it was traced with.
GUARDS = ("_assert_tensor_metadata", "_assert_scalar", "sym_constrain_range", "sym_constrain_range_for_size")


def graph_names(archive: zipfile.ZipFile) -> tuple[str, str]:
    """The graphs for evaluation and for training. A file of torch.export.save has one for both."""
    manifest = [name for name in archive.namelist() if name.endswith("/extra/cleanfold.json")]
    if not manifest:
        return "model", "model"
    modes = json.loads(archive.read(manifest[0]))["modes"]
    training = modes.get("training") or modes.get("frozen") or modes["evaluation"]
    return modes["evaluation"]["forward"], training["forward"]


def load_program(archive: zipfile.ZipFile, graph: str) -> ExportedProgram:
    """torch.export.load gives only the graph named "model", so it gets a copy in which `graph` is that."""
    patterns = [
        "models/{}.json",
        "data/sample_inputs/{}.pt",
        "data/weights/{}_weights_config.json",
        "data/constants/{}_constants_config.json",
    ]
    renamed = {pattern.format(graph): pattern.format("model") for pattern in patterns}
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as target:
        for entry in archive.namelist():
            name = entry.partition("/")[2]
            is_example = name.startswith("data/sample_inputs/")  # pickled, and not needed
            of_a_graph = is_example or name.startswith("models/") or name.endswith("_config.json")
            if name in renamed or not of_a_graph:
                content = b"" if is_example else archive.read(entry)
                target.writestr(f"archive/{renamed.get(name, name)}", content)
    copy.seek(0)
    return torch.export.load(copy)


class Graph:
    """The code of one mode. It holds no tensor: `names` says which of the module's it takes first."""

    def __init__(self, code: fx.GraphModule, names: list[str]) -> None:
        self.code, self.names = code, names
        for module in self.modules():
            for node in list(module.graph.nodes):
                node.meta = {}  # fake tensors, which cannot be copied
                if node.op == "call_function" and node.target.__name__.partition(".")[0] in GUARDS:
                    module.graph.erase_node(node)
            module.recompile()

    def modules(self) -> list[fx.GraphModule]:
        return [module for module in self.code.modules() if isinstance(module, fx.GraphModule)]

    def retarget(self, old_type: torch.dtype, like: Tensor) -> None:
        """Changes the devices and types that operators such as `zeros` were traced with."""

        def moved(value: Any) -> Any:
            return (
                like.device if isinstance(value, torch.device) else like.dtype if value is old_type else value
            )

        for module in self.modules():
            for node in module.graph.nodes:
                node.args, node.kwargs = (
                    fx.node.map_aggregate(part, moved) for part in (node.args, node.kwargs)
                )
            module.recompile()


class GraphNetwork(nn.Module):
    """Runs the file's graphs. Its submodules only hold the tensors, so hooks on them are never called."""

    def __init__(self, file: Path, *, can_train: bool = True) -> None:
        super().__init__()
        with zipfile.ZipFile(file) as archive:
            evaluation, training = graph_names(archive)
            program = load_program(archive, evaluation)
            given = [node for node in program.graph.nodes if node.name in program.graph_signature.user_inputs]
            example = given[0].meta["val"]
            self.takes_edges = len(given) > 1
            self._sample_shape = [size if isinstance(size, int) else None for size in example.shape[1:]]
            self._like = torch.empty(0, dtype=example.dtype)  # has the graphs' present device and type
            self._evaluation = self._training = self._adopt(program, evaluation)
            if can_train and training != evaluation:
                self._training = self._adopt(load_program(archive, training), training)

    def _adopt(self, program: ExportedProgram, graph: str) -> Graph:
        stored = program.state_dict | program.constants
        names: list[str] = []
        for spec in program.graph_signature.input_specs:
            if spec.kind == InputKind.USER_INPUT:
                continue
            name, tensor = spec.target or "", stored[spec.target or ""]
            assert isinstance(tensor, Tensor)
            if spec.kind == InputKind.CONSTANT_TENSOR:  # each graph numbers its own
                name = f"_constants.{graph}_{len(names)}"
            owner, leaf = self._owner_of(name)
            if spec.kind == InputKind.PARAMETER:
                owner.register_parameter(leaf, nn.Parameter(tensor, tensor.requires_grad))
            else:
                owner.register_buffer(leaf, tensor.detach(), persistent=bool(spec.persistent))
            names.append(name)
        return Graph(program.graph_module, names)

    def _owner_of(self, name: str) -> tuple[nn.Module, str]:
        *path, leaf = name.split(".")
        owner: nn.Module = self
        for part in path:
            if not hasattr(owner, part):
                owner.add_module(part, nn.Module())
            owner = getattr(owner, part)
        return owner, leaf

    def forward(self, x: Tensor, *edges: Tensor) -> Any:
        sizes = zip(self._sample_shape, x.shape[1:], strict=False)
        if x.dim() != len(self._sample_shape) + 1 or any(a is not None and a != b for a, b in sizes):
            raise ValueError(
                f"this network was exported for samples of shape {self._sample_shape}, and the batch has the "
                f"shape {list(x.shape)}"
            )
        graph = self._training if self.training else self._evaluation
        outputs = graph.code(*(getattr(*self._owner_of(name)) for name in graph.names), x, *edges)
        return outputs[0] if len(outputs) == 1 else outputs

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> "GraphNetwork":
        """What .to(), .cuda() and .double() call."""
        like = fn(self._like)
        for graph in {self._evaluation, self._training}:
            graph.retarget(self._like.dtype, like)
        self._like = like
        super()._apply(fn, recurse)
        return self
