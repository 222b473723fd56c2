"""Translates between Gymnasium's nested spaces and Dreamweir's named arrays."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from gymnasium import spaces
from PIL import Image

from dreamweir._arrays import Array, Arrays
from dreamweir._envs import images
from dreamweir._envs.resizing import resize
from dreamweir._envs.settings import EnvError, Settings
from dreamweir._tensors import as_array

# A string is a key of a Dict, and a number an index of a Tuple.
Path = list[str | int]

_MOST_CHOICES = 1 << 16
_MOST_BOUNDS = 1024
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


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
    # Of an image: [height, width, channels] before any flattening, and the order of its axes that
    # gives that. The axes after the second merge, the last of them running fastest.
    picture: list[int] = field(default_factory=list)
    axes: list[int] = field(default_factory=list)
    # The values that become the bytes 0 and 255. Without them, `scale` makes bytes of other types.
    bounds: list[float] = field(default_factory=list)
    scale: float = 1
    # A layout that was stored without a method is of the first release, which had only this one.
    resize: str = "box"
    boolean: bool = False
    images_are_checked: bool = False  # The first release rounded whatever came.
    # These describe the space to a user's encoder and an ONNX model. The first release lacks them.
    raw_dtype: str = ""
    raw_bounds: list[list[str]] = field(
        default_factory=list
    )  # As text, since JSON has no infinity.

    @property
    def is_float_image(self) -> bool:
        return self.dtype == "float32" and len(self.picture) == len(self.shape) == 3

    def convert(self, observation: Any) -> Array:
        return self.convert_leaf(self.find(observation))

    def convert_leaf(self, value: Array) -> Array:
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
        if self.bounds:
            value = self._to_bytes(value)
        elif self.dtype == "uint8" and value.dtype != np.uint8:
            if self.picture and self.images_are_checked and (value != value.astype(np.uint8)).any():
                raise EnvError(
                    f"observation {self.name} is declared as bytes, but has {value.dtype} from "
                    f"{value.min()} to {value.max()}; correct its space"
                )
            value = (value * np.float32(self.scale)).round().clip(0, 255).astype(np.uint8)
        if self.picture:
            value = self._fit(value)
        return value.astype(self.dtype, copy=False).reshape(self.shape)

    def find(self, observation: Any) -> Array:
        try:
            for key in self.path:
                observation = observation[key]
            return as_array(observation)
        except (LookupError, TypeError, ValueError):
            found = list(observation) if isinstance(observation, dict) else observation
            raise EnvError(f"there is no array for observation {self.name} in {found!r}") from None

    def find_batch(self, observations: Any, count: int | None = None) -> Array:
        """This leaf of `count` observations, which are batched as a VectorEnv gives them."""
        values = self.find(observations)
        is_batch = values.ndim > 0 and list(values.shape[1:]) == self.raw_shape
        if not is_batch or count not in (None, len(values)):
            raise EnvError(
                f"observation {self.name} must be a batch of {count or 'arrays'} with the shape "
                f"{tuple(self.raw_shape)} each, but has the shape {values.shape}"
            )
        return values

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

    def _to_bytes(self, image: Array) -> Array:
        low, high = self.bounds
        if image.dtype == np.bool_:
            return image * np.uint8(255 / high)
        levels = (image.astype(np.float64) - low) * (255 / (high - low))
        rounded: Array = levels.round().clip(0, 255).astype(np.uint8)
        if levels.min() < -1 or levels.max() > 256:
            raise self.wrong_bounds(image)
        return rounded

    def wrong_bounds(self, image: Array) -> EnvError:
        return EnvError(
            f"observation {self.name} is declared from {self.bounds[0]:g} to {self.bounds[1]:g}, "
            f"but is from {image.min():g} to {image.max():g}, which would be lost as bytes; "
            "correct its bounds"
        )

    def _fit(self, image: Array) -> Array:
        image = image.astype(self.dtype, copy=False).transpose(self.axes)
        height, width, channels = self.picture
        if math.prod(image.shape[2:]) > channels:
            image = _to_grey(image.reshape(*image.shape[:2], channels, -1)[..., :3])
        image = image.reshape(*image.shape[:2], channels)
        if image.shape[:2] == (height, width):
            return image
        return resize(image, height, width, self.resize)


def _to_grey(frames: Array) -> Array:
    """`frames` are [height, width, frames, 3]."""
    if frames.dtype != np.uint8:
        return np.asarray(frames @ _LUMA)
    return np.asarray(Image.fromarray(frames.reshape(len(frames), -1, 3)).convert("L")).reshape(
        frames.shape[:3]
    )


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
        return self.convert_each(np.asarray(value)[None])[0]

    def convert_each(self, values: Array) -> list[Any]:
        if not self.shape:
            return [int(value) + self.starts[0] for value in values.tolist()]
        batch = self.convert_batch(values)
        return [batch[index, ...] for index in range(len(batch))]

    def convert_batch(self, values: Array) -> Array:
        values = values.reshape(len(values), -1)
        values = values + self.starts if self.choices else values.clip(self.low, self.high)
        return values.astype(self.dtype).reshape(len(values), *self.raw_shape)

    def recover(self, action: Any) -> Array:
        """The other way round."""
        for key in self.path:
            action = action[key]
        flat = as_array(action).ravel()
        flat = flat.astype(np.int64) - self.starts if self.choices else flat.astype(np.float32)
        return flat.reshape(self.shape)


@dataclass(frozen=True)
class Layout:
    observations: list[Observation]
    actions: list[Action]
    notes: list[str] = field(default_factory=list)  # For people: what was changed or left out.
    critic_observations: list[Observation] = field(default_factory=list)

    @property
    def all_observations(self) -> list[Observation]:
        return self.observations + self.critic_observations

    @staticmethod
    def of(observation_space: Any, action_space: Any, settings: Settings) -> "Layout":
        layout = Layout([], [])
        for space, path in _chosen(observation_space, settings, layout.notes):
            leaf = _observation(space, path, settings)
            leaf = replace(leaf, raw_dtype=space.dtype.name, raw_bounds=bounds_of(space))
            is_critics = _is_listed(path, settings.critic_observations)
            (layout.critic_observations if is_critics else layout.observations).append(leaf)
            if leaf.picture and (leaf.shape != leaf.raw_shape or leaf.dtype != space.dtype):
                layout.notes.append(
                    f"{leaf.name} is made from {space.dtype} of shape {space.shape}"
                )
        if layout.critic_observations and not layout.observations:
            raise EnvError("env.critic_observations leaves no observation for the policy")
        layout.actions.extend(actions_of(action_space, settings, layout.notes))
        for kind, leaves in (("observation", layout.all_observations), ("action", layout.actions)):
            names = [leaf.name for leaf in leaves]
            if not names or len(set(names)) < len(names):
                raise EnvError(f"there must be {kind}s, with distinct names, not {names}")
        if not any(leaf.picture for leaf in layout.all_observations):
            for key in ("image_size", "grey", "max_pool"):
                if getattr(settings, key):
                    raise EnvError(f"env.{key} needs an image, but there is {observation_space}")
        return layout

    @staticmethod
    def from_json(text: str) -> "Layout":
        tree = json.loads(text)
        for leaf in tree["observations"]:
            if "channels_first" in leaf:  # As the first release said it.
                is_first = leaf.pop("channels_first")
                leaf["axes"] = [1, 2, 0] if is_first else list(range(len(leaf["raw_shape"])))
        return Layout(
            [Observation(**leaf) for leaf in tree["observations"]],
            [Action(**leaf) for leaf in tree["actions"]],
        )

    def to_json(self) -> str:
        """Has only what a policy needs."""
        return json.dumps({key: asdict(self)[key] for key in ("observations", "actions")})

    def observe(self, observation: Any) -> Arrays:
        return {leaf.name: leaf.convert(observation) for leaf in self.observations}

    def act(self, actions: Arrays) -> Any:
        return nest([(leaf.path, leaf.convert(actions[leaf.name])) for leaf in self.actions])

    def act_each(self, actions: Arrays) -> list[Any]:
        """Takes the arrays of `act_batch`, and gives a list with the action of each environment."""
        leaves = [leaf.convert_each(actions[leaf.name]) for leaf in self.actions]
        if not self.actions[0].path:
            return leaves[0]
        paths = [leaf.path for leaf in self.actions]
        return [nest(list(zip(paths, own, strict=True))) for own in zip(*leaves, strict=True)]

    def act_batch(self, actions: Arrays) -> Any:
        """Takes and gives arrays whose first axis is that of the environments."""
        return nest([(leaf.path, leaf.convert_batch(actions[leaf.name])) for leaf in self.actions])


def actions_of(whole: Any, settings: Settings, notes: list[str]) -> list[Action]:
    """The leaves of an action space, in its own order."""
    actions = []
    for space, path in _leaves(whole, []):
        _check_kind(space, f"action {_name(path, 'space')}")
        actions.append(_action(space, path, settings, notes))
    return actions


def nest(leaves: list[tuple[Path, Any]]) -> Any:
    """Puts each value at its path, in dictionaries and tuples."""
    if not leaves[0][0]:
        return leaves[0][1]
    branches: dict[str | int, list[tuple[Path, Any]]] = {}
    for path, value in leaves:
        branches.setdefault(path[0], []).append((path[1:], value))
    nested = {key: nest(branch) for key, branch in branches.items()}
    return tuple(nested.values()) if isinstance(next(iter(nested)), int) else nested


def _leaves(space: Any, path: Path) -> Iterator[tuple[Any, Path]]:
    if isinstance(space, spaces.Dict):
        for key, inner in space.spaces.items():
            if not isinstance(key, str):
                raise EnvError(f"the keys of a Dict space must be strings, not {key!r}")
            yield from _leaves(inner, [*path, key])
    elif isinstance(space, spaces.Tuple):
        for index, inner in enumerate(space.spaces):
            yield from _leaves(inner, [*path, index])
    elif math.prod(space.shape or ()) > 0:
        yield space, path


def _check_kind(space: Any, subject: str, remedy: str = "") -> None:
    if not isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        raise EnvError(
            f"{subject} is {space}; Dreamweir takes Box, Discrete, MultiDiscrete, MultiBinary, "
            f"Dict and Tuple{remedy}"
        )


def _is_listed(path: Path, keys: Sequence[str]) -> bool:
    """Whether one of the keys names this leaf, or a branch above it."""
    return bool(path) and any(f"{_name(path, '')}.".startswith(f"{key}.") for key in keys)


def _chosen(whole: Any, settings: Settings, notes: list[str]) -> Iterator[tuple[Any, Path]]:
    """The leaves of an observation space that the policy or the critic gets."""
    leaves = list(_leaves(whole, []))
    for setting in ("observations", "critic_observations"):
        for key in getattr(settings, setting):
            if not any(_is_listed(path, [key]) for _, path in leaves):
                keys = ", ".join(_name(path, "") for _, path in leaves if path) or "none"
                raise EnvError(f"env.{setting} has {key}, but the environment's keys are: {keys}")
    for space, path in leaves:
        name = _name(path, "state")
        if settings.observations:
            if not _is_listed(path, [*settings.observations, *settings.critic_observations]):
                continue
        elif path and space.dtype is not None and space.dtype.kind in "US":
            notes.append(f"observation {name} is text, and is left out")
            continue
        _check_kind(space, f"observation {name}", ". env.observations chooses the keys to keep")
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


def bounds_of(space: Any) -> list[list[str]]:
    """The lowest and the highest value of each element, or of all if they are many."""
    if not isinstance(space, spaces.Box):
        return [["0"], ["1"]] if isinstance(space, spaces.MultiBinary) else []
    low, high = space.low.ravel(), space.high.ravel()
    if low.size > _MOST_BOUNDS or (low.min() == low.max() and high.min() == high.max()):
        low, high = low.min(keepdims=True), high.max(keepdims=True)
    return [[str(float(bound)) for bound in side] for side in (low, high)]


def _observation(space: Any, path: Path, settings: Settings) -> Observation:
    name, raw = _name(path, "state"), [int(side) for side in space.shape]
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        choices, starts = _choices(space, name)
        return Observation(name, path, raw, [sum(choices)], "uint8", choices, starts)
    is_bits = isinstance(space, spaces.MultiBinary)
    bit: Any = np.bool_
    box = spaces.Box(0, 1, raw, bit) if is_bits else space
    axes = images.find_axes(box, name, settings)
    if is_bits and (axes is None or settings.images == "version_1"):
        return Observation(name, path, raw, [math.prod(raw)], "uint8", boolean=True)
    if axes is None:
        return Observation(name, path, raw, raw, "float32", boolean=images.is_boolean(space))

    height, width, *depths = (raw[axis] for axis in axes)
    picture = [height, width, math.prod(depths)]
    if settings.image_size:
        picture[:2] = settings.image_size[0], settings.image_size[-1]
    if settings.grey and depths:
        if depths[-1] not in (1, 3, 4):
            raise EnvError(f"env.grey needs colours, but {name} has {depths[-1]} channels")
        picture[2] //= depths[-1]
    return Observation(
        name=_name(path, "state" if settings.flatten else "image"),
        path=path,
        raw_shape=raw,
        shape=[math.prod(picture)] if settings.flatten else picture,
        picture=picture,
        axes=axes,
        resize=settings.resize,
        images_are_checked=settings.images != "version_1",
        **images.find_values(box, name, settings),
    )


def _action(space: Any, path: Path, settings: Settings, notes: list[str]) -> Action:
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
        notes.append(f"action {name} is unbounded; env.action_range keeps it from {low} to {high}")
    return Action(name, path, raw, space.dtype.name, low=low.tolist(), high=high.tolist())
