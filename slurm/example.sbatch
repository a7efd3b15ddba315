#!/bin/bash
# A batch script to copy and edit, for what `cleanfold submit` cannot express:
#
#   sbatch example.sbatch exp.toml [options of cleanfold run]
#
# One task is one rank. For GPUs, add --gres=gpu:N with as many tasks on each node.
#SBATCH --job-name=cleanfold
#SBATCH --nodes=1
#SBATCH --ntasks=2
#SBATCH --cpus-per-task=1
#SBATCH --time=4:00:00

# These let the job stop before its time limit, come back, and keep its log.
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

set -e
# Load modules and put cleanfold on PATH here.

# Keep the exec: it lets the signal reach cleanfold. The experiment file is read again at each requeue.
exec cleanfold job "$@"
