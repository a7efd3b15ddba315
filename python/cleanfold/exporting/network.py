"""A user's module as something to trace: tensors in, a flat tuple of tensors out."""

import contextlib
import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from cleanfold.errors import ExportError

Module = TypeVar("Module", bound=nn.Module)

Adapter = Callable[[Any, Tensor], Any]
"""Maps a library's own output, given the input, to logits or to a collection that starts with them."""


def map_tensors(value: Any, change: Callable[[Tensor], Tensor]) -> Any:
    """`value` with `change` applied to each tensor in it, in order."""
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, Mapping):
        changed: Any = copy.copy(value)
        for key, item in value.items():
            changed[key] = map_tensors(item, change)
        return changed
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.replace(value, **map_tensors(vars(value), change))
    if isinstance(value, tuple | list):
        items = [map_tensors(item, change) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return value


def tensors_in(value: Any) -> tuple[Tensor, ...]:
    found: list[Tensor] = []

    def note(tensor: Tensor) -> Tensor:
        found.append(tensor)
        return tensor

    map_tensors(value, note)
    return tuple(found)


def names_in(output: Any) -> list[str]:
    """The key of each tensor in a dict or a named tuple. Empty for any other output."""
    entries = output._asdict() if hasattr(output, "_asdict") else output
    if not isinstance(entries, Mapping):
        return []
    return [f"{key}{i or ''}" for key, item in entries.items() for i in range(len(tensors_in(item)))]


def named_tensors(module: nn.Module) -> Iterator[tuple[str, Tensor]]:
    """A tensor that several layers share comes under each of its names."""
    yield from module.named_parameters(remove_duplicate=False)
    yield from module.named_buffers(remove_duplicate=False)


def copy_of(module: Module) -> Module:
    """A deep copy. Unlike `copy.deepcopy`, it accepts results that a layer keeps as attributes."""
    memo: dict[int, Any] = {
        id(value): value.detach().clone()
        for layer in module.modules()
        for value in (*vars(layer).values(), *layer.buffers(recurse=False))
        if isinstance(value, Tensor) and not value.is_leaf
    }
    try:
        return copy.deepcopy(module, memo)
    except Exception as error:
        raise ExportError(
            f"the network cannot be copied ({error}); keep open files, locks and the like out of it"
        ) from error


class Wrapper(nn.Module):
    PREFIX = "net."  # of every name in the user's module, as seen from this class

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net
        self.around: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext

    def compute(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        raise NotImplementedError

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        with self.around():
            return self.compute(*inputs)


class Network(Wrapper):
    """Returns all tensors of the module's output, as a tuple. The first is the one that is scored."""

    def __init__(self, net: nn.Module, adapter: Adapter | None = None) -> None:
        super().__init__(net)
        self.adapter = adapter

    @property
    def has_loss(self) -> bool:
        return callable(getattr(self.net, "loss", None))

    def output_of(self, *inputs: Tensor) -> Any:
        output = self.net(*inputs)
        return self.adapter(output, inputs[0]) if self.adapter else output

    def compute(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        output = self.output_of(*inputs)
        if not (tensors := tensors_in(output)):
            kind = "int" if isinstance(output, torch.SymInt) else type(output).__name__
            raise ExportError(
                f"its forward() returns {kind}; expected a tensor, or a tuple, list or dict of them"
            )
        return tensors


class Loss(Wrapper):
    """The module's own `loss`, as a function of the tensors that a Network returns and of the target."""

    def __init__(self, net: nn.Module, output: Any) -> None:
        super().__init__(net)
        layout = map_tensors(output, lambda _: torch.empty(0))
        self.arrange = lambda tensors: map_tensors(layout, lambda _: tensors.pop(0))

    def compute(self, *tensors: Tensor) -> tuple[Tensor]:
        own_loss: Any = self.net.loss
        loss = own_loss(self.arrange(list(tensors[:-1])), tensors[-1])
        if not isinstance(loss, Tensor):
            raise ExportError(f"its loss() returns {type(loss).__name__}; it has to return one tensor")
        return (loss,)
