"""Writes settings that are Python values as the text that the programs read."""

import json
import math
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

# The values of these settings go to the environment's Python code.
_ARGUMENTS = re.compile(r"(evaluation\.)?env\.(kwargs|wrappers)(\.|$)")
# The mappings in these have keys of the user's own, which may have dots.
_FREE_FORM = re.compile(rf"{_ARGUMENTS.pattern}|(.*\.)?(cluster|pod)(\.|$)")


def flatten(overrides: Mapping[str, Any] | None, section: str = "") -> dict[str, Any]:
    """Returns the overrides with dotted keys in place of nested dictionaries."""
    if overrides is not None and not isinstance(overrides, Mapping):
        raise TypeError(f"overrides must be a dictionary such as {{'seed': 1}}, not {overrides!r}")
    flat = {}
    for name, value in (overrides or {}).items():
        key = f"{section}{name}"
        if isinstance(value, Mapping) and value and not _FREE_FORM.match(key):
            flat.update(flatten(value, f"{key}."))
        else:
            flat[key] = value
    return flat


def assignments(overrides: Mapping[str, Any] | None) -> list[str]:
    """Returns each override as key=value."""
    return [f"{key}={to_json(value, key)}" for key, value in (overrides or {}).items()]


def to_json(value: Any, key: str = "", indent: int | None = None) -> str:
    """Returns the value of the setting `key`, or a whole experiment, as JSON."""
    return json.dumps(_plain(value, key), indent=indent, ensure_ascii=False)


def survives_as_text(value: Any) -> bool:
    """Returns whether an environment would get an argument back as it is given here."""
    if isinstance(value, Mapping):
        return all(isinstance(key, str) and survives_as_text(one) for key, one in value.items())
    if type(value) in (list, tuple):
        return all(map(survives_as_text, value))
    if isinstance(value, float | np.floating):
        return math.isfinite(value)
    return value is None or isinstance(value, str | int | np.integer | np.bool_ | os.PathLike)


def check_arguments(overrides: Mapping[str, Any]) -> None:
    """Refuses an argument that text would change, as it would make a list of an array."""
    for key, value in overrides.items():
        if _ARGUMENTS.match(key) and not survives_as_text(value):
            raise TypeError(
                f"{key} is {value!r}, but a setting holds only finite numbers, strings, None, and "
                "lists, tuples and string-keyed dictionaries of those. Train with a factory that "
                "has other values in it, such as lambda: MyEnv(goal=goal)"
            )


def _plain(value: Any, key: str) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(one, f"{key}.{name}".lstrip(".")) for name, one in value.items()}
    if isinstance(value, np.ndarray):
        return _plain(list(value) if value.ndim else value[()], key)
    if isinstance(value, list | tuple):
        # env.wrappers itself is a list, however it is written.
        is_list = key in ("env.wrappers", "evaluation.env.wrappers")
        items = [_plain(one, f"{key}.{index}") for index, one in enumerate(value)]
        is_tuple = isinstance(value, tuple) and _ARGUMENTS.match(key) and not is_list
        return {"$tuple": items} if is_tuple else items
    if isinstance(value, np.floating):
        return float(str(value))  # As it prints: float32's 0.1 is 0.1.
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"{key} is {value!r}, which a setting cannot hold")
