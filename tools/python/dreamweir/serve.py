"""Serves a Gymnasium environment to Dreamweir's actors, for env.id: grpc://HOST:PORT."""

import argparse
import contextlib
import json
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from google.protobuf import json_format

from dreamweir._envs.factories import PICKLED
from dreamweir._envs.settings import EnvError, with_integers
from dreamweir._envs.wrappers import parse_wrapper
from dreamweir._host import framing
from dreamweir._protocol import v1
from dreamweir._rpc.credentials import Guard

Play = Callable[[Iterator[v1.PlayRequest], grpc.ServicerContext], Iterator[bytes]]

_MOST_SESSIONS = 256
_LARGEST_REQUEST = 16 << 20


def _complete(
    asked: v1.PlayRequest.Open, id: str, kwargs: dict[str, Any], allowed_wrappers: Collection[str]
) -> None:
    """Puts the server's settings into a caller's. A caller must not choose what code runs."""
    plain = with_integers(json_format.MessageToDict(asked.env))
    given = json.loads(asked.kwargs_json) if asked.kwargs_json else plain.get("kwargs", {})
    wrappers = json.loads(asked.wrappers_json) if asked.wrappers_json else plain.get("wrappers", [])
    for name, _ in map(parse_wrapper, wrappers):
        if name not in allowed_wrappers:
            raise EnvError(f"env.wrappers has {name}; the server needs --allow-wrapper {name}")
    asked.env.id = id
    asked.kwargs_json, asked.wrappers_json = json.dumps(kwargs | given), json.dumps(wrappers)


def _relay(
    flags: argparse.Namespace,
    requests: Iterator[v1.PlayRequest],
    context: grpc.ServicerContext,
) -> Iterator[bytes]:
    """Gives a caller a process of its own, which ends when the call does."""
    ours, theirs = socket.socketpair()
    with theirs:
        host = subprocess.Popen(
            [sys.executable, "-u", "-m", "dreamweir._host"],
            stdin=theirs.fileno(),
            start_new_session=True,
        )

    def hang_up() -> None:
        with contextlib.suppress(OSError):
            ours.shutdown(socket.SHUT_RDWR)

    with host, ours:
        context.add_callback(hang_up)
        for request in requests:
            if request.HasField("open"):
                try:
                    _complete(request.open, flags.id, flags.kwargs, flags.allow_wrapper)
                except EnvError as refusal:
                    yield v1.PlayResponse(error=str(refusal)).SerializeToString()
                    return
            response = None
            with contextlib.suppress(ConnectionError):
                framing.send(ours, request.SerializeToString())
                response = framing.receive(ours)
            if response is None:
                error = f"its process ended with {host.wait()}; see the server's output"
                yield v1.PlayResponse(error=error).SerializeToString()
                return
            yield response


def _start(play: Play, guard: Guard) -> Any:
    def guarded(
        requests: Iterator[v1.PlayRequest], context: grpc.ServicerContext
    ) -> Iterator[bytes]:
        guard.check(context)
        return play(requests, context)

    handler: Any = grpc.stream_stream_rpc_method_handler(guarded, v1.PlayRequest.FromString)
    server = grpc.server(
        ThreadPoolExecutor(_MOST_SESSIONS),
        [
            grpc.method_handlers_generic_handler(
                "dreamweir.v1.EnvironmentService", {"Play": handler}
            )
        ],
        options=[
            ("grpc.max_receive_message_length", _LARGEST_REQUEST),
            ("grpc.so_reuseport", 0),
            ("grpc.keepalive_time_ms", 60_000),
            ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
        ],
        maximum_concurrent_rpcs=_MOST_SESSIONS,
    )
    try:
        port = guard.listen(server)
    except (OSError, RuntimeError) as error:
        print(f"error: cannot listen on {guard.address}: {error}", file=sys.stderr)
        sys.exit(2)
    server.start()
    print(f"listening on {guard.address.rpartition(':')[0]}:{port}", flush=True)
    return server


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m dreamweir.serve",
        description=__doc__,
        epilog="Example: python -m dreamweir.serve ALE/Boxing-v5 --listen 127.0.0.1:7360",
    )
    parser.add_argument(
        "id", help="ID or MODULE:ID, as for gymnasium.make; or python:MODULE:CALLABLE"
    )
    parser.add_argument("--listen", default="127.0.0.1:7360", help="HOST:PORT; %(default)s")
    parser.add_argument("--kwargs", type=json.loads, default={}, help="JSON; env.kwargs add to it")
    parser.add_argument(
        "--allow-wrapper",
        action="append",
        default=[],
        metavar="MODULE:CLASS",
        help="let callers have this in env.wrappers, with any kwargs; may be repeated",
    )
    parser.add_argument("--once", action="store_true", help="serve one caller, and exit")
    parser.add_argument(
        "--insecure",
        action="store_true",
        help="without DREAMWEIR_CREDENTIALS, serve anybody, also beyond loopback",
    )
    flags = parser.parse_args()
    if flags.id.removeprefix("gymnasium:") == PICKLED:
        parser.error(f"{PICKLED} cannot be served; name the factory as python:MODULE:CALLABLE")
    try:
        guard = Guard(flags.listen, flags.insecure)
    except (OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    done = threading.Event()

    def play(requests: Iterator[v1.PlayRequest], context: grpc.ServicerContext) -> Iterator[bytes]:
        if flags.once:
            context.add_callback(done.set)
        return _relay(flags, requests, context)

    server = _start(play, guard)
    done.wait()
    server.stop(None)


if __name__ == "__main__":
    main()
