"""The benchmark's networks in PyTorch, without the seconds that importing torchvision or timm takes."""

from collections.abc import Iterable

import torch
from cleanfold.models import built_in, unet
from torch import nn
from workloads import Workload


def normed(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)]


def relu() -> nn.Module:
    return nn.ReLU(inplace=True)


def preactivated(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
    return [
        nn.BatchNorm2d(inputs),
        relu(),
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
    ]


class DenseLayer(nn.Sequential):
    """Appends to one growing map, so the backward pass adds one gradient for each layer."""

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
        return unet.UNet(3, inputs, workload.widths, classes)
    if workload.arch == "mlp":
        return built_in.MLP(inputs, workload.widths, classes)
    if workload.arch == "cnn":
        return built_in.CNN(2, inputs, workload.widths, classes)
    if workload.arch == "timm:densenet121":
        layers, width = densenet_body(inputs)
        return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, classes))
    return built_in.ResNet(workload.arch, 2, inputs, classes)
