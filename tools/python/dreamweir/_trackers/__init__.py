"""A module for each tracker, with its client's `ERRORS` and a class `Tracked`."""

from collections.abc import Sequence
from typing import Protocol

from dreamweir._metrics import Row
from dreamweir._results.stored import Settings


class TrackedRun(Protocol):
    """It is made from a project, a name and a key, and continues the tracker's run of that key."""

    starts: list[str]  # These are what `describe` last stored, in any earlier call too.

    def describe(self, settings: Settings, starts: list[str]) -> None: ...

    def log(self, lines: Sequence[tuple[int, Row]]) -> None:
        """Sends those numbered lines of metrics.jsonl that the tracker does not have yet."""

    def finish(self, state: str | None) -> None:
        """With None, the tracker's run keeps its state."""
