"""Hides how VectorEnvs differ in seeds, tensors, pictures and the names of their reset modes."""

import enum
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from dreamweir._arrays import Array
from dreamweir._envs.settings import EnvError
from dreamweir._envs.vector_infos import info_of
from dreamweir._envs.wrappers import layers_of
from dreamweir._tensors import as_array, on_device, torch_device


class Autoreset(enum.Enum):
    """Gymnasium's AutoresetMode, which its version 1.0 does not have."""

    NEXT_STEP = "nextstep"
    SAME_STEP = "samestep"
    DISABLED = "disabled"


@dataclass(frozen=True)
class Outcome:
    observations: Any
    rewards: Array
    terminated: Array
    ended: Array
    infos: Any


def _innermost(env: VectorEnv) -> Any:
    """Some simulators make `unwrapped` something that is no VectorEnv."""
    return [one for one in layers_of(env) if isinstance(one, VectorEnv)][-1]


class Vector:
    def __init__(self, env: VectorEnv) -> None:
        self.env, self.size = env, int(env.num_envs)
        self._core = _innermost(env)
        self.declared_mode = self._find_mode()
        # Any other may disregard reset_mask and reset all, unless its autoreset is disabled.
        self.knows_reset_mask = isinstance(self._core, SyncVectorEnv | AsyncVectorEnv)
        # Such a one resets an ended environment in its next step, even after a reset of them all.
        self.keeps_ends_over_a_reset = (
            isinstance(self._core, AsyncVectorEnv) and not self._core.shared_memory
        )
        self._is_envpool = hasattr(self._core, "all_env_ids") and hasattr(self._core, "config")
        self._device: Any = None
        self._can_draw = getattr(env, "render_mode", None) == "rgb_array"
        if self.size < 1:
            raise EnvError(f"a VectorEnv must have environments, but num_envs is {self.size}")
        if self._is_envpool and (self._core.is_async or self._core.config["max_num_players"] > 1):
            raise EnvError("an EnvPool must have one player, and no batch_size below num_envs")

    def ignores_seed(self, seed: int) -> bool:
        """Whether it takes a seed only when it is made, and was not given this one."""
        return self._is_envpool and bool(self._core.config["seed"] != seed)

    def reset(self, seed: int | None = None, only: Array | None = None) -> tuple[Any, Any]:
        if only is not None:
            observations, infos = self.env.reset(options={"reset_mask": only.copy()})
        else:
            observations, infos = self.env.reset(seed=None if self._is_envpool else seed)
        self._device = torch_device(observations)
        return observations, infos

    def step(self, actions: Any) -> Outcome:
        result = self.env.step(on_device(actions, self._device))
        if len(result) != 5:
            raise EnvError(f"a VectorEnv's step must return five values, not {len(result)}")
        observations, rewards, terminated, truncated, infos = result
        terminated = self._one_each(terminated, "terminations").astype(bool)
        ended = terminated | self._one_each(truncated, "truncations").astype(bool)
        return Outcome(observations, self._one_each(rewards, "rewards"), terminated, ended, infos)

    def info_of(self, infos: Any, index: int) -> dict[Any, Any]:
        info = info_of(infos, index, self.size)
        if self._is_envpool:  # These only say which environment it is.
            info.pop("env_id", None)
            info.pop("players", None)
        return info

    def render(self, index: int) -> Any:
        if not self._can_draw:
            return None
        if self._is_envpool:
            try:
                return self._core.render(env_ids=index)[0]
            except RuntimeError as error:  # All its tasks claim the mode, but not all can draw.
                print(f"no videos: {error}", file=sys.stderr)
                self._can_draw = False
                return None
        pictures: Any = self.env.render()
        if pictures is None or getattr(pictures, "ndim", 4) < 4:  # At most one for them all.
            return pictures
        return pictures[index]

    def _find_mode(self) -> Autoreset | None:
        # In some releases, VectorEnvs of one class of environments share their metadata.
        mode = getattr(self._core, "autoreset_mode", None)
        if mode is None or self.env.metadata is not self._core.metadata:
            mode = self.env.metadata.get("autoreset_mode", mode)
        if mode is None:
            return None
        try:
            name = str(getattr(mode, "value", mode))
            return Autoreset("".join(filter(str.isalpha, name)).lower())
        except ValueError:
            raise EnvError(f"autoreset_mode must be an AutoresetMode, not {mode!r}") from None

    def _one_each(self, values: Any, name: str) -> Array:
        array = as_array(values)
        if array.size != self.size or array.dtype.kind not in "biuf":
            raise EnvError(f"the {name} must be {self.size} numbers, one each, but are {array!r}")
        return np.reshape(array, self.size)
