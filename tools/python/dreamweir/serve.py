"""Serves a Gymnasium environment to Dreamweir's actors, for env.id: grpc://HOST:PORT."""

import argparse
import contextlib
import ctypes
import faulthandler
import functools
import json
import os
import queue
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import grpc
import numpy as np
from google.protobuf import json_format

from dreamweir._batch import Batch
from dreamweir._credentials import Guard
from dreamweir._layout import Layout
from dreamweir._protocol import DTYPES, LARGE_MESSAGES, get_arrays, message, put_array, put_arrays
from dreamweir._settings import EnvError, Settings

Play = Callable[[Iterator[Any], Any], Iterator[Any]]

_MOST_SESSIONS = 256


class Session:
    """One caller's batch of environments."""

    def __init__(self, id: str, kwargs: dict[str, Any]) -> None:
        self._id, self._kwargs = id, kwargs
        self._batch: Batch | None = None

    def answer(self, request: Any) -> Any:
        response = message("PlayResponse")()
        try:
            self._fill(request, response)
        except EnvError as error:
            response.error = str(error)
        except (Exception, SystemExit):
            response.error = traceback.format_exc().strip()
        return response

    def close(self) -> None:
        if self._batch:
            self._batch.close()

    def _fill(self, request: Any, response: Any) -> None:
        kind = request.WhichOneof("call")
        if (kind == "open") != (self._batch is None):
            raise EnvError("the first request, and only that, must be open")
        if self._batch is None:
            section = json_format.MessageToDict(request.open.env, preserving_proto_field_name=True)
            given = Settings.parse(section)
            settings = replace(given, id=self._id, kwargs={**self._kwargs, **given.kwargs})
            self._batch = Batch(settings, request.open.count, request.open.drawn)
            _describe(self._batch.layout, response.spaces)
        elif kind == "reset":
            put_arrays(self._batch.reset(request.reset.seeds), response.rows)
        elif kind == "step":
            rows = self._batch.step(get_arrays(request.step.actions), set(request.step.idle))
            put_arrays(rows, response.rows)
        elif (picture := self._batch.draw(request.draw.index)) is not None:
            put_array(picture, response.picture)
        response.frames = self._batch.frames


def _describe(layout: Layout, spaces: Any) -> None:
    spaces.layout = layout.to_json()
    for leaf in layout.observations:
        spaces.observations[leaf.name].data_type = DTYPES.index(np.dtype(leaf.dtype)) + 1
        spaces.observations[leaf.name].shape.extend(leaf.shape)
        if leaf.choices or leaf.boolean:
            spaces.discrete[leaf.name].CopyFrom(
                message("DiscreteObservation")(choices=leaf.choices)
            )
    for one in layout.actions:
        space = message("ActionSpace")(
            shape=one.shape, choices=one.choices, low=one.low, high=one.high
        )
        spaces.actions[one.name].CopyFrom(space)


def _start(play: Play, guard: Guard, sessions: int) -> Any:
    def guarded(requests: Iterator[Any], context: Any) -> Iterator[Any]:
        guard.check(context)
        return play(requests, context)

    handler = grpc.stream_stream_rpc_method_handler(
        guarded, message("PlayRequest").FromString, message("PlayResponse").SerializeToString
    )
    server = grpc.server(
        ThreadPoolExecutor(sessions),
        [
            grpc.method_handlers_generic_handler(
                "dreamweir.v1.EnvironmentService", {"Play": handler}
            )
        ],
        options=[
            *LARGE_MESSAGES,
            ("grpc.so_reuseport", 0),
            ("grpc.keepalive_time_ms", 60_000),
            ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
        ],
        maximum_concurrent_rpcs=sessions,
    )
    try:
        port = guard.listen(server)
    except (OSError, RuntimeError) as error:
        print(f"error: cannot listen on {guard.address}: {error}", file=sys.stderr)
        sys.exit(2)
    server.start()
    print(f"listening on {guard.address.rpartition(':')[0]}:{port}", flush=True)
    return server


def serve_many(id: str, kwargs: dict[str, Any], guard: Guard) -> None:
    """Each caller has a thread."""

    def play(requests: Iterator[Any], _context: Any) -> Iterator[Any]:
        session = Session(id, kwargs)
        try:
            yield from map(session.answer, requests)
        finally:
            session.close()

    _start(play, guard, _MOST_SESSIONS).wait_for_termination()


def _await_on_this_core(inbox: "queue.SimpleQueue[Any]") -> Any:
    """Or each request would wake the thread on another core, away from the simulators' caches."""
    if sys.platform != "linux":
        return inbox.get()
    allowed = os.sched_getaffinity(0)
    with contextlib.suppress(OSError, ValueError):  # A sandbox may forbid it.
        os.sched_setaffinity(0, {_libc().sched_getcpu()})
    request = inbox.get()
    with contextlib.suppress(OSError):
        os.sched_setaffinity(0, allowed)
    return request


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def serve_one(id: str, kwargs: dict[str, Any], guard: Guard) -> None:
    """Runs one caller's environments on the main thread, which some demand, and then exits."""
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def play(requests: Iterator[Any], context: Any) -> Iterator[Any]:
        context.add_callback(lambda: inbox.put(None))
        for request in requests:
            inbox.put(request)
            yield outbox.get()

    server = _start(play, guard, 1)
    session = Session(id, kwargs)
    while (request := _await_on_this_core(inbox)) is not None:
        outbox.put(session.answer(request))
    session.close()
    server.stop(None)
    os._exit(0)  # Without waiting for threads that the environment may have left.


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m dreamweir.serve",
        description=__doc__,
        epilog="Example: python -m dreamweir.serve ALE/Boxing-v5 --listen 127.0.0.1:7360",
    )
    parser.add_argument("id", help="ID or MODULE:ID, as for gymnasium.make")
    parser.add_argument("--listen", default="127.0.0.1:7360", help="HOST:PORT; %(default)s")
    parser.add_argument("--kwargs", type=json.loads, default={}, help="JSON; env.kwargs add to it")
    parser.add_argument("--once", action="store_true", help="serve one caller, and exit")
    parser.add_argument(
        "--insecure",
        action="store_true",
        help="allow --listen beyond loopback without DREAMWEIR_CREDENTIALS",
    )
    flags = parser.parse_args()
    try:
        guard = Guard(flags.listen, flags.insecure)
    except (OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")
    # pygame would look for a screen and speakers, and keep this process from being ended.
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    # The actor shows what these print, if this process crashes or hangs.
    faulthandler.enable(all_threads=False)
    faulthandler.register(signal.SIGUSR1, all_threads=not flags.once)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    (serve_one if flags.once else serve_many)(flags.id, flags.kwargs, guard)


if __name__ == "__main__":
    main()
