"""Makes one Gymnasium environment, as an experiment's settings describe it."""

import math
import os
from typing import Any

import gymnasium
import numpy as np

from dreamweir._envs import old_gym, suites
from dreamweir._envs.settings import EnvError, Settings

Env = gymnasium.Env[Any, Any]
Outcome = tuple[Any, float, bool, bool, dict[str, Any]]


class Stepping(gymnasium.Wrapper[Any, Any, Any, Any]):
    """No-ops at the start, action repeat, the time limit, lives, and observations by rendering."""

    def __init__(self, env: Env, settings: Settings) -> None:
        super().__init__(env)
        self.frames = 0
        self.lost_life = False  # In the last step, with env.life_loss.
        self._settings = settings
        self._steps = 0
        self._lives = 0
        self._fire = _fire_action(env) if settings.fire_reset else None
        if settings.noops and not isinstance(env.action_space, gymnasium.spaces.Discrete):
            raise EnvError(f"env.noops needs a Discrete action, not {env.action_space}")
        if settings.pixels:
            env.reset()
            self.observation_space = gymnasium.spaces.Box(0, 255, self._see(None).shape, np.uint8)
        if settings.max_pool and not isinstance(self.observation_space, gymnasium.spaces.Box):
            raise EnvError(f"env.max_pool needs one image, not {self.observation_space}")

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._steps = 0
        observation, info = self.env.reset(seed=seed, options=options)
        if self._settings.noops:
            for _ in range(self.np_random.integers(self._settings.noops) + 1):
                observation, _, terminated, truncated, info = self.env.step(0)
                if terminated or truncated:
                    observation, info = self.env.reset()
        if self._fire is not None:
            observation, _, _, _, info = self.env.step(self._fire)
        if self._settings.life_loss and "lives" not in info:
            raise EnvError('env.life_loss needs info["lives"], as Atari games give it')
        self._lives = info.get("lives", 0)
        return self._see(observation), info

    def step(self, action: Any) -> Outcome:
        settings = self._settings
        total, before, lost_life = 0.0, None, False
        for left in reversed(range(settings.action_repeat)):
            observation, reward, terminated, truncated, info = self.env.step(action)
            self.frames += 1
            total += _finite(reward)
            if (settings.life_loss or settings.fire_reset) and self._loses_life(info):
                lost_life = True
                if self._fire is not None and not (terminated or truncated):
                    observation, reward, terminated, truncated, info = self.env.step(self._fire)
                    total += _finite(reward)
            if terminated or truncated:
                break
            if settings.max_pool and left == 1:
                before = np.array(self._see(observation))
        observation = self._see(observation)
        if before is not None:
            observation = np.maximum(before, observation)
        self._steps += 1
        self.lost_life = lost_life and settings.life_loss
        truncated = bool(truncated) or self._steps == settings.max_episode_steps
        return observation, total, bool(terminated), truncated, info

    def _loses_life(self, info: dict[str, Any]) -> bool:
        earlier, self._lives = self._lives, info.get("lives", 0)
        return self._lives < earlier

    def _see(self, observation: Any) -> Any:
        return np.asarray(self.env.render()) if self._settings.pixels else observation


def _fire_action(env: Env) -> int | None:
    """None for a game without one."""
    meanings = getattr(env.unwrapped, "get_action_meanings", None)
    if meanings is None:
        raise EnvError("env.fire_reset needs get_action_meanings(), as Atari games have it")
    return meanings().index("FIRE") if "FIRE" in meanings() else None


def _refuse_running_statistics(env: Env) -> None:
    remedies = {
        gymnasium.wrappers.NormalizeObservation: "network.normalize_observations",
        gymnasium.wrappers.NormalizeReward: "rewards.normalize",
    }
    while isinstance(env, gymnasium.Wrapper):
        for kind, setting in remedies.items():
            if isinstance(env, kind) and getattr(env, "update_running_mean", True):
                raise EnvError(
                    f"the environment is wrapped in {kind.__name__}, so each actor and evaluator "
                    "would have statistics of its own, and an export none. Remove that wrapper, "
                    f"and any clipping after it: the agent's {setting} does its work, and is on "
                    "by default for ppo"
                )
        env = env.env


def _finite(reward: Any) -> float:
    try:
        value = float(reward if isinstance(reward, float | int) else np.asarray(reward).item())
    except (TypeError, ValueError):
        value = math.nan
    if not abs(value) < 3e38:
        raise EnvError(f"the reward must be one finite number, but is {reward!r}")
    return value


def make_env(settings: Settings, drawn: bool = False) -> Stepping:
    """With `drawn`, it renders arrays if it can."""
    id = suites.find(settings.id)
    kwargs = dict(settings.kwargs)
    if settings.max_episode_steps:
        kwargs["max_episode_steps"] = -1  # Takes its own limit away.
        if not settings.suite_time_limit:
            kwargs = suites.without_time_limit(id, kwargs)

    def make(**more: Any) -> Env:
        try:
            return gymnasium.make(id, disable_env_checker=True, **(more | kwargs))
        except gymnasium.error.NameNotFound as error:
            hint = "" if ":" in settings.id else " For one of your own, write gymnasium:MODULE:ID."
            raise EnvError(f"cannot make {settings.id}: {error}{hint}") from None
        except TypeError as error:
            if "gymnasium.Env" in str(error):
                raise old_gym.refusal(f"{settings.id} is no gymnasium.Env") from None
            if not any(f"keyword argument '{key}'" in str(error) for key in kwargs):
                raise
            raise EnvError(f"env.kwargs do not fit {settings.id}: {error}") from None
        except gymnasium.error.Error as error:
            raise EnvError(f"cannot make {settings.id}: {error}") from None
        except ModuleNotFoundError as error:
            raise EnvError(f"{settings.id} needs {error.name}; install it with pip") from None

    env = make()
    if not settings.normalizing_wrappers:
        _refuse_running_statistics(env)
    if drawn or settings.pixels:
        if os.environ.get("MUJOCO_GL") == "off":
            raise EnvError("MuJoCo cannot draw here; install libosmesa6, or set MUJOCO_GL")
        if "rgb_array" in env.metadata.get("render_modes", ()):
            env.close()
            env = make(render_mode="rgb_array")
        elif settings.pixels:
            raise EnvError(f"env.pixels needs the render mode rgb_array, which {id} lacks")
    return Stepping(old_gym.Checked(env), settings)
