"""The fastest cross-validation that we can write in PyTorch. It checks nothing and saves nothing.

The data is in memory and channels-last, and PyTorch loads once and forks one-thread workers. AdamW is the
fused kernel, called directly, as torch.optim would import the compiler and add to every step. The allocator
keeps freed memory, denormals are flushed, and the process ends without cleaning up. On a GPU the data is
resident, and it trains in bf16 (fp32 where a GPU has none), with torch.compile's CUDA graphs if asked.
"""

import ctypes
import gc
import json
import multiprocessing
import os
import time

import torch
from workloads import BATCH, FOLDS, RATE

from peers.networks import network
from peers.task import Task

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def train(fold: int) -> dict[str, float]:
    options = task.options
    on_gpu = options.device == "cuda"
    worker = int(multiprocessing.current_process().name.rsplit("-")[-1]) - 1
    device = torch.device("cuda", worker % torch.cuda.device_count()) if on_gpu else torch.device("cpu")
    if on_gpu:
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    amp = torch.autocast(device.type, torch.bfloat16, on_gpu and torch.cuda.is_bf16_supported(False))
    torch.manual_seed(fold)

    x, y, held_out = (torch.from_numpy(array).to(device) for array in (task.x, task.y, task.fold == fold))
    rows = (~held_out).nonzero()[:, 0]
    deviation, mean = torch.std_mean(x[rows], [0, *range(2, x.dim())], correction=0, keepdim=True)
    x = (x - mean).div_(deviation.masked_fill(deviation == 0, 1)).movedim(1, -1)
    model = network(task.workload, x.shape[-1], task.classes)
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    forward = torch.compile(model, mode="reduce-overhead") if options.compile else model

    weights = list(model.parameters())
    means, squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
    count = torch.zeros((), device=device)
    adamw = {"lr": RATE, "beta1": 0.9, "beta2": 0.999, "weight_decay": 0.01, "eps": 1e-8}
    began = time.perf_counter()
    for _ in range(options.epochs):
        order = rows[torch.randperm(len(rows), device=device)]
        for inputs, targets in zip(x[order].movedim(-1, 1).split(BATCH), y[order].split(BATCH), strict=True):
            if on_gpu:
                with amp:
                    loss = torch.nn.functional.cross_entropy(forward(inputs), targets)
            else:
                loss = torch.nn.functional.cross_entropy(forward(inputs), targets)
            gradients = list(torch.autograd.grad(loss, weights))
            for i, (gradient, weight) in enumerate(zip(gradients, weights, strict=True)):
                if gradient.stride() != weight.stride():  # the fused kernel walks raw memory
                    gradients[i] = torch.empty_like(weight).copy_(gradient)
            counts = [count.add_(1)] * len(weights)
            torch._fused_adamw_(
                weights, gradients, means, squares, [], counts, **adamw, amsgrad=False, maximize=False
            )
    steps = count.item()
    seconds = time.perf_counter() - began

    model.eval()
    with torch.inference_mode(), amp:
        guesses = torch.cat([model(part).argmax(1) for part in x[held_out].movedim(-1, 1).split(BATCH)])
    return {"accuracy": (guesses == y[held_out]).float().mean().item(), "seconds": seconds, "steps": steps}


if __name__ == "__main__":
    ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 1 << 30)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    task = Task()
    gc.freeze()
    with multiprocessing.get_context("fork").Pool(task.options.jobs) as pool:
        print(json.dumps(pool.map(train, range(FOLDS), chunksize=1)), flush=True)
    os._exit(0)
