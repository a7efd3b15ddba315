"""What every side of the benchmark trains: five folds, with AdamW at 1e-3."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

RATE = 1e-3
FOLDS = 5
STATISTICS_BATCHES = 50  # at most, from which BatchNorm's statistics are recomputed before scoring


@dataclass(frozen=True)
class Workload:
    data: str  # in the data folder
    arch: str
    epochs: int
    widths: tuple[int, ...] = ()
    size: int = 0  # that photographs are resized to
    patch: tuple[int, ...] = ()  # only for segmentation
    batch: int = 32
    samples: int = 0  # if not all files are used
    devices: tuple[str, ...] = ("cpu", "cuda")  # where it runs without being named

    def settings(self) -> dict[str, object]:
        """As cleanfold takes it, without the data."""
        settings: dict[str, object] = {
            "data.group": False,
            "folds.k": FOLDS,
            "model.arch": self.arch,
            "train.epochs": self.epochs,
            "train.batch_size": self.batch,
            "train.lr": RATE,
        }
        if self.widths:
            settings["model.hidden" if self.arch == "mlp" else "model.channels"] = self.widths
        if self.size:
            settings["preprocess.size"] = [self.size] * 2
        if self.patch:
            settings |= {
                "data.task": "segmentation",
                "preprocess.normalize": "sample",
                "train.patch": self.patch,
            }
        return settings


# The network that nnU-Net plans for the hippocampus.
NNUNET: dict[str, Any] = {"widths": (32, 64, 128, 256), "patch": (40, 56, 40), "batch": 2}

WORKLOADS = {
    "digits": Workload("tables/digits.csv", "mlp", 60, widths=(128, 128)),
    "breastmnist": Workload("medmnist/breastmnist.npz", "cnn", 20, widths=(16, 32, 64)),
    "flowers": Workload("flowers/images", "resnet18", 2, size=64),
    "flowers-224": Workload("flowers/images", "resnet50", 10, size=224, devices=("cuda",)),
    "flowers-few": Workload("flowers/images", "resnet18", 2, size=224, samples=200, devices=("cpu",)),
    "densenet": Workload("flowers/images", "timm:densenet121", 2, size=96, samples=400, devices=("cpu",)),
    "hippocampus-few": Workload("hippocampus/images", "unet", 3, **NNUNET, samples=10, devices=("cpu",)),
    "hippocampus": Workload("hippocampus/images", "unet", 20, **NNUNET, devices=("cuda",)),
}

SOURCES = """\
tables/digits.csv          scikit-learn's load_digits(), with a header and the label last, named "label"
medmnist/breastmnist.npz   https://medmnist.com
flowers/images/CLASS/      https://www.tensorflow.org/datasets/catalog/tf_flowers (200 of each class)
hippocampus/images/        http://medicaldecathlon.com (60 scans of Task04; masks in hippocampus/labels/)"""


def mask_of(scan: Path) -> Path:
    return scan.parent.with_name("labels") / scan.name
