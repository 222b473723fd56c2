"""Turns the usual forms of an action mask into the column action_mask of environment.proto."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from dreamweir._arrays import Array, Arrays
from dreamweir._envs.layout import Action
from dreamweir._envs.settings import EnvError
from dreamweir._tensors import as_array

MASK = "action_mask"


class MaskForms:
    """A column has a boolean for each choice, with the actions in the order of their names."""

    def __init__(self, actions: Sequence[Action]) -> None:
        """`actions` are in the order of their space."""
        self._actions = list(actions)
        self._discrete = sorted((one for one in actions if one.choices), key=lambda one: one.name)
        counts = [count for action in self._discrete for count in action.choices]
        self.width = sum(counts)
        self._starts = np.cumsum([0, *counts[:-1]])  # Of each element's choices.

    def read(self, mask: Any, is_last: bool = False) -> Array:
        """Only at an episode's end may an element have no legal choice."""
        parts = dict(_read_branch(mask, self._actions, 0))
        column = np.concatenate([parts[action.name] for action in self._discrete])
        if not is_last and not self.leaves_a_choice(column):
            for action in self._discrete:
                for index, own in enumerate(_by_element(parts[action.name], action)):
                    if not own.any():
                        element = f"element {index} of " if action.shape else ""
                        raise EnvError(
                            f"the action mask leaves no legal choice for {element}action "
                            f"{action.name}, but the episode has not ended"
                        )
        return column

    def leaves_a_choice(self, column: Array) -> bool:
        return bool(np.logical_or.reduceat(column, self._starts).all())

    def allows(self, column: Array, action: Any) -> bool:
        """`action` is as the environment takes it."""
        choices = np.concatenate([leaf.recover(action).ravel() for leaf in self._discrete])
        return bool(column[self._starts + choices].all())

    def by_action(self, columns: Array) -> Arrays:
        """Splits the last axis."""
        ends = np.cumsum([sum(action.choices) for action in self._discrete])
        parts = np.split(columns, ends[:-1], -1)
        return {action.name: part for action, part in zip(self._discrete, parts, strict=False)}

    def first_legal(self, columns: Array) -> Arrays:
        """For each of a batch of columns, the first legal choice of each element."""
        parts = self.by_action(columns)
        return {
            one.name: np.stack([own.argmax(-1) for own in _by_element(parts[one.name], one)], -1)
            for one in self._discrete
        }


def split_masks(masks: Any, count: int) -> list[Any]:
    """Each environment's own mask, from those of a whole batch."""
    if masks is None:
        return [None] * count
    if isinstance(masks, Mapping):
        # Gymnasium puts _KEY beside each key of a batched info.
        keys = [key for key in masks if not (str(key)[:1] == "_" and key[1:] in masks)]
        parts = {key: split_masks(masks[key], count) for key in keys}
        return [{key: part[index] for key, part in parts.items()} for index in range(count)]
    if isinstance(masks, tuple) and any(_is_batch(part, count) for part in masks):
        return list(zip(*(split_masks(part, count) for part in masks), strict=True))
    rows = masks if isinstance(masks, list | tuple) else np.atleast_1d(as_array(masks))
    if len(rows) != count:
        raise EnvError(f"there must be {count} action masks, one each, but there are {len(rows)}")
    return list(rows)


def _is_batch(part: Any, count: int) -> bool:
    if isinstance(part, Mapping | tuple):
        inner = part.values() if isinstance(part, Mapping) else part
        return any(_is_batch(one, count) for one in inner)
    return getattr(part, "ndim", 0) > 1 and len(part) == count


def _by_element(mask: Array, action: Action) -> list[Array]:
    return np.split(mask, np.cumsum(action.choices)[:-1], -1)


def _is_nested(mask: Any) -> bool:
    return isinstance(mask, list | tuple) and any(
        one is None or isinstance(one, Mapping | list | tuple) or getattr(one, "ndim", 0)
        for one in mask
    )


def _read_branch(mask: Any, actions: list[Action], depth: int) -> Iterator[tuple[str, Array]]:
    """`actions` are the leaves of one branch of the space, `depth` keys from its root."""
    discrete = [action for action in actions if action.choices]
    if not discrete:
        return
    if mask is None:
        yield from ((one.name, np.ones(sum(one.choices), bool)) for one in discrete)
    elif len(actions[0].path) == depth:
        yield actions[0].name, _read_leaf(mask, actions[0])
    elif isinstance(mask, Mapping) or _is_nested(mask):
        parts = mask if isinstance(mask, Mapping) else dict(enumerate(mask))
        needed = list(dict.fromkeys(action.path[depth] for action in discrete))
        if not set(needed) <= set(parts) <= {action.path[depth] for action in actions}:
            raise EnvError(
                f"the action mask must have the parts {needed}, but has {list(parts)}. A part "
                "may be None, if all its choices are legal"
            )
        for key in needed:
            branch = [action for action in actions if action.path[depth] == key]
            yield from _read_branch(parts[key], branch, depth + 1)
    else:
        flat, widths = _numbers(mask), [sum(action.choices) for action in discrete]
        if flat.shape != (sum(widths),):
            raise EnvError(
                f"the action mask must be nested as the action space is, or have {sum(widths)} "
                f"entries, one for each choice, but has the shape {flat.shape}"
            )
        for action, part in zip(discrete, np.split(flat, np.cumsum(widths)[:-1]), strict=True):
            yield action.name, _booleans(part)


def _read_leaf(mask: Any, action: Action) -> Array:
    choices = action.choices
    if _is_nested(mask):
        pieces = list(_pieces(mask))
        if [piece.shape for piece in pieces] == [(count,) for count in choices]:
            return _booleans(np.concatenate(pieces))
        if len({piece.shape for piece in pieces}) > 1:
            raise EnvError(
                f"the mask of action {action.name} must have parts with the lengths {choices}, "
                f"but has {[piece.size for piece in pieces]}"
            )
    array = _numbers(mask)
    has_a_row_each = array.ndim > 1 and set(choices) == {array.shape[-1]}
    is_flat = len(choices) == 1 or array.size == max(array.shape, default=0)
    if array.size == sum(choices) and (is_flat or has_a_row_each):
        return _booleans(array.ravel())
    is_multi_binary = action.dtype == "int8" and set(choices) == {2} and bool(action.raw_shape)
    if is_multi_binary and array.size == math.prod(action.raw_shape):
        return _read_forced_bits(array.ravel(), action)
    raise EnvError(
        f"the mask of action {action.name} must have {sum(choices)} entries, one for each choice, "
        f"but has the shape {array.shape}"
    )


def _read_forced_bits(mask: Array, action: Action) -> Array:
    """Gymnasium's form for MultiBinary: 0 and 1 force that value, and 2 leaves the bit free."""
    if mask.dtype == np.bool_ or not np.isin(mask, (0, 1, 2)).all():
        raise EnvError(
            f"the mask of action {action.name} has one entry for each bit, so those must be the "
            f"integers 0 (off), 1 (on) or 2 (either), not {mask}. Or give two booleans for each "
            "bit, which say whether it may be off and whether it may be on"
        )
    return np.stack([mask != 1, mask != 0], -1).ravel()


def _pieces(mask: Any) -> Iterator[Array]:
    if _is_nested(mask):
        for part in mask:
            yield from _pieces(part)
    else:
        yield _numbers(mask)


def _numbers(mask: Any) -> Array:
    array = as_array(mask)
    if array.dtype.kind not in "biuf":
        raise EnvError(f"an action mask must be an array of booleans, but is {mask!r}")
    return array


def _booleans(mask: Array) -> Array:
    legal = mask.astype(bool)
    if mask.dtype != np.bool_ and (legal != mask).any():
        raise EnvError(f"an action mask has 1 for a legal choice and 0 for others, but is {mask}")
    return legal
