"""Sends a run to Weights & Biases."""

from collections.abc import Sequence

import wandb

from dreamweir._metrics import Row
from dreamweir._results.stored import Settings

ERRORS = (wandb.errors.Error,)
_STARTS = "dreamweir_starts"


class Tracked:
    """W&B's own step must rise, so it is the line's number, and the charts use env_steps."""

    def __init__(self, project: str, name: str, key: str) -> None:
        self._run = wandb.init(
            project=project,
            name=name,
            id=key,
            resume="allow",
            reinit="create_new",
            # This process is not the one that trains, so nothing about it is worth sending.
            settings=wandb.Settings(
                console="off", disable_git=True, x_disable_meta=True, x_disable_stats=True
            ),
        )
        self._lines = self._run.step
        self.starts = str(self._run.config.get(_STARTS, "")).split()

    def describe(self, settings: Settings, starts: list[str]) -> None:
        self.starts = starts
        self._run.config.update(settings | {_STARTS: " ".join(starts)}, allow_val_change=True)
        axis = "env_steps" if settings.get("actors.count", 1) else "updates"
        self._run.define_metric("*", step_metric=axis)

    def log(self, lines: Sequence[tuple[int, Row]]) -> None:
        for number, row in lines:
            if number >= self._lines:
                self._run.log(row, step=number, commit=True)

    def finish(self, state: str | None) -> None:
        self._run.finish(exit_code=int(state == "failed"))
