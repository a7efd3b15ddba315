"""Networks of the common libraries train in the worker as in Python. --all-networks takes them all."""

import json
import subprocess

import numpy as np
import pytest
import torch
import zoo
from cleanfold.exporting.exporter import isolated
from cleanfold.exporting.from_blueprint import export_blueprint
from cleanfold.exporting.libraries import Blueprint
from cleanfold.exporting.network import Network
from safetensors.torch import load_file, save_file
from torch.nn import functional

REQUEST = {"modes": ["training"], "backbone": "", "head": "", "is_graph": False, "has_class_numbers": True}


def pytest_generate_tests(metafunc):
    metafunc.parametrize("name", zoo.ALL if metafunc.config.getoption("--all-networks") else zoo.QUICK)


def blueprint_of(name, folder):
    entry = zoo.ALL[name]
    if entry["library"] != "transformers":
        return Blueprint(**entry)
    (folder / entry["name"]).mkdir()
    config = {"model_type": entry["name"]} | zoo.TRANSFORMERS[entry["name"]]
    (folder / entry["name"] / "config.json").write_text(json.dumps(config))
    return Blueprint(**entry | {"name": str(folder / entry["name"])})


def with_prefix(tensors, prefix):
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def two_steps_in_python(network, initial, batches):
    """As two_steps.cpp."""
    state = dict(network.net.named_parameters()) | dict(network.net.named_buffers())
    with torch.no_grad():
        for name, tensor in state.items():
            tensor.copy_(initial[name])
    result = {}
    for step in range(2):
        torch.manual_seed(step)
        loss = functional.cross_entropy(network.train()(batches[f"x{step}"].clone())[0], batches[f"y{step}"])
        loss.backward()
        result[f"{step} loss"] = loss.detach()
        result |= {f"{step} buffer {name}": tensor.clone() for name, tensor in network.net.named_buffers()}
        for name, parameter in network.net.named_parameters():
            if parameter.grad is not None:
                result[f"{step} gradient {name}"] = parameter.grad
                parameter.data.sub_(parameter.grad, alpha=1e-3)
                parameter.grad = None
    return result | {"evaluation": network.eval()(batches["x0"][:1].clone())[0].detach()}


def distance(expected, found, prefix):
    """Relative, over all tensors of one kind."""
    names = [name for name in expected if name.startswith(prefix)]
    a, b = (
        torch.cat([torch.zeros(1), *(side[n].flatten().double() for n in names)])
        for side in (expected, found)
    )
    return ((a - b).norm() / a.norm().clamp(min=1e-30)).item()


def assert_like_draws(ours, own):
    """Two draws of a constructor have the same constants, and the same spread in the other tensors."""
    for name, tensor in own.named_parameters():
        if tensor.min() == tensor.max():
            assert torch.equal(ours[name], tensor), name
        elif tensor.numel() >= 1000:
            assert ours[name].std().item() == pytest.approx(tensor.std().item(), rel=0.15), name
            tails = [np.quantile(values.detach().abs(), 0.99) for values in (ours[name], tensor)]
            assert tails[0] == pytest.approx(tails[1], rel=0.2), name


def test_the_loss_the_gradients_and_the_buffers_are_pythons(lab, name):
    torch.set_num_threads(1)
    blueprint = blueprint_of(name, lab.folder)
    with isolated():
        export_blueprint(blueprint, REQUEST, lab.folder / "net.pt2")
    generator = torch.Generator().manual_seed(0)
    batches = {}
    for step, size in enumerate((4, 5)):
        batches[f"x{step}"] = torch.randn(size, *blueprint.input_shape, generator=generator)
        grid = blueprint.grid if blueprint.gives_masks else []
        batches[f"y{step}"] = torch.randint(3, (size, *grid), generator=generator)
    save_file(batches, lab.folder / "batches.safetensors")
    found = {}
    for kernels in "libtorch", "auto":
        command = [lab.build / "tests/bin/two-steps", "net.pt2", "batches.safetensors", kernels, kernels]
        subprocess.run(command, cwd=lab.folder, check=True)
        found[kernels] = load_file(lab.folder / kernels)

    network = Network(*blueprint.build())
    initial = with_prefix(found["libtorch"], "initial ")
    assert_like_draws(initial, network.net)
    expected = two_steps_in_python(network, initial, batches)
    # Other kernels round differently, which flips a few ReLUs. So does a slightly different input.
    nearby = {
        name: x * (1 + 1e-5 * torch.randn_like(x)) if name[0] == "x" else x for name, x in batches.items()
    }
    disturbed = two_steps_in_python(network, initial, nearby)
    for kind in [
        *(f"{step} {kind}" for step in "01" for kind in ("loss", "gradient", "buffer")),
        "evaluation",
    ]:
        rounding = 1e-4 + 5 * distance(expected, disturbed, kind)
        assert distance(expected, found["libtorch"], kind) <= (
            0 if torch.__version__ < "2.11" else rounding
        ), kind
        assert distance(expected, found["auto"], kind) <= rounding, kind
