"""Segments a case of any size with a network for patches, as trainers/masks/sliding_window.cpp does."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, product

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class SlidingWindow:
    patch: tuple[int, ...]
    overlap: float
    mirror: tuple[str, ...] = ()  # the axes along which each window is also predicted flipped

    def __call__(self, logits_of: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        """With several windows or flips, returns the logarithm of their blended probabilities."""
        grid = [int(length) for length in x.shape[2:]]
        if len(grid) != len(self.patch):
            raise ValueError(f"expected a batch with {len(self.patch) + 2} axes, found {list(x.shape)}")
        missing = [max(size - length, 0) for size, length in zip(self.patch, grid, strict=True)]
        if any(missing):
            x = functional.pad(
                x, [side for count in missing[::-1] for side in (count // 2, (count + 1) // 2)]
            )
        logits = logits_of(x) if x.shape[2:] == self.patch and not self.mirror else self.blend(logits_of, x)
        for axis, count in enumerate(missing):
            if count:
                logits = logits.narrow(2 + axis, count // 2, grid[axis])
        return logits

    def windows_along(self, length: int, size: int) -> list[slice]:
        slack = length - size
        steps = math.ceil(slack / max(1, math.floor(size * (1 - self.overlap))))
        starts = [slack * step // max(steps, 1) for step in range(steps + 1)]
        return [slice(start, start + size) for start in starts]

    def blend(self, logits_of: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        weights = torch.ones((), device=x.device)
        for size in self.patch:  # a Gaussian whose standard deviation is an eighth of the window
            place = (torch.arange(size, device=x.device) + 0.5) / size - 0.5
            weights = weights.unsqueeze(-1) * (-32 * place.square()).exp()
        sums: Tensor | None = None
        axes = [-1 - "xyz".index(name) for name in self.mirror]
        flips = [flip for count in range(len(axes) + 1) for flip in combinations(axes, count)]
        windows = product(*map(self.windows_along, map(int, x.shape[2:]), self.patch))
        for window, flip in product(windows, flips):
            place_of_window = (slice(None), slice(None), *window)
            # A copy, as a network may change its input in place.
            logits = logits_of(x[place_of_window].flip(flip) if flip else x[place_of_window].clone())
            weighted = (logits.flip(flip) if flip else logits).softmax(1) * weights
            if sums is None:
                sums = weighted.new_zeros((*weighted.shape[:2], *x.shape[2:]))
            sums[place_of_window] += weighted
        assert sums is not None
        return (sums / sums.sum(1, keepdim=True)).clamp(min=torch.finfo(sums.dtype).tiny).log().to(x.dtype)
