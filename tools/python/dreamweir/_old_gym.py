"""Tells an environment that still has the interface of the old Gym from one that is broken."""

import inspect
from typing import Any

import gymnasium

from dreamweir._settings import EnvError


def refusal(symptom: str) -> EnvError:
    return EnvError(
        f"{symptom}, which is the old Gym interface. Gymnasium's has a gymnasium.Env with "
        "gymnasium.spaces, reset(*, seed=None, options=None) -> (observation, info), and "
        "step(action) -> (observation, reward, terminated, truncated, info). The package shimmy "
        "can wrap an old one"
    )


def check(env: gymnasium.Env[Any, Any]) -> None:
    """Refuses it now, or at its first reset or step, before a wrapper stumbles over the result."""
    for space in (env.observation_space, env.action_space):
        if type(space).__module__.startswith("gym."):
            raise refusal("its spaces are those of the package gym")
    core = env.unwrapped
    parameters = inspect.signature(core.reset).parameters
    takes_any = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
    if not takes_any and not {"seed", "options"} <= parameters.keys():
        raise refusal("its reset does not take seed and options")
    _check_first_result(core, "reset", 2, "its reset returns an observation alone")
    _check_first_result(core, "step", 5, "its step does not return five values")


def _check_first_result(core: Any, method: str, count: int, symptom: str) -> None:
    if method in vars(core):
        return
    original = getattr(core, method)

    def checked(*arguments: Any, **keywords: Any) -> Any:
        vars(core).pop(method, None)
        result = original(*arguments, **keywords)
        is_whole = isinstance(result, tuple | list) and len(result) == count
        if not is_whole or not (result[-1] is None or hasattr(result[-1], "keys")):
            raise refusal(symptom)
        return result

    setattr(core, method, checked)
