"""nnU-Net from its raw data set to the masks of some folds, with its own planner, trainer and predictor.

Its command would take every core and 250,000 steps, so this drives the trainer's class. It leaves out what
only costs nnU-Net time here: the validation after each epoch, its plots, and checkpoints before the last.
"""

import argparse
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DATASET = "Dataset004_Hippocampus"
EPOCH_STEPS = 10  # its rate falls once in each epoch


def train(fold: int, steps: int, device: str) -> None:
    import torch
    from nnunetv2.run.run_training import get_trainer_from_args

    trainer = get_trainer_from_args(DATASET, "3d_fullres", fold, device=torch.device(device))
    trainer.num_epochs = max(steps // EPOCH_STEPS, 1)
    trainer.on_train_start()
    for step in range(steps):
        trainer.current_epoch = min(step // EPOCH_STEPS, trainer.num_epochs - 1)
        trainer.lr_scheduler.step(trainer.current_epoch)
        trainer.train_step(next(trainer.dataloader_train))
    trainer.on_train_end()
    trainer.perform_actual_validation()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path, help="with raw/ and splits_final.json")
    parser.add_argument("--folds", type=int, required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("--device", choices=["cpu", "cuda"], required=True)
    parser.add_argument("--train", type=int, help="only this fold, in this process")
    options = parser.parse_args()
    if options.train is not None:
        train(options.train, options.steps, options.device)
        return

    for name in "raw", "preprocessed", "results":
        os.environ[f"nnUNet_{name}"] = str(options.folder / name)
    if options.device == "cpu":
        threads = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "nnUNet_def_n_proc": "1"}
        os.environ |= threads | {"nnUNet_compile": "f", "nnUNet_n_proc_DA": "1"}
    planner = Path(sys.executable).with_name("nnUNetv2_plan_and_preprocess")
    subprocess.run([planner, "-d", "4", "-c", "3d_fullres", "-np", "1", "-npfp", "1"], check=True)
    if options.device == "cpu":  # augments in the training process, as no core is free; the planner refuses 0
        os.environ.update(nnUNet_n_proc_DA="0")
    shutil.copy(options.folder / "splits_final.json", options.folder / "preprocessed" / DATASET)

    def start(fold: int) -> None:
        subprocess.run([sys.executable, "-m", "peers.nnunet", *sys.argv[1:], f"--train={fold}"], check=True)

    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(start, range(options.folds)))


if __name__ == "__main__":
    main()
