"""Shows a run's messages, and in a terminal or a notebook its progress bar."""

import contextlib
import json
import os
import re
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dreamweir._errors import DreamweirError
from dreamweir._programs import run_dreamweir

_REFRESH_SECONDS = 1.0
# Every few seconds, `dreamweir train` prints a line that starts with the elapsed time.
_PROGRESS_LINE = re.compile(r" *\d+(s|m\d+s|h\d+m)  ")
_NOTEBOOK_COLUMNS = 110


class Progress:
    """Without a terminal or a notebook, the program's own lines stand in for the bar."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._in_notebook = _in_notebook()
        # A notebook shows standard error as it shows a failure.
        self._stream = sys.stdout if self._in_notebook else sys.stderr
        is_terminal = self._stream.isatty() and os.environ.get("TERM") != "dumb"
        self._has_bar = self._in_notebook or is_terminal
        self._bar: tqdm[Any] | None = None
        self._due = 0.0

    def say(self, line: str) -> None:
        if self._has_bar and _PROGRESS_LINE.match(line):
            return
        # A terminal that has gone must not keep the run from being stopped in good order.
        with contextlib.suppress(OSError):
            tqdm.write(line, file=self._stream)
            self._stream.flush()

    def refresh(self) -> None:
        """Asks the live run for its status, if the bar is due."""
        if not self._has_bar or time.monotonic() < self._due:
            return
        # If the run is in trouble, the command that trains says why.
        with contextlib.suppress(DreamweirError):
            self._draw(json.loads(run_dreamweir("status", str(self._directory), "--json")))
        self._due = time.monotonic() + _REFRESH_SECONDS

    def finish(self, status: Mapping[str, Any]) -> None:
        if self._bar is not None:
            self._draw(status)
        else:
            self.say(describe(status))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None

    def _draw(self, status: Mapping[str, Any]) -> None:
        if self._bar is None:
            self._bar = tqdm(
                total=1,
                file=self._stream,
                bar_format="{percentage:3.0f}%|{bar}| {desc}",
                desc=describe(status),
                # Left to itself, tqdm draws nothing on a terminal that does not know its size.
                ncols=self._columns(),
                nrows=24,
            )
        self._bar.ncols = self._columns()
        done = 1 if status["state"] == "succeeded" else status["progress"]
        self._bar.n = self._bar.n if done is None else min(done, 1)
        self._bar.set_description_str(describe(status))

    def _columns(self) -> int:
        """Leaves the last column free: a line that wraps cannot be drawn over."""
        if not self._in_notebook:
            with contextlib.suppress(OSError):
                return (os.get_terminal_size(self._stream.fileno()).columns or 80) - 1
        return _NOTEBOOK_COLUMNS


def describe(status: Mapping[str, Any]) -> str:
    """Returns the figures of `dreamweir status --json`, the most wanted first."""
    if status["state"] == "pending":
        return "starting"
    parts = [f"{status['env_steps']:,} steps"]
    returns = (status["train_return"], status["eval_return"])
    parts.append("return {} (eval {})".format(*map(_short, returns)))
    rates = (status.get("train_success_rate"), status.get("eval_success_rate"))
    if rates != (None, None):
        shown = ("-" if rate is None else f"{rate:.0%}" for rate in rates)
        parts.append("success {} ({})".format(*shown))
    if status["state"] != "running":
        parts.append(f"in {tqdm.format_interval(status['wall_seconds'])}")
    elif status["stop_reason"]:
        parts.append("ending")
    else:
        if status["seconds_left"] is not None:
            parts.append(f"{tqdm.format_interval(status['seconds_left'])} left")
        parts.append(f"{status['env_steps_per_second']:,.0f} steps/s")
    return "  ".join(parts)


def _short(number: float | None) -> str:
    if number is None:
        return "-"
    return f"{number:.{2 if abs(number) < 10 else 1 if abs(number) < 100 else 0}f}"


def _in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")
