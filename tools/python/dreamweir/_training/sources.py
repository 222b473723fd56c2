"""Turns the `env` of dreamweir.train into what another process can make: an id or a factory."""

import re
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, find_highest_version, get_env_id, parse_env_id

from dreamweir._envs.pickled import portable_spec
from dreamweir._envs.portable import Factory, Registered
from dreamweir._errors import DreamweirError
from dreamweir._overrides import assignments
from dreamweir._programs import run_dreamweir

GYMNASIUM = "gymnasium:"

_ENV_SECTIONS = ("env.", "evaluation.env.")
_PRINT_ENTRY = """
import sys, gymnasium
from dreamweir._envs import suites
print(gymnasium.registry.get(suites.find(sys.argv[1])))
"""


def resolve_env(env: Any) -> str | Factory:
    """Returns an id that any process can find, or else a factory."""
    if isinstance(env, str):
        entry = _find_entry(env.removeprefix(GYMNASIUM))
        return env if not entry or _is_known_everywhere(entry) else Registered(portable_spec(entry))
    if isinstance(env, EnvSpec):
        return Registered(portable_spec(env))
    if not isinstance(env, type) and hasattr(env, "step") and hasattr(env, "reset"):
        name = type(getattr(env, "unwrapped", env)).__name__
        raise TypeError(
            f"env is an instance of {name}, but each actor has to make environments of its own. "
            f"Pass its id, its class, or a function that makes one, such as lambda: {name}(...)"
        )
    if not callable(env):
        raise TypeError(
            "env must be an id such as 'CartPole-v1', or one function or class that returns an "
            f"environment, not {env!r}"
        )
    factory: Factory = env
    return factory


def qualify_id(id: str, settings: Mapping[str, Any], id_before: str | None) -> str:
    """Returns the id as the command line takes it. `id_before` is that of the run, if it resumes.

    A plain id means the built-in environment, unless there is none, or only Gymnasium's of that
    name takes the settings, such as wrappers. The program knows both, so it is asked.
    """
    if id.startswith((GYMNASIUM, "python:", "grpc://")) or id == id_before:
        return id
    if GYMNASIUM + id == id_before:
        return GYMNASIUM + id
    of_env = {key: one for key, one in settings.items() if key.startswith(_ENV_SECTIONS)}
    try:
        run_dreamweir("check", "agent=ppo", *assignments(of_env | {"env.id": id}))
    except DreamweirError as error:
        if id in gymnasium.registry or GYMNASIUM + id in str(error):
            return GYMNASIUM + id
    return id


def _find_entry(id: str) -> EnvSpec | None:
    """As in `gymnasium.make`, an id without a version stands for the highest."""
    try:
        namespace, name, version = parse_env_id(id)
    except gymnasium.error.Error:
        return None
    if version is None:
        version = find_highest_version(namespace, name)
    return gymnasium.registry.get(get_env_id(namespace, name, version))


def _is_known_everywhere(entry: EnvSpec) -> bool:
    """Returns whether a new process has the same entry, which nothing in an entry itself tells."""
    fresh = subprocess.run(
        [sys.executable, "-c", _PRINT_ENTRY, entry.id],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    address = re.compile(r" at 0x[0-9a-f]+")
    return address.sub("", str(entry)) in address.sub("", fresh.stdout)
