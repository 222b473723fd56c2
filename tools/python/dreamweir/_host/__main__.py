"""Holds one batch of environments, for whoever is at the socket that is its standard input."""

import contextlib
import faulthandler
import os
import signal
import socket
import sys
import traceback

from dreamweir._host import framing, process_tree


def _answer_all(connection: socket.socket) -> None:
    # Only now, after the warden has split off: it needs none of that.
    from dreamweir._host.session import Session

    with contextlib.closing(Session()) as session, contextlib.suppress(ConnectionError):
        while (request := framing.receive(connection)) is not None:
            framing.send(connection, session.answer(request))


def main() -> None:
    connection = socket.socket(fileno=os.dup(0))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    if sys.platform == "linux":
        process_tree.split_off(connection.fileno())
    # pygame would look for a screen and speakers, and keep this process from being ended. Some
    # environments draw nothing with the video driver dummy.
    os.environ.setdefault("SDL_VIDEODRIVER", "offscreen")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    # The actor shows what these print, if this process crashes or hangs.
    faulthandler.enable(all_threads=False)
    faulthandler.register(signal.SIGUSR1, all_threads=False)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    code = 0
    try:
        _answer_all(connection)
    except BaseException:
        traceback.print_exc()
        code = 1
    os._exit(code)  # Without waiting for threads that the environment may have left.


if __name__ == "__main__":
    main()
