"""Remembers the interrupted runs of this process, so that the same call can go on with one."""

import hashlib
import os
import re
import sys
import time
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any

import cloudpickle
import gymnasium

from dreamweir._envs.pickled import portable_spec
from dreamweir.run import holds_run

# By a call's fingerprint: its run's directory, and when the call was made.
_RUNS: dict[bytes, tuple[Path, float]] = {}


class Call:
    """A call without a run_dir. Two are the same if their environment and settings are."""

    def __init__(self, *arguments: Any) -> None:
        self._fingerprint = _fingerprint([os.getcwd(), arguments, _own_entry_points()])
        self._time = time.time()

    def find_interrupted_run(self) -> Path | None:
        if self._fingerprint not in _RUNS:
            return None
        directory, since = _RUNS[self._fingerprint]
        return directory if holds_run(directory) and not _has_edited_module(since) else None

    def remember(self, directory: Path) -> None:
        if self._fingerprint:
            _RUNS[self._fingerprint] = directory, self._time

    def forget(self) -> None:
        _RUNS.pop(self._fingerprint, None)


class _ContentPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves out what differs when a notebook's cell runs again and defines the same things."""

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if type(value) is str:
            # cloudpickle gives each definition of a class a random id.
            return b"" if re.fullmatch("[0-9a-f]{32}", value) else ascii(value).encode()
        return None


def _fingerprint(value: Any) -> bytes:
    """Returns nothing for what cannot be pickled, which then equals no other call."""
    digest = hashlib.sha256()
    try:
        _ContentPickler(SimpleNamespace(write=digest.update), protocol=4).dump(value)
    except Exception:
        return b""
    return digest.digest()


def _own_entry_points() -> list[bytes]:
    """A factory may reach a class of `__main__` through the registry alone."""
    entries = []
    for entry in gymnasium.registry.values():
        module = getattr(entry.entry_point, "__module__", str(entry.entry_point))
        if module.startswith("__main__"):
            try:
                entries.append(_fingerprint(portable_spec(entry)))
            except AttributeError:
                continue  # It names a class that is not defined.
    return entries


def _has_edited_module(since: float) -> bool:
    """A pickle only names what a module defines, so its fingerprint misses an edit there."""
    modules = list(sys.modules.values())
    files = [getattr(module, "__dict__", {}).get("__file__") for module in modules]
    return any(
        isinstance(file, str) and os.path.isfile(file) and os.path.getmtime(file) > since
        for file in files
    )
