"""An ordinary PyTorch network. cleanfold calls build() once for each run, and exports what it returns."""

from torch import Tensor, nn


class Net(nn.Module):
    def __init__(self, channels: int, classes: int, width: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Conv2d(channels, width, 3, padding=1),
            nn.BatchNorm2d(width),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Conv2d(width, 2 * width, 3, padding=1),
            nn.BatchNorm2d(2 * width),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(2),
        )
        self.head = nn.Linear(8 * width, classes)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encoder(x).flatten(1))
        return logits


def build(input_shape: tuple[int, ...], outputs: int, width: int = 16) -> nn.Module:
    return Net(input_shape[0], outputs, width)
