"""Draws a comparison with Matplotlib."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from dreamweir._results.curves import AXIS_TITLES

if TYPE_CHECKING:
    from dreamweir.comparison import Comparison, GroupResult

_COLOURS = 10
_DASHES = ("-", "--", ":", "-.")
_MOST_COLUMNS = 3


def draw_groups(axes: Axes, groups: Sequence["GroupResult"], each_run: bool) -> None:
    for index, group in enumerate(groups):
        colour, curve = f"C{index % _COLOURS}", group.curve
        if each_run:
            axes.plot(curve.x, curve.runs.T, color=colour, linewidth=0.6, alpha=0.5)
        if curve.iqm.interval is not None:
            axes.fill_between(curve.x, *curve.iqm.interval, color=colour, alpha=0.2, linewidth=0)
        label = f"{group.label}  (n={len(group.runs)})"
        axes.plot(
            curve.x,
            curve.iqm.value,
            color=colour,
            linestyle=_DASHES[index // _COLOURS % len(_DASHES)],
            marker="o" if len(curve.x) == 1 else "",
            label=_as_text(" " + textwrap.fill(label, 60)),  # A leading _ would hide it.
        )
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def make_figure(comparison: "Comparison", each_run: bool) -> Figure:
    """Gives each environment a panel, since their scales have nothing in common."""
    tasks: dict[str, list[GroupResult]] = {}
    for group in comparison.groups:
        tasks.setdefault(group.task, []).append(group)
    columns = min(len(tasks), _MOST_COLUMNS)
    rows = -(-len(tasks) // columns)
    figure = Figure(figsize=(6 * columns, 3.8 * rows), layout="constrained")
    for index, (task, groups) in enumerate(tasks.items(), 1):
        axes = figure.add_subplot(rows, columns, index)
        draw_groups(axes, groups, each_run)
        axes.set_title(_as_text(task.removeprefix("gymnasium:")))
        axes.set_xlabel(AXIS_TITLES[comparison.x])
        axes.set_ylabel(_as_text(f"{comparison.metric}: IQM and 95% interval"))
        axes.legend(frameon=False, fontsize="small").set_in_layout(False)
    return figure


def _as_text(text: str) -> str:
    """Matplotlib would read what lies between dollar signs as a formula."""
    return text.replace("$", r"\$")
