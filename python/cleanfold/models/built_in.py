"""The networks of trainers/models/ but the U-Net in PyTorch, with the same names for their tensors.

`axes` is 2 for images and 3 for volumes. `inputs` counts a sample's channels, or its features.
"""

from collections import OrderedDict
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

# The blocks in each stage, and whether they are bottlenecks.
RESNETS = {
    "resnet18": ((2, 2, 2, 2), False),
    "resnet34": ((3, 4, 6, 3), False),
    "resnet50": ((3, 4, 6, 3), True),
}


def layer(kind: str, axes: int, *args: int | Sequence[int], **options: bool) -> nn.Module:
    """layer("Conv", 3, ...) is nn.Conv3d(...)."""
    module: nn.Module = getattr(nn, f"{kind}{axes}d")(*args, **options)
    return module


def convolution(axes: int, inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    return layer("Conv", axes, inputs, outputs, kernel, stride, kernel // 2, bias=False)


class MLP(nn.Module):
    def __init__(self, inputs: int, hidden: Sequence[int], outputs: int, dropout: float = 0) -> None:
        super().__init__()
        widths = [inputs, *hidden]
        self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.dropout = nn.Dropout(dropout)
        self.fc = nn.Linear(widths[-1], outputs)

    def forward(self, x: Tensor) -> Tensor:
        x = x.flatten(1)
        for linear in self.hidden:
            x = linear(x).relu()
        logits: Tensor = self.fc(self.dropout(x))
        return logits


class CNN(nn.Module):
    def __init__(
        self, axes: int, inputs: int, channels: Sequence[int], outputs: int, dropout: float = 0
    ) -> None:
        super().__init__()
        self.stages = nn.Sequential()
        for before, width in pairwise([inputs, *channels]):
            layers = OrderedDict(
                pool=layer("MaxPool", axes, 2) if self.stages else nn.Identity(),
                conv=convolution(axes, before, width, 3),
                bn=layer("BatchNorm", axes, width),
                relu=nn.ReLU(inplace=True),
            )
            self.stages.append(nn.Sequential(layers))
        self.avgpool = layer("AdaptiveAvgPool", axes, 1)
        self.dropout = nn.Dropout(dropout)
        self.fc = nn.Linear(channels[-1], outputs)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.fc(self.dropout(self.avgpool(self.stages(x)).flatten(1)))
        return logits


class ResidualBlock(nn.Module):
    def __init__(self, axes: int, inputs: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        self.bottleneck = bottleneck
        self.outputs = 4 * width if bottleneck else width
        self.conv1 = convolution(axes, inputs, width, *((1, 1) if bottleneck else (3, stride)))
        self.bn1 = layer("BatchNorm", axes, width)
        self.conv2 = convolution(axes, width, width, 3, stride if bottleneck else 1)
        self.bn2 = layer("BatchNorm", axes, width)
        if bottleneck:
            self.conv3 = convolution(axes, width, self.outputs, 1)
            self.bn3 = layer("BatchNorm", axes, self.outputs)
        self.downsample = nn.Sequential()
        if stride != 1 or inputs != self.outputs:
            self.downsample.append(convolution(axes, inputs, self.outputs, 1, stride))
            self.downsample.append(layer("BatchNorm", axes, self.outputs))

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        if self.bottleneck:
            y = self.bn3(self.conv3(y.relu_()))
        return y.add_(self.downsample(x)).relu_()


class ResNetEncoder(nn.Module):
    """A ResNet without its head, as torchvision names it. It returns the results of its five stages."""

    def __init__(self, name: str, axes: int, inputs: int) -> None:
        super().__init__()
        depths, bottleneck = RESNETS[name]
        self.conv1 = convolution(axes, inputs, 64, 7, 2)
        self.bn1 = layer("BatchNorm", axes, 64)
        self.maxpool = layer("MaxPool", axes, 3, 2, 1)
        self.widths = [64]
        stages = []
        for stage, depth in enumerate(depths):
            first = ResidualBlock(axes, self.widths[-1], 64 << stage, 2 if stage else 1, bottleneck)
            rest = [ResidualBlock(axes, first.outputs, 64 << stage, 1, bottleneck) for _ in range(depth - 1)]
            stages.append(nn.Sequential(first, *rest))
            self.widths.append(first.outputs)
        self.layer1, self.layer2, self.layer3, self.layer4 = stages
        for module in self.modules():
            if isinstance(module, nn.Conv2d | nn.Conv3d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")

    def levels(self, x: Tensor) -> list[Tensor]:
        levels = [self.bn1(self.conv1(x)).relu_()]
        x = self.maxpool(levels[0])
        for stage in self.layer1, self.layer2, self.layer3, self.layer4:
            levels.append(x := stage(x))
        return levels

    def forward(self, x: Tensor) -> list[Tensor] | Tensor:
        return self.levels(x)


class ResNet(ResNetEncoder):
    def __init__(self, name: str, axes: int, inputs: int, outputs: int, dropout: float = 0) -> None:
        super().__init__(name, axes, inputs)
        self.avgpool = layer("AdaptiveAvgPool", axes, 1)
        self.dropout = nn.Dropout(dropout)
        self.fc = nn.Linear(self.widths[-1], outputs)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.fc(self.dropout(self.avgpool(self.levels(x)[-1]).flatten(1)))
        return logits


class GraphConvolution(nn.Module):
    """Kipf and Welling's. `edges` is [2, edges], with each edge in both directions."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(outputs, inputs)))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        def plus_neighbours(values: Tensor) -> Tensor:
            return values.index_add(0, edges[1], values.index_select(0, edges[0]))

        scale = plus_neighbours(torch.ones_like(x[:, :1])).rsqrt()
        return plus_neighbours(nn.functional.linear(x, self.weight) * scale) * scale + self.bias


class GCN(nn.Module):
    def __init__(self, inputs: int, hidden: Sequence[int], outputs: int, dropout: float = 0) -> None:
        super().__init__()
        widths = [inputs, *hidden]
        self.hidden = nn.ModuleList(GraphConvolution(*pair) for pair in pairwise(widths))
        self.dropout = nn.Dropout(dropout)
        self.fc = GraphConvolution(widths[-1], outputs)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        x = x.flatten(1)
        for graph_convolution in self.hidden:
            x = graph_convolution(self.dropout(x), edges).relu()
        logits: Tensor = self.fc(self.dropout(x), edges)
        return logits
