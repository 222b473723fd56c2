"""The `env` section of an experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any


class EnvError(Exception):
    """Something wrong with an environment that needs no traceback to explain it."""


@dataclass(frozen=True)
class Settings:
    """docs/configuration.md describes these. `id` is without "gymnasium:", but keeps "python:"."""

    id: str = ""
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    max_episode_steps: int | None = None
    action_repeat: int = 1
    max_pool: bool = False
    noops: int = 0
    pixels: bool = False
    image_size: Sequence[int] = ()
    grey: bool = False
    flatten: bool = False
    channels: str = "auto"
    action_range: float = 1
    resize: str = "area"
    life_loss: bool = False
    fire_reset: bool = False
    normalizing_wrappers: bool = False
    observations: Sequence[str] = ()
    images: str = "exact"
    suite_time_limit: bool = False
    wrappers: Sequence[Any] = ()
    critic_observations: Sequence[str] = ()
    action_masks: bool = False  # Experiments that do not have this key were made without masks.
    pickle: str = ""

    @staticmethod
    def parse(section: Mapping[str, Any]) -> "Settings":
        known = {one.name: section[one.name] for one in fields(Settings) if one.name in section}
        known["id"] = known.get("id", "").removeprefix("gymnasium:")
        if "max_episode_steps" in known:
            known["max_episode_steps"] = int(known["max_episode_steps"])  # JSON quotes an int64.
        for free_form in known.keys() & {"kwargs", "wrappers"}:
            known[free_form] = _with_tuples(known[free_form])
        return Settings(**known)


def _with_tuples(value: Any) -> Any:
    """JSON has no tuples, so {"$tuple": [...]} stands for one."""
    if isinstance(value, dict):
        if value.keys() == {"$tuple"} and isinstance(value["$tuple"], list):
            return tuple(_with_tuples(value["$tuple"]))
        return {key: _with_tuples(one) for key, one in value.items()}
    return [_with_tuples(one) for one in value] if isinstance(value, list) else value


def with_integers(value: Any) -> Any:
    """Protocol Buffers keep all free-form numbers as floats."""
    if isinstance(value, dict):
        return {key: with_integers(one) for key, one in value.items()}
    if isinstance(value, list):
        return [with_integers(one) for one in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
