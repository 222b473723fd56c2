"""Passes the new lines of runs' metrics to a tracker."""

import hashlib
import itertools
import sys
from collections.abc import Callable
from dataclasses import dataclass

from dreamweir._metrics import Row, parse_rows
from dreamweir._results.sources import Source, Status, is_live
from dreamweir._results.stored import parse_settings
from dreamweir._trackers import TrackedRun


@dataclass
class _Following:
    run: TrackedRun
    start: int
    offset: int = 0
    lines: int = 0


class Sender:
    def __init__(self, source: Source, open_run: Callable[[str, str], TrackedRun]) -> None:
        """`open_run` takes a name and a key."""
        self._source, self._open_run = source, open_run
        self._following: dict[str, _Following] = {}
        self._done: set[tuple[str, int]] = set()
        self._starts_of_key: dict[str, list[str]] = {}

    def send(self, status: Status) -> None:
        id = status["id"]
        if not is_live(status) and (id, status["starts"]) in self._done:
            return
        own = self._following.get(id)
        text = self._source.read(status, "metrics.jsonl", own.offset if own else 0)
        text = text[: text.rfind(b"\n") + 1]
        rows = parse_rows(text)
        if own and any(row.get("start") != own.start for row in rows):
            self._following.pop(id).run.finish(None)
            return self.send(status)
        if rows and not own:
            print(f"Sending {id}", file=sys.stderr)
            own = _Following(self._open(status, rows), int(rows[-1].get("start") or 0))
            self._following[id] = own
        if own:
            own.run.log(list(enumerate(rows, own.lines)))
            own.offset, own.lines = own.offset + len(text), own.lines + len(rows)
        if not is_live(status):
            self._done.add((id, status["starts"]))
            if own:
                self._following.pop(id).run.finish(status["state"])

    def _open(self, status: Status, rows: list[Row]) -> TrackedRun:
        """Knows a run by the first line of each start, which has the exact time of a report.

        A run that was moved or fetched has the same lines. Two copies that were resumed apart do
        not, and become two runs.
        """
        settings = parse_settings(self._source.read(status, "config.yaml"))
        firsts = (next(lines) for _, lines in itertools.groupby(rows, lambda row: row.get("start")))
        starts = [_digest(settings.get("seed"), row)[:8] for row in firsts]
        for branch in itertools.count():
            key = _digest(settings.get("seed"), rows[0], branch)
            if not _agree(starts, self._starts_of_key.get(key, [])):
                continue
            run = self._open_run(status["id"], key)
            if _agree(starts, run.starts):
                break
            run.finish(None)
        self._starts_of_key[key] = max(starts, run.starts, key=len)
        run.describe(settings, self._starts_of_key[key])
        return run


def _agree(first: list[str], second: list[str]) -> bool:
    return first[: len(second)] == second[: len(first)]


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]
