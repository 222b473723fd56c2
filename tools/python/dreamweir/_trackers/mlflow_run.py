"""Sends a run to MLflow."""

import math
import re
from collections.abc import Sequence

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from dreamweir._metrics import Row
from dreamweir._results.groups import format_value
from dreamweir._results.stored import Settings

ERRORS = (MlflowException,)
_KEY_TAG, _LINES_TAG, _STARTS_TAG = "dreamweir.key", "dreamweir.lines", "dreamweir.starts"
_LINES_IN_A_CALL = 500
_LONGEST_VALUE = 500
_STATES = {"succeeded": "FINISHED", "failed": "FAILED", "stopped": "KILLED"}


class Tracked:
    def __init__(self, project: str, name: str, key: str) -> None:
        self._client = client = MlflowClient()
        found = client.get_experiment_by_name(project)
        experiment = found.experiment_id if found else client.create_experiment(project)
        earlier = client.search_runs([experiment], f"tags.`{_KEY_TAG}` = '{key}'")
        run = earlier[0] if earlier else client.create_run(experiment, None, {_KEY_TAG: key}, name)
        self._id, self._began = run.info.run_id, run.info.start_time
        self._lines = int(run.data.tags.get(_LINES_TAG, 0))
        self._axis = "env_steps"
        self.starts = run.data.tags.get(_STARTS_TAG, "").split()

    def describe(self, settings: Settings, starts: list[str]) -> None:
        self.starts = starts
        self._axis = "env_steps" if settings.get("actors.count", 1) else "updates"
        known = self._client.get_run(self._id).data.params
        values = {_name(key): format_value(one)[:_LONGEST_VALUE] for key, one in settings.items()}
        params = [Param(key, text) for key, text in values.items() if key not in known]
        # MLflow refuses to change a parameter, as a resume may.
        changed = {key: text for key, text in values.items() if known.get(key, text) != text}
        tags = [RunTag(f"resumed_with.{key}", text) for key, text in changed.items()]
        tags.append(RunTag(_STARTS_TAG, " ".join(starts)))
        self._client.log_batch(self._id, params=params, tags=tags)
        self._client.update_run(self._id, status="RUNNING")

    def log(self, lines: Sequence[tuple[int, Row]]) -> None:
        new = [(number, row) for number, row in lines if number >= self._lines]
        for first in range(0, len(new), _LINES_IN_A_CALL):
            part = new[first : first + _LINES_IN_A_CALL]
            metrics = [
                Metric(
                    _name(name),
                    math.nan if value is None else value,
                    self._began + round(1000 * (row["wall_seconds"] or 0)),
                    int(row[self._axis] or 0),
                )
                for _, row in part
                for name, value in row.items()
                if name not in ("start", "wall_seconds", self._axis)
            ]
            self._lines = part[-1][0] + 1
            self._client.log_batch(self._id, metrics)
            self._client.log_batch(self._id, tags=[RunTag(_LINES_TAG, str(self._lines))])

    def finish(self, state: str | None) -> None:
        if state:
            self._client.set_terminated(self._id, _STATES[state])


def _name(name: str) -> str:
    """MLflow takes only some characters, and nothing that reads as a path out of a folder."""
    parts = re.sub(r"[^\w./ -]", "_", name).split("/")
    return "/".join(re.sub(r"^\.*$|^\.\.", "_", part) for part in parts)[:250]
