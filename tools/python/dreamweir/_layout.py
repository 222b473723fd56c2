"""Translates between Gymnasium's nested spaces and Dreamweir's named arrays."""

import json
import math
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces
from PIL import Image

from dreamweir._protocol import Array, Arrays
from dreamweir._resizing import resize
from dreamweir._settings import EnvError, Settings

# A string is a key of a Dict, and a number an index of a Tuple.
Path = list[str | int]

_MOST_CHOICES = 1 << 16
_MOST_COLOURS = 4
_SMALLEST_GREY_SIDE = 8


@dataclass(frozen=True)
class Observation:
    """One leaf of an observation space."""

    name: str
    path: Path
    raw_shape: list[int]
    shape: list[int]
    dtype: str
    # Of discrete values, which become one-hot vectors, end to end.
    choices: list[int] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    # Of an image: [height, width, channels] before any flattening, and what makes its values bytes.
    picture: list[int] = field(default_factory=list)
    scale: float = 1
    channels_first: bool = False
    # A layout that was stored without a method is of the first release, which had only this one.
    resize: str = "box"
    boolean: bool = False

    def convert(self, observation: Any) -> Array:
        value = self._find(observation)
        if value.dtype.kind not in "biuf":
            raise EnvError(f"observation {self.name} must be numbers, but is {value!r}")
        if list(value.shape) != self.raw_shape:
            raise EnvError(
                f"observation {self.name} must have the shape {tuple(self.raw_shape)}, "
                f"but has {value.shape}"
            )
        if value.dtype.kind == "f":
            with np.errstate(over="ignore"):
                finite = np.isfinite(value.astype(np.float32))
            if not finite.all():
                place = tuple(np.argwhere(~finite)[0].tolist())
                raise EnvError(
                    f"observation {self.name} must be finite, but has {value[place]} at {place}"
                )
        if self.choices:
            return self._one_hot(value.ravel())
        if self.dtype == "uint8" and value.dtype != np.uint8:
            value = (value * np.float32(self.scale)).round().clip(0, 255).astype(np.uint8)
        if self.picture:
            value = self._fit(value)
        return value.astype(self.dtype, copy=False).reshape(self.shape)

    def _find(self, observation: Any) -> Array:
        try:
            for key in self.path:
                observation = observation[key]
            return np.asarray(observation)
        except (LookupError, TypeError, ValueError):
            found = list(observation) if isinstance(observation, dict) else observation
            raise EnvError(f"there is no array for observation {self.name} in {found!r}") from None

    def _one_hot(self, values: Array) -> Array:
        vector = np.zeros(self.shape, np.uint8)
        offset = 0
        for value, start, count in zip(values.tolist(), self.starts, self.choices, strict=True):
            if value != int(value) or not start <= value < start + count:
                raise EnvError(
                    f"observation {self.name} must be from {start} to {start + count - 1}, "
                    f"but is {value}"
                )
            vector[offset + int(value) - start] = 1
            offset += count
        return vector

    def _fit(self, image: Array) -> Array:
        image = np.atleast_3d(np.moveaxis(image, 0, -1) if self.channels_first else image)
        height, width, channels = self.picture
        if image.shape[2] > channels:
            image = np.atleast_3d(np.asarray(Image.fromarray(image[..., :3]).convert("L")))
        if image.shape[:2] == (height, width):
            return image
        return resize(image, height, width, self.resize)


@dataclass(frozen=True)
class Action:
    """One leaf of an action space. Dreamweir sees it flat, with choices counted from 0."""

    name: str
    path: Path
    raw_shape: list[int]
    dtype: str
    choices: list[int] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    low: list[float] = field(default_factory=list)
    high: list[float] = field(default_factory=list)

    @property
    def shape(self) -> list[int]:
        return [] if self.choices and not self.raw_shape else [math.prod(self.raw_shape)]

    def convert(self, value: Array) -> Any:
        if not self.shape:
            return int(value) + self.starts[0]
        value = value + self.starts if self.choices else value.clip(self.low, self.high)
        return value.astype(self.dtype).reshape(self.raw_shape)

    def recover(self, action: Any) -> Array:
        """The other way round."""
        for key in self.path:
            action = action[key]
        flat: Array = np.ravel(action)
        flat = flat.astype(np.int64) - self.starts if self.choices else flat.astype(np.float32)
        return flat.reshape(self.shape)


@dataclass(frozen=True)
class Layout:
    observations: list[Observation]
    actions: list[Action]

    @staticmethod
    def of(observation_space: Any, action_space: Any, settings: Settings) -> "Layout":
        layout = Layout(
            [_observation(*leaf, settings) for leaf in _leaves(observation_space, [])],
            [_action(*leaf, settings) for leaf in _leaves(action_space, [])],
        )
        for kind, leaves in (("observation", layout.observations), ("action", layout.actions)):
            names = [leaf.name for leaf in leaves]
            if not names or len(set(names)) < len(names):
                raise EnvError(f"there must be {kind}s, with distinct names, not {names}")
        if not any(leaf.picture for leaf in layout.observations):
            for key in ("image_size", "grey", "max_pool"):
                if getattr(settings, key):
                    raise EnvError(f"env.{key} needs an image, but there is {observation_space}")
        return layout

    @staticmethod
    def from_json(text: str) -> "Layout":
        tree = json.loads(text)
        return Layout(
            [Observation(**leaf) for leaf in tree["observations"]],
            [Action(**leaf) for leaf in tree["actions"]],
        )

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def observe(self, observation: Any) -> Arrays:
        return {leaf.name: leaf.convert(observation) for leaf in self.observations}

    def act(self, actions: Arrays) -> Any:
        return _nest([(leaf.path, leaf.convert(actions[leaf.name])) for leaf in self.actions])


def _nest(leaves: list[tuple[Path, Any]]) -> Any:
    if not leaves[0][0]:
        return leaves[0][1]
    branches: dict[str | int, list[tuple[Path, Any]]] = {}
    for path, value in leaves:
        branches.setdefault(path[0], []).append((path[1:], value))
    nested = {key: _nest(branch) for key, branch in branches.items()}
    return tuple(nested.values()) if 0 in nested else nested


def _leaves(space: Any, path: Path) -> Iterator[tuple[Any, Path]]:
    if isinstance(space, spaces.Dict):
        for key, inner in space.spaces.items():
            if not isinstance(key, str):
                raise EnvError(f"the keys of a Dict space must be strings, not {key!r}")
            yield from _leaves(inner, [*path, key])
    elif isinstance(space, spaces.Tuple):
        for index, inner in enumerate(space.spaces):
            yield from _leaves(inner, [*path, index])
    elif not isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        raise EnvError(
            f"{_name(path, 'a space')} is {space}; Dreamweir takes Box, Discrete, MultiDiscrete, "
            "MultiBinary, Dict and Tuple"
        )
    elif math.prod(space.shape or ()) > 0:
        yield space, path


def _name(path: Path, alone: str) -> str:
    return ".".join(map(str, path)) or alone


def _choices(space: Any, name: str) -> tuple[list[int], list[int]]:
    """The count and the first value of each element of a discrete space."""
    if isinstance(space, spaces.Discrete):
        counts, starts = [int(space.n)], [int(space.start)]
    elif isinstance(space, spaces.MultiDiscrete):
        counts, starts = space.nvec.ravel().tolist(), space.start.ravel().tolist()
    elif isinstance(space, spaces.MultiBinary):
        counts, starts = [2] * math.prod(space.shape), [0] * math.prod(space.shape)
    else:
        starts = [int(low) for low in space.low.ravel()]
        counts = [int(high) - low + 1 for high, low in zip(space.high.ravel(), starts, strict=True)]
    if sum(counts) > _MOST_CHOICES:
        raise EnvError(f"{name} has {sum(counts)} choices; the most is {_MOST_CHOICES}")
    return counts, starts


def _observation(space: Any, path: Path, settings: Settings) -> Observation:
    name, raw = _name(path, "state"), [int(side) for side in space.shape]
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        choices, starts = _choices(space, name)
        return Observation(name, path, raw, [sum(choices)], "uint8", choices, starts)
    if isinstance(space, spaces.MultiBinary):
        return Observation(name, path, raw, [math.prod(raw)], "uint8", boolean=True)
    boolean = space.dtype.kind in "biu" and (space.low == 0).all() and (space.high == 1).all()
    if not _is_image(space):
        return Observation(name, path, raw, raw, "float32", boolean=bool(boolean))

    first = len(raw) == 3 and (
        settings.channels == "first"
        or (settings.channels == "auto" and raw[0] <= _MOST_COLOURS < raw[2])
    )
    picture = [*raw[1:], raw[0]] if first else [*raw, 1][:3]
    if settings.image_size:
        picture[:2] = settings.image_size[0], settings.image_size[-1]
    if settings.grey:
        if picture[2] not in (1, 3, 4):
            raise EnvError(f"env.grey needs colours, but {name} has {picture[2]} channels")
        picture[2] = 1
    # Flat, true stays 1: a vector is not divided by 255 as an image is.
    unit = space.high.max() == 1 and not (settings.flatten and space.dtype == np.bool_)
    return Observation(
        name=_name(path, "state" if settings.flatten else "image"),
        path=path,
        raw_shape=raw,
        shape=[math.prod(picture)] if settings.flatten else picture,
        dtype="uint8",
        picture=picture,
        scale=255 if unit else 1,
        channels_first=first,
        resize=settings.resize,
        boolean=space.dtype == np.bool_ and not settings.image_size and not settings.grey,
    )


def _is_image(space: Any) -> bool:
    shape = space.shape
    if len(shape) == 2:
        return bool(space.dtype == np.uint8 and min(shape) >= _SMALLEST_GREY_SIDE)
    if len(shape) != 3:
        return False
    if space.dtype in (np.uint8, np.bool_):
        return True
    coloured = min(shape[0], shape[2]) <= _MOST_COLOURS and shape[1] >= _SMALLEST_GREY_SIDE
    return bool(coloured and (space.low == 0).all() and space.high.max() in (1, 255))


def _action(space: Any, path: Path, settings: Settings) -> Action:
    name, raw = _name(path, "action"), [int(side) for side in space.shape]
    if space.dtype.kind != "f":
        return Action(name, path, raw, space.dtype.name, *_choices(space, name))
    # Many environments write "unbounded" as the largest float.
    low, high = (
        np.where(np.abs(bound) < 1e30, bound, np.nan).ravel() for bound in (space.low, space.high)
    )
    if np.isnan(low + high).any():
        reach = settings.action_range
        low = np.where(np.isnan(low), np.where(np.isnan(high), -reach, high - 2 * reach), low)
        high = np.where(np.isnan(high), low + 2 * reach, high)
        print(
            f"warning: action {name} is unbounded; env.action_range keeps it from {low} to {high}",
            file=sys.stderr,
        )
    return Action(name, path, raw, space.dtype.name, low=low.tolist(), high=high.tolist())
