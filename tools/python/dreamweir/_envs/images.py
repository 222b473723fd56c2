"""Tells which arrays are images, where their channels lie, and how their values are kept."""

from typing import Any

import numpy as np

from dreamweir._envs.settings import EnvError, Settings

_MOST_COLOURS = 4
# The least sides of an image: with env.channels; of bytes; of a matrix that is not square.
_LEAST_NAMED, _LEAST, _LEAST_OBLONG = 4, 8, 32


def find_axes(space: Any, name: str, settings: Settings) -> list[int] | None:
    """The order that puts an image's height and width first. None if it is no image."""
    shape = space.shape
    if settings.images == "version_1":
        return _axes_of_version_1(space, settings)
    if not 2 <= len(shape) <= 4:
        return None
    places = _places_of_plane(shape, settings.channels)
    if not _is_image(space, places, settings.channels):
        if _is_image(space, _places_of_plane(shape, "auto"), "auto") and not settings.flatten:
            raise EnvError(
                f"observation {name} has the shape {shape}, so its channels are not "
                f"{settings.channels}; change or remove env.channels"
            )
        return None
    if len(places) > 1 and not settings.flatten:
        raise EnvError(
            f"observation {name} has the shape {shape}, which does not tell where its channels "
            "are; set env.channels to first or last, or env.flatten if it is no image"
        )
    plane = [places[0], places[0] + 1]
    return plane + [axis for axis in range(len(shape)) if axis not in plane]


def _places_of_plane(shape: tuple[int, ...], channels: str) -> list[int]:
    """Where the height may lie, with the width after it."""
    last = len(shape) - 2
    if last == 0 or channels == "first":
        return [last]
    if channels == "last":
        return [last - 1]
    if last == 1 and min(shape[0], shape[2]) <= _MOST_COLOURS < shape[1]:
        return [0] if shape[2] <= _MOST_COLOURS else [1]
    sides = [min(shape[at : at + 2]) for at in range(last + 1)]
    square = [at for at in range(last + 1) if shape[at] == shape[at + 1] > 1]
    if last == 1 and len(square) == 1:
        return square
    if last == 1 and shape[2] <= min(_MOST_COLOURS, shape[0]):
        return [0]
    # Channels and frames are far fewer than a side's pixels.
    large = [at for at, side in enumerate(sides) if 2 * side > max(sides)]
    return [at for at in large if at in square] or large


def _is_image(space: Any, places: list[int], channels: str) -> bool:
    side = max(min(space.shape[at : at + 2]) for at in places)
    if channels != "auto" and side >= _LEAST_NAMED:
        return True
    is_narrow = space.dtype == np.uint8 or is_boolean(space)
    if len(space.shape) > 2:
        return (is_narrow and (len(space.shape) == 3 or side >= _LEAST_NAMED)) or side >= _LEAST
    if is_narrow or space.dtype == np.uint16:
        return bool(side >= _LEAST)
    # A table of features has columns with units, and often bounds, of their own.
    is_uniform = np.all(space.low == space.low.flat[0]) and np.all(space.high == space.high.flat[0])
    is_square = space.shape[0] == space.shape[1]
    return bool(is_uniform and side >= (2 * _LEAST if is_square else _LEAST_OBLONG))


def _axes_of_version_1(space: Any, settings: Settings) -> list[int] | None:
    shape = space.shape
    if len(shape) == 2:
        return [0, 1] if space.dtype == np.uint8 and min(shape) >= _LEAST else None
    if len(shape) != 3:
        return None
    is_coloured = min(shape[0], shape[2]) <= _MOST_COLOURS and shape[1] >= _LEAST
    is_scaled = (space.low == 0).all() and space.high.max() in (1, 255)
    if space.dtype not in (np.uint8, np.bool_) and not (is_coloured and is_scaled):
        return None
    is_first = shape[0] <= _MOST_COLOURS < shape[2]
    is_first = is_first if settings.channels == "auto" else settings.channels == "first"
    return [1, 2, 0] if is_first else [0, 1, 2]


def is_boolean(space: Any) -> bool:
    return bool(space.dtype.kind in "biu" and (space.low == 0).all() and (space.high == 1).all())


def find_values(space: Any, name: str, settings: Settings) -> dict[str, Any]:
    """The fields of an Observation that say how an image's values are kept."""
    is_changed = bool(settings.image_size or settings.grey)
    if settings.images == "version_1":
        # Flat, true stays 1: a vector is not divided by 255 as an image is.
        is_unit = space.high.max() == 1 and not (settings.flatten and space.dtype == np.bool_)
        is_binary = space.dtype == np.bool_ and not is_changed
        return {"dtype": "uint8", "scale": 255 if is_unit else 1, "boolean": is_binary}
    low, high = float(space.low.min()), float(space.high.max())
    if is_boolean(space):
        bounds = [0, 255] if settings.flatten and not is_changed else [0, 1]
        return {"dtype": "uint8", "bounds": bounds, "boolean": not is_changed}
    if space.dtype == np.uint8 and high >= 128:
        return {"dtype": "uint8"}
    if settings.images == "exact":
        return {"dtype": "float32"}
    if not 0 < high - low < 1e30:
        raise EnvError(
            f"observation {name} must become bytes, for env.images, so it needs finite bounds, "
            f"not {low} to {high}"
        )
    return {"dtype": "uint8", "bounds": [low, high]}
