"""Turns assignments that torch.export would drop or refuse into operators, while a network is traced."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

DATA: Any = vars(Tensor.__base__)["data"]


def is_position(index: object) -> bool:
    return isinstance(index, Tensor) and index.dim() == 0 and index.dtype in (torch.int32, torch.int64)


class TraceableSpellings(TorchFunctionMode):
    """The tracer does not see `x.data`, and takes `table[step]` and `arange(n).tolist()` for branches on
    a tensor's value. MONAI's losses have the last."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function == DATA.__get__:
            return args[0].detach()
        if function == DATA.__set__:
            args[0].detach().copy_(args[1].detach())
            return None
        if function is Tensor.__getitem__ and is_position(args[1]):
            return args[0][args[1].unsqueeze(0)].squeeze(0)
        result = function(*args, **(kwargs or {}))
        if function is torch.arange and not kwargs and all(type(bound) is int for bound in args):
            result.tolist = lambda: list(range(*args))
        return result


def buffers_of(module: nn.Module) -> dict[str, Tensor]:
    return dict(module.named_buffers(remove_duplicate=False))


def assigned_since(before: dict[str, Tensor], module: nn.Module) -> list[str]:
    """The buffers that have been replaced, as by `self.mean = 0.9 * self.mean + 0.1 * x`."""
    return [name for name, buffer in buffers_of(module).items() if before.get(name, buffer) is not buffer]


@contextlib.contextmanager
def assignments_as_copies(module: nn.Module, buffers: Sequence[str]) -> Iterator[None]:
    """The code gets a clone of each of `buffers`, as the backward pass may need the old value. What it
    leaves in that place is copied into the real buffer."""
    places = [
        (module.get_submodule(name.rpartition(".")[0])._buffers, name.rpartition(".")[2]) for name in buffers
    ]
    real: list[Any] = [table[name] for table, name in places]
    for (table, name), buffer in zip(places, real, strict=True):
        table[name] = buffer.clone()
    with TraceableSpellings():
        yield
    for (table, name), buffer in zip(places, real, strict=True):
        new: Any = table[name]
        buffer.copy_(new.detach())
        table[name] = buffer
