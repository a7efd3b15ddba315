"""From a dumped sample to a network's input, by the metadata of model.safetensors."""

from typing import Any

import torch
from torch import Tensor, nn


class ColumnEncoder(nn.Module):
    """Fills a table's empty cells, and makes its text columns one-hot.

    A dumped row has NaN for an empty cell, and for a text its index in the feature's `categories`.
    """

    sources: Tensor
    is_category: Tensor
    values: Tensor

    def __init__(self, columns: list[dict[str, Any]], features: list[dict[str, Any]]) -> None:
        """`columns` are what the fold fitted, and `features` are those of run.json."""
        super().__init__()
        self.width = len(columns)
        inputs: list[tuple[int, bool, float]] = []  # a number has its fill value, and a category its code
        for source, (column, feature) in enumerate(zip(columns, features, strict=True)):
            codes = {text: code for code, text in enumerate(feature.get("categories", []))}
            categories = [(source, True, codes.get(text, torch.nan)) for text in column["categories"]]
            inputs += categories or [(source, False, column["fill"])]
        sources, is_category, values = zip(*inputs, strict=True)
        self.register_buffer("sources", torch.tensor(sources))
        self.register_buffer("is_category", torch.tensor(is_category))
        self.register_buffer("values", torch.tensor(values, dtype=torch.float32))

    def forward(self, x: Tensor) -> Tensor:
        if x.dim() != 2 or x.shape[1] != self.width:
            raise ValueError(f"expected a batch of rows with {self.width} features, found {list(x.shape)}")
        x = x.index_select(1, self.sources)
        numbers = torch.where(x.isnan(), self.values, x)
        return torch.where(self.is_category, (x == self.values).to(x.dtype), numbers)


def standardized(x: Tensor, first_axis: int) -> Tensor:
    """By the mean and the deviation over the axes from `first_axis` on. A constant becomes 0."""
    flat = x.flatten(first_axis)
    flat = flat - flat[..., :1]  # so that rounding gives a constant no deviation
    centred = flat - flat.mean(-1, keepdim=True)
    variance = centred.square().mean(-1, keepdim=True)
    return (centred / variance.masked_fill(variance == 0, 1).sqrt()).reshape(x.shape)


class Normalization(nn.Module):
    mean: Tensor
    std: Tensor
    clip: Tensor | None
    is_own: Tensor | None

    def __init__(self, scaling: dict[str, Any]) -> None:
        """`scaling` is the metadata's `cleanfold.input`."""
        super().__init__()
        clip = scaling.get("clip")
        self.register_buffer("clip", torch.tensor(clip, dtype=torch.float32).view(-1, 2) if clip else None)
        self.per_sample: bool = scaling["per_sample"]
        self.register_buffer("mean", torch.tensor(scaling["mean"] or [0], dtype=torch.float32))
        self.register_buffer("std", torch.tensor(scaling["std"] or [1], dtype=torch.float32))
        own = scaling.get("own_channels")
        self.register_buffer(
            "is_own", torch.tensor([c in own for c in range(len(self.mean))]) if own else None
        )

    def forward(self, x: Tensor) -> Tensor:
        channels = (-1, *[1] * (x.dim() - 2))
        if self.clip is not None:
            x = x.clamp(self.clip[:, 0].view(channels), self.clip[:, 1].view(channels))
        x = (x - self.mean.view(channels)) / self.std.view(channels)
        if self.per_sample:
            return standardized(x, 1)
        if self.is_own is None:
            return x
        return torch.where(self.is_own.view(channels), standardized(x.unsqueeze(-1), 2).squeeze(-1), x)
