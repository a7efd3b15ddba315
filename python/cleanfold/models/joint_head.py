"""What data.bags and data.features add after a network, as in trainers/models/joint_head.cpp."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from cleanfold.models.inputs import ColumnEncoder, Normalization

PREFIX = "cleanfold_head."


class JointHead(nn.Module):
    def __init__(self, weights: dict[str, Tensor], coding: dict[str, Any], classes: int) -> None:
        """`weights` have their names without PREFIX. `coding` is the metadata's `cleanfold.covariates`."""
        super().__init__()
        self.classes = classes
        shapes = {
            name.partition(".")[0]: tensor.shape for name, tensor in weights.items() if tensor.dim() == 2
        }
        self.layers = nn.ModuleDict({name: nn.Linear(shape[1], shape[0]) for name, shape in shapes.items()})
        self.layers.load_state_dict(weights)
        self.columns: list[dict[str, Any]] = coding.get("columns", [])
        if self.columns:
            self.coding = nn.Sequential(
                ColumnEncoder(self.columns, self.columns), Normalization(coding["scaling"])
            )

    @property
    def pools(self) -> bool:
        return "attention" in self.layers

    def attention(self, outputs: Tensor) -> Tensor:
        gates = self.layers["gates"](outputs) if "gates" in self.layers else outputs[:, self.classes :]
        values, gate = gates.chunk(2, 1)
        scores: Tensor = self.layers["attention"](values.tanh() * gate.sigmoid())
        return scores.squeeze(1).softmax(0)

    def forward(self, outputs: Tensor, columns: Mapping[str, Any] | None) -> Tensor:
        logits = self.attention(outputs)[None] @ outputs[:, : self.classes] if self.pools else outputs
        if not self.columns:
            return logits
        inputs = self.coding(self._numbers(columns, len(outputs)).to(outputs))
        own: Tensor = self.layers["fc"](
            self.layers["hidden"](inputs.mean(0, True) if self.pools else inputs).relu()
        )
        return logits + own

    def _numbers(self, columns: Mapping[str, Any] | None, rows: int) -> Tensor:
        """A text becomes its index among the categories. Any other text, and a missing value, becomes NaN."""
        names = [column["name"] for column in self.columns]
        if columns is None or any(name not in columns or len(columns[name]) != rows for name in names):
            raise ValueError(
                f"expected columns=, a data frame with a row for each sample and the columns {names}"
            )
        numbers = []
        for column in self.columns:
            cells = pd.Series(columns[column["name"]])
            if column["categories"]:
                codes = {spelling(text): code for code, text in enumerate(column["categories"])}
                cells = cells.map(spelling).map(codes)
            numbers.append(torch.tensor(cells.to_numpy(float)))
        return torch.stack(numbers, 1)


def spelling(cell: object) -> str:
    return "".join(str(cell).split()).casefold()
