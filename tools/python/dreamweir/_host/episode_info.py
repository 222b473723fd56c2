"""Picks the numbers out of the info of an episode's last step."""

import math
import numbers
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from dreamweir._envs.mask_forms import MASK
from dreamweir._tensors import as_array

_MOST_NAMES = 64
_LONGEST_NAME = 128  # In bytes.
_SUCCESS = ("is_success", "success")


class InfoReader:
    def __init__(self) -> None:
        self._has_warned = False

    def read(self, info: Mapping[Any, Any]) -> dict[str, float]:
        """If there are too many, success comes first, and then the least nested, by name."""
        found = {name: value for name, value in _numbers_in(info, "") if name != MASK}
        usable = [
            name
            for name, value in found.items()
            if math.isfinite(value) and 0 < len(name.encode()) <= _LONGEST_NAME
        ]
        usable.sort(key=lambda name: (name not in _SUCCESS, name.count("/"), name))
        kept = {name: found[name] for name in usable[:_MOST_NAMES]}
        if len(kept) < len(found) and not self._has_warned:
            self._has_warned = True
            lost = sorted(found.keys() - kept.keys())
            print(
                f"warning: {len(lost)} of info's numbers are not reported, such as {lost[0]!r}. "
                f"At most {_MOST_NAMES} are, which must be finite and have names of at most "
                f"{_LONGEST_NAME} bytes",
                file=sys.stderr,
            )
        return kept


def _numbers_in(info: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, float]]:
    for key, value in info.items():
        name = f"{prefix}{key}".encode(errors="replace").decode()
        if isinstance(value, Mapping):
            # Deep enough to tell of names that are too long, yet an end if it contains itself.
            if len(prefix) <= _LONGEST_NAME and value is not info:
                yield from _numbers_in(value, f"{name}/")
        elif (number := _number(value)) is not None:
            yield name, number


def _number(value: Any) -> float | None:
    if isinstance(value, numbers.Real):
        try:
            return float(value)
        except OverflowError:
            return math.inf
    shape = getattr(value, "shape", None)
    if not isinstance(shape, tuple) or any(side != 1 for side in shape):
        return None
    array = as_array(value)
    return float(array.item()) if array.dtype.kind in "biuf" else None
