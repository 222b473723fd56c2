"""Reads a run's config.yaml and summary.json, or their backups if those are damaged."""

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from dreamweir._errors import DreamweirError

Settings = dict[str, Any]

# cloudpickle gives each class a random id, which differs between processes.
_CLASS_ID = re.compile(rb"\x8c\x20[0-9a-f]{32}")


class _Loader(yaml.CSafeLoader):
    """Reads 3e-04 as a number, as the programs do, and a tuple as a list."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"-?\d+(\.\d*)?e[-+]?\d+$"), list("-0123456789")
)


def _read_tuple(loader: _Loader, node: Any) -> list[Any]:
    return loader.construct_sequence(node, deep=True)


_Loader.add_constructor("!tuple", _read_tuple)


def parse_settings(text: bytes) -> Settings:
    """Returns the settings under dotted keys. `agent` and `dream` name the agent and the model."""
    config = yaml.load(text, _Loader)
    if not isinstance(config, dict) or not isinstance(config.get("env"), dict):
        raise ValueError("it has no env")
    models = [one for one in ("diffusion", "retrieval") if one in config.get("dream", ())]
    named = {"agent": list(config.get("agent") or ()), "dream": models}
    kinds: Settings = {key: names[0] for key, names in named.items() if names}
    return kinds | _flatten(config)


def read_settings(run: Path) -> Settings:
    """Adds `env.factory`, a checksum that tells the factories of dreamweir.train apart."""
    settings = _read(run, "config.yaml", parse_settings)
    for file in (run / "env.pickle", run.parent / "env.pickle") * ("env.pickle" in settings):
        if file.is_file():
            code = _CLASS_ID.sub(b"", file.read_bytes())
            return settings | {"env.factory": hashlib.sha256(code).hexdigest()[:8]}
    return settings


def read_summary(run: Path) -> dict[str, Any]:
    return _read(run, "summary.json", json.loads)


def _read(run: Path, name: str, parse: Callable[[bytes], dict[str, Any]]) -> dict[str, Any]:
    errors = []
    for file in (run / name, run / "backup" / name):
        try:
            return parse(file.read_bytes())
        except (OSError, ValueError, yaml.YAMLError) as error:
            errors.append(error)
    raise DreamweirError(f"its {name} cannot be read: {errors[0]}")


def _flatten(section: dict[Any, Any], prefix: str = "") -> Settings:
    flat: Settings = {}
    for name, value in section.items():
        is_section = isinstance(value, dict) and "$tuple" not in value
        flat |= _flatten(value, f"{prefix}{name}.") if is_section else {f"{prefix}{name}": value}
    return flat
