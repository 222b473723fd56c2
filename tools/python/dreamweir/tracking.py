"""Sends runs' metrics to MLflow or to Weights & Biases, while the runs work or afterwards."""

import hashlib
import importlib
import os
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass

from dreamweir._errors import DreamweirError, UnreachableError
from dreamweir._metrics import parse_rows
from dreamweir._results.directories import Place
from dreamweir._results.sources import Coordinator, Directories, Source, Status, is_live
from dreamweir._results.stored import parse_settings
from dreamweir._trackers import TrackedRun

TRACKERS = ("mlflow", "wandb")
_POLL_SECONDS = 2
_LONGEST_OUTAGE_SECONDS = 600


@dataclass
class _Following:
    run: TrackedRun
    offset: int = 0
    lines: int = 0


def track(
    runs: Place | Iterable[Place],
    to: str,
    *,
    project: str = "dreamweir",
    coordinator: str | None = None,
    follow: bool = False,
) -> None:
    """Sends the runs in some directories, or with `coordinator` the experiments of some ids.

    `to` is "mlflow" or "wandb", whose client takes its server and its credentials from its own
    environment variables. It returns once the runs have ended, or with `follow` goes on waiting for
    new ones. A second call sends only what the tracker does not have yet.
    """
    if to not in TRACKERS:
        raise DreamweirError(f"the tracker must be mlflow or wandb, not {to}")
    try:
        tracker = importlib.import_module(f"dreamweir._trackers.{to}_run")
    except ImportError as error:
        package = "mlflow-skinny" if to == "mlflow" else to
        raise DreamweirError(f"{error}: {sys.executable} -m pip install {package}") from None
    places = list(map(os.fspath, [runs] if isinstance(runs, str | os.PathLike) else runs))
    source: Source = Coordinator(coordinator) if coordinator else Directories(places)
    ids = set(places if coordinator else ())
    following: dict[str, _Following] = {}
    done: set[tuple[str, int]] = set()

    def send(status: Status) -> None:
        id = status["id"]
        text = source.read(status, "metrics.jsonl", following[id].offset if id in following else 0)
        text = text[: text.rfind(b"\n") + 1]
        if text and id not in following:
            # The first line has the time of the run's first report, so it tells runs apart.
            key = hashlib.sha256(f"{status['seed']}".encode() + text.split(b"\n")[0]).hexdigest()
            settings = parse_settings(source.read(status, "config.yaml"))
            following[id] = _Following(tracker.open_run(project, id, key[:32], settings))
            print(f"Sending {id}", file=sys.stderr)
        if own := following.get(id):
            rows = parse_rows(text)
            own.run.log(list(enumerate(rows, own.lines)))
            own.offset, own.lines = own.offset + len(text), own.lines + len(rows)
        if not is_live(status):
            done.add((id, status["starts"]))
            if id in following:
                following.pop(id).run.finish(status["state"])

    heard = None
    while True:
        try:
            statuses = [one for one in source.statuses() if not ids or one["id"] in ids]
            _check_found(statuses, ids, source, follow)
            for status in statuses:
                if is_live(status) or (status["id"], status["starts"]) not in done:
                    send(status)
            heard = time.monotonic()
            if not follow and not any(map(is_live, statuses)):
                return
        except UnreachableError:
            if heard is None or time.monotonic() - heard > _LONGEST_OUTAGE_SECONDS:
                raise
        time.sleep(_POLL_SECONDS)


def _check_found(statuses: list[Status], ids: set[str], source: Source, follow: bool) -> None:
    if missing := ids - {status["id"] for status in statuses}:
        raise DreamweirError(f"there is no experiment {min(missing)}; see dreamweir list")
    if not statuses and not follow:
        raise DreamweirError(f"{source.title} has no run")
