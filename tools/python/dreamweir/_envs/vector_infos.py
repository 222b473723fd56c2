"""Takes one environment's part out of what a VectorEnv returns for all of them."""

from collections.abc import Mapping
from typing import Any

# Gymnasium's name since version 1.0, and the earlier one, which some simulators keep.
_FINAL_OBSERVATIONS = ("final_obs", "final_observation")


def info_of(infos: Any, index: int, count: int) -> dict[Any, Any]:
    """What is not batched, such as a mean over all environments, counts for each of them."""
    if not isinstance(infos, Mapping):
        return dict(infos[index] or {}) if infos is not None else {}
    info = {}
    for key, value in infos.items():
        is_flags = isinstance(key, str) and key[:1] == "_" and key[1:] in infos
        if is_flags or (f"_{key}" in infos and not infos[f"_{key}"][index]):
            continue
        info[key] = _part_of(value, index, count)
    return info


def _part_of(value: Any, index: int, count: int) -> Any:
    if isinstance(value, Mapping):
        return info_of(value, index, count)
    if isinstance(value, tuple):
        return tuple(_part_of(one, index, count) for one in value)
    is_batch = (isinstance(value, list) or getattr(value, "ndim", 0) > 0) and len(value) == count
    return value[index] if is_batch else value


def final_observation(info: Mapping[Any, Any]) -> Any:
    """From one environment's info, at a step that also reset it. None if it is not there."""
    return next((info[key] for key in _FINAL_OBSERVATIONS if info.get(key) is not None), None)
