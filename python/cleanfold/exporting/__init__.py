"""From an nn.Module to a .pt2 file that cleanfold's worker can train. docs/exporting.md has the format."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor, nn


def export(
    model: nn.Module,
    example: Tensor | tuple[Tensor, ...],
    path: str | os.PathLike[str],
    *,
    target: Tensor | None = None,
    backbone: str = "",
    head: str = "",
) -> Path:
    """Writes `model` with its weights to a .pt2 file for `model.file`, and leaves `model` unchanged.

    The file is first compared with the model: its outputs, loss, gradients and buffers.

    Args:
        model: Takes a batch and returns logits. It may have a method `loss(output, target)`.
        example: A batch of any size, or `(x, edge_index)` for a graph. Its values are not stored.
        path: Where to write. The name must end in `.pt2`.
        target: A batch of targets for `model.loss`. The default is class numbers.
        backbone: The submodule that `model.freeze` acts on. The default is all but the head.
        head: The submodule that is never frozen. The default is the last layer.

    Raises:
        ExportError: The file would not train as the model does.
    """
    from cleanfold.exporting.exporter import export_instance  # imports PyTorch, which takes seconds

    export_instance(model, example, Path(path), target, backbone, head)
    return Path(path)
