"""Writes a comparison as a table for people, and as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from dreamweir._results.curves import AXIS_TITLES
from dreamweir._results.groups import format_value

if TYPE_CHECKING:
    from dreamweir.comparison import Comparison


def as_text(comparison: "Comparison") -> str:
    rows = [["SETTINGS", "RUNS", comparison.x.upper(), "MEAN", "IQM", "95% INTERVAL OF IQM"]]
    for group in comparison.groups:
        interval = " to ".join(map(_short, group.interval or ())) or "-"
        runs = f"{len(group.runs)}" + f" (+{group.left_out} left out)" * bool(group.left_out)
        label = _printable(group.label)
        rows.append(
            [label, runs, _short(group.end), _short(group.mean), _short(group.iqm), interval]
        )
    for one in comparison.without_runs:
        rows.append([_printable(one.label), f"0 (+{len(one.runs)} left out)", *"----"])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    when = "at the end of each run"
    if comparison.at is not None:
        when = f"after {_short(comparison.at)} {AXIS_TITLES[comparison.x]}"
    return "\n".join([f"{comparison.metric} {when}", *lines])


def groups_as_csv(comparison: "Comparison") -> str:
    keys = _keys(comparison)
    figures = ["mean", "mean_low", "mean_high", "iqm", "iqm_low", "iqm_high"]
    rows = [
        [
            *map(group.settings.get, keys),
            *(len(group.runs), group.left_out, group.end),
            *(group.mean, *(group.mean_interval or (None, None))),
            *(group.iqm, *(group.interval or (None, None))),
        ]
        for group in comparison.groups
    ]
    for one in comparison.without_runs:
        rows.append([*map(one.settings.get, keys), 0, len(one.runs), None, *[None] * len(figures)])
    return _csv([*keys, "runs", "left_out", comparison.x, *figures], rows)


def curves_as_csv(comparison: "Comparison") -> str:
    keys = _keys(comparison)
    return _csv(
        [*keys, comparison.x, "mean", "iqm", "iqm_low", "iqm_high"],
        (
            [*map(group.settings.get, keys), *point]
            for group in comparison.groups
            for point in zip(*group.curve.to_dict().values(), strict=True)
        ),
    )


def _keys(comparison: "Comparison") -> list[str]:
    settings = [one.settings for one in comparison.groups]
    settings += [one.settings for one in comparison.without_runs]
    return list(dict.fromkeys(key for own in settings for key in own))


def _csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in (header, *rows))
    return text.getvalue()


def _cell(value: Any) -> Any:
    """An apostrophe in front keeps a spreadsheet from running text as a formula."""
    if value is None or type(value) in (int, float):
        return value
    text = format_value(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _printable(text: str) -> str:
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)


def _short(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"
