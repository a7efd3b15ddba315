"""Holds a fold in the middle of its training, so that a test never races with it."""

import contextlib
import os
import signal

from harness import wait_for


def slow_experiment(lab):
    """A checkpoint after every step, and epochs of 20 steps. A fold stays with its worker."""
    return lab.table() | {
        "model.dropout": 0.3,
        "train.batch_size": 4,
        "train.epochs": 15,
        "run.checkpoint_seconds": 0,
        "run.move_folds": False,
    }


@contextlib.contextmanager
def paused(run, *folds):
    """Suspends each fold's worker as soon as it has a checkpoint."""
    workers = {}

    def catch():
        for fold in set(folds) - set(workers):
            if any(run.file("checkpoint", fold).glob("*.safetensors")) and run.attempts(fold):
                workers[fold] = run.attempts(fold)[-1]["pid"]
                os.kill(workers[fold], signal.SIGSTOP)
        return len(workers) == len(folds)

    try:
        wait_for(catch, f"checkpoints of folds {folds}")
        yield
    finally:
        for pid in workers.values():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
