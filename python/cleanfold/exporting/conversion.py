"""Has a library read pretrained weights, as it may rename or resize tensors when it loads them."""

import contextlib
import re
import sys
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from cleanfold.exporting.libraries import Blueprint, require, transformers_class, transformers_config

State = dict[str, Tensor]


def read_state(file: Path) -> State:
    with file.open("rb") as content:
        is_safetensors = content.read(9)[8:] == b"{"
    if is_safetensors:
        return dict(require("safetensors.torch").load_file(file))
    saved = torch.load(file, "cpu", weights_only=True)
    state = next((saved[key] for key in ("state_dict", "model") if key in saved), saved)
    return {name: value for name, value in state.items() if isinstance(value, Tensor)}


def for_timm(blueprint: Blueprint, state: State) -> State:
    model, _ = blueprint.build()
    convert = getattr(sys.modules[type(model).__module__], "checkpoint_filter_fn", None)
    return dict(convert(dict(state), model)) if convert else for_torchvision(blueprint, state)


def for_torchvision(blueprint: Blueprint, state: State) -> State:
    """Its published DenseNets and ViTs have the names of older releases."""
    old_names = {
        r"(denselayer\d+\.(?:norm|conv))\.([12])": r"\1\2",
        r"(encoder_layer_\d+\.mlp)\.linear_1": r"\1.0",
        r"(encoder_layer_\d+\.mlp)\.linear_2": r"\1.3",
    }
    for old, new in old_names.items():
        state = {re.sub(old, new, name): tensor for name, tensor in state.items()}
    return state


def for_monai(blueprint: Blueprint, state: State) -> State:
    """The self-supervised weights of SwinUNETR's encoder have other names than the class gives them."""
    if not any(re.match(r"module\.layers1\.0\.blocks\.0\.mlp\.fc1", name) for name in state):
        return state
    return {name.replace("mlp.fc", "mlp.linear"): tensor for name, tensor in state.items()}


def for_transformers(blueprint: Blueprint, state: State) -> State:
    """In the published shapes. The worker adapts channels and position embeddings."""
    config = transformers_config(blueprint)
    model, report = (
        transformers_class(blueprint)
        ._model_mapping[type(config)]
        .from_pretrained(
            None,
            config=config,
            state_dict=dict(state),
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
    )
    absent = {*report["missing_keys"], *(entry[0] for entry in report["mismatched_keys"])}
    loaded = {name: tensor for name, tensor in model.state_dict().items() if name not in absent}
    # What did not fit is passed on, so that the worker can name it.
    unused = {*report["unexpected_keys"], *absent}
    return {name: tensor for name, tensor in state.items() if name in unused} | loaded


CONVERTERS: dict[str, Callable[[Blueprint, State], State]] = {
    "timm": for_timm,
    "torchvision": for_torchvision,
    "monai": for_monai,
    "transformers": for_transformers,
}


def convert_weights(blueprint: Blueprint, source: Path, target: Path) -> None:
    """Writes nothing if the library changes nothing or cannot read the weights. The worker then reads
    `source` itself, and explains any fault in it."""
    state: State = {}
    converted = state
    with contextlib.suppress(Exception):
        converted = state = read_state(source)
        converted = CONVERTERS[blueprint.library](blueprint, state)
    if all(name in state and torch.equal(state[name], tensor) for name, tensor in converted.items()):
        return
    tensors = {
        name: tensor.detach().clone(memory_format=torch.contiguous_format)
        for name, tensor in converted.items()
    }
    torch.save(tensors, target)
