"""Calls what env.id names, which gives an environment before any of env.wrappers."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

import gymnasium

from dreamweir._envs import old_gym, suites
from dreamweir._envs.imports import import_callable
from dreamweir._envs.settings import EnvError, Settings
from dreamweir._envs.wrappers import layers_of

PYTHON = "python:"
PICKLED = "python:pickled"


class Factory:
    """Making one imports all that the id needs."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._kwargs = dict(settings.kwargs)
        self._call: Callable[..., Any]
        if settings.id.startswith(PYTHON):
            self._call = _load(settings)
        else:
            id = suites.find(settings.id)
            self._call = functools.partial(_make_registered, id, settings.id)
            if settings.max_episode_steps:
                self._kwargs["max_episode_steps"] = -1  # Takes its own limit away.
                if not settings.suite_time_limit:
                    self._kwargs = suites.without_time_limit(id, self._kwargs)
        self._names, self._takes_any = _parameters_of(self._call)

    def make(self, drawn: bool, count: int, seed: int) -> Any:
        """With `drawn`, it renders arrays if it can. A VectorEnv may have any size."""
        offered = {"num_envs": count, "seed": seed} if "num_envs" in self._names else {}
        kwargs = {key: one for key, one in offered.items() if key in self._names} | self._kwargs
        env = self._make(kwargs)
        if drawn or self._settings.pixels:
            env = self._make_drawable(env, kwargs)
        if self._settings.max_episode_steps and self._settings.id.startswith(PYTHON):
            _lift_time_limits(env)
        return env

    def _make(self, kwargs: dict[str, Any]) -> Any:
        id = self._settings.id
        try:
            return self._call(**kwargs)
        except TypeError as error:
            is_in_the_call = error.__traceback__ is not None and not error.__traceback__.tb_next
            if is_in_the_call or any(f"keyword argument '{key}'" in str(error) for key in kwargs):
                raise EnvError(f"env.kwargs do not fit {id}: {error}") from None
            raise
        except ModuleNotFoundError as error:
            raise EnvError(f"{id} needs {error.name}; install it with pip") from None

    def _make_drawable(self, env: Any, kwargs: dict[str, Any]) -> Any:
        settings = self._settings
        if os.environ.get("MUJOCO_GL") == "off":
            raise EnvError("MuJoCo cannot draw here; install libosmesa6, or set MUJOCO_GL")
        if getattr(env, "render_mode", None) == "rgb_array":
            return env
        modes = getattr(env, "metadata", {}).get("render_modes", ())
        is_named = "render_mode" in self._names
        if "render_mode" in kwargs:
            obstacle = "env.kwargs.render_mode rules out"
        elif "rgb_array" not in modes and (modes or not is_named):
            obstacle = f"{settings.id} lacks"
        elif not (is_named or self._takes_any):
            obstacle = f"{settings.id} neither chooses nor takes as its argument render_mode"
        else:
            env.close()
            try:
                env = self._make(kwargs | {"render_mode": "rgb_array"})
            except Exception as error:
                # Only a guess said that it would take this mode.
                if settings.pixels or not settings.id.startswith(PYTHON):
                    raise
                print(f"no videos: render_mode='rgb_array' raised {error!r}", file=sys.stderr)
                return self._make(kwargs)
            if is_named and getattr(env, "render_mode", None) is None:
                env.unwrapped.render_mode = "rgb_array"  # It took the mode, but did not keep it.
            return env
        if settings.pixels:
            env.close()
            raise EnvError(f"env.pixels needs the render mode rgb_array, which {obstacle}")
        if "rgb_array" in modes:
            print(f"videos need the render mode rgb_array, which {obstacle}", file=sys.stderr)
        return env


def _load(settings: Settings) -> Callable[..., Any]:
    if settings.id != PICKLED:
        return import_callable(settings.id.removeprefix(PYTHON), settings.id)
    if not settings.pickle:
        raise EnvError(f"{PICKLED} needs env.pickle, the file that dreamweir.train wrote")
    from dreamweir._envs.pickled import load_factory

    return load_factory(settings.pickle)


def _lift_time_limits(env: Any) -> None:
    for one in env.envs if isinstance(env, gymnasium.vector.SyncVectorEnv) else [env]:
        for layer in layers_of(one):
            if isinstance(layer, gymnasium.wrappers.TimeLimit):
                layer._max_episode_steps = sys.maxsize


def _parameters_of(call: Callable[..., Any]) -> tuple[set[str], bool]:
    """The keywords that it names and has no value for yet, and whether it takes any other."""
    try:
        parameters = inspect.signature(call).parameters.values()
    except (TypeError, ValueError):
        return set(), False
    names = {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    inner, bound = (call.func, call.keywords) if isinstance(call, functools.partial) else (call, {})
    if str(getattr(inner, "__module__", "")).partition(".")[0] == "envpool":
        names |= {"num_envs", "seed"}  # It takes these through **kwargs.
    return names - bound.keys(), any(p.kind == p.VAR_KEYWORD for p in parameters)


def _make_registered(id: str, as_written: str, /, **kwargs: Any) -> gymnasium.Env[Any, Any]:
    try:
        return gymnasium.make(id, disable_env_checker=True, **kwargs)
    except gymnasium.error.NameNotFound as error:
        hint = "" if ":" in as_written else " For one of your own, write gymnasium:MODULE:ID."
        raise EnvError(f"cannot make {as_written}: {error}{hint}") from None
    except TypeError as error:
        if "gymnasium.Env" in str(error):
            raise old_gym.refusal(f"{as_written} is no gymnasium.Env") from None
        raise
    except gymnasium.error.Error as error:
        raise EnvError(f"cannot make {as_written}: {error}") from None
