"""Acts with the file that `dreamweir export` writes. ONNX Runtime does the computing."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dreamweir._arrays import Array, Arrays
from dreamweir._envs.factories import PICKLED
from dreamweir._envs.make import make_env
from dreamweir._envs.mask_forms import MASK, MaskForms, split_masks
from dreamweir._envs.settings import EnvError, Settings
from dreamweir._envs.trust import why_untrusted
from dreamweir._policies.exports import GREEDY, SAMPLE, layout_of, read_export
from dreamweir._policies.graph import STATE, PolicyGraph
from dreamweir._tensors import as_array

# What a policy remembers of an episode.
State = Mapping[str, Array]


class Policy:
    def __init__(self, path: str | os.PathLike[str], seed: int | None = None) -> None:
        """`path` is an export, or a run's directory, which is exported if it has to be."""
        export = read_export(path)
        self.settings: dict[str, Any] = export.settings
        self.spaces: dict[str, Any] = export.spaces
        self._export = export
        self._directory = export.path.absolute().parent
        self._layout = layout_of(self.spaces)
        self._masks = MaskForms(self._layout.actions)
        self._needs_mask = bool(self.spaces.get(MASK))
        self._graphs: dict[str, PolicyGraph] = {}
        self._random = np.random.default_rng(seed)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_graphs": {}}  # A session cannot be copied, and is made again.

    def act(
        self,
        observation: Any,
        state: State | None = None,
        reward: float = 0,
        greedy: bool = True,
        action_mask: Any = None,
    ) -> tuple[Any, State]:
        """Takes an observation as the environment gives it, and returns an action as it takes one.

        `state` is None at an episode's start, and then what the last call returned. `reward` is the
        one that came with the observation. `action_mask` says which actions are legal, in any form
        that an environment may give. It is not needed if the observation has it.
        """
        try:
            seen = self._layout.observe(observation)
            legal = self._read_mask(self._find_mask(observation, action_mask))
        except EnvError as error:
            raise ValueError(str(error)) from None
        actions, after = self._step([seen], [state], [as_array(reward).item()], [legal], greedy)
        return self._layout.act({name: batch[0] for name, batch in actions.items()}), after[0]

    def act_batch(
        self,
        observations: Any,
        states: Sequence[State | None] | None = None,
        rewards: Any = 0,
        is_first: Any = False,
        greedy: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, list[State]]:
        """Like `act`, for observations, actions and masks that are batched as a VectorEnv's are.

        `states` is None at first, and then the list that the last call returned. An episode starts
        wherever `is_first` is true, or the state is None. A mask without any legal choice is taken
        for that of an episode's last observation, whose action does not count.
        """
        try:
            seen = self._observe_batch(observations)
            masks = split_masks(self._find_mask(observations, action_masks), len(seen))
            legal = [self._read_mask(mask, may_be_last=True) for mask in masks]
        except EnvError as error:
            raise ValueError(str(error)) from None
        count = len(seen)
        before = [None] * count if states is None else states
        if isinstance(before, Mapping) or len(before) != count:
            raise ValueError(f"states must be a list of {count}, one for each observation")
        rewards = _one_each(rewards, count, "rewards")
        is_first = _one_each(is_first, count, "is_first")
        before = [None if first else state for first, state in zip(is_first, before, strict=True)]
        actions, after = self._step(seen, before, rewards, legal, greedy)
        return self._layout.act_batch(actions), after

    def make_env(self, drawn: bool = False, trust: bool = False, num_envs: int = 1) -> Any:
        """The environment, with the wrappers, action repeat and other settings of training.

        For a built-in one, this is Gymnasium's of the same id. With `drawn`, it renders arrays.
        A module that the file names must have been imported already, unless you `trust` the file.
        The result is a Gymnasium Env, or a VectorEnv if the factory makes one. A factory that takes
        `num_envs` gets that.
        """
        settings = Settings.parse(self.settings["env"])
        if settings.id.startswith("grpc://"):
            raise ValueError(f"the environment was served at {settings.id}; make it yourself")
        beside = self._directory / "env.pickle"
        if settings.id == PICKLED and not os.path.isfile(settings.pickle):
            if not beside.is_file():
                raise ValueError(f"its factory is the run's env.pickle; copy that to {beside}")
            settings = replace(settings, pickle=str(beside))
        try:
            if not trust and (objection := why_untrusted(settings)):
                raise ValueError(f"{objection}call make_env(trust=True)")
            return make_env(settings, drawn, num_envs)
        except EnvError as error:
            raise ValueError(str(error)) from None

    def _observe_batch(self, observations: Any) -> list[Arrays]:
        leaves = self._layout.observations
        count = len(leaves[0].find_batch(observations))
        if not count:
            raise ValueError("the batch of observations is empty")
        batches = [(leaf, leaf.find_batch(observations, count)) for leaf in leaves]
        return [
            {leaf.name: leaf.convert_leaf(values[index, ...]) for leaf, values in batches}
            for index in range(count)
        ]

    def _find_mask(self, observation: Any, given: Any) -> Any:
        if given is None and self._needs_mask and isinstance(observation, Mapping):
            return observation.get(MASK)
        return given

    def _read_mask(self, mask: Any, may_be_last: bool = False) -> Array | None:
        if mask is None and self._needs_mask:
            raise ValueError(
                "this policy was trained with action masks, but got none. Pass what the "
                'environment has in action_masks() or info["action_mask"], as action_mask to act '
                "or as action_masks to act_batch"
            )
        if mask is None or not self._masks.width:
            return None
        column = self._masks.read(mask, may_be_last)
        return column if self._masks.leaves_a_choice(column) else np.ones_like(column)

    def _step(
        self,
        seen: list[Arrays],
        states: Sequence[State | None],
        rewards: list[float],
        legal: list[Array | None],
        greedy: bool,
    ) -> tuple[Arrays, list[State]]:
        mode = GREEDY if greedy else SAMPLE
        if mode not in self._graphs:
            self._graphs[mode] = PolicyGraph(self._export, mode)
        graph = self._graphs[mode]
        initial = graph.initial_state()
        anything = np.ones(self._masks.width, bool)
        given = {
            "is_first": np.array([state is None for state in states]),
            "reward": np.array(rewards),
            MASK: np.array([anything if mask is None else mask for mask in legal]),
        }
        for name in seen[0]:
            given[f"observation/{name}"] = np.array([one[name] for one in seen])
        for name, zeros in initial.items():
            given[STATE + name] = np.array([(state or {}).get(name, zeros) for state in states])
        results = graph.run(given, len(seen), self._random)
        after: list[State] = [
            {name: results[f"next_{STATE}{name}"][index] for name in initial}
            for index in range(len(seen))
        ]
        return {one.name: results[f"action/{one.name}"] for one in self._layout.actions}, after


def _one_each(values: Any, count: int, name: str) -> list[Any]:
    array = as_array(values)
    if array.ndim and array.size != count:
        raise ValueError(f"{name} must have {count} entries, but has the shape {array.shape}")
    return list(np.broadcast_to(array.ravel(), count).tolist())
