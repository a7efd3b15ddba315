"""Records how a constructor draws its weights, so that the worker can draw them again for each fold.

Initialisation works in place, through views and `.data`. So a tensor is recorded as a view of a storage,
and the record is a list of operators on such views.
"""

import collections
import itertools
import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

from cleanfold.exporting.network import named_tensors, tensors_in

# The numbers of torch.export's schema.
DTYPES = {
    **{torch.uint8: 1, torch.int8: 2, torch.int16: 3, torch.int32: 4, torch.int64: 5},
    **{torch.float16: 6, torch.float32: 7, torch.float64: 8, torch.bool: 12, torch.bfloat16: 13},
}
# In place, but without reading the old values.
OVERWRITING = ("uniform_", "normal_", "bernoulli_", "random_", "fill_", "zero_", "copy_")
# They change neither a value nor, as every result is copied into its storage, a layout.
IGNORED_ARGUMENTS = ("layout", "memory_format", "pin_memory", "generator")


@dataclass(frozen=True)
class View:
    storage: int
    sizes: list[int]
    strides: list[int]
    offset: int
    is_whole: bool


@dataclass
class Step:
    operator: Any
    arguments: dict[str, Any]  # with a View for each tensor
    results: list[View]  # the new tensors
    reads: list[View]
    writes: list[View]
    is_random: bool


def encode(value: Any, name_of: Any) -> dict[str, Any]:
    """An argument in torch.export's JSON. Raises TypeError for a type that the worker is not sent."""
    if value is None:
        return {"as_none": True}
    if isinstance(value, View):
        return {"as_tensor": {"name": name_of(value)}}
    if isinstance(value, torch.dtype) and value in DTYPES:
        return {"as_scalar_type": DTYPES[value]}
    if isinstance(value, torch.device):
        return {"as_device": {"type": "cpu"}}
    if isinstance(value, float) and not math.isfinite(value):
        return {"as_float": str(value).replace("inf", "Infinity").replace("nan", "NaN")}
    for kind, key in (bool, "as_bool"), (int, "as_int"), (float, "as_float"), (str, "as_string"):
        if isinstance(value, kind):
            return {key: value}
    if isinstance(value, list) and all(isinstance(item, int) for item in value):
        return {"as_ints": value}
    if isinstance(value, list) and all(isinstance(item, View) for item in value):
        return {"as_tensors": [{"name": name_of(item)} for item in value]}
    raise TypeError(type(value))


class Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self.storages: dict[int, tuple[torch.UntypedStorage, torch.dtype]] = {}
        self.random: set[int] = set()  # storages that depend on PyTorch's global generator
        self.foreign: set[int] = set()  # storages that depend on a file, on NumPy, or on what is not recorded

    def view_of(self, tensor: Tensor, is_new: bool = False) -> View:
        storage = tensor.untyped_storage()
        key = storage._cdata
        view = View(
            key,
            list(tensor.shape),
            list(tensor.stride()),
            int(tensor.storage_offset()),
            tensor.nbytes == storage.nbytes() and 0 not in tensor.stride(),
        )
        if key not in self.storages:
            self.storages[key] = storage, tensor.dtype  # kept alive, so that no other storage gets its key
            if not is_new and view.is_whole and tensor.numel() == 1:  # as from torch.tensor(0.02)
                arguments = {"self": view, "value": tensor.item()}
                self.steps.append(Step(torch.ops.aten.fill_.Scalar, arguments, [], [], [view], False))
            elif not is_new:
                self.foreign.add(key)
        if self.storages[key][1] != tensor.dtype or tensor.dtype not in DTYPES:
            self.foreign.add(key)
        return view

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        declared = {argument.name: argument for argument in operator._schema.arguments}
        given = {**dict(zip(declared, args, strict=False)), **(kwargs or {})}
        changed = [n for n in given if declared[n].alias_info and declared[n].alias_info.is_write]
        is_plain = all(t.is_cpu and t.layout == torch.strided for t in tensors_in(given))
        if not is_plain or operator.is_view or torch.Tag.inplace_view in operator.tags:
            return operator(*args, **(kwargs or {}))

        def views_in(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [views_in(item) for item in value]
            return self.view_of(value) if isinstance(value, Tensor) else value

        name = operator.overloadpacket.__name__
        arguments = {key: views_in(value) for key, value in given.items() if key not in IGNORED_ARGUMENTS}
        result = operator(*args, **(kwargs or {}))
        made = [] if changed else [t for t in tensors_in(result) if t.is_cpu and t.layout == torch.strided]
        results = [self.view_of(tensor, is_new=True) for tensor in made]
        if "empty" in name:
            for tensor in made:
                tensor.zero_()  # or a parameter that is never filled would make each export differ
            return result
        read = {key: value for key, value in given.items() if not (key == "self" and name in OVERWRITING)}
        step = Step(
            operator,
            arguments,
            results,
            reads=views_in(tensors_in(read)),
            writes=results + views_in(tensors_in([given[key] for key in changed])),
            is_random=torch.Tag.nondeterministic_seeded in operator.tags,
        )
        self.add(step, is_repeatable=given.get("generator") is None)
        return result

    def add(self, step: Step, is_repeatable: bool) -> None:
        try:
            for value in step.arguments.values():
                encode(value, str)
        except TypeError:
            is_repeatable = False
        is_repeatable &= torch.Tag.dynamic_output_shape not in step.operator.tags
        is_repeatable &= "index_put" not in step.operator.name()  # the values must fit the mask of this draw
        for marked, marks in (self.random, step.is_random), (self.foreign, not is_repeatable):
            spreads = marks or any(view.storage in marked for view in step.reads)
            for view in step.writes:
                if spreads:
                    marked.add(view.storage)
                elif view.is_whole:
                    marked.discard(view.storage)
        self.steps.append(step)

    def drawn(self, module: nn.Module) -> dict[str, View]:
        """The module's tensors that can be drawn again."""
        views = {name: self.view_of(tensor) for name, tensor in named_tensors(module)}
        repeatable = self.random - self.foreign
        return {name: view for name, view in views.items() if view.storage in repeatable}

    def kept(self, module: nn.Module) -> list[str]:
        """The parameters whose values come from elsewhere, such as a file."""
        return [
            name
            for name, parameter in module.named_parameters()
            if self.view_of(parameter).storage in self.foreign and parameter.numel() > 1
        ]

    def steps_for(self, drawn: dict[str, View]) -> list[tuple[Step, str]]:
        """The steps that the tensors depend on, each with the name of one tensor that does."""
        needed = {view.storage: name for name, view in reversed(drawn.items())}
        steps = []
        for step in reversed(self.steps):
            if owners := [needed[view.storage] for view in step.writes if view.storage in needed]:
                steps.append((step, owners[0]))
                for view in step.writes:
                    if view.is_whole:
                        needed.pop(view.storage, None)
                for view in step.reads:
                    needed.setdefault(view.storage, owners[0])
        return steps[::-1]

    def graph(self, drawn: dict[str, View]) -> dict[str, Any]:
        """A graph in torch.export's JSON that returns the tensors. Each draw is seeded by the name of its
        tensor, so that arms with different backbones still draw the same head."""
        nodes: list[dict[str, Any]] = []
        counter = itertools.count()
        storages: dict[int, dict[str, Any]] = {}
        draws: collections.Counter[str] = collections.Counter()

        def emit(target: str, results: int, /, **arguments: Any) -> list[dict[str, Any]]:
            inputs = [
                {"name": name, "arg": value if isinstance(value, dict) else encode(value, name_of)}
                for name, value in arguments.items()
            ]
            outputs = [{"as_tensor": {"name": f"t{next(counter)}"}} for _ in range(results)]
            nodes.append({"target": target, "inputs": inputs, "outputs": outputs})
            return outputs

        def name_of(view: View) -> str:
            if view.storage not in storages:
                storage, dtype = self.storages[view.storage]
                size = [storage.nbytes() // dtype.itemsize]
                storages[view.storage] = emit("torch.ops.aten.zeros.default", 1, size=size, dtype=dtype)[0]
            place = {"size": view.sizes, "stride": view.strides, "storage_offset": view.offset}
            [tensor] = emit("torch.ops.aten.as_strided.default", 1, self=storages[view.storage], **place)
            return str(tensor["as_tensor"]["name"])

        for step, owner in self.steps_for(drawn):
            if step.is_random:
                emit("cleanfold.seed", 0, name=f"weights {owner} {draws[owner]}")
                draws[owner] += 1
            results = emit(f"torch.ops.{step.operator}", len(step.results), **step.arguments)
            for result, view in zip(results, step.results, strict=True):
                emit("torch.ops.aten.copy_.default", 0, self=view, src=result)
        outputs = [encode(view, name_of) for view in drawn.values()]
        return {"inputs": [], "nodes": nodes, "outputs": outputs}
