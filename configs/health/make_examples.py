"""Writes the data and the models that the experiments in this folder use."""

from pathlib import Path

import cleanfold
import torch
from PIL import Image, ImageDraw
from torch import Tensor, nn

HERE = Path(__file__).parent
FEATURES = 8


class QuietBatchNorm(nn.Module):
    """BatchNorm after a layer with small outputs. Its backward pass divides by their deviation, so it is
    the first to overflow when the loss scale grows."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(FEATURES, 16, bias=False)
        self.norm = nn.BatchNorm1d(16)
        self.head = nn.Linear(16, 2)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.head(self.norm(self.embed(x) * 0.005).relu())
        return logits


class Distance(nn.Module):
    """The Euclidean distance, written out. Its derivative at 0 is 0/0."""

    def forward(self, points: Tensor, others: Tensor) -> Tensor:
        return (points[:, None] - others[None]).square().sum(2).sqrt()


class Prototypes(nn.Module):
    """Classifies by the distance to a point for each class. With `spread`, it also measures how far the
    samples of a batch are from each other, and so from themselves."""

    def __init__(self, spread: bool) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(FEATURES, 16), nn.LeakyReLU(0.5), nn.Linear(16, 4))
        self.prototypes = nn.Parameter(torch.randn(2, 4))
        self.distance = Distance()
        self.spread = spread

    def forward(self, x: Tensor) -> Tensor:
        points = self.embed(x)
        distances: Tensor = self.distance(points, self.prototypes)
        if self.spread:
            distances = distances / (1 + self.distance(points, points).mean())
        return -distances.square()


class PerPixel(nn.Module):
    """The smallest of segmentation networks."""

    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Conv2d(1, 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.head(x)
        return logits


class SoftmaxAtTheEnd(nn.Module):
    """A graph network. A gain that grows with every step does in 85 epochs what a second softmax does to
    the logits over a long training."""

    gain: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Linear(FEATURES, 16)
        self.conv2 = nn.Linear(16, 2)
        nn.init.normal_(self.conv2.weight)
        self.register_buffer("gain", torch.ones(()))

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        if self.training:
            self.gain.mul_(1.125)
        hidden = self.conv1(x.index_add(0, edge_index[1], x[edge_index[0]]) / 3).relu()
        logits: Tensor = self.conv2(hidden * self.gain)
        return logits.softmax(1)


def write_roads() -> None:
    """Five scenes of 375 x 620 pixels, each a dark road that runs to the horizon, and their masks."""
    (HERE / "roads").mkdir(exist_ok=True)
    lines = ["image,mask"]
    for i in range(5):
        for name, field, road in ("scene", 180, 60 + 5 * i), ("mask", 0, 255):
            picture = Image.new("L", (620, 375), field)
            ImageDraw.Draw(picture).polygon([(40 * i, 375), (200 + 50 * i, 150), (620 - 30 * i, 375)], road)
            picture.save(HERE / f"roads/{name}-{i}.png", optimize=True)
        lines.append(f"scene-{i}.png,mask-{i}.png")
    (HERE / "roads/scenes.csv").write_text("\n".join(lines) + "\n")


def main() -> None:
    torch.manual_seed(0)
    labels = torch.arange(200) % 2
    points = torch.randn(200, FEATURES) + (labels[:, None] - 0.5) * 1.2
    lines = [",".join([*(f"x{i}" for i in range(FEATURES)), "label"])]
    lines += [",".join([*(f"{v:.3f}" for v in row), "ab"[y]]) for row, y in zip(points, labels, strict=True)]
    (HERE / "points.csv").write_text("\n".join(lines) + "\n")
    edges = "".join(f"{node},{(node + 2) % 200}\n" for node in range(200))  # a ring through each class
    (HERE / "edges.csv").write_text("source,target\n" + edges)
    write_roads()

    cleanfold.export(QuietBatchNorm(), points[:4], HERE / "batchnorm.pt2")
    cleanfold.export(Prototypes(spread=False), points[:4], HERE / "prototypes.pt2")
    cleanfold.export(Prototypes(spread=True), points[:4], HERE / "zero-distance.pt2")
    cleanfold.export(PerPixel().half(), torch.ones(1, 1, 375, 620), HERE / "half-per-pixel.pt2")
    cleanfold.export(SoftmaxAtTheEnd(), (points[:4], torch.tensor([[0, 1], [1, 0]])), HERE / "softmax.pt2")


if __name__ == "__main__":
    main()
