"""A module for each tracker, with a function open_run(project, name, key, settings).

`key` is the same whenever the same run is sent, also after it has been moved or fetched.
"""

from collections.abc import Sequence
from typing import Protocol

from dreamweir._metrics import Row


class TrackedRun(Protocol):
    def log(self, lines: Sequence[tuple[int, Row]]) -> None:
        """Sends those numbered lines of metrics.jsonl that the tracker does not have yet."""

    def finish(self, state: str) -> None: ...
