"""Traces a network in its present mode with torch.export."""

import contextlib
import io
import logging
import sysconfig
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.export import Dim, ExportedProgram

from cleanfold.errors import ExportError
from cleanfold.exporting.assignments import assigned_since, assignments_as_copies, buffers_of
from cleanfold.exporting.examples import Examples
from cleanfold.exporting.network import Loss, Network, Wrapper, copy_of, names_in, tensors_in

TRACED_BATCH = 2  # torch.export takes a size of 1 for a constant


@dataclass
class Trace:
    forward: ExportedProgram
    loss: ExportedProgram | None
    output_names: list[str]


def place_of(error: BaseException) -> str:
    """Where the error arose in the user's code or, failing that, in the network's library."""
    ignored = (str(Path(torch.__file__).parent), str(Path(__file__).parent), sysconfig.get_path("stdlib"))
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.endswith(".py")
        and not frame.filename.startswith(ignored[:2])
        and ("-packages" in frame.filename or not frame.filename.startswith(ignored[2]))
    ]
    frames = [frame for frame in frames if "-packages" not in frame.filename] or frames
    return f" at {Path(frames[-1].filename).name}:{frames[-1].lineno} (`{frames[-1].line}`)" if frames else ""


def described(error: BaseException) -> str:
    first_line = (str(error).strip().splitlines() or [""])[0]
    return f"{type(error).__name__}{place_of(error)}: {first_line[:400]}"


@contextlib.contextmanager
def explained(failure: str, remedy: str = "") -> Iterator[None]:
    """Turns whatever the user's code raises into an ExportError."""
    try:
        yield
    except ExportError:
        raise
    except Exception as error:
        raise ExportError(f"{failure} with {described(error)}{remedy}") from error


def refusal_of(error: Exception) -> ExportError:
    if type(error).__name__ in ("GuardOnDataDependentSymNode", "DataDependentOutputException"):
        return ExportError(
            f"its code branches on a tensor's value{place_of(error)}, and an exported network takes one "
            "path. Compute both sides and choose with torch.where, or use torch.cond. For LayerDrop, set "
            "its rate to 0"
        )
    if "Constraints violated" in str(error) or "specialized" in str(error):
        return ExportError(
            "its code fixes the size of the batch. Use x.shape[0] and not len(x) or int(), and replace "
            "Python loops over the samples by tensor operations"
        )
    return ExportError(f"torch.export fails with {described(error)}")


def export_program(
    module: Wrapper, inputs: Sequence[Tensor], others: Sequence[Tensor], assigned: Sequence[str]
) -> ExportedProgram:
    """An axis is dynamic if its size differs between `inputs` and `others`."""
    shapes: Any = tuple(
        {axis: Dim.DYNAMIC for axis in range(one.dim()) if one.shape[axis] != other.shape[axis]}
        for one, other in zip(inputs, others, strict=True)
    )
    twin = copy_of(module)
    twin.around = lambda: assignments_as_copies(twin.net, assigned)
    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with contextlib.redirect_stderr(io.StringIO()):  # a failure prints the graph so far
            program = torch.export.export(twin, tuple(inputs), dynamic_shapes=(shapes,))
    except ExportError:
        raise
    except Exception as error:
        raise refusal_of(error) from error
    finally:
        logging.disable(disabled)
    program.example_inputs = None  # they may be a patient's
    return program


def loss_inputs(output: Any, examples: Examples) -> tuple[Tensor, ...]:
    """cleanfold computes every loss in fp32."""
    tensors = [t.detach().float() if t.is_floating_point() else t for t in tensors_in(output)]
    return (*(tensor.clone() for tensor in tensors), examples.target_for(tensors[0]))


def trace(network: Network, examples: Examples) -> Trace:
    inputs, others = examples.inputs(TRACED_BATCH), examples.inputs(TRACED_BATCH + 1)
    scratch = copy_of(network)
    before = buffers_of(scratch.net)
    with torch.no_grad(), explained(f"on {examples.describe()}, the network itself fails"):
        output = scratch.output_of(*(tensor.clone() for tensor in inputs))
        larger = scratch.output_of(*(tensor.clone() for tensor in others)) if network.has_loss else None
    forward = export_program(network, inputs, others, assigned_since(before, scratch.net))
    if not network.has_loss:
        return Trace(forward, None, names_in(output))

    arguments = loss_inputs(output, examples)
    target = f"{arguments[-1].dtype} targets of shape {list(arguments[-1].shape)}".removeprefix("torch.")
    before = buffers_of(scratch.net)
    mode = "training" if network.net.training else "evaluation"
    with torch.no_grad(), explained(f"in {mode} mode, on {target}, its loss() fails"):
        Loss(scratch.net, output)(*(tensor.clone() for tensor in arguments))
    try:
        loss = export_program(
            Loss(network.net, output),
            arguments,
            loss_inputs(larger, examples),
            assigned_since(before, scratch.net),
        )
    except ExportError as error:
        raise ExportError(
            f"in its loss(): {error}. If loss() reads a tensor that forward() has left in an attribute, "
            "return that tensor from forward() instead"
        ) from error
    return Trace(forward, loss, names_in(output))
