"""Makes environments as an experiment's settings describe them."""

from typing import Any

import gymnasium
from gymnasium.vector import SyncVectorEnv, VectorEnv

from dreamweir._envs import old_gym
from dreamweir._envs.factories import Factory
from dreamweir._envs.settings import EnvError, Settings
from dreamweir._envs.stepping import Stepping
from dreamweir._envs.wrappers import apply_wrapper, refuse_running_statistics

# Each of these steps, resets or draws one environment apart from the others.
_FOR_SINGLE_ENVS = (
    "max_episode_steps",
    "action_repeat",
    "max_pool",
    "noops",
    "pixels",
    "life_loss",
    "fire_reset",
)


def make_env(settings: Settings, drawn: bool = False, count: int = 1) -> Any:
    """A Gymnasium Env, or a VectorEnv if the id gives one. That is asked for `count`."""
    made = make_instance(Factory(settings), settings, drawn, count, 0)
    if isinstance(made, list):
        return SyncVectorEnv([lambda one=one: one for one in made])  # type: ignore[misc]
    return made


def make_instance(
    factory: Factory, settings: Settings, drawn: bool, count: int, seed: int
) -> Stepping | list[Stepping] | VectorEnv:
    """Calls the factory once. A bare SyncVectorEnv is only a list, and is returned as one."""
    env = factory.make(drawn, count, seed)
    try:
        for entry in settings.wrappers:
            env = apply_wrapper(env, entry)
        _check_kind(env, settings.id)
        if not settings.normalizing_wrappers:
            refuse_running_statistics(env)
        if type(env) is SyncVectorEnv:
            return [Stepping(old_gym.Checked(one), settings) for one in env.envs]
        if isinstance(env, VectorEnv):
            _refuse_single_settings(settings)
            return env
        return Stepping(old_gym.Checked(env), settings)
    except BaseException:
        if isinstance(env, gymnasium.Env | VectorEnv):
            env.close()
        raise


def _check_kind(env: Any, id: str) -> None:
    if isinstance(env, gymnasium.Env | VectorEnv):
        return
    if hasattr(env, "step") and not hasattr(env, "num_envs") and not isinstance(env, type):
        raise old_gym.refusal(f"{id} gives no gymnasium.Env")
    raise EnvError(
        f"{id} must return a gymnasium.Env or a gymnasium.vector.VectorEnv, but returned {env!r}"
    )


def _refuse_single_settings(settings: Settings) -> None:
    for name in _FOR_SINGLE_ENVS:
        if getattr(settings, name) != getattr(Settings, name):
            raise EnvError(
                f"env.{name} cannot work on a VectorEnv, whose environments all step together. "
                "Remove it, and let the environments do that themselves"
            )
