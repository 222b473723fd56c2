"""Collects one step of a batch of environments, as the columns of environment.proto."""

import contextlib
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dreamweir._arrays import Array, Arrays
from dreamweir._envs.layout import Layout, Observation
from dreamweir._envs.mask_forms import MASK
from dreamweir._envs.settings import EnvError
from dreamweir._host.episode_info import InfoReader

_MOST_CHECKED_IN_PYTHON = 128  # For so few numbers, NumPy's overhead is more than their work.
_LARGEST = float(np.finfo(np.float32).max)


@contextlib.contextmanager
def blaming(call: str, index: int) -> Iterator[None]:
    try:
        yield
    except EnvError as error:
        raise EnvError(f"in the {call} of environment {index}, {error}") from None


class _RoundingCheck:
    """Refuses bounds so wide that no picture survives as bytes. Some dark frames prove nothing."""

    _FRAMES = 200

    def __init__(self, layout: Layout) -> None:
        leaves = layout.all_observations
        self._unproven = {leaf.name for leaf in leaves if leaf.bounds and not leaf.boolean}
        self._lost = Counter[str]()

    def see(self, leaf: Observation, image: Array, converted: Array) -> None:
        if leaf.name not in self._unproven:
            return
        if np.ptp(converted) > 1:
            self._unproven.remove(leaf.name)
            return
        self._lost[leaf.name] += bool(image.min() < image.max())
        if self._lost[leaf.name] == self._FRAMES:
            raise leaf.wrong_bounds(image)


class Rows:
    """A row that nothing is written to is zeros. The columns are in the order of their names."""

    def __init__(self, layout: Layout, count: int, mask_width: int) -> None:
        self._leaves = layout.all_observations
        self._rounding, self._info_reader = _RoundingCheck(layout), InfoReader()
        # Each leaf, its column, and its shape if it is a short vector that needs only a cast.
        self._places = [
            (leaf, f"observation/{leaf.name}", _short_shape(leaf)) for leaf in self._leaves
        ]
        types = {
            "reward": ((count,), "float32"),
            **dict.fromkeys(("is_first", "is_last", "is_terminal"), ((count,), "uint8")),
            **{name: ((count, *leaf.shape), leaf.dtype) for leaf, name, _ in self._places},
            **({MASK: ((count, mask_width), "uint8")} if mask_width else {}),
        }
        self._types = [(name, types[name][0], np.dtype(types[name][1])) for name in sorted(types)]
        self.columns: Arrays = {}
        self.infos: dict[int, dict[str, float]] = {}

    def begin(self) -> None:
        self.infos = {}
        self.columns = {name: np.zeros(shape, dtype) for name, shape, dtype in self._types}

    def put_observation(self, index: int, observation: Any) -> None:
        for leaf, name, short_shape in self._places:
            is_bare = not leaf.path and type(observation) is np.ndarray
            value = observation if is_bare else leaf.find(observation)
            if (
                value.shape == short_shape
                and value.dtype.kind == "f"
                and math.hypot(*value.tolist()) <= _LARGEST
            ):
                self.columns[name][index] = value
            else:
                self._put_leaf(index, leaf, value)

    def put_observations(self, call: str, first: int, chosen: Array, observations: Any) -> None:
        """Takes the `chosen` of a VectorEnv's observations. Its rows start at `first`."""
        indices = np.flatnonzero(chosen)
        for leaf in self._leaves if len(indices) else ():
            values = leaf.find_batch(observations, len(chosen))[indices]
            if _needs_only_a_cast(leaf, values):
                column = self.columns[f"observation/{leaf.name}"]
                column[first + indices] = values.reshape(len(values), *leaf.shape)
                continue
            for place, index in enumerate((first + indices).tolist()):
                with blaming(call, index):
                    self._put_leaf(index, leaf, values[place, ...])

    def put_info(self, index: int, info: Mapping[Any, Any]) -> None:
        if numbers := self._info_reader.read(info):
            self.infos[index] = numbers

    def _put_leaf(self, index: int, leaf: Observation, value: Array) -> None:
        converted = leaf.convert_leaf(value)
        self._rounding.see(leaf, value, converted)
        self.columns[f"observation/{leaf.name}"][index] = converted


def _short_shape(leaf: Observation) -> tuple[int, ...] | None:
    is_vector = not leaf.picture and leaf.dtype == "float32" and len(leaf.shape) == 1
    return tuple(leaf.shape) if is_vector and leaf.shape[0] <= _MOST_CHECKED_IN_PYTHON else None


def _needs_only_a_cast(leaf: Observation, values: Array) -> bool:
    """Then thousands of vectors take no loop."""
    if leaf.picture or leaf.dtype != "float32" or values.dtype.kind not in "biuf":
        return False
    return bool((np.abs(values) <= _LARGEST).all())
