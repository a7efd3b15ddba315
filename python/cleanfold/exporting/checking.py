"""Compares a trace with the network that it was made from, as torch.export can be silently wrong."""

import pickle
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.export import ExportedProgram

from cleanfold.errors import ExportError
from cleanfold.exporting.examples import Examples
from cleanfold.exporting.network import Loss, Network, copy_of, named_tensors, tensors_in
from cleanfold.exporting.tracing import Trace, explained

TOLERANCE = 1e-3  # of a tensor's largest value. Both sides run the same operators, and mostly agree exactly
LARGEST_BATCH = 65

Results = dict[str, Tensor | None]
"""Outputs, loss, gradients and buffers, under the words that a message uses for them."""

Pass = Callable[[Sequence[Tensor]], tuple[Sequence[Tensor], Tensor | None]]
"""From a batch to the outputs and the network's own loss."""


def refuse_known_traps(module: nn.Module) -> None:
    """Those that a comparison would miss, or for which torch.export gives no useful message."""
    for name, parameter in module.named_parameters():
        if parameter._backward_hooks or parameter._post_accumulate_grad_hooks:
            raise ExportError(
                f'the parameter "{name}" has a gradient hook, which an exported network cannot run. Remove '
                "it. To limit gradients, set train.clip_norm; to mask them, multiply by the mask in forward()"
            )
    for name, layer in module.named_modules():
        if getattr(layer, "track_running_stats", False) and getattr(layer, "momentum", 0) is None:
            raise ExportError(
                f'the layer "{name}" has momentum=None, which cannot be exported. Give it any momentum: '
                "cleanfold recomputes the running statistics before it scores"
            )


def python_state(network: Network) -> dict[str, object]:
    """What a forward pass can change, and a graph cannot."""
    state: dict[str, object] = {}
    for path, layer in network.net.named_modules():
        for name, value in vars(layer).items():
            key = f"{path}.{name}".lstrip(".")
            if isinstance(value, int | float):
                state[key] = repr(value)
            elif isinstance(value, Tensor) and value.is_leaf and value._version > 0:
                state[key] = (value._version, id(value))
            elif isinstance(value, random.Random | np.random.Generator | np.random.RandomState):
                state[key] = pickle.dumps(value)
    return state


def refuse_changed_attributes(before: dict[str, object], after: dict[str, object]) -> None:
    for name, now in after.items():
        was = before.get(name, now)
        is_new_tensor = isinstance(now, tuple) and isinstance(was, tuple) and now[1] != was[1]
        if was != now and not is_new_tensor:
            raise ExportError(
                f'its forward() changes the attribute "{name}", which an exported network would keep as it '
                "is. Make it a tensor with register_buffer(), and draw random numbers with torch.rand"
            )


def generator_states() -> dict[str, bytes]:
    return {"Python's random": pickle.dumps(random.getstate()), "NumPy": pickle.dumps(np.random.get_state())}


def call(program: ExportedProgram, module: nn.Module, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
    """Runs the graph on the tensors of `module`. Like the worker, it checks no guard."""
    tensors: dict[str | None, Any] = {**program.constants, **dict(named_tensors(module))}
    given = iter(inputs)
    specs = program.graph_signature.input_specs
    outputs: Sequence[Tensor] = program.graph_module(
        *(next(given) if spec.target is None else tensors[spec.target] for spec in specs)
    )
    return outputs


def custom_backwards(tensors: Sequence[Tensor | None]) -> set[str]:
    """The autograd.Functions in the history of these tensors."""
    names, seen = set(), set()
    pending: list[Any] = [tensor.grad_fn for tensor in tensors if tensor is not None]
    while pending:
        if (node := pending.pop()) is None or node in seen:
            continue
        seen.add(node)
        if isinstance(node, torch.autograd.function.BackwardCFunction):
            names.add(type(node).__name__.removesuffix("Backward"))
        pending += [earlier for earlier, _ in node.next_functions]
    return names


@dataclass
class Side:
    """The network or its trace, with tensors of its own."""

    network: Network
    run: Pass

    def step(self, inputs: Sequence[Tensor], seed: int, trains: bool) -> tuple[Results, set[str]]:
        self.network.zero_grad()
        torch.default_generator.manual_seed(seed)
        with torch.set_grad_enabled(trains):
            outputs, loss = self.run([tensor.clone() for tensor in inputs])
        results: Results = {f"output {i + 1}": output.detach() for i, output in enumerate(outputs)}
        results["the loss"] = None if loss is None else loss.detach()
        functions = custom_backwards([*outputs, loss])
        weights = torch.Generator().manual_seed(seed)
        terms = [
            (tensor.float() * torch.randn(tensor.shape, generator=weights)).sum()
            for tensor in (outputs if loss is None else [loss])
            if tensor.requires_grad
        ]
        if terms:
            torch.stack(terms).sum().backward()
        results |= {f'the gradient of "{name}"': p.grad for name, p in self.network.net.named_parameters()}
        results |= {
            f'the buffer "{name}"': b.detach().clone() for name, b in self.network.net.named_buffers()
        }
        return results, functions


def sides(network: Network, traced: Trace, examples: Examples) -> tuple[Side, Side]:
    eager = copy_of(network)
    with torch.no_grad():
        for parameter in eager.parameters():
            if parameter.is_floating_point() and not parameter.any():  # would hide the gradients before it
                parameter.normal_(0, 0.1)
    twin = copy_of(eager)

    def with_loss(outputs: Sequence[Tensor], loss: Callable[..., Sequence[Tensor]]) -> Tensor | None:
        if traced.loss is None:
            return None
        wide = [(tensor.float() if tensor.is_floating_point() else tensor).clone() for tensor in outputs]
        return loss(*wide, examples.target_for(outputs[0]))[0]

    def run_eager(inputs: Sequence[Tensor]) -> tuple[Sequence[Tensor], Tensor | None]:
        output = eager.output_of(*inputs)
        return tensors_in(output), with_loss(tensors_in(output), Loss(eager.net, output))

    def run_trace(inputs: Sequence[Tensor]) -> tuple[Sequence[Tensor], Tensor | None]:
        outputs = call(traced.forward, twin, inputs)
        return outputs, with_loss(
            outputs, lambda *tensors: call(traced.loss or traced.forward, twin, tensors)
        )

    return Side(eager, run_eager), Side(twin, run_trace)


def first_difference(expected: Results, found: Results) -> str | None:
    def largest(tensor: Tensor | None) -> float:
        return (
            0
            if tensor is None or not tensor.numel()
            else tensor.double().nan_to_num(0, 0, 0).abs().max().item()
        )

    # A gradient that is 0 in theory is only rounding noise.
    noise = 1e-6 * max(
        (largest(tensor) for name, tensor in expected.items() if "gradient" in name), default=0
    )
    for name in {**expected, **found}:
        a, b = expected.get(name), found.get(name)
        allowed = TOLERANCE * largest(a) + (noise if "gradient" in name else 0)
        if a is None or b is None:
            agrees = largest(a) == largest(b) == 0
        else:
            agrees = a.shape == b.shape and torch.allclose(a.double(), b.double(), 0, allowed, equal_nan=True)
        if not agrees:
            return name
    return None


def cause_of(difference: str, step: int, size: int, first_size: int, functions: set[str]) -> str:
    if "gradient" in difference:
        if "BackwardHookFunction" in functions:
            return "Export drops backward hooks: remove them, and set train.clip_norm to limit gradients"
        if functions:
            return (
                f"Export drops the backward() of {', '.join(sorted(functions))}. Write that with detach(): "
                "y.detach() + k * (x - x.detach()) has the value of y, and passes k times its gradient to x"
            )
        return "Export drops hooks, such as those of Tensor.register_hook: remove them"
    if step > 0 and size == first_size:
        return "It keeps state between calls outside its buffers: use register_buffer() for that state"
    if step > 0:
        return f"Its code takes another path for a batch of {size}: remove the test of the batch's size"
    return (
        "Look in forward() and loss() for a test of the batch's size, for values that pass through NumPy or "
        "Python numbers, and for tensors that are handed over in attributes"
    )


def batch_sizes(traced: Trace, examples: Examples) -> list[int]:
    """One size twice, to see what changes between steps. Then 1, and sizes beyond the trace's limits."""
    if examples.is_large:
        return [1, 1]
    limits = {bounds.upper for bounds in traced.forward.range_constraints.values()}
    return [3, 3, 1, *sorted(int(limit) + 1 for limit in limits if 3 <= limit < LARGEST_BATCH)]


def check(network: Network, traced: Trace, examples: Examples, trains: bool) -> None:
    """Raises ExportError, with the likely cause, unless the trace computes what the network does."""
    eager, exported = sides(network, traced, examples)
    sizes = batch_sizes(traced, examples)
    has_batch_norm = any(isinstance(layer, nn.modules.batchnorm._BatchNorm) for layer in network.modules())
    if trains and has_batch_norm:  # cleanfold never trains BatchNorm on one sample
        sizes = [2 if size == 1 else size for size in sizes]
    for step, size in enumerate(sizes):
        inputs = examples.inputs(size)
        attributes, generators = python_state(eager.network), generator_states()
        with explained(f"on {size} {examples.describe()}, the network itself fails"):
            expected, functions = eager.step(inputs, step, trains)
        for source, state in generator_states().items():
            if state != generators[source]:
                raise ExportError(
                    f"it draws numbers from {source} as it runs, and an exported network would repeat one "
                    "draw. Use torch.rand, and torch.where for a random choice"
                )
        if step == 1:
            refuse_changed_attributes(attributes, python_state(eager.network))
        with explained(f"on a batch of {size}, the exported network fails", ". Remove any test of that size"):
            found, _ = exported.step(inputs, step, trains)
        if difference := first_difference(expected, found):
            raise ExportError(
                f"in {'training' if trains else 'evaluation'}, the exported network differs from the "
                f"original in {difference}. {cause_of(difference, step, size, sizes[0], functions)}"
            )
