"""Writes newest.pt2. Run it with the newest PyTorch, and with python/ on PYTHONPATH."""

from pathlib import Path

import torch
from torch import nn
from torch.nn import functional


class Mixed(nn.Module):
    """Convolution, BatchNorm, attention, dropout, regions, arithmetic on the batch size, and its own loss."""

    def __init__(self, outputs):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.position = nn.Parameter(nn.init.trunc_normal_(torch.empty(1, 16, 8), std=0.02))
        self.hidden = nn.Linear(8, 11)
        self.head = nn.Linear(11, outputs)

    def forward(self, x):
        with torch.no_grad():
            x = x.clamp(-5, float("inf")) * torch.tensor([1.0])
        tokens = self.stem(x).flatten(2).transpose(1, 2) + self.position
        with torch.autocast("cpu", enabled=False):
            tokens = tokens + functional.scaled_dot_product_attention(*[tokens.float()] * 3)
        rows = self.hidden(tokens.reshape(x.shape[0] * 16, 8)).relu().view(x.shape[0], 16, 11)
        return self.head(functional.dropout(rows.mean(1), 0.1, self.training))

    def loss(self, output, target):
        return functional.cross_entropy(output, target, label_smoothing=0.1)


def build(input_shape, outputs):
    return Mixed(outputs)


if __name__ == "__main__":
    from cleanfold.exporting.exporter import isolated
    from cleanfold.exporting.from_blueprint import export_blueprint
    from cleanfold.exporting.libraries import Blueprint

    request = {
        "modes": ["training"],
        "backbone": "",
        "head": "",
        "is_graph": False,
        "has_class_numbers": True,
    }
    with isolated():
        blueprint = Blueprint("python", "build", [1, 8, 8], 2, place=str(Path(__file__).resolve()))
        export_blueprint(blueprint, request, Path(__file__).resolve().with_name("newest.pt2"))
