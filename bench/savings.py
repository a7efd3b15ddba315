"""What cleanfold saves by moving folds and by reusing a frozen backbone's features: each against itself."""

import dataclasses
import statistics

from sides import Bench, Result

WORKLOAD = "flowers"


def with_and_without(
    bench: Bench, key: str, changes: dict[str, object], rounds: int
) -> tuple[list[Result], list[Result]]:
    pairs = [[bench.cleanfold(WORKLOAD, changes | {key: on}) for on in (True, False)] for _ in range(rounds)]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def moving(bench: Bench, rounds: int) -> None:
    print(f"\nmoving: 3 folds of {WORKLOAD} on 2 workers, 4 epochs; a fold-time is one fold's training")
    changes: dict[str, object] = {"folds.k": 3, "train.epochs": 4}
    runs = with_and_without(dataclasses.replace(bench, jobs=2), "run.move_folds", changes, rounds)
    for title, results in zip(("moved", "not moved"), runs, strict=True):
        seconds = statistics.median(result.seconds for result in results)
        times = statistics.median(result.seconds / (result.training_seconds / 3) for result in results)
        print(f"{title:18}{seconds:7.2f} s{times:7.2f} fold-times, accuracy {results[0].score:.3f}")


def frozen(bench: Bench, rounds: int) -> None:
    print(f"\nfrozen: a new head on the pretrained ResNet-18, {WORKLOAD}, 10 epochs")
    changes: dict[str, object] = {
        "model.pretrained": "hf://timm/resnet18.a1_in1k",
        "model.freeze": True,
        "train.epochs": 10,
    }
    try:
        bench.cleanfold(WORKLOAD, changes | {"train.epochs": 0})  # downloads the weights
    except SystemExit as failure:
        print(f"left out, as it needs the weights:\n{failure}")
        return
    reused, recomputed = with_and_without(bench, "model.reuse_features", changes, rounds)
    for title, results in (("features reused", reused), ("recomputed", recomputed)):
        seconds = statistics.median(result.seconds for result in results)
        ratio = statistics.median(a.seconds / b.seconds for a, b in zip(results, reused, strict=True))
        print(f"{title:18}{seconds:7.2f} s{ratio:7.2f} times, accuracy {results[0].score:.3f}")


PARTS = {"moving": moving, "frozen": frozen}
