"""Compares runs over their seeds."""

import difflib
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dreamweir._errors import DreamweirError
from dreamweir._results import estimates, tables
from dreamweir._results.curves import AXES, AXIS_TITLES, Curve, Log, Numbers, common_steps
from dreamweir._results.directories import Place, find_runs
from dreamweir._results.estimates import Estimate, estimate
from dreamweir._results.groups import Group, group_runs, is_within
from dreamweir._results.stored import Settings, read_settings, read_summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# As in Agarwal et al., "Deep Reinforcement Learning at the Edge of the Statistical Precipice".
_RESAMPLES, _CURVE_RESAMPLES = 50_000, 2000
_LEAST_SHARE_OF_END = 0.95
_EPISODES = "episodes/"
_BUDGETS = {"steps": "stop.env_steps", "updates": "stop.updates"}


@dataclass(frozen=True)
class GroupCurve:
    x: Numbers
    runs: Numbers  # It has a row for each run.
    iqm: Estimate

    def to_dict(self) -> dict[str, list[Any]]:
        ends = self.iqm.interval
        low, high = [[None] * len(self.x)] * 2 if ends is None else ends.tolist()
        means = {"mean": self.runs.mean(0).tolist(), "iqm": self.iqm.value.tolist()}
        return {"x": self.x.tolist(), **means, "low": low, "high": high}


@dataclass(frozen=True)
class GroupResult:
    """The runs that differ only in their seeds. docs/comparing.md defines the fields."""

    label: str
    task: str
    settings: dict[str, Any]
    runs: list[str]
    seeds: list[int | None]
    scores: list[float]
    left_out: int
    end: float
    mean: float
    mean_interval: list[float] | None
    iqm: float
    interval: list[float] | None
    curve: GroupCurve


@dataclass(frozen=True)
class Comparison:
    metric: str
    x: str
    at: float | None  # It is None if each run was scored at its end.
    groups: list[GroupResult]
    without_runs: list[Group]  # All runs of these groups were left out.
    warnings: list[str]

    def __repr__(self) -> str:
        return "\n".join([tables.as_text(self), *(f"warning: {one}" for one in self.warnings)])

    def to_dict(self) -> dict[str, Any]:
        """Returns what `dreamweir compare --json` prints."""
        groups = [vars(one) | {"curve": one.curve.to_dict()} for one in self.groups]
        empty = [
            {"label": one.label, "settings": one.settings, "left_out": len(one.runs)}
            for one in self.without_runs
        ]
        return vars(self) | {"groups": groups, "without_runs": empty}

    def to_csv(self, curves: bool = False) -> str:
        """Returns a row for each group, or with `curves` one for each point of its curve."""
        return tables.curves_as_csv(self) if curves else tables.groups_as_csv(self)

    def plot(self, file: Place | None = None, each_run: bool = False) -> "Figure":
        """Returns the curves as a figure, and saves it in the format that `file` ends with."""
        from dreamweir._results.plot import make_figure

        figure = make_figure(self, each_run)
        if file is not None:
            figure.savefig(Path(file).expanduser(), dpi=150)
        return figure

    def draw(self, axes: "Axes", each_run: bool = False) -> None:
        """Draws the curves into a figure of your own."""
        from dreamweir._results.plot import draw_groups

        draw_groups(axes, self.groups, each_run)


@dataclass(frozen=True)
class _Run:
    curve: Curve
    has_succeeded: bool
    met_goal: bool  # Its policy would have stayed as it is, so its last value goes on.

    @property
    def reach(self) -> float:
        return np.inf if self.met_goal else float(self.curve.x[-1])


def compare(
    directories: Place | Iterable[Place],
    metric: str = "eval_return",
    *,
    x: str | None = None,
    at: float | None = None,
    ignore: Collection[str] = (),
    points: int = 100,
) -> Comparison:
    """Groups the runs in or below `directories` by their settings, and scores each group.

    `x` is "steps", "time" or "updates". Runs are scored after `at` of those. Without it, they are
    scored at their ends if all have succeeded, and otherwise as far on as all have come.
    Differences in the keys or sections of `ignore` make no groups. A curve has at most `points`.
    """
    places = [directories] if isinstance(directories, str | os.PathLike) else directories
    ignore = [ignore] if isinstance(ignore, str) else ignore
    if x not in (None, *AXES):
        raise DreamweirError(f"x must be steps, time or updates, not {x}")
    if points < 2 or (at is not None and not np.isfinite(at)):
        raise DreamweirError("points must be at least 2, and at a finite number")
    left_out: dict[str, str] = {}
    settings: dict[str, Settings] = {}
    for directory in find_runs(places):
        try:
            settings[str(directory)] = read_settings(directory)
        except DreamweirError as error:
            left_out[str(directory)] = str(error)
    for section in ignore:
        if not any(is_within(key, section) for one in settings.values() for key in one):
            raise DreamweirError(f"no run has the setting {section} to ignore")
    x = x or (
        "steps" if any(one.get("actors.count", 1) for one in settings.values()) else "updates"
    )

    runs = _read_runs(settings, metric, x, left_out)
    warnings = []
    if at is None and not all(run.has_succeeded for run in runs.values()):
        at, shortest = min((run.reach, name) for name, run in runs.items())
        warnings.append(
            f"not all runs have succeeded, so all are scored as far on as {shortest} has come; "
            "--at chooses a later point, and leaves out the runs that lack it"
        )
    for name, run in list(runs.items()):
        if at is not None and not run.curve.x[0] <= at <= run.reach:
            first, last = run.curve.x[[0, -1]]
            left_out[name] = f"it has {metric} only from {first:g} to {last:g} {AXIS_TITLES[x]}"
            del runs[name]
    warnings += [f"{name} is left out, because {why}" for name, why in left_out.items()]
    if not runs:
        raise DreamweirError("\n  ".join(["there is no run to compare", *warnings[:10]]))

    results, without_runs = [], []
    for group in group_runs(settings, ignore):
        if group.repeats_a_seed:
            warnings.append(f"{group.label} has a seed twice, so its runs may not be independent")
        if own := {name: runs[name] for name in group.runs if name in runs}:
            results.append(_summarize(group, own, settings, at, points))
            ends = [run.reach for run in own.values() if not run.met_goal]
            if at is None and x != "time" and ends and min(ends) < _LEAST_SHARE_OF_END * max(ends):
                warnings.append(
                    f"the runs of {group.label} end between {min(ends):g} and {max(ends):g} "
                    f"{AXIS_TITLES[x]}; --at scores them at one point"
                )
        else:
            without_runs.append(group)
    if any("env.factory" in one.settings for one in results):
        warnings.append("the environments' factories differ; --ignore env.factory joins them")
    return Comparison(metric, x, at, results, without_runs, warnings)


def _read_runs(
    settings: dict[str, Settings], metric: str, x: str, left_out: dict[str, str]
) -> dict[str, _Run]:
    prefix = _EPISODES * metric.startswith(_EPISODES)
    runs, names = {}, set[str]()
    for name, own in settings.items():
        log, file = Log(), Path(name, "episodes.jsonl" if prefix else "metrics.jsonl")
        try:
            summary = read_summary(Path(name))
            log.add(file.read_bytes() + b"\n" if file.exists() else b"")
        except (DreamweirError, OSError, ValueError) as error:
            left_out[name] = str(error)
            continue
        names |= {prefix + one for one in log.names()}
        curve = log.curve(metric.removeprefix(prefix), x)
        if summary.get("state") == "failed":
            left_out[name] = f"it failed: {summary.get('error')}"
        elif curve is None:
            left_out[name] = f"it has no {metric} against {x}"
        elif not curve.ends_finite:
            left_out[name] = f"its last {metric} is not finite"
        elif len(curve.x) == 1 and summary.get("state") != "succeeded":
            left_out[name] = f"it has only its first {metric} so far"
        else:
            curve = (curve.over_last_tenth() if prefix else curve).cut(
                own.get(_BUDGETS.get(x, ""), np.inf)
            )
            has_succeeded = summary.get("state") == "succeeded"
            met_goal = has_succeeded and summary.get("stop_reason") == "eval_return"
            runs[name] = _Run(curve, has_succeeded, met_goal)
    if names and metric not in names:
        near = difflib.get_close_matches(metric, names, 3) or sorted(names)
        raise DreamweirError(f"no run has the metric {metric}; they have {', '.join(near)}")
    return runs


def _summarize(
    group: Group,
    runs: dict[str, _Run],
    settings: dict[str, Settings],
    at: float | None,
    points: int,
) -> GroupResult:
    curves = [run.curve for run in runs.values()]
    ends = [float(curve.x[-1]) for curve in curves]
    scores = np.array([np.interp(np.inf if at is None else at, one.x, one.y) for one in curves])
    last = min(max(ends), *(run.reach for run in runs.values()))
    first = min(last, max(float(curve.x[0]) for curve in curves))
    steps = common_steps(curves, first, last, points)
    thinned = (curve.thinned(points) for curve in curves)
    values = np.array([np.interp(steps, curve.x, curve.y) for curve in thinned])
    mean, iqm = (estimate(one, scores, _RESAMPLES) for one in (estimates.mean, estimates.iqm))
    return GroupResult(
        label=group.label,
        task=str(settings[group.runs[0]].get("env.id")),
        settings=group.settings,
        runs=list(runs),
        seeds=[settings[name].get("seed") for name in runs],
        scores=scores.tolist(),
        left_out=len(group.runs) - len(runs),
        end=float(np.mean(ends) if at is None else at),
        mean=float(mean.value),
        mean_interval=None if mean.interval is None else mean.interval.tolist(),
        iqm=float(iqm.value),
        interval=None if iqm.interval is None else iqm.interval.tolist(),
        curve=GroupCurve(steps, values, estimate(estimates.iqm, values, _CURVE_RESAMPLES)),
    )
