"""Keeps what the page has read of the experiments, and reads only what has been added."""

import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache
from yaml import YAMLError

from dreamweir._results.curves import Curve, Log, common_steps
from dreamweir._results.groups import Group, format_value, group_runs
from dreamweir._results.sources import Source, Status, is_live
from dreamweir._results.stored import Settings, parse_settings

_LARGEST_CACHE = 256 << 20
_FRESH_SECONDS = 1.0
_MOST_GROUPS, _MOST_POINTS = 10, 400


class Experiments:
    """It is thread-safe."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._statuses: dict[str, Status] = {}
        self._due = 0.0
        # Each log lies beside a stamp of the state in which its run was read.
        self._logs = LRUCache[str, tuple[object, Log]](
            _LARGEST_CACHE, lambda entry: min(entry[1].memory + 1000, _LARGEST_CACHE)
        )
        self._listing, self._reading = threading.Lock(), threading.Lock()

    def statuses(self) -> dict[str, Status]:
        with self._listing:
            if (began := time.monotonic()) >= self._due:
                self._statuses = {one["id"]: one for one in self.source.statuses()}
                # However many visitors there are, a slow listing takes a fifth of the time.
                self._due = began + max(_FRESH_SECONDS, 5 * (time.monotonic() - began))
            return self._statuses

    def curves(self, ids: Sequence[str], metric: str, axis: str) -> dict[str, Any]:
        """Returns a curve for each of the first groups, and the names of their runs' metrics."""
        known = self.statuses()
        chosen = {id: known[id] for id in ids if id in known and known[id]["starts"]}
        if len(chosen) > 1:
            chosen = {id: one for id, one in chosen.items() if one["state"] != "failed"}
        groups = self._group(chosen)
        names: set[str] = set()
        lines = []
        for group in groups[:_MOST_GROUPS]:
            curves = []
            for id in group.runs:
                with self._reading:
                    log = self._log_of(chosen[id])
                    names |= log.names()
                    curves.append(log.curve(metric, axis))
            lines.append({"label": group.label} | _over_seeds([one for one in curves if one]))
        return {"groups": lines, "hidden": len(groups) - len(lines), "metrics": sorted(names)}

    def _group(self, statuses: dict[str, Status]) -> list[Group]:
        settings = {
            id: one["settings"] | {"seed": one["seed"], "name": one["name"]}
            for id, one in statuses.items()
        }
        # A status leaves out what is at its default, but a legend should have the value.
        for group in group_runs(settings)[:_MOST_GROUPS]:
            if unset := [key for key, value in group.settings.items() if value is None]:
                stored = self._stored_settings(statuses[group.runs[0]])
                defaults = {key: format_value(stored[key]) for key in unset if key in stored}
                for id in group.runs:
                    settings[id] |= defaults
        return group_runs(settings)

    def _stored_settings(self, status: Status) -> Settings:
        try:
            return parse_settings(self.source.read(status, "config.yaml"))
        except (ValueError, YAMLError):
            return {}

    def _log_of(self, status: Status) -> Log:
        stamp = None if is_live(status) else (status["starts"], status["wall_seconds"])
        earlier, log = self._logs.get(status["id"], (None, Log()))
        if stamp is None or stamp != earlier:
            # The last line is read again, to notice another file in this one's place.
            text = self.source.read(status, "metrics.jsonl", log.size - len(log.last_line))
            if not text.startswith(log.last_line):
                log, text = Log(), self.source.read(status, "metrics.jsonl")
            log.add(text[len(log.last_line) :])
            self._logs[status["id"]] = stamp, log
        return log


def _over_seeds(curves: list[Curve]) -> dict[str, Any]:
    """At each step, the figures are of the runs that have come that far."""
    if not curves:
        return {"runs": 0}
    first, last = min(one.x[0] for one in curves), max(one.x[-1] for one in curves)
    # Runs to one limit end a few steps apart, and the longest alone must not make the last point.
    last = min(one.x[-1] for one in curves if one.x[-1] >= last - 0.02 * (last - first))
    steps = common_steps(curves, first, last, _MOST_POINTS)
    values = np.array([one.thinned(_MOST_POINTS).at(steps) for one in curves])
    counts = np.isfinite(values).sum(0)
    values = values[:, counts > 0]
    return {
        "runs": len(curves),
        "x": steps[counts > 0].tolist(),
        "count": counts[counts > 0].tolist(),
        "mean": np.nanmean(values, 0).tolist(),
        "low": np.nanmin(values, 0).tolist(),
        "high": np.nanmax(values, 0).tolist(),
    }
