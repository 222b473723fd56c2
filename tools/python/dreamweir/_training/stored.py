"""Reads the two settings of an earlier start that decide how a run is resumed."""

import contextlib
import re
from pathlib import Path


def stored_agent(run: Path) -> str | None:
    return _search(run, r"^agent:\s+(\w+):")


def stored_env_id(run: Path) -> str | None:
    return _search(run, r'^env:\s+id: "?([^"\n]+)')


def _search(run: Path, pattern: str) -> str | None:
    """The programs write these files in a fixed order, so this needs no YAML parser."""
    for config in (run / "config.yaml", run / "backup" / "config.yaml"):
        with contextlib.suppress(OSError):
            if found := re.search(pattern, config.read_text(errors="replace"), re.MULTILINE):
                return found[1]
    return None
