"""Reads experiments alike from directories and from a coordinator."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from dreamweir._errors import DreamweirError
from dreamweir._programs import run_dreamweir
from dreamweir._protocol import v1
from dreamweir._rpc.peer import Peer
from dreamweir.client import STATES

# It has those fields of `dreamweir status --json` that the page and the trackers use.
Status = dict[str, Any]

_TIMEOUT_SECONDS = 60
_PLAIN_FIELDS = (
    *("id", "name", "run_dir", "url", "owner", "error", "stop_reason", "queue_position"),
    *("env_steps", "updates", "wall_seconds", "starts", "restarts", "env_steps_per_second"),
)
_OPTIONAL_FIELDS = ("seed", "eval_return", "train_return", "progress", "seconds_left")
_WORKER_FIELDS = ("index", "waiting_for", "device", "restarts", "restart_cause")


def is_live(status: Status) -> bool:
    return status["state"] in ("pending", "running")


class Source(Protocol):
    title: str

    def statuses(self) -> list[Status]: ...

    def read(self, status: Status, path: str, offset: int = 0) -> bytes:
        """Returns a run's file, or nothing if it is missing. A negative offset is from its end."""

    def files(self, status: Status, folder: str) -> list[str]:
        """Returns the names of the files in one of a run's folders."""


class Directories:
    """A run's id is its path, without the part that all directories share."""

    def __init__(self, directories: Sequence[str | os.PathLike[str]]) -> None:
        self.title = ", ".join(os.fspath(one) for one in directories)
        self._directories = [os.path.abspath(os.path.expanduser(one)) for one in directories]

    def statuses(self) -> list[Status]:
        statuses = json.loads(run_dreamweir("list", *self._directories, "--json"))
        root = os.path.commonpath(self._directories)
        found = {}
        for status in statuses:
            path = status["run_dir"] = status["id"]
            status["id"] = os.path.basename(path) if path == root else os.path.relpath(path, root)
            found[path] = {"seed": None, "settings": {}} | status | {"url": None}
        return list(found.values())

    def read(self, status: Status, path: str, offset: int = 0) -> bytes:
        file = self._within(status, path)
        if file is None or not file.is_file():
            return b""
        with file.open("rb") as stream:
            stream.seek(offset if offset >= 0 else max(0, file.stat().st_size + offset))
            return stream.read()

    def files(self, status: Status, folder: str) -> list[str]:
        directory = self._within(status, folder)
        return sorted(one.name for one in directory.glob("[!.]*")) if directory else []

    def _within(self, status: Status, path: str) -> Path | None:
        """A link could lead out of the run."""
        run = Path(status["run_dir"]).resolve()
        file = (run / path).resolve()
        return file if file.is_relative_to(run) else None


class Coordinator:
    def __init__(self, address: str) -> None:
        self.title = address
        self._peer = Peer("ExperimentService", address)

    def statuses(self) -> list[Status]:
        response = self._peer.call(v1.ListRequest(), v1.ListResponse, _TIMEOUT_SECONDS)
        return [_status_of(one) for one in response.experiments]

    def read(self, status: Status, path: str, offset: int = 0) -> bytes:
        if not path:
            raise DreamweirError("a file needs a name")
        pieces = self._fetch(v1.FetchRequest(id=status["id"], only=path, offset=offset))
        return b"".join(piece.data for piece in pieces)

    def files(self, status: Status, folder: str) -> list[str]:
        pieces = self._fetch(v1.FetchRequest(id=status["id"], list=folder))
        return sorted(piece.path.removeprefix(f"{folder}/") for piece in pieces)

    def _fetch(self, request: v1.FetchRequest) -> list[v1.FetchResponse]:
        return list(self._peer.stream(request, v1.FetchResponse, _TIMEOUT_SECONDS))


def _status_of(message: v1.ExperimentStatus) -> Status:
    status = {name: getattr(message, name) for name in _PLAIN_FIELDS}
    present = {field.name: value for field, value in message.ListFields()}
    status |= {name: present.get(name) for name in _OPTIONAL_FIELDS}
    workers = [
        {name: getattr(worker, name) for name in _WORKER_FIELDS}
        | {"role": v1.Role.Name(worker.role).removeprefix("ROLE_").lower()}
        | {"group": "dream" if worker.dream else "main"}
        for worker in message.workers
    ]
    return status | {
        "state": STATES[message.state],
        "settings": dict(sorted(message.settings.items())),
        "warnings": list(message.warnings),
        "workers": workers,
    }
