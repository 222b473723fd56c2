"""Finds where an environment says which actions are legal."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import gymnasium
from gymnasium.vector import SyncVectorEnv, VectorActionWrapper, VectorEnv

from dreamweir._arrays import Array
from dreamweir._envs.layout import Action, actions_of
from dreamweir._envs.mask_forms import MASK, MaskForms
from dreamweir._envs.settings import EnvError, Settings
from dreamweir._envs.wrappers import layers_of, workers_have

METHOD, INFO, OBSERVATION = "action_masks()", f'info["{MASK}"]', f"the observation {MASK}"
_TURN_OFF = "or set env.action_masks=false"


class MaskSource:
    """The first that the environment has of action_masks(), the observation and the info."""

    def __init__(self, env: Any, settings: Settings) -> None:
        self.place: str | None = None
        self.is_settled = True  # Otherwise the info of the first reset decides.
        self._settings = settings
        self._layers = list(layers_of(env))
        self._method: Callable[[], Any] = lambda: None
        self._is_unchecked = True
        self.forms = MaskForms(self._actions_of(env) if settings.action_masks else [])
        if not self.forms.width:
            return
        if self._find_method():
            self.place = METHOD
        elif _observes_mask(env):
            self.place = OBSERVATION
        else:
            self.is_settled = False

    def settle(self, info: Any) -> None:
        """Takes the info of a reset."""
        if not self.is_settled:
            self.is_settled = True
            self.place = INFO if _entry(info) is not None else None

    def fetch(self, observation: Any, info: Any) -> Any:
        """The mask as the environment gives it, or None. A VectorEnv gives a batch of them."""
        if self.place == METHOD:
            return self._method()
        mask = _entry(observation if self.place == OBSERVATION else info)
        if self.place is None and self.forms.width and mask is not None:
            raise EnvError(
                f"there is {INFO}, which the first reset did not give. Give it at every reset and "
                f"step, {_TURN_OFF}"
            )
        return mask if self.place else None

    def read(self, mask: Any, is_last: bool) -> Array | None:
        """The column for one environment's mask. An episode's last step need not have one."""
        if mask is None:
            if self.place and not is_last:
                raise EnvError(f"{self.place} gave an action mask before, but now gives none")
            return None
        if self._is_unchecked and self.place != METHOD:
            self._is_unchecked = False
            self._refuse_inner_mask(mask)
        try:
            return self.forms.read(mask, is_last)
        except EnvError as error:
            raise EnvError(f"{error}. Correct {self.place}, {_TURN_OFF}") from None

    def notes(self) -> list[str]:
        if self.place is None:
            if self.forms.width and any(map(_observes_mask, self._layers)):
                return [f"a wrapper hides {OBSERVATION}, so actions are NOT masked"]
            return []
        notes = [f"only legal actions are taken, as {self.place} gives them"]
        for layer in self._layers:
            if self.place == METHOD and _has_method(layer):
                break
            if isinstance(layer, gymnasium.ActionWrapper | VectorActionWrapper):
                notes.append(f"{type(layer).__name__} changes actions, and must keep them legal")
            elif workers_have(layer, "action"):
                notes.append("a wrapper in AsyncVectorEnv changes actions; the mask must fit that")
        return notes

    def _find_method(self) -> bool:
        for depth, layer in enumerate(self._layers):
            if _has_method(layer) or workers_have(layer, "action_masks"):
                if changes := self._changes_of_choices(depth):
                    raise _for_other_actions(METHOD, changes[0][0])
                pools = (one for one in self._layers[:depth] if isinstance(one, SyncVectorEnv))
                self._method = partial(_call, next(pools, layer))
                return True
        return False

    def _refuse_inner_mask(self, mask: Any) -> None:
        """A mask that does not fit the actions inside a wrapper must be that wrapper's own."""
        for wrapper, inner_actions in self._changes_of_choices(len(self._layers) - 1):
            try:
                MaskForms(inner_actions).read(mask, is_last=True)
            except EnvError:
                continue
            raise _for_other_actions(str(self.place), wrapper)

    def _changes_of_choices(self, depth: int) -> list[tuple[Any, list[Action]]]:
        """The wrappers above `depth` that change discrete actions, and the actions inside each."""
        changes = []
        for outer, inner in zip(self._layers[:depth], self._layers[1:], strict=False):
            try:
                actions = self._actions_of(inner)
            except (EnvError, AttributeError):  # The wrapper stands in for an unusable space.
                continue
            before = [one for one in actions if one.choices]
            if before and _space_of(outer, "action") != _space_of(inner, "action"):
                try:
                    after = [one for one in self._actions_of(outer) if one.choices]
                except EnvError:
                    after = []
                if before != after:
                    changes.append((outer, actions))
        return changes

    def _actions_of(self, layer: Any) -> list[Action]:
        return actions_of(_space_of(layer, "action"), self._settings, [])


def _space_of(layer: Any, kind: str) -> Any:
    return getattr(layer, f"{'single_' * isinstance(layer, VectorEnv)}{kind}_space", None)


def _observes_mask(layer: Any) -> bool:
    space = _space_of(layer, "observation")
    return isinstance(space, gymnasium.spaces.Dict) and MASK in space.spaces


def _has_method(layer: Any) -> bool:
    """A wrapper's __getattr__ may pass on an inner one, which does not count as its own."""
    return inspect.getattr_static(layer, "action_masks", None) is not None


def _call(layer: Any) -> Any:
    if not _has_method(layer):  # It is a VectorEnv, whose environments have it.
        return list(layer.call("action_masks"))
    found = layer.action_masks
    return found() if callable(found) else found


def _entry(holder: Any) -> Any:
    if isinstance(holder, list):  # A VectorEnv's infos, from DictInfoToList.
        masks = [_entry(one) for one in holder]
        return masks if any(mask is not None for mask in masks) else None
    return holder.get(MASK) if isinstance(holder, Mapping) else None


def _for_other_actions(place: str, wrapper: Any) -> EnvError:
    name = type(wrapper).__name__
    return EnvError(
        f"{name} changes the action space, but {place} is for the actions inside it. Give {name} "
        f"an action_masks() for its own actions, {_TURN_OFF}"
    )
