"""The fastest cross-validation that we can write in PyTorch. It checks nothing and saves nothing.

The data is in memory and channels-last, and PyTorch loads once and forks one-thread workers. AdamW is the
fused kernel, called directly, as torch.optim would import the compiler and add to every step. The allocator
keeps freed memory, denormals are flushed, and the process ends without cleaning up. On a GPU the data is
resident, and it trains in bf16 (fp32 where a GPU has none), with torch.compile or a CUDA graph if asked.
"""

import contextlib
import ctypes
import gc
import json
import multiprocessing
import os
import time
from collections.abc import Callable
from typing import Any

import torch
from workloads import FOLDS, RATE, STATISTICS_BATCHES

from peers.networks import dice, loss_of, network, recompute_statistics
from peers.task import Task, worker_number

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


Step = Callable[[torch.Tensor, torch.Tensor], None]


def as_graph(step: Step, batch: int) -> Step:
    """Full batches are replayed, after three that warm up."""
    torch.cuda.synchronize()
    torch.cuda.set_stream(torch.cuda.Stream())  # the default one cannot be captured
    graph = torch.cuda.CUDAGraph()
    held: list[torch.Tensor] = []
    warm_ups = iter(range(3))

    def replay(inputs: torch.Tensor, targets: torch.Tensor) -> None:
        if len(inputs) != batch or next(warm_ups, None) is not None:
            step(inputs, targets)
            return
        if not held:
            held.extend((inputs.clone(), targets.clone()))
            with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
                step(held[0], held[1])
        held[0].copy_(inputs)
        held[1].copy_(targets)
        graph.replay()

    return replay


def score(logits: torch.Tensor, labels: torch.Tensor) -> float:
    """AUC for two classes, Dice for masks, else accuracy."""
    if logits.dim() > 2:
        return dice(logits == logits.amax(1, keepdim=True), labels).item()
    if logits.shape[1] > 2:
        return (logits.argmax(1) == labels).float().mean().item()
    margins = logits[:, 1] - logits[:, 0]
    return ((margins[labels == 1, None] - margins[labels == 0]).sign().mean().item() + 1) / 2


def train(fold: int) -> dict[str, float]:
    options, batch = task.options, task.workload.batch
    on_gpu = options.device == "cuda"
    device = (
        torch.device("cuda", worker_number() % torch.cuda.device_count()) if on_gpu else torch.device("cpu")
    )
    if on_gpu:
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    in_bf16 = on_gpu and torch.cuda.is_bf16_supported(False)
    amp = torch.autocast("cuda", torch.bfloat16, cache_enabled=False) if in_bf16 else contextlib.nullcontext()
    torch.manual_seed(fold)

    x, y, held_out = (torch.from_numpy(array).to(device) for array in (task.x, task.y, task.fold == fold))
    rows = (~held_out).nonzero()[:, 0]
    deviation, mean = torch.std_mean(x[rows], [0, *range(2, x.dim())], correction=0, keepdim=True)
    x = (x - mean).div_(deviation.masked_fill(deviation == 0, 1)).movedim(1, -1)
    model = network(task.workload, x.shape[-1], task.classes)
    layout = torch.channels_last_3d if x.dim() == 5 else torch.channels_last
    model.to(device, memory_format=layout)  # type: ignore[call-overload]
    forward = torch.compile(model, mode="reduce-overhead") if options.compile else model

    weights: list[torch.Tensor] = list(model.parameters())
    means, squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
    count = torch.zeros((), device=device)
    adamw: dict[str, Any] = {"lr": RATE, "beta1": 0.9, "beta2": 0.999, "weight_decay": 0.01, "eps": 1e-8}

    def step(inputs: torch.Tensor, targets: torch.Tensor) -> None:
        with amp:
            loss = loss_of(forward(inputs), targets)
        gradients = list(torch.autograd.grad(loss, weights))
        for i, (gradient, weight) in enumerate(zip(gradients, weights, strict=True)):
            if gradient.stride() != weight.stride():  # the fused kernel walks raw memory
                gradients[i] = torch.empty_like(weight).copy_(gradient)
        counts = [count.add_(1)] * len(weights)
        torch._fused_adamw_(
            weights, gradients, means, squares, [], counts, **adamw, amsgrad=False, maximize=False
        )

    take_step = as_graph(step, batch) if options.graph else step
    began = time.perf_counter()
    for _ in range(options.epochs):
        order = rows[torch.randperm(len(rows), device=device)]
        for inputs, targets in zip(x[order].movedim(-1, 1).split(batch), y[order].split(batch), strict=True):
            take_step(inputs, targets)
    steps = count.item()
    seconds = time.perf_counter() - began

    if options.epochs:
        chosen = order[: STATISTICS_BATCHES * batch].split(batch)
        recompute_statistics(model, (x[some].movedim(-1, 1) for some in chosen))
    model.eval()
    with torch.inference_mode(), amp:
        logits = torch.cat([model(part) for part in x[held_out].movedim(-1, 1).split(batch)]).float()
    return {"score": score(logits, y[held_out]), "seconds": seconds, "steps": steps}


if __name__ == "__main__":
    ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 1 << 30)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    task = Task()
    gc.freeze()
    with multiprocessing.get_context("fork").Pool(
        FOLDS if task.options.all_at_once else task.options.jobs
    ) as pool:
        print(json.dumps(pool.map(train, range(FOLDS), chunksize=1)), flush=True)
    os._exit(0)
