"""Serves a read-only page with the runs in some directories, or with a coordinator's."""

import argparse
import signal
import sys

from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Server

from dreamweir._commands import Parser
from dreamweir._errors import DreamweirError
from dreamweir._results.sources import Coordinator, Directories, Source
from dreamweir._web.access import Access
from dreamweir._web.app import make_app
from dreamweir._web.dreams import DreamPlayer
from dreamweir._web.experiments import Experiments
from dreamweir.client import default_address

_LARGEST_HEADER = 1 << 16


def run(arguments: list[str]) -> None:
    parser = Parser("web", __doc__, "runs")
    add = parser.add_argument
    add("directories", metavar="DIR", nargs="*", help="Without any, the page shows a coordinator")
    add("--coordinator", help="HOST:PORT of `dreamweir serve`; by default DREAMWEIR_COORDINATOR")
    add("--listen", default="127.0.0.1:0", help="HOST:PORT; by default a free port on loopback")
    add("--insecure", action="store_true", help="Without DREAMWEIR_CREDENTIALS, serve anybody")
    add("--for-serve", action="store_true", help=argparse.SUPPRESS)
    flags = parser.parse_intermixed_args(arguments)
    host, _, port = flags.listen.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        parser.error(f"--listen must be HOST:PORT, not {flags.listen}")
    if flags.directories and flags.coordinator:
        parser.error("give directories or --coordinator, not both")

    coordinator = None if flags.directories else flags.coordinator or default_address()
    source: Source = Coordinator(coordinator) if coordinator else Directories(flags.directories)
    access = Access(flags.listen, coordinator, flags.insecure, is_shared=flags.for_serve)
    experiments = Experiments(source)
    if not flags.for_serve:
        experiments.statuses()  # A wrong directory or address is an error now, and not in the page.
    has_files = flags.for_serve or not coordinator
    player = DreamPlayer() if access.only_owner and has_files else None

    server = Server((host.strip("[]"), int(port)), make_app(experiments, access, player))
    server.max_request_header_size = _LARGEST_HEADER
    if access.tls_files:
        server.ssl_adapter = BuiltinSSLAdapter(*map(str, access.tls_files))
    try:
        server.prepare()
    except OSError as error:
        raise DreamweirError(f"the web page cannot listen on {flags.listen}: {error}") from None
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        scheme = "https" if access.tls_files else "http"
        print(f"The web page is at {scheme}://{host}:{server.bind_addr[1]}/", flush=True)
        server.serve()
    finally:
        if player:
            player.close()
        server.stop()
