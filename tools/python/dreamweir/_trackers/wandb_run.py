"""Sends a run to Weights & Biases."""

from collections.abc import Sequence

import wandb

from dreamweir._metrics import Row
from dreamweir._results.stored import Settings


class WandbRun:
    """W&B's own step must rise, so it is the line's number, and the charts use env_steps."""

    def __init__(self, project: str, name: str, key: str, settings: Settings) -> None:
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
        self._run.config.update(settings, allow_val_change=True)
        axis = "env_steps" if settings.get("actors.count", 1) else "updates"
        self._run.define_metric("*", step_metric=axis)
        self._lines = self._run.step

    def log(self, lines: Sequence[tuple[int, Row]]) -> None:
        for number, row in lines:
            if number >= self._lines:
                self._run.log(row, step=number, commit=True)

    def finish(self, state: str) -> None:
        self._run.finish(exit_code=int(state == "failed"))


open_run = WandbRun
