"""The benchmark's networks in PyTorch, without the seconds that importing torchvision or timm takes."""

from collections.abc import Iterable
from itertools import pairwise

import torch
from torch import nn
from workloads import Workload


def normed(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)]


def relu() -> nn.Module:
    return nn.ReLU(inplace=True)


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        self.outputs = 4 * width if bottleneck else width
        narrow = [*normed(inputs, width, 1), relu()] if bottleneck else []
        self.path = nn.Sequential(
            *narrow,
            *normed(width if bottleneck else inputs, width, 3, stride),
            relu(),
            *normed(width, self.outputs, 1 if bottleneck else 3),
        )
        changes = stride != 1 or inputs != self.outputs
        self.shortcut = nn.Sequential(*normed(inputs, self.outputs, 1, stride)) if changes else None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.path(x)
        return y.add_(x if self.shortcut is None else self.shortcut(x)).relu_()


def preactivated(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
    return [
        nn.BatchNorm2d(inputs),
        relu(),
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
    ]


class DenseLayer(nn.Sequential):
    """Appends to one growing map. That is faster than torchvision's list of maps, which each layer joins."""

    def __init__(self, inputs: int) -> None:
        super().__init__(*preactivated(inputs, 128, 1), *preactivated(128, 32, 3))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([x, super().forward(x)], 1)


def densenet_body(inputs: int) -> tuple[list[nn.Module], int]:
    layers, width = [*normed(inputs, 64, 7, 2), relu(), nn.MaxPool2d(3, 2, 1)], 64
    for block, count in enumerate((6, 12, 24, 16)):
        if block > 0:
            layers += [*preactivated(width, width // 2, 1), nn.AvgPool2d(2)]
            width //= 2
        layers += [DenseLayer(width + 32 * i) for i in range(count)]
        width += 32 * count
    for layer in nn.Sequential(*layers).modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
    return [*layers, nn.BatchNorm2d(width), relu()], width


def resnet_body(inputs: int, bottleneck: bool) -> tuple[list[nn.Module], int]:
    layers = [*normed(inputs, 64, 7, 2), relu(), nn.MaxPool2d(3, 2, 1)]
    inputs = 64
    for stage, depth in enumerate((3, 4, 6, 3) if bottleneck else (2, 2, 2, 2)):
        for index in range(depth):
            block = Block(inputs, 64 << stage, 2 if stage > 0 and index == 0 else 1, bottleneck)
            layers.append(block)
            inputs = block.outputs
    for layer in nn.Sequential(*layers).modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    return layers, inputs


def two_convolutions(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width, step in ((inputs, stride), (outputs, 1)):
        layers += [
            nn.Conv3d(width, outputs, 3, step, 1, bias=False),
            nn.InstanceNorm3d(outputs, affine=True),
            relu(),
        ]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    def __init__(self, inputs: int, widths: tuple[int, ...], classes: int) -> None:
        super().__init__()
        pairs = list(pairwise(widths))
        self.down = nn.ModuleList(
            [two_convolutions(inputs, widths[0]), *(two_convolutions(*pair, 2) for pair in pairs)]
        )
        self.up = nn.ModuleList(
            nn.ConvTranspose3d(wide, narrow, 2, 2, bias=False) for narrow, wide in pairs[::-1]
        )
        self.joined = nn.ModuleList(two_convolutions(2 * narrow, narrow) for narrow, _ in pairs[::-1])
        self.fc = nn.Conv3d(widths[0], classes, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        levels = [x := stage(x) for stage in self.down]
        for up, joined, across in zip(self.up, self.joined, levels[-2::-1], strict=True):
            x = joined(torch.cat([up(x), across], 1))
        logits: torch.Tensor = self.fc(x)
        return logits


def dice(shares: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    """The mean over the samples and the foreground classes. `shares` has the classes on its second axis."""
    truth = masks.flatten(1)[:, None] == torch.arange(1, shares.shape[1], device=masks.device)[:, None]
    found = shares.flatten(2)[:, 1:]
    return (2 * (found * truth).sum(2) / (found.sum(2) + truth.sum(2) + 1e-5)).mean()


def loss_of(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    loss = nn.functional.cross_entropy(logits, targets)
    return loss if logits.dim() == 2 else loss + 1 - dice(logits.softmax(1), targets)


def recompute_statistics(model: nn.Module, batches: Iterable[torch.Tensor]) -> None:
    """As torch.optim.swa_utils.update_bn, without its imports. cleanfold makes the same passes."""
    layers = [layer for layer in model.modules() if isinstance(layer, nn.BatchNorm2d)]
    if not layers:
        return
    samples = 0
    model.train()
    with torch.no_grad():
        for batch in batches:
            samples += len(batch)
            for layer in layers:
                layer.momentum = len(batch) / samples
            model(batch)


def network(workload: Workload, inputs: int, classes: int) -> nn.Module:
    if workload.arch == "unet":
        return UNet(inputs, workload.widths, classes)
    layers: list[nn.Module] = []
    for width in workload.widths:
        if workload.arch == "mlp":
            layers += [nn.Linear(inputs, width), relu()]
        else:
            layers += [*([nn.MaxPool2d(2)] if layers else []), *normed(inputs, width, 3), relu()]
        inputs = width
    if workload.arch.startswith("resnet"):
        layers, inputs = resnet_body(inputs, bottleneck=workload.arch == "resnet50")
    if workload.arch == "timm:densenet121":
        layers, inputs = densenet_body(inputs)
    if workload.arch != "mlp":
        layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(inputs, classes))
