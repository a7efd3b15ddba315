"""Puts a fold's tensors into a network."""

from functools import reduce

from torch import Tensor, nn

from cleanfold.errors import ModelError


def assign_weights(network: nn.Module, weights: dict[str, Tensor]) -> None:
    """Unlike load_state_dict, this also sets non-persistent buffers and TorchScript's attributes."""
    if missing := [name for name, _ in network.named_parameters() if name not in weights]:
        raise ModelError(f'the fold has no tensor "{missing[0]}"')
    for name, saved in weights.items():
        *path, leaf = name.split(".")
        try:
            owner = reduce(getattr, path, network)
            present = getattr(owner, leaf)
        except AttributeError:
            raise ModelError(f'the network has no tensor "{name}"') from None
        if isinstance(present, int | float):
            setattr(owner, leaf, type(present)(saved.item()))
        elif isinstance(present, Tensor) and present.shape == saved.shape:
            present.data = saved.clone()  # not copy_(): an export stores drawn weights in no space
        else:
            raise ModelError(f'the network has no tensor "{name}" of the shape {list(saved.shape)}')
