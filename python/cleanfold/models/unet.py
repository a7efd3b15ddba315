"""The U-Net of trainers/models/unet.cpp in PyTorch, with the same names for its tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from cleanfold.models.built_in import RESNETS, ResNetEncoder, layer

Activation = Callable[[Tensor], Tensor]
USUAL_BLOCKS = (1, 3, 4, 6)


@dataclass(frozen=True)
class Stage:
    width: int
    kernel: Sequence[int]
    stride: Sequence[int]
    activate: Activation


class InstanceNorm(nn.Module):
    """Unlike PyTorch's layer, it accepts a grid of one position, as the worker does."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor) -> Tensor:
        uses_cudnn = torch.backends.cudnn.enabled
        return torch.instance_norm(x, self.weight, self.bias, None, None, True, 0.1, 1e-5, uses_cudnn)


def convolution(inputs: int, outputs: int, kernel: Sequence[int], stride: Sequence[int] | int) -> nn.Module:
    return layer(
        "Conv", len(kernel), inputs, outputs, kernel, stride, [size // 2 for size in kernel], bias=False
    )


class Convolutions(nn.Module):
    """One or two, each with its norm. Only the first can be strided."""

    def __init__(self, inputs: int, stage: Stage, count: int, strided: bool = False) -> None:
        super().__init__()
        self.activate = stage.activate
        self.conv1 = convolution(inputs, stage.width, stage.kernel, stage.stride if strided else 1)
        self.norm1 = InstanceNorm(stage.width)
        self.conv2 = convolution(stage.width, stage.width, stage.kernel, 1) if count == 2 else None
        self.norm2 = InstanceNorm(stage.width) if count == 2 else None

    def before_last_activation(self, x: Tensor) -> Tensor:
        y: Tensor = self.norm1(self.conv1(x))
        if self.conv2 is not None and self.norm2 is not None:
            y = self.norm2(self.conv2(self.activate(y)))
        return y

    def forward(self, x: Tensor) -> Tensor:
        return self.activate(self.before_last_activation(x))


class ResidualBlock(Convolutions):
    def __init__(self, inputs: int, stage: Stage, strided: bool) -> None:
        super().__init__(inputs, stage, 2, strided)
        self.halved = [2 + axis for axis, stride in enumerate(stage.stride) if strided and stride == 2]
        pointwise = Stage(stage.width, [1] * len(stage.kernel), stage.stride, nn.Identity())
        self.shortcut = nn.Identity() if inputs == stage.width else Convolutions(inputs, pointwise, 1)

    def forward(self, x: Tensor) -> Tensor:
        y = self.before_last_activation(x)
        for axis in self.halved:
            if x.shape[axis] % 2:
                x = torch.cat([x, x.narrow(axis, -1, 1)], axis)
            x = x.unflatten(axis, (-1, 2)).mean(axis + 1)
        return self.activate(y + self.shortcut(x))


class DecoderStage(Convolutions):
    def __init__(self, below: Stage, skipped: int, stage: Stage, count: int, has_bias: bool) -> None:
        super().__init__(stage.width + skipped, stage, count)
        sizes = below.width, stage.width, below.stride, below.stride
        self.up = layer("ConvTranspose", len(stage.kernel), *sizes, bias=has_bias)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:  # type: ignore[override]
        x = self.up(x)
        for axis in range(2, x.dim()):  # downsampling has rounded an odd length up
            if x.shape[axis] != skip.shape[axis]:
                x = x.narrow(axis, 0, skip.shape[axis])
        return super().forward(torch.cat([x, skip], 1))


class UNet(nn.Module):
    """The arguments are the settings of their names. It returns the logits at the full resolution only."""

    def __init__(
        self,
        axes: int,
        inputs: int,
        channels: Sequence[int],
        outputs: int,
        dropout: float = 0,
        encoder: str = "plain",
        *,
        strides: Sequence[Sequence[int]] = (),
        kernels: Sequence[Sequence[int]] = (),
        blocks: Sequence[int] = (),
        variant: str = "cleanfold",
        deep_supervision: bool = False,
    ) -> None:
        super().__init__()
        self.encoder: ResNetEncoder | nn.ModuleList = nn.ModuleList()
        skipped = list(channels)
        if encoder in RESNETS:
            self.encoder = ResNetEncoder(encoder, axes, inputs)
            skipped = [inputs, *self.encoder.widths]
            channels, strides, kernels, variant = [16, 32, 64, 128, 256, skipped[-1]], (), (), "cleanfold"
        stages = [
            Stage(
                width,
                kernels[level] if kernels else [3] * axes,
                strides[level] if strides else [2 if level else 1] * axes,
                functional.leaky_relu_ if variant == "nnunet" else torch.relu_,
            )
            for level, width in enumerate(channels)
        ]
        self.stem = Convolutions(inputs, stages[0], 1) if encoder == "residual" else nn.Identity()
        for level, stage in enumerate(stages):
            if not isinstance(self.encoder, nn.ModuleList):
                break
            if encoder == "residual":
                count = blocks[level] if blocks else USUAL_BLOCKS[min(level, len(USUAL_BLOCKS) - 1)]
                first = ResidualBlock(channels[max(level - 1, 0)], stage, strided=True)
                rest = [ResidualBlock(stage.width, stage, strided=False) for _ in range(count - 1)]
                self.encoder.append(nn.Sequential(first, *rest))
            else:
                self.encoder.append(
                    Convolutions(channels[level - 1] if level else inputs, stage, 2, strided=True)
                )
        count = 1 if encoder == "residual" else 2
        self.decoder = nn.ModuleList(
            DecoderStage(stages[level + 1], skipped[level], stages[level], count, variant == "nnunet")
            for level in reversed(range(len(stages) - 1))
        )
        supervised = range(1, len(stages) - 2) if deep_supervision else ()
        self.auxiliary = nn.ModuleDict(
            {str(level): layer("Conv", axes, channels[level], outputs, 1) for level in supervised}
        )
        self.dropout = nn.Dropout(dropout)
        self.fc = layer("Conv", axes, channels[0], outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        if isinstance(self.encoder, ResNetEncoder):
            levels = [x, *self.encoder(x)]
        else:
            x = self.stem(x)
            levels = [x := stage(x) for stage in self.encoder]
        x = levels.pop()
        for stage in self.decoder:
            x = stage(x, levels.pop())
        logits: Tensor = self.fc(self.dropout(x))
        return logits
