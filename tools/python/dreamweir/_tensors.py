"""Converts the tensors of PyTorch, JAX and CuPy, without importing any of those."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from dreamweir._arrays import Array


def as_array(value: Any) -> Array:
    """Like np.asarray, but also for tensors that are on a GPU or have gradients."""
    if type(value) is np.ndarray:
        return value
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(value, torch.Tensor):
        value = value.detach().cpu()
        return np.asarray((value.float() if value.dtype == torch.bfloat16 else value).numpy())
    if cupy and isinstance(value, cupy.ndarray):
        return np.asarray(value.get())
    if (torch or cupy) and isinstance(value, list | tuple):
        value = [one if np.isscalar(one) else as_array(one) for one in value]
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def torch_device(tree: Any) -> Any:
    """The device of the first PyTorch tensor in nested dictionaries and tuples, or None."""
    torch = sys.modules.get("torch")
    if torch is None:
        return None
    if isinstance(tree, torch.Tensor):
        return tree.device
    parts = tree.values() if isinstance(tree, Mapping) else tree if isinstance(tree, tuple) else ()
    return next((device for part in parts if (device := torch_device(part)) is not None), None)


def on_device(tree: Any, device: Any) -> Any:
    """Makes PyTorch tensors of nested arrays, unless `device` is None."""
    if device is None:
        return tree
    if isinstance(tree, Mapping):
        return {key: on_device(part, device) for key, part in tree.items()}
    if isinstance(tree, tuple):
        return tuple(on_device(part, device) for part in tree)
    return sys.modules["torch"].as_tensor(tree, device=device)
