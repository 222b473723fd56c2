"""Acts with the file that `dreamweir export` writes. It needs nothing but NumPy to compute."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import safetensors

from dreamweir._arrays import Array, Arrays
from dreamweir._envs.layout import Action, Layout, Observation
from dreamweir._envs.make import make_env
from dreamweir._envs.settings import EnvError, Settings, with_integers
from dreamweir._policies.agents import AGENTS, ActorCritic
from dreamweir._policies.networks import Step, normalize
from dreamweir._policies.recognition import check_actor_critic

# What a policy remembers of an episode.
State = Mapping[str, Array]

FORMAT_VERSION = 2
SETTINGS_VERSION = 2
_LARGEST_HEADER = 16 << 20


class Policy:
    def __init__(self, path: str | os.PathLike[str], seed: int | None = None) -> None:
        """`path` is an export, or the directory of a run that has been exported since it ended."""
        if Path(path).is_dir():
            path = _export_of(Path(path))
        _check_header(path)
        try:
            with safetensors.safe_open(path, "np") as file:
                metadata = file.metadata() or {}
                weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except safetensors.SafetensorError as error:
            raise ValueError(f"{path} is damaged: {error}") from None
        if "settings" not in metadata:
            raise ValueError(f"{path} is no exported policy; make one with dreamweir export")
        self.settings: dict[str, Any] = json.loads(metadata["settings"])
        ((agent, spec),) = self.settings["agent"].items()
        if (
            int(metadata["format_version"]) > FORMAT_VERSION
            or self.settings.get("settings_version", 1) > SETTINGS_VERSION
        ):
            raise ValueError(f"{path} needs a later release of the dreamweir package")
        if "settings_version" not in self.settings:
            _migrate(self.settings["env"], spec)
        self.spaces: dict[str, Any] = json.loads(metadata["spaces"])
        self._layout = _layout_of(self.spaces)
        self._actions = sorted(self._layout.actions, key=lambda action: action.name)
        self._weights = weights
        self._images = set(self.spaces.get("float_images", ())) | {
            leaf.name
            for leaf in self._layout.observations
            if leaf.dtype == "uint8" and len(leaf.shape) == 3
        }
        discrete = set(self.spaces.get("discrete", ()))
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

    def act(
        self, observation: Any, state: State | None = None, reward: float = 0, greedy: bool = True
    ) -> tuple[Any, State]:
        """Takes an observation as the environment gives it, and returns an action as it takes one.

        `state` is None at an episode's start, and then what the last call returned. `reward` is the
        one that came with the observation.
        """
        try:
            seen = self._layout.observe(observation)
        except EnvError as error:
            raise ValueError(str(error)) from None
        observations = normalize(self._flatten_vectors(seen), self._weights)
        width = sum(sum(action.choices) + len(action.low) for action in self._actions)
        after = dict(state or {})
        previous = after.get("action", np.zeros(width, np.float32))
        step = Step(observations, previous, reward if state else 0, after, self._random, greedy)
        after["action"] = self._agent(step)
        return self._layout.act(self._decode(after["action"])), after

    def make_env(self, drawn: bool = False, trust: bool = False) -> gymnasium.Env[Any, Any]:
        """The environment, with the action repeat and other settings of training.

        For a built-in one, this is Gymnasium's of the same id. With `drawn`, it renders arrays.
        A module that the file names must have been imported already, unless you `trust` the file.
        """
        settings = Settings.parse(self.settings["env"])
        module = settings.id.rpartition(":")[0]
        if settings.id.startswith("grpc://"):
            raise ValueError(f"the environment was served at {settings.id}; make it yourself")
        if module and module not in sys.modules and not trust:
            raise ValueError(
                f"the file names the module {module}, and importing it would run its code. If you "
                "agree to that, import it yourself, or call make_env(trust=True)"
            )
        try:
            return make_env(settings, drawn)
        except EnvError as error:
            raise ValueError(str(error)) from None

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


def _check_header(path: str | os.PathLike[str]) -> None:
    with open(path, "rb") as file:
        if int.from_bytes(file.read(8), "little") > _LARGEST_HEADER:
            raise ValueError(f"{path} is damaged: its header claims more than 16MiB")


def _export_of(run: Path) -> Path:
    export = run / "policy.safetensors"
    checkpoints = (run / "checkpoints").glob("update-*.safetensors")
    if not export.exists():
        raise ValueError(f"{run} has no policy.safetensors; make one with dreamweir export")
    if any(one.stat().st_mtime > export.stat().st_mtime for one in checkpoints):
        raise ValueError(f"{run} has been trained on since its export; run dreamweir export again")
    return export


def _migrate(env: dict[str, Any], agent: dict[str, Any]) -> None:
    """The part of common/config/stored/migration.cc that acting reads."""
    env.update(resize="box", normalizing_wrappers=True, suite_time_limit=True)
    env["kwargs"] = with_integers(env.get("kwargs", {}))
    if "network" in agent:
        agent["network"]["activation"] = "rms_silu"
        agent["rewards"]["normalize"] = False
    if "deter" in agent:
        agent["categorical_observations"] = False


def _layout_of(spaces: dict[str, Any]) -> Layout:
    if spaces.get("layout"):
        return Layout.from_json(spaces["layout"])
    # Not from this package's server: an only array stands by itself, and several are a dictionary.
    layout = Layout([], [])
    for name, array in spaces["observations"].items():
        shape = [int(side) for side in array.get("shape", [])]
        dtype = array["data_type"].removeprefix("DATA_TYPE_").lower()
        path = [name] * (len(spaces["observations"]) > 1)
        layout.observations.append(Observation(name, path, shape, shape, dtype))
    for name, space in spaces["actions"].items():
        choices = [int(count) for count in space.get("choices", [])]
        layout.actions.append(
            Action(
                name=name,
                path=[name] * (len(spaces["actions"]) > 1),
                raw_shape=[int(side) for side in space.get("shape", [])],
                dtype="int64" if choices else "float32",
                choices=choices,
                starts=[0] * len(choices),
                low=space.get("low", []),
                high=space.get("high", []),
            )
        )
    return layout
