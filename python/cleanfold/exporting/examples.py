"""Batches of any size, made from one example."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from cleanfold.errors import ExportError

MakeTarget = Callable[[Tensor], Tensor]
"""Makes a target for the logits of a batch."""


def rows_of(tensor: Tensor, count: int) -> Tensor:
    return tensor.detach().cpu()[torch.arange(count) % len(tensor)].contiguous()


def class_numbers(logits: Tensor) -> Tensor:
    """0 and 1 in turn: one for each sample, or for each position of a mask."""
    shape = (len(logits), *logits.shape[2:])
    return torch.arange(torch.Size(shape).numel()).remainder(2).view(shape)


def class_of_each_sample(logits: Tensor) -> Tensor:
    return torch.arange(len(logits)).remainder(2)


def numbers(logits: Tensor) -> Tensor:
    """0.0 and 1.0 in turn, one for each output. They serve as labels and as regression targets."""
    return torch.arange(logits.numel()).remainder(2).view(len(logits), -1).float()


@dataclass(frozen=True)
class Examples:
    x: Tensor
    edges: Tensor | None = None  # of a graph, whose nodes are the rows of x
    target_for: MakeTarget = class_numbers

    @staticmethod
    def of(example: object, target: Tensor | None, dtype: torch.dtype) -> "Examples":
        tensors = tuple(example) if isinstance(example, tuple | list) else (example,)
        fits = 1 <= len(tensors) <= 2 and all(isinstance(tensor, Tensor) for tensor in tensors)
        if not fits or tensors[0].dim() < 2 or (len(tensors) == 2 and tensors[1].shape[:-1] != (2,)):
            raise ExportError(
                "example: expected one batch as a tensor, such as torch.randn(2, 3, 224, 224), or "
                "(x, edge_index) for a graph"
            )
        return Examples(
            tensors[0].to(dtype),
            tensors[1].cpu() if len(tensors) == 2 else None,
            class_numbers if target is None else lambda logits: rows_of(target, len(logits)),
        )

    def inputs(self, size: int) -> tuple[Tensor, ...]:
        """A batch of `size` samples. For a graph, all nodes and `size` more, with as many more edges."""
        if self.edges is None:
            return (rows_of(self.x, size),)
        added = torch.stack([torch.arange(size), len(self.x) + torch.arange(size)])
        return rows_of(self.x, len(self.x) + size), torch.cat([self.edges, added], 1)

    @property
    def is_large(self) -> bool:
        """Whether a backward pass over several samples would strain a login node."""
        return self.x[0].numel() > 1 << 18

    def describe(self) -> str:
        return "samples of shape " + "x".join(map(str, self.x.shape[1:]))
