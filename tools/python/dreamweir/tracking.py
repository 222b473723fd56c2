"""Sends runs' metrics to MLflow or to Weights & Biases, while the runs work or afterwards."""

import functools
import importlib
import os
import sys
import time
from collections.abc import Iterable

from dreamweir._errors import DreamweirError, UnreachableError
from dreamweir._results.directories import Place, is_sweeping
from dreamweir._results.sources import Coordinator, Directories, Source, Status, is_live
from dreamweir._trackers.sender import Sender

TRACKERS = ("mlflow", "wandb")
_POLL_SECONDS = 2
_LONGEST_OUTAGE_SECONDS = 600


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
    places = [os.fspath(one) for one in ([runs] if isinstance(runs, str | os.PathLike) else runs)]
    source: Source = Coordinator(coordinator) if coordinator else Directories(places)
    ids = set(places if coordinator else ())
    sender = Sender(source, functools.partial(tracker.Tracked, project))
    heard = None
    while True:
        try:
            # A local sweep's queued runs have no directories yet.
            expects_more = follow or (not coordinator and any(map(is_sweeping, places)))
            statuses = [one for one in source.statuses() if not ids or one["id"] in ids]
            _check_found(statuses, ids, source, expects_more)
            for status in statuses:
                sender.send(status)
            heard = time.monotonic()
            if not expects_more and not any(map(is_live, statuses)):
                return
        except UnreachableError:
            if heard is None or time.monotonic() - heard > _LONGEST_OUTAGE_SECONDS:
                raise
        except tracker.ERRORS as error:
            raise DreamweirError(f"{to}: {error}") from None
        time.sleep(_POLL_SECONDS)


def _check_found(statuses: list[Status], ids: set[str], source: Source, waits: bool) -> None:
    if missing := ids - {status["id"] for status in statuses}:
        raise DreamweirError(f"there is no experiment {min(missing)}; see dreamweir list")
    if not statuses and not waits:
        raise DreamweirError(f"{source.title} has no run")
