"""Sends a run to MLflow."""

import math
import re
from collections.abc import Sequence

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag

from dreamweir._metrics import Row
from dreamweir._results.groups import format_value
from dreamweir._results.stored import Settings

_KEY_TAG, _LINES_TAG = "dreamweir.key", "dreamweir.lines"
_LINES_IN_A_CALL = 500
_LONGEST_VALUE = 500
_STATES = {"succeeded": "FINISHED", "failed": "FAILED", "stopped": "KILLED"}


class MlflowRun:
    def __init__(self, project: str, name: str, key: str, settings: Settings) -> None:
        self._client = client = MlflowClient()
        found = client.get_experiment_by_name(project)
        experiment = found.experiment_id if found else client.create_experiment(project)
        earlier = client.search_runs([experiment], f"tags.`{_KEY_TAG}` = '{key}'")
        run = earlier[0] if earlier else client.create_run(experiment, None, {_KEY_TAG: key}, name)
        self._id, self._began = run.info.run_id, run.info.start_time
        self._lines = int(run.data.tags.get(_LINES_TAG, 0))
        self._axis = "env_steps" if settings.get("actors.count", 1) else "updates"
        # MLflow refuses to change a parameter, as a resume may.
        values = {_name(key): format_value(one)[:_LONGEST_VALUE] for key, one in settings.items()}
        params = [Param(*one) for one in values.items() if one[0] not in run.data.params]
        client.log_batch(self._id, params=params)
        client.update_run(self._id, status="RUNNING")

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

    def finish(self, state: str) -> None:
        self._client.set_terminated(self._id, _STATES[state])


def _name(name: str) -> str:
    """MLflow takes only some characters, and nothing that reads as a path out of a folder."""
    parts = re.sub(r"[^\w./ -]", "_", name).split("/")
    return "/".join(re.sub(r"^\.*$|^\.\.", "_", part) for part in parts)[:250]


open_run = MlflowRun
