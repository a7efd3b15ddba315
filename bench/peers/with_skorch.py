"""skorch under scikit-learn's cross_validate, without a validation split or printing."""

import json
import math

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import PredefinedSplit, cross_validate
from sklearn.pipeline import make_pipeline
from skorch import NeuralNetClassifier
from workloads import RATE, STATISTICS_BATCHES

from peers.networks import network, recompute_statistics
from peers.task import Array, Task, worker_number


class ChannelScaler(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def fit(self, x: Array, _y: Array) -> "ChannelScaler":
        axes = (0, *range(2, x.ndim))
        self.mean_, self.deviation_ = x.mean(axes, keepdims=True), x.std(axes, keepdims=True)
        return self

    def transform(self, x: Array) -> Array:
        return np.asarray((x - self.mean_) / np.where(self.deviation_ == 0, 1, self.deviation_), np.float32)


class Classifier(NeuralNetClassifier):  # type: ignore[misc]
    def fit(self, x: Array, y: Array) -> "Classifier":
        super().fit(x, y)
        if self.max_epochs:
            chosen = torch.randperm(len(x))[: STATISTICS_BATCHES * self.batch_size].split(self.batch_size)
            recompute_statistics(self.module_, (torch.from_numpy(x)[rows].to(self.device) for rows in chosen))
        return self


class GpuClassifier(Classifier):
    def initialize(self) -> object:
        torch.cuda.set_device(worker_number() % torch.cuda.device_count())
        return super().initialize()

    def infer(self, x: torch.Tensor, **options: object) -> torch.Tensor:
        with torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(False)):
            logits: torch.Tensor = super().infer(x, **options)
        return logits.float()


def main() -> None:
    task = Task()
    options = task.options
    net = (GpuClassifier if options.device == "cuda" else Classifier)(
        network,
        module__workload=task.workload,
        module__inputs=task.x.shape[1],
        module__classes=task.classes,
        criterion=torch.nn.CrossEntropyLoss,
        optimizer=torch.optim.AdamW,
        lr=RATE,
        max_epochs=options.epochs,
        batch_size=task.workload.batch,
        iterator_train__shuffle=True,
        train_split=None,
        verbose=0,
        device=options.device,
        compile=options.compile,
    )
    scores = cross_validate(
        make_pipeline(ChannelScaler(), net),
        np.ascontiguousarray(task.x),
        task.y,
        cv=PredefinedSplit(task.fold),
        scoring="roc_auc" if task.classes == 2 else "accuracy",
        n_jobs=options.jobs,
        error_score="raise",
    )
    folds = [
        {
            "score": score,
            "seconds": seconds,
            "steps": options.epochs * math.ceil((task.fold != fold).sum() / task.workload.batch),
        }
        for fold, (score, seconds) in enumerate(zip(scores["test_score"], scores["fit_time"], strict=True))
    ]
    print(json.dumps(folds))


if __name__ == "__main__":
    main()
