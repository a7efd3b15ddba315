"""Builds a library's network, or a user's, for the shape of the data and its number of classes."""

import difflib
import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn

from cleanfold.errors import ExportError
from cleanfold.exporting.network import Adapter
from cleanfold.exporting.tracing import place_of


@dataclass(frozen=True)
class Blueprint:
    """All that decides which network is built. The program sends it, and keeps it in the run."""

    library: str  # a key of BUILDERS; "python" for the user's function
    name: str
    input_shape: list[int]
    outputs: int
    gives_masks: bool = False
    args: dict[str, Any] = field(default_factory=dict)
    place: str = ""  # the function's file

    def build(self) -> tuple[nn.Module, Adapter | None]:
        if self.library != "python" and (self.args.get("pretrained") or self.args.get("weights")):
            raise ExportError(
                "model.args asks the library for trained weights. Name them in model.pretrained instead, "
                "which also scales the input as they expect"
            )
        return BUILDERS[self.library](self)

    @property
    def grid(self) -> list[int]:
        return self.input_shape[1:]


def allow_script_decorators() -> None:
    """PyTorch 2.16 has removed these, and timm and MONAI cannot be imported without them."""
    for name in "interface", "script", "_overload_method":
        vars(torch.jit).setdefault(name, lambda decorated: decorated)


def require(package: str) -> ModuleType:
    allow_script_decorators()
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        raise ExportError(f'{sys.executable} has no package "{error.name}": {installing(error)}') from error


def installing(error: ModuleNotFoundError) -> str:
    package = (error.name or "").partition(".")[0]
    command = f"{sys.executable} -m pip install {package}"
    return f"install it, as with `{command}`, or name another Python in CLEANFOLD_PYTHON"


def require_name(name: str, names: list[str], library: str) -> None:
    if name not in names:
        known = {other.lower(): other for other in names}
        near = [f'"{known[other]}"' for other in difflib.get_close_matches(name.lower(), known)]
        hint = f" (did you mean {' or '.join(near)}?)" if near else ""
        raise ExportError(f'{library} {require(library).__version__} has no network "{name}"{hint}')


def require_images(blueprint: Blueprint) -> None:
    if len(blueprint.grid) != 2:
        raise ExportError(
            f"this network takes 2-D images, and the samples have the shape {blueprint.input_shape}. For "
            'volumes, use a built-in ResNet or one of MONAI\'s, such as "monai:DenseNet121"'
        )


def build_timm(blueprint: Blueprint) -> tuple[nn.Module, None]:
    timm = require("timm")
    name = blueprint.name.partition(".")[0]
    require_name(name, timm.list_models(), "timm")
    require_images(blueprint)
    if blueprint.gives_masks:
        raise ExportError('timm\'s networks classify whole images; for segmentation, try "monai:SegResNet"')
    shape = {"num_classes": blueprint.outputs, "in_chans": blueprint.input_shape[0]}
    published = timm.get_pretrained_cfg(blueprint.name)
    size = {"img_size": tuple(blueprint.grid)} if published and published.fixed_input_size else {}
    return timm.create_model(blueprint.name, **(shape | size | blueprint.args)), None


def build_torchvision(blueprint: Blueprint) -> tuple[nn.Module, None]:
    models = require("torchvision").models
    require_name(blueprint.name, models.list_models(), "torchvision")
    if blueprint.name not in models.list_models(models.video):
        require_images(blueprint)
    args: dict[str, Any] = {"num_classes": blueprint.outputs}
    if "weights_backbone" in inspect.signature(models.get_model_builder(blueprint.name)).parameters:
        args["weights_backbone"] = None  # the default downloads ImageNet's
    if blueprint.name.startswith("vit_"):
        args["image_size"] = blueprint.grid[0]
    if blueprint.name.startswith("maxvit_"):
        args["input_size"] = tuple(blueprint.grid)
    model = models.get_model(blueprint.name, **(args | blueprint.args))
    first = next(layer for layer in model.modules() if isinstance(layer, nn.Conv2d | nn.Conv3d))
    if first.in_channels != (channels := blueprint.input_shape[0]):  # torchvision has no argument for this
        filters = torch.cat([first.weight.detach()] * channels, 1)[:, :channels]
        first.weight, first.in_channels = nn.Parameter(filters.clone()), channels
    return model, None


def keywords_of(constructor: Any) -> set[str]:
    """Those of its base classes too, if it passes unknown ones on."""
    names: set[str] = set()
    for function in [
        vars(c)["__init__"] for c in getattr(constructor, "__mro__", []) if "__init__" in vars(c)
    ]:
        parameters = inspect.signature(function).parameters
        names |= set(parameters)
        if "kwargs" not in parameters:
            break
    return names


def split_heads(output: Any, inputs: Tensor) -> Any:
    """With deep supervision, DynUNet stacks its outputs along a new axis."""
    return output.unbind(1) if isinstance(output, Tensor) and output.dim() == inputs.dim() + 1 else output


def build_monai(blueprint: Blueprint) -> tuple[nn.Module, Adapter]:
    nets = require("monai.networks.nets")
    require_name(blueprint.name, [name for name in dir(nets) if callable(getattr(nets, name))], "monai")
    constructor = getattr(nets, blueprint.name)
    keywords = keywords_of(nets.ResNet if blueprint.name.startswith("resnet") else constructor)
    known = {
        "spatial_dims": len(blueprint.grid),
        **dict.fromkeys(("in_channels", "n_input_channels"), blueprint.input_shape[0]),
        **dict.fromkeys(("out_channels", "num_classes", "classes"), blueprint.outputs),
        **dict.fromkeys(("img_size", "spatial_size"), tuple(blueprint.grid)),
        "in_shape": tuple(blueprint.input_shape),
        "out_shape": (blueprint.outputs,),
        "pretrained": False,  # EfficientNetBN downloads weights by default
        "classification": True,
        "post_activation": "none",  # ViT's default is a Tanh on the logits
    }
    return constructor(**({k: v for k, v in known.items() if k in keywords} | blueprint.args)), split_heads


def logits_of(output: Any, inputs: Tensor) -> Tensor:
    """Segmentation models of transformers return their logits at a lower resolution than the input's."""
    logits: Tensor = output.logits
    if logits.dim() == 4 and logits.shape[2:] != inputs.shape[2:]:
        logits = nn.functional.interpolate(logits, inputs.shape[2:], mode="bilinear")
    return logits


def transformers_config(blueprint: Blueprint) -> Any:
    """As it is published, apart from the classes and model.args."""
    config = require("transformers").AutoConfig.from_pretrained(blueprint.name, trust_remote_code=False)
    unknown = [key for key in blueprint.args if not hasattr(config, key)]
    if unknown:
        raise ExportError(f'model.args: a {type(config).__name__} has no "{unknown[0]}"')
    config.update({"num_labels": blueprint.outputs, **blueprint.args})
    return config


def transformers_class(blueprint: Blueprint) -> Any:
    task = "SemanticSegmentation" if blueprint.gives_masks else "ImageClassification"
    return getattr(require("transformers"), f"AutoModelFor{task}")


def build_transformers(blueprint: Blueprint) -> tuple[nn.Module, Adapter]:
    require_images(blueprint)
    config = transformers_config(blueprint)
    config.num_channels = blueprint.input_shape[0]
    height, width = blueprint.grid
    # DINOv2 interpolates its position embeddings as it runs, from a grid that has to be square.
    if hasattr(config, "image_size") and (height == width or not config.model_type.startswith("dinov2")):
        config.image_size = height if height == width else (height, width)
    return transformers_class(blueprint).from_config(config, dtype=torch.float32), logits_of


def function_in(file: Path, name: str) -> Callable[..., Any]:
    """Imports the file as `python file` would run it, so that it can import the modules beside it."""
    spec = importlib.util.spec_from_file_location(f"cleanfold_{file.stem}", file)
    assert spec is not None and spec.loader is not None
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise ExportError(
            f'{file.name} has no function "{name}". Add `def {name}(input_shape, outputs):`, which returns '
            "your nn.Module"
        )
    return function


def build_from_code(blueprint: Blueprint) -> tuple[nn.Module, None]:
    file = Path(blueprint.place)
    allow_script_decorators()
    sys.path.insert(0, str(file.parent))
    writes_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # not among the user's files
    before = Path.cwd()
    os.chdir(file.parent)  # so that what it loads does not depend on where cleanfold is started
    try:
        function = function_in(file, blueprint.name)
        try:
            inspect.signature(function).bind(blueprint.input_shape, blueprint.outputs, **blueprint.args)
        except TypeError as error:
            raise ExportError(
                f"cleanfold calls {blueprint.name}(input_shape, outputs, **model.args), which does not fit "
                f"{blueprint.name}{inspect.signature(function)}: {error}"
            ) from error
        return function(tuple(blueprint.input_shape), blueprint.outputs, **blueprint.args), None
    except ModuleNotFoundError as error:
        raise ExportError(
            f'there is no module "{error.name}"{place_of(error)}. If it is your own, put it beside '
            f"{file.name} or on PYTHONPATH. If it is a library, {installing(error)}"
        ) from error
    finally:
        os.chdir(before)
        sys.dont_write_bytecode = writes_no_bytecode
        sys.path.remove(str(file.parent))


BUILDERS: dict[str, Callable[[Blueprint], tuple[nn.Module, Adapter | None]]] = {
    "timm": build_timm,
    "torchvision": build_torchvision,
    "monai": build_monai,
    "transformers": build_transformers,
    "python": build_from_code,
}
