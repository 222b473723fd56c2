"""Applies env.wrappers, and looks through the wrappers around an environment."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper

from dreamweir._envs.imports import import_callable
from dreamweir._envs.settings import EnvError

_REMEDIES = {
    "NormalizeObservation": "network.normalize_observations",
    "NormalizeReward": "rewards.normalize",
}


def parse_wrapper(entry: Any) -> tuple[str, Mapping[str, Any]]:
    """The MODULE:CLASS and the kwargs in an entry of env.wrappers."""
    if isinstance(entry, str):
        return entry, {}
    if isinstance(entry, Mapping) and len(entry) == 1:
        ((name, kwargs),) = entry.items()
        if kwargs is None or isinstance(kwargs, Mapping):
            return name, kwargs or {}
    raise EnvError(
        f"each of env.wrappers is MODULE:CLASS or {{MODULE:CLASS: {{its kwargs}}}}, not {entry!r}"
    )


def apply_wrapper(env: Any, entry: Any) -> Any:
    name, kwargs = parse_wrapper(entry)
    subject = f"{name} in env.wrappers"
    wrapper = import_callable(name, subject)
    is_vector = isinstance(env, VectorEnv)
    unfit = gymnasium.Wrapper if is_vector else VectorWrapper
    if inspect.isclass(wrapper) and issubclass(wrapper, unfit):
        raise EnvError(
            f"{subject} cannot wrap {'a VectorEnv' if is_vector else 'a single environment'}; "
            f"Gymnasium's wrappers for that are in gymnasium.wrappers{'.vector' * is_vector}"
        )
    try:
        wrapped = wrapper(env, **kwargs)
    except TypeError as error:
        if error.__traceback__ is not None and error.__traceback__.tb_next:
            raise
        raise EnvError(f"the kwargs of {subject} do not fit it: {error}") from None
    if not isinstance(wrapped, gymnasium.Env | VectorEnv):
        raise EnvError(f"{subject} must return an environment, but returned {wrapped!r}")
    return wrapped


def layers_of(env: Any) -> Iterator[Any]:
    """The wrappers from the outside in, and then what they wrap.

    A SyncVectorEnv is followed by the layers of its first environment.
    """
    yield env
    if isinstance(env, gymnasium.Wrapper | VectorWrapper):
        yield from layers_of(env.env)
    elif isinstance(env, SyncVectorEnv):
        yield from layers_of(env.envs[0])


def workers_have(layer: Any, attribute: str) -> bool:
    """Whether this is an AsyncVectorEnv whose environments, or their wrappers, have that."""
    return isinstance(layer, AsyncVectorEnv) and all(layer.call("has_wrapper_attr", attribute))


def refuse_running_statistics(env: Any) -> None:
    for layer in layers_of(env):
        if workers_have(layer, "update_running_mean"):
            # Of wrappers in another process, only the names can be had.
            names = layer.call("__str__")[0].split("<")
            is_running = any(layer.get_attr("update_running_mean"))
        else:
            bases = type(layer).__mro__
            names = [one.__name__ for one in bases if one.__module__.startswith("gymnasium.")]
            is_running = getattr(layer, "update_running_mean", True)
        for name, setting in _REMEDIES.items():
            if name in names and is_running:
                raise EnvError(
                    f"the environment is wrapped in {name}, so each actor and evaluator "
                    "would have statistics of its own, and an export none. Remove that wrapper, "
                    f"and any clipping after it: the agent's {setting} does its work, and is on "
                    "by default for ppo"
                )
