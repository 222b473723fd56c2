"""Acts with the file that `dreamweir export` writes. It needs nothing but NumPy to compute."""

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
from dreamweir._policies.agents import AGENTS, ActorCritic
from dreamweir._policies.dreamer import Dreamer
from dreamweir._policies.exports import layout_of, read_export
from dreamweir._policies.networks import Step, normalize
from dreamweir._policies.recognition import check_actor_critic
from dreamweir._tensors import as_array

# What a policy remembers of an episode.
State = Mapping[str, Array]


class Policy:
    def __init__(self, path: str | os.PathLike[str], seed: int | None = None) -> None:
        """`path` is an export, or a run's directory, which is exported if it has to be."""
        export = read_export(path)
        path, weights = export.path, export.weights
        self.settings: dict[str, Any] = export.settings
        self.spaces: dict[str, Any] = export.spaces
        ((agent, spec),) = self.settings["agent"].items()
        self._directory = export.path.absolute().parent
        self._layout = layout_of(self.spaces)
        self._actions = sorted(self._layout.actions, key=lambda action: action.name)
        self._masks = MaskForms(self._layout.actions)
        self._needs_mask = bool(self.spaces.get(MASK))
        self._weights = weights
        self._images = set(self.spaces.get("float_images", ())) | {
            leaf.name
            for leaf in self._layout.observations
            if leaf.dtype == "uint8" and len(leaf.shape) == 3
        }
        discrete = set(self.spaces.get("discrete", ()))
        is_mask_unseen = self._needs_mask and MASK not in self.spaces["observations"]
        if is_mask_unseen:
            discrete.add(MASK)
            self._images.discard(MASK)
        if agent not in AGENTS:
            blank = {one.name: np.zeros(one.shape, one.dtype) for one in self._layout.observations}
            try:
                check_actor_critic(spec, weights, self._flatten_vectors(blank), self._actions)
            except ValueError as error:
                raise ValueError(
                    f"{path} is of the agent {agent}, which this release of the dreamweir package "
                    f"does not know, and cannot run as a plain actor-critic: {error}"
                ) from None
        make_agent = AGENTS.get(agent, ActorCritic)
        self._agent = make_agent(spec | {"discrete": discrete}, weights, self._actions)
        self._random = np.random.default_rng(seed)
        self._encodes_mask = is_mask_unseen and isinstance(self._agent, Dreamer)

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
        actions, after = self._step(seen, state, as_array(reward).item(), greedy, legal)
        return self._layout.act(actions), after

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
        steps = [
            self._step(seen[i], None if is_first[i] else before[i], rewards[i], greedy, legal[i])
            for i in range(count)
        ]
        actions = {name: np.stack([own[name] for own, _ in steps]) for name in steps[0][0]}
        return self._layout.act_batch(actions), [after for _, after in steps]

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
        self, seen: Arrays, state: State | None, reward: float, greedy: bool, legal: Array | None
    ) -> tuple[Arrays, State]:
        if self._encodes_mask and legal is not None:
            seen = seen | {MASK: legal.astype(np.uint8)}
        observations = normalize(self._flatten_vectors(seen), self._weights)
        width = sum(sum(action.choices) + len(action.low) for action in self._actions)
        after = dict(state or {})
        previous = after.get("action", np.zeros(width, np.float32))
        step = Step(observations, previous, reward if state else 0, after, self._random, greedy)
        if legal is not None:
            step = replace(step, legal=self._masks.by_action(legal))
        after["action"] = self._agent(step)
        return self._decode(after["action"]), after

    def _flatten_vectors(self, seen: Arrays) -> Arrays:
        return {name: one if name in self._images else one.ravel() for name, one in seen.items()}

    def _decode(self, vector: Array) -> Arrays:
        actions: Arrays = {}
        for action in self._actions:
            own, vector = np.split(vector, [sum(action.choices) + len(action.low)])
            if action.choices:
                parts = np.split(own, np.cumsum(action.choices)[:-1])
                actions[action.name] = np.reshape([part.argmax() for part in parts], action.shape)
            else:
                low, high = np.array(action.low), np.array(action.high)
                actions[action.name] = low + (own + 1) / 2 * (high - low)
        return actions


def _one_each(values: Any, count: int, name: str) -> list[Any]:
    array = as_array(values)
    if array.ndim and array.size != count:
        raise ValueError(f"{name} must have {count} entries, but has the shape {array.shape}")
    return list(np.broadcast_to(array.ravel(), count).tolist())
