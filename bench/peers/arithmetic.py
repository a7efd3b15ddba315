"""Prints the floating-point operations in a training step's convolutions: without, then with padding."""

import sys

import torch
from torch import nn
from workloads import WORKLOADS

from peers.networks import network


def main(name: str) -> None:
    workload = WORKLOADS[name]
    real, nominal = [], []

    def count(layer: nn.Conv2d, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
        passes = 3 if inputs[0].requires_grad else 2  # the first layer's input needs no gradient
        each = 2 * passes * workload.batch * layer.in_channels * layer.out_channels
        window = torch.ones(1, 1, *layer.kernel_size)
        inside = torch.conv2d(torch.ones_like(inputs[0][:1, :1]), window, None, layer.stride, layer.padding)
        real.append(each * inside.sum().item())
        nominal.append(each * window.numel() * output[0, 0].numel())

    model = network(workload, 3, 5)
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            layer.register_forward_hook(count)
    model(torch.zeros(2, 3, workload.size, workload.size))
    print(sum(real), sum(nominal))


if __name__ == "__main__":
    main(sys.argv[1])
