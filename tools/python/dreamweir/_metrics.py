"""Reads a run's metrics.jsonl."""

import json
import os
from pathlib import Path

Row = dict[str, float | None]


def parse_rows(text: bytes) -> list[Row]:
    rows = []
    for line in text.splitlines():
        try:
            rows.append(json.loads(line))
        except json.JSONDecodeError:
            continue  # Being written, or cut short by a crash.
    return rows


def read_metrics(run_dir: str | os.PathLike[str]) -> list[Row]:
    """The lines of a local run's metrics.jsonl, ready for `pandas.DataFrame`."""
    return parse_rows((Path(run_dir) / "metrics.jsonl").read_bytes())
