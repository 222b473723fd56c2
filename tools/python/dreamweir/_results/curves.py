"""Turns the lines of a run's metrics into curves, and puts curves on common steps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import orjson
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

# A metric may be drawn against these. The values are their names in metrics.jsonl.
AXES = {"steps": "env_steps", "time": "wall_seconds", "updates": "updates"}
AXIS_TITLES = {"steps": "environment steps", "time": "seconds", "updates": "updates"}
_COUNTERS = ("env_steps", "updates")


@dataclass(frozen=True)
class Curve:
    """It has at least one point, and `x` rises."""

    x: Numbers
    y: Numbers
    ends_finite: bool = True  # If not, its run's last value was left out.

    def at(self, x: Numbers) -> Numbers:
        """Interpolates, and gives NaN outside the curve."""
        return np.interp(x, self.x, self.y, left=np.nan, right=np.nan)

    def cut(self, budget: float) -> "Curve":
        """Counts the last point as at `budget`, if the run's last batch took it beyond that."""
        if self.x[-1] <= budget:
            return self
        inside = self.x < budget
        return Curve(np.append(self.x[inside], budget), np.append(self.y[inside], self.y[-1]))

    def over_last_tenth(self) -> "Curve":
        """Replaces each value by the mean of those in the last tenth of the steps up to it."""
        first, after = np.searchsorted(self.x, 0.9 * self.x), np.arange(1, len(self.x) + 1)
        sums = np.concatenate([[0], np.cumsum(self.y)])
        return Curve(self.x, (sums[after] - sums[first]) / (after - first))

    def thinned(self, count: int) -> "Curve":
        """Averages neighbours, so that sampling at `count` steps misses nothing. The ends stay."""
        if len(self.x) <= 2 * count:
            return self
        starts = np.arange(0, len(self.x) - 2, len(self.x) // count)
        sizes = np.diff(starts, append=len(self.x) - 2)
        x, y = (
            np.concatenate([one[:1], np.add.reduceat(one[1:-1], starts) / sizes, one[-1:]])
            for one in (self.x, self.y)
        )
        return Curve(x, y)


def common_steps(curves: Sequence[Curve], first: float, last: float, most: int) -> Numbers:
    """Returns the curves' own steps from `first` to `last`, or even ones if those are too many."""
    inside = (one.x[(one.x > first) & (one.x < last)][:most] for one in curves)
    own = np.unique(np.concatenate([[first, last], *inside]))
    return own if len(own) <= most else np.linspace(first, last, most)


class Log:
    """Holds the numbers of a file of JSON lines, which may arrive in pieces."""

    def __init__(self) -> None:
        self.size = 0  # So many bytes have been taken, and they end with `last_line`.
        self.last_line = b""
        self._lines = 0
        # Lines with the same names form a table, whose last column is the line's number.
        self._tables: dict[tuple[str, ...], Numbers] = {}

    @property
    def memory(self) -> int:
        return sum(table.nbytes for table in self._tables.values())

    def names(self) -> set[str]:
        return {name for names in self._tables for name in names} - {"start", *AXES.values()}

    def add(self, text: bytes) -> None:
        """Takes the whole lines of `text`, and passes over one that a crash has torn."""
        lines = text.split(b"\n")[:-1]
        rows: dict[tuple[str, ...], list[list[float]]] = {}
        for number, line in enumerate(lines, self._lines):
            try:
                row = orjson.loads(line)
                rows.setdefault(tuple(row), []).append([*row.values(), number])
            except (ValueError, TypeError, AttributeError):
                continue
        for names, values in rows.items():
            earlier = self._tables.get(names, np.empty((0, len(names) + 1)))
            self._tables[names] = np.concatenate([earlier, np.array(values, np.float64)])
        if lines:
            self._lines += len(lines)
            self.size += text.rindex(b"\n") + 1
            self.last_line = lines[-1] + b"\n"

    def curve(self, metric: str, axis: str) -> Curve | None:
        """Leaves out the values that are not finite, and those that a resume went back behind."""
        parts = []
        for names, table in self._tables.items():
            if metric in names and AXES[axis] in names:
                counters = (one if one in names else AXES[axis] for one in _COUNTERS)
                parts.append(table[:, [-1, *map(names.index, (metric, AXES[axis], *counters))]])
        if not parts:
            return None
        rows = np.concatenate(parts)
        rows = rows[np.argsort(rows[:, 0])]
        least_from_here = np.minimum.accumulate(rows[::-1, 2:])[::-1]
        ends_finite = bool(np.isfinite(rows[-1, 1]))
        rows = rows[(rows[:, 2:] <= least_from_here).all(axis=1) & np.isfinite(rows[:, 1])]
        rows = rows[np.diff(rows[:, 2], append=np.inf) > 0]
        return Curve(rows[:, 2], rows[:, 1], ends_finite) if len(rows) else None
