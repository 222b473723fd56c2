"""The actions of one step of a batch, in the forms that its environments take."""

import functools
import math
from typing import Any

import numpy as np

from dreamweir._arrays import Arrays
from dreamweir._envs.layout import Layout


class Actions:
    def __init__(self, layout: Layout, by_name: Arrays) -> None:
        self._layout, self.by_name = layout, by_name

    @functools.cached_property
    def each(self) -> list[Any]:
        """What each environment's own `step` takes."""
        return self._layout.act_each(self.by_name)


class Unpacker:
    """Splits `packed_actions` of environment.proto into columns."""

    def __init__(self, layout: Layout, count: int) -> None:
        self._places, offset = [], 0
        for leaf in sorted(layout.actions, key=lambda leaf: leaf.name):
            shape, dtype = (count, *leaf.shape), np.dtype("<i8" if leaf.choices else "<f4")
            self._places.append((f"action/{leaf.name}", shape, dtype, offset))
            offset += math.prod(shape) * dtype.itemsize

    def __call__(self, data: bytes) -> Arrays:
        return {
            name: np.ndarray(shape, dtype, data, offset)
            for name, shape, dtype, offset in self._places
        }
