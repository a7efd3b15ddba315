"""A trained network together with everything else that its fold fitted."""

import json
import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from cleanfold.exporting.network import Adapter, tensors_in
from cleanfold.models.inputs import ColumnEncoder, Normalization
from cleanfold.models.joint_head import JointHead
from cleanfold.models.sliding_window import SlidingWindow


class FoldModel(nn.Module):
    """Maps a batch of what `check --dump` writes to logits, or for regression to the targets' units.

    Attributes:
        network: The network alone. Its tensors have the names that they have in model.safetensors.
        classes: The name of each output.
        threshold: The fold's threshold for the positive class, or one for each label. None if it has none.
        edges: For a network that takes a graph: [2, edges] of the run's own, in both directions.
    """

    target_mean: Tensor | None
    target_std: Tensor | None
    edges: Tensor | None

    def __init__(
        self,
        network: nn.Module,
        metadata: dict[str, str],
        features: list[dict[str, Any]],
        *,
        adapter: Adapter | None = None,
        window: SlidingWindow | None = None,
        crops: bool = False,
        takes_edges: bool = False,
        edges: Tensor | None = None,
        head: JointHead | None = None,
        threshold: float | list[float] | None = None,
    ) -> None:
        super().__init__()
        self.normalization = Normalization(json.loads(metadata["cleanfold.input"]))
        columns = json.loads(metadata.get("cleanfold.columns", "[]"))
        self.columns = ColumnEncoder(columns, features) if columns else nn.Identity()
        self.network = network
        self.head = head
        self.threshold = threshold
        self.classes: list[str] = json.loads(metadata["cleanfold.classes"])
        self.adapter, self.window, self.crops, self.takes_edges = adapter, window, crops, takes_edges
        output = json.loads(metadata["cleanfold.output"])
        for key in "mean", "std":
            values = output.get(key)
            self.register_buffer(
                f"target_{key}", torch.tensor(values, dtype=torch.float32) if values else None
            )
        self.register_buffer("edges", edges, persistent=False)

    def preprocess(self, x: Tensor) -> Tensor:
        """The network's input for a batch."""
        prepared: Tensor = self.normalization(self.columns(x.to(self.normalization.mean.dtype)))
        return prepared

    def attention(self, x: Tensor) -> Tensor:
        """The weight of each sample of the bag `x`."""
        if not (self.head and self.head.pools):
            raise ValueError("only an arm with data.bags has attention")
        return self.head.attention(self._logits(self.preprocess(x)))

    def forward(
        self, x: Tensor, edges: Tensor | None = None, *, columns: Mapping[str, Any] | None = None
    ) -> Tensor:
        """For a graph, `x` has all nodes, and `edges` defaults to those of the run.

        With data.bags, `x` is one bag, and gives one row. With data.features beside images, `columns` is a
        data frame with a row for each sample.
        """
        if self.window and self.crops:
            return torch.cat([self._cropped_logits(self.window, sample) for sample in x.split(1)])
        x = self.preprocess(x)
        if self.window:
            return self.window(self._logits, x)
        edges = self.edges if edges is None else edges
        if self.takes_edges and edges is None:
            raise ValueError(
                "the run's cache, which has the graph's edges, is gone. Call model(x, edges) with the row "
                "numbers of their ends as [2, edges], each edge in both directions"
            )
        logits = self._logits(x, *([edges] if self.takes_edges and edges is not None else []))
        if self.head:
            logits = self.head(logits, columns)
        if self.target_mean is None or self.target_std is None:
            return logits
        return logits * self.target_std + self.target_mean

    def _cropped_logits(self, window: SlidingWindow, sample: Tensor) -> Tensor:
        """Outside the box around the values other than 0, the background is certain."""
        places = (sample[0] != 0).any(0).nonzero().T
        box = (
            ...,
            *(slice(int(axis.min()), int(axis.max()) + 1) if len(axis) else slice(None) for axis in places),
        )
        inside = window(self._logits, self.preprocess(sample[box]))
        logits = inside.new_zeros((*inside.shape[:2], *sample.shape[2:]))
        logits[:, 1:] = math.log(torch.finfo(logits.dtype).tiny)
        logits[box] = inside
        return logits

    def _logits(self, *inputs: Tensor) -> Tensor:
        output = self.network(*inputs)
        logits = tensors_in(self.adapter(output, inputs[0]) if self.adapter else output)[0]
        if logits.dim() == 1:
            logits = logits.unsqueeze(1)
        if len(self.classes) == 2 and logits.shape[1] == 1:  # the one logit is that of the second class
            return torch.cat([torch.zeros_like(logits), logits], 1)
        return logits
