"""Submits experiments to `dreamweir serve`, and follows them."""

import os
import time
import uuid
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dreamweir._errors import DreamweirError, UnreachableError
from dreamweir._metrics import Row, parse_rows
from dreamweir._metrics import read_metrics as read_metrics
from dreamweir._overrides import assignments, to_json
from dreamweir._protocol import v1
from dreamweir._rpc.credentials import Directory
from dreamweir._rpc.fetching import save_run
from dreamweir._rpc.peer import Peer

STATES = ("unknown", "pending", "running", "succeeded", "stopped", "failed")
# A coordinator starts the environment before it accepts an experiment.
_SUBMIT_SECONDS = 900
_RETRY_SECONDS = 0.2
_LARGEST_REQUEST = 16 << 20


@dataclass(frozen=True)
class Status:
    """The fields of a run's summary.json."""

    id: str
    state: str
    env_steps: int
    env_frames: int
    dream_steps: int
    updates: int
    eval_return: float | None
    train_return: float | None
    wall_seconds: float
    restarts: int
    stop_reason: str | None
    error: str | None
    run_dir: str
    queue_position: int
    train_success_rate: float | None = None
    eval_success_rate: float | None = None
    owner: str | None = None
    preemptions: int = 0
    seed: int | None = None
    settings: dict[str, str] = field(default_factory=dict, hash=False)

    @property
    def ended(self) -> bool:
        return self.state not in ("pending", "running")


def _status_of(status: v1.ExperimentStatus) -> Status:
    return Status(
        id=status.id,
        state=STATES[status.state],
        env_steps=status.env_steps,
        env_frames=status.env_frames,
        dream_steps=status.dream_steps,
        updates=status.updates,
        eval_return=status.eval_return if status.HasField("eval_return") else None,
        train_return=status.train_return if status.HasField("train_return") else None,
        wall_seconds=status.wall_seconds,
        restarts=status.restarts,
        stop_reason=status.stop_reason or None,
        error=status.error or None,
        run_dir=status.run_dir,
        queue_position=status.queue_position,
        train_success_rate=_success_rate(status.train_info),
        eval_success_rate=_success_rate(status.eval_info),
        owner=status.owner or None,
        preemptions=status.preemptions,
        seed=status.seed if status.HasField("seed") else None,
        settings=dict(status.settings),
    )


def _success_rate(info: v1.InfoSummary) -> float | None:
    return info.success_rate if info.HasField("success_rate") else None


def default_address() -> str:
    return os.environ.get("DREAMWEIR_COORDINATOR") or "127.0.0.1:7340"


class Client:
    """A coordinator. Calls raise DreamweirError.

    By default, `address` is DREAMWEIR_COORDINATOR, and `credentials` DREAMWEIR_CREDENTIALS.
    """

    def __init__(
        self, address: str | None = None, timeout: float = 30, credentials: Directory = None
    ) -> None:
        self._peer = Peer("ExperimentService", address or default_address(), credentials)
        self._timeout = timeout

    def submit(
        self,
        config: str | os.PathLike[str] | Mapping[str, Any],
        overrides: Mapping[str, Any] | None = None,
        request_id: str | None = None,
    ) -> str:
        """Starts the experiment of a YAML file or a dictionary, and returns its id.

        `overrides` has dotted keys, such as {"learners.count": 2}. None unsets a key. A second
        call with the same `request_id` starts nothing more.
        """
        request = v1.SubmitRequest(overrides=assignments(overrides))
        if isinstance(config, Mapping):
            request.text = to_json(dict(config), indent=1).encode()
        else:
            with open(config, "rb") as file:
                request.text, request.file_name = file.read(_LARGEST_REQUEST + 1), os.fspath(config)
        if request.ByteSize() > _LARGEST_REQUEST:
            raise DreamweirError("the experiment is larger than 16MiB")
        request.request_id = request_id or uuid.uuid4().hex
        try:
            response = self._peer.call(request, v1.SubmitResponse, _SUBMIT_SECONDS)
        except UnreachableError:
            time.sleep(1)
            response = self._peer.call(request, v1.SubmitResponse, _SUBMIT_SECONDS)
        return response.status.id

    def resume(self, id: str, overrides: Mapping[str, Any] | None = None) -> Status:
        request = v1.ResumeRequest(id=id, overrides=assignments(overrides))
        return _status_of(self._peer.call(request, v1.ResumeResponse, _SUBMIT_SECONDS).status)

    def experiments(self) -> list[Status]:
        response = self._peer.call(v1.ListRequest(), v1.ListResponse, self._timeout)
        return [_status_of(one) for one in response.experiments]

    def status(self, id: str) -> Status:
        request = v1.GetStatusRequest(id=id)
        return _status_of(self._peer.call(request, v1.GetStatusResponse, self._timeout).status)

    def watch(self, id: str, timeout: float | None = None) -> Iterator[Status]:
        """The status, a few times a second, until the experiment has ended.

        A coordinator that has answered once may be away for the client's own timeout, to restart.
        """
        request = v1.WatchRequest(id=id)
        deadline = None if timeout is None else time.monotonic() + timeout
        has_answered, away_since = False, None
        while True:
            left = None if deadline is None else max(deadline - time.monotonic(), 0)
            try:
                for response in self._peer.stream(request, v1.WatchResponse, left):
                    has_answered, away_since = True, None
                    yield _status_of(response.status)
                return
            except UnreachableError:
                away_since = away_since or time.monotonic()
                if not has_answered or time.monotonic() - away_since > self._timeout:
                    raise
            time.sleep(_RETRY_SECONDS)

    def wait(self, id: str, timeout: float | None = None) -> Status:
        """The last status. Raises DreamweirError if the experiment fails."""
        for status in self.watch(id, timeout):
            if status.state == "failed":
                raise DreamweirError(f"{id} failed: {status.error}")
        return status

    def stop(self, id: str, timeout: float | None = None) -> Status:
        """Returns once the checkpoint is written."""
        self._peer.call(v1.StopRequest(id=id), v1.StopResponse, self._timeout)
        return self.wait(id, timeout)

    def scale(self, id: str, actors: int | None = None, dream_actors: int | None = None) -> Status:
        request = v1.ScaleRequest(id=id, actors=actors, dream_actors=dream_actors)
        return _status_of(self._peer.call(request, v1.ScaleResponse, self._timeout).status)

    def delete(self, id: str) -> None:
        """Removes an experiment that is not running, with all its files."""
        self._peer.call(v1.DeleteRequest(id=id), v1.DeleteResponse, _SUBMIT_SECONDS)

    def metrics(self, id: str) -> list[Row]:
        """As `read_metrics`, so far."""
        request = v1.FetchRequest(id=id, only="metrics.jsonl")
        pieces = self._peer.stream(request, v1.FetchResponse, self._timeout)
        return parse_rows(b"".join(piece.data for piece in pieces))

    def logs(self, id: str, worker: str = "", follow: bool = False) -> Iterator[str]:
        """The lines of the logs, each as "WORKER | TEXT".

        `worker` keeps those whose name starts with it. With `follow`, they go on until the
        experiment has ended.
        """
        request = v1.ReadLogsRequest(id=id, worker=worker, follow=follow)
        for piece in self._peer.stream(request, v1.ReadLogsResponse, None):
            for line in filter(None, piece.text.decode(errors="replace").split("\n")):
                yield f"{piece.worker} | {line}"

    def fetch(
        self, id: str, run_dir: str | os.PathLike[str] | None = None, replay: bool = False
    ) -> Path:
        """Copies the experiment's files to a new directory, by default runs/ID, and returns that.

        With `replay`, the rows in replay come too. If the copy fails, no directory is left.
        """
        target = Path("runs", Path(id).name) if run_dir is None else Path(run_dir)
        target = target.expanduser().resolve()
        self.status(id)  # An unknown id makes no directory.
        request = v1.FetchRequest(id=id, with_replay=replay)
        if save_run(self._peer.stream(request, v1.FetchResponse, None), target):
            warnings.warn(f"{id} is still running; this copy counts as stopped", stacklevel=2)
        return target

    def close(self) -> None:
        self._peer.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
