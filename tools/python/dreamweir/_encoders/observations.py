"""Gives a user's module the observations as the environment gave them, from a row's columns."""

import math
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
import torch
from google.protobuf.json_format import MessageToDict
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from dreamweir._envs.layout import Observation, bounds_of, nest
from dreamweir._policies.exports import layout_of
from dreamweir._protocol import get_arrays, v1

_MOST_DEVIATIONS = 10  # As in common/rl/normalizer.cc.


class Column:
    """One observation, which a row holds as spaces.json says, with any frames stacked."""

    def __init__(self, leaf: Observation, request: "v1.EncoderRequest") -> None:
        self.leaf = leaf
        self._frames = request.frame_stack
        self._is_image = leaf.name in request.spaces.float_images or (
            leaf.dtype == "uint8" and len(leaf.shape) == 3
        )
        is_quantity = not self._is_image and leaf.name not in request.spaces.discrete
        self._is_normalized = request.normalized and is_quantity
        self.examples = get_arrays(request.examples)[leaf.name]
        self._shape = self._find_shape()
        self._dtype = self._find_dtype()

    def space(self) -> Any:
        leaf = self.leaf
        if leaf.choices and not leaf.raw_shape:
            one: Any = spaces.Discrete(leaf.choices[0], start=leaf.starts[0])
        elif leaf.choices:
            counts, starts = (np.reshape(own, self._shape) for own in (leaf.choices, leaf.starts))
            one = spaces.MultiDiscrete(counts, start=starts)
        else:
            low, high = (np.broadcast_to(bound, self._shape) for bound in self._bounds())
            dtype: Any = self._dtype
            one = spaces.Box(low.astype(dtype), high.astype(dtype), self._shape, dtype)
        return one if self._frames == 1 else batch_space(one, self._frames)

    def example(self, rows: int) -> Any:
        """Returns a batch of this column."""
        count = rows * self._frames
        frames = torch.tensor(self.examples[np.arange(count) % len(self.examples)])
        frames = frames.unflatten(0, (rows, self._frames))
        if self._is_normalized:
            frames = frames.float().clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        if self._frames == 1:
            return frames[:, 0].contiguous()
        return frames.movedim(1, 3).flatten(3) if self._is_image else frames.flatten(1)

    def vary(self, column: Any) -> Any:
        """Returns other observations, whose whole numbers stay within their range."""
        if column.is_floating_point():
            return column + torch.rand_like(column) / 4
        return column.roll(1, -1) if self.leaf.choices else column // 2

    def restore(self, column: Any) -> Any:
        """Undoes Observation.convert, except for resizing and grey."""
        leaf, rows = self.leaf, column.shape[0]
        if self._frames > 1 and self._is_image:
            column = column.unflatten(3, (self._frames, -1)).movedim(3, 1)
        leading = [rows] if self._frames == 1 else [rows, self._frames]
        if leaf.choices:
            vectors = column.reshape(*leading, -1).split(leaf.choices, -1)
            choices = [one.argmax(-1) + at for one, at in zip(vectors, leaf.starts, strict=True)]
            return torch.stack(choices, -1).reshape(*leading, *self._shape)
        if not self._is_normalized and (leaf.bounds or leaf.scale != 1):
            low, high = leaf.bounds or (0, 255 / leaf.scale)
            column = column * ((high - low) / 255) + low
            column = column if self._dtype == "float32" else column.round()
        axes = leaf.axes if self._has_own_axes() else range(len(self._shape))
        column = column.reshape(*leading, *(self._shape[axis] for axis in axes))
        order = [*range(len(leading)), *(np.argsort(axes) + len(leading)).tolist()]
        # The module may change its input in place.
        return column.permute(order).to(getattr(torch, self._dtype), copy=True)

    def _has_own_axes(self) -> bool:
        """With env.flatten, an image stays a vector."""
        return bool(self.leaf.picture) and self.leaf.shape == self.leaf.picture

    def _find_shape(self) -> tuple[int, ...]:
        leaf = self.leaf
        if not self._has_own_axes():
            return tuple(leaf.shape if leaf.picture else leaf.raw_shape)
        height, width, channels = leaf.picture
        depths = [leaf.raw_shape[axis] for axis in leaf.axes[2:]]
        if math.prod(depths) > channels:
            depths[-1] = 1
        sides = [height, width, *depths]
        return tuple(sides[place] for place in np.argsort(leaf.axes))

    def _find_dtype(self) -> str:
        leaf = self.leaf
        raw = np.dtype(leaf.raw_dtype or leaf.dtype)
        is_resampled = math.prod(self._shape) != math.prod(leaf.raw_shape)
        if raw.kind == "f" or self._is_normalized or (is_resampled and raw != leaf.dtype):
            return "float32"
        return raw.name if raw.name in ("bool", "uint8") else "int64"

    def _bounds(self) -> tuple[Any, Any]:
        if self._is_normalized:
            return -_MOST_DEVIATIONS, _MOST_DEVIATIONS
        if not self.leaf.raw_bounds:
            return (0, 255) if self._dtype == "uint8" else (-np.inf, np.inf)
        low, high = (np.array(side, np.float64) for side in self.leaf.raw_bounds)
        if self._dtype == "int64":
            low, high = (side.clip(-(2.0**62), 2.0**62) for side in (low, high))
        if low.size != math.prod(self._shape):
            return low.min(), high.max()
        return low.reshape(self._shape), high.reshape(self._shape)


def columns_of(request: "v1.EncoderRequest") -> list[Column]:
    described = MessageToDict(request.spaces, preserving_proto_field_name=True)
    leaves = layout_of(described).observations
    if request.built_in in gymnasium.registry:  # It has the bounds of Gymnasium's.
        bounds = bounds_of(gymnasium.make(request.built_in).observation_space)
        leaves = [replace(leaf, raw_bounds=bounds) for leaf in leaves]
    return [Column(leaf, request) for leaf in leaves]


def observation_space(columns: list[Column]) -> Any:
    def combine(branch: Any) -> Any:
        if isinstance(branch, dict):
            return spaces.Dict([(key, combine(one)) for key, one in branch.items()])
        return spaces.Tuple(map(combine, branch)) if isinstance(branch, tuple) else branch

    return combine(nest([(column.leaf.path, column.space()) for column in columns]))
