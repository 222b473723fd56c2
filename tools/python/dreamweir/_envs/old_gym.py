"""Tells an environment that still has the interface of the old Gym from one that is broken."""

import re
import traceback
from typing import Any

import gymnasium

from dreamweir._envs.settings import EnvError

_ALONE = "its reset returns an observation alone"
_NOT_FIVE = "its step does not return five values"


def refusal(symptom: str) -> EnvError:
    return EnvError(
        f"{symptom}, which is the old Gym interface. Gymnasium's has a gymnasium.Env with "
        "gymnasium.spaces, reset(*, seed=None, options=None) -> (observation, info), and "
        "step(action) -> (observation, reward, terminated, truncated, info). The package shimmy "
        "can wrap an old one"
    )


class Checked(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Judges what comes out of all the wrappers, since one of them may adapt an old core."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        for space in (env.observation_space, env.action_space):
            if type(space).__module__.startswith("gym."):
                raise refusal("its spaces are those of the package gym")

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        try:
            return _whole(self.env.reset(seed=seed, options=options), 2, _ALONE)
        except (TypeError, ValueError) as error:
            if re.search(r"reset\(\) got an unexpected keyword \w+ '(seed|options)'", str(error)):
                raise refusal("its reset does not take seed and options") from None
            if _is_a_wrappers_unpacking(error):
                raise refusal(_ALONE) from None
            raise

    def step(self, action: Any) -> Any:
        try:
            return _whole(self.env.step(action), 5, _NOT_FIVE)
        except (TypeError, ValueError) as error:
            if _is_a_wrappers_unpacking(error):
                raise refusal(_NOT_FIVE) from None
            raise


def _whole(result: Any, count: int, symptom: str) -> Any:
    is_whole = isinstance(result, (tuple, list)) and len(result) == count
    if not is_whole or not (result[-1] is None or hasattr(result[-1], "keys")):
        raise refusal(symptom)
    return result


def _is_a_wrappers_unpacking(error: Exception) -> bool:
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    module = frame.f_globals.get("__name__", "")
    return "unpack" in str(error) and module.startswith(("gymnasium.core", "gymnasium.wrappers"))
