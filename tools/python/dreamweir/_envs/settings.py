"""The `env` section of an experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any


class EnvError(Exception):
    """Something wrong with an environment that needs no traceback to explain it."""


@dataclass(frozen=True)
class Settings:
    """docs/configuration.md describes these. `id` is without "gymnasium:"."""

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

    @staticmethod
    def parse(section: Mapping[str, Any]) -> "Settings":
        known = {one.name: section[one.name] for one in fields(Settings) if one.name in section}
        known["id"] = known.get("id", "").removeprefix("gymnasium:")
        if "max_episode_steps" in known:
            known["max_episode_steps"] = int(known["max_episode_steps"])  # JSON quotes an int64.
        return Settings(**known)


def with_integers(value: Any) -> Any:
    """Protocol Buffers keep all free-form numbers as floats."""
    if isinstance(value, dict):
        return {key: with_integers(one) for key, one in value.items()}
    if isinstance(value, list):
        return [with_integers(one) for one in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
