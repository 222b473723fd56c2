"""What Dreamweir does around each step of a single environment."""

import math
from typing import Any

import gymnasium
import numpy as np

from dreamweir._arrays import Array
from dreamweir._envs.mask_forms import MASK
from dreamweir._envs.mask_sources import METHOD, MaskSource
from dreamweir._envs.settings import EnvError, Settings
from dreamweir._tensors import as_array, on_device, torch_device

Env = gymnasium.Env[Any, Any]
Outcome = tuple[Any, float, bool, bool, dict[str, Any]]

_NUMBER = (float, int)


class Stepping(gymnasium.Wrapper[Any, Any, Any, Any]):
    """No-ops at the start, action repeat, the time limit, lives, and observations by rendering.

    An action mask is in its info, wherever the environment has it.
    """

    def __init__(self, env: Env, settings: Settings) -> None:
        super().__init__(env)
        self.frames = 0
        self.lost_life = False  # In the last step, with env.life_loss.
        self.masks = MaskSource(env, settings)
        self.legal: Array | None = None  # The newest mask, as a column.
        self._device: Any = None
        self._settings = settings
        self._steps = 0
        self._lives = 0
        self._is_one_frame = settings.action_repeat == 1 and not (
            settings.life_loss or settings.fire_reset or settings.pixels
        )
        self._fire = _fire_action(env) if settings.fire_reset else None
        self._noop = _noop_action(env.action_space) if settings.noops else 0
        if settings.pixels:
            env.reset()
            self.observation_space = gymnasium.spaces.Box(0, 255, self._see(None).shape, np.uint8)
        if settings.max_pool and not isinstance(self.observation_space, gymnasium.spaces.Box):
            raise EnvError(f"env.max_pool needs one image, not {self.observation_space}")

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._steps = 0
        observation, info = self._start(seed, options)
        if self._settings.noops:
            for _ in range(self.np_random.integers(self._settings.noops) + 1):
                if not self._allows(self._noop):
                    break
                observation, _, terminated, truncated, info = self._frame(self._noop)
                if terminated or truncated:
                    observation, info = self._start()
        if self._fire is not None and self._allows(self._fire):
            observation, _, _, _, info = self._frame(self._fire)
        if self._settings.life_loss and "lives" not in info:
            raise EnvError('env.life_loss needs info["lives"], as Atari games give it')
        self._lives = info.get("lives", 0)
        return self._see(observation), info

    def step(self, action: Any) -> Outcome:
        if self._is_one_frame:
            outcome = self._frame(action)
            self.frames += 1
        else:
            outcome = self._repeat(action)
        self._steps += 1
        if self._steps == self._settings.max_episode_steps:
            return *outcome[:3], True, outcome[4]
        return outcome

    def _repeat(self, action: Any) -> Outcome:
        settings = self._settings
        total, before, lost_life = 0.0, None, False
        for left in reversed(range(settings.action_repeat)):
            observation, reward, terminated, truncated, info = self._frame(action)
            self.frames += 1
            total += reward
            if (settings.life_loss or settings.fire_reset) and self._loses_life(info):
                lost_life = True
                is_over = terminated or truncated
                if self._fire is not None and not is_over and self._allows(self._fire):
                    observation, reward, terminated, truncated, info = self._frame(self._fire)
                    total += reward
            if terminated or truncated or not left or not self._allows(action):
                break
            if settings.max_pool and left == 1:
                before = as_array(self._see(observation)).copy()
        observation = self._see(observation)
        if before is not None:
            observation = np.maximum(before, as_array(observation))
        self.lost_life = lost_life and settings.life_loss
        return observation, total, terminated, truncated, info

    def _start(self, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._device = torch_device(observation)
        self.masks.settle(info)
        return observation, self._with_mask(observation, info, is_last=False)

    def _frame(self, action: Any) -> Outcome:
        if self._device is not None:
            action = on_device(action, self._device)
        observation, reward, terminated, truncated, info = self.env.step(action)
        terminated, truncated = bool(terminated), bool(truncated)
        if terminated and self.masks.place == METHOD:
            self.legal, info = None, info or {}  # It may have no answer for a finished game.
        else:
            info = self._with_mask(observation, info, terminated or truncated)
        return observation, _finite(reward), terminated, truncated, info

    def _with_mask(self, observation: Any, info: Any, is_last: bool) -> dict[str, Any]:
        info = {} if info is None else info
        if self.masks.place is None and MASK not in info:
            return dict(info)
        mask = self.masks.fetch(observation, info)
        self.legal = self.masks.read(mask, is_last)
        return info if mask is None else {**info, MASK: mask}

    def _allows(self, action: Any) -> bool:
        return self.legal is None or self.masks.forms.allows(self.legal, action)

    def _loses_life(self, info: dict[str, Any]) -> bool:
        earlier, self._lives = self._lives, info.get("lives", 0)
        return bool(self._lives < earlier)

    def _see(self, observation: Any) -> Any:
        return as_array(self.env.render()) if self._settings.pixels else observation


def _noop_action(space: Any) -> int:
    if not isinstance(space, gymnasium.spaces.Discrete):
        raise EnvError(f"env.noops needs a Discrete action, not {space}")
    return 0 if 0 in space else int(space.start)


def _fire_action(env: Env) -> int | None:
    """None for a game without one."""
    meanings = getattr(env.unwrapped, "get_action_meanings", None)
    if meanings is None:
        raise EnvError("env.fire_reset needs get_action_meanings(), as Atari games have it")
    return meanings().index("FIRE") if "FIRE" in meanings() else None


def _finite(reward: Any) -> float:
    try:
        value = float(reward if isinstance(reward, _NUMBER) else as_array(reward).item())
    except (TypeError, ValueError):
        value = math.nan
    if not abs(value) < 3e38:
        raise EnvError(f"the reward must be one finite number, but is {reward!r}")
    return value
