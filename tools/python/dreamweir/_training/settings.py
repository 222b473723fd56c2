"""Turns the arguments of dreamweir.train into those of `dreamweir train`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dreamweir._envs.portable import Factory, Registered
from dreamweir._errors import DreamweirError
from dreamweir._overrides import assignments
from dreamweir._training.stored import stored_agent
from dreamweir.run import holds_run

_ARGUMENT_OF = {"env.id": "env", "env.pickle": "env", "agent": "agent"}


def check_call(agent: Any, steps: Any, settings: Mapping[str, Any], is_resuming: bool) -> None:
    """Refuses arguments that contradict each other, or that leave the run without an end."""
    if not isinstance(agent, str):
        raise TypeError(f"agent must be a name such as 'ppo' or 'dreamer_v3', not {agent!r}")
    for key, argument in _ARGUMENT_OF.items():
        if key in settings:
            raise ValueError(f"overrides has {key}, which the argument {argument} sets")
    if steps is not None and "stop.env_steps" in settings:
        raise ValueError("steps and the override stop.env_steps mean the same; give only one")
    if steps is None and not is_resuming and not any(key.startswith("stop.") for key in settings):
        raise ValueError(
            "the run would never end; give steps, such as steps=100_000, or another limit, such "
            "as overrides={'stop.seconds': 600}"
        )


def name_for(env: str | Factory, settings: Mapping[str, Any]) -> str:
    """Returns how the name of a new run's directory starts."""
    if isinstance(env, Registered):
        env = env.entry if isinstance(env.entry, str) else env.entry.id
    own = env.rpartition(":")[2] if isinstance(env, str) else getattr(env, "__name__", "")
    name = str(settings.get("name") or own.replace("<lambda>", ""))
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip(".-")[:60] or "experiment"


def train_arguments(directory: Path, agent: str, settings: Mapping[str, Any]) -> list[str]:
    """A run that is resumed keeps the settings that the call does not name."""
    arguments = [*assignments(settings), "--run-dir", str(directory), "--json"]
    if not holds_run(directory):
        return ["train", f"agent={agent}", *arguments]
    if (before := stored_agent(directory)) not in (agent, None):
        raise DreamweirError(
            f"{directory} holds a run of {before}, not of {agent}; pass agent={before!r} to resume "
            "it, or choose another run_dir"
        )
    # agent=NAME would put that agent's settings back to their defaults.
    return ["train", str(directory), *arguments]
