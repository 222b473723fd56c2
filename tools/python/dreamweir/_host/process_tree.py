"""Sees to it that an environment's processes end with it, whatever ends it."""

import contextlib
import ctypes
import os
import select
import signal
import time
from pathlib import Path
from typing import NoReturn

_CLOSING_SECONDS = 3
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def descendants(pid: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):  # It has ended meanwhile.
            parent = int(path.read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(path.parent.name))
    found = children.pop(pid, [])
    for one in found:
        found += children.pop(one, [])
    return found


def split_off(connection: int) -> None:
    """Returns in a child. This process stays as its warden, and ends as the child does.

    The warden inherits all orphans, and kills them at the end. That comes at the latest a few
    seconds after the other side of `connection` has hung up.
    """
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child = os.fork()
    if child == 0:
        libc.prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
        return
    for number in (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda number, _: _signal(child, number))
    status = _await(child, connection)
    _kill_all()
    _end_as(status)


def _signal(pid: int, number: int) -> None:
    with contextlib.suppress(OSError):
        os.kill(pid, number)


def _await(child: int, connection: int) -> int:
    """The child's exit code, or minus its signal."""
    hang_up, deadline = select.poll(), None
    hang_up.register(connection, 0)
    while deadline is None or time.monotonic() < deadline:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                return os.waitstatus_to_exitcode(ended[1])
        if deadline:
            time.sleep(0.005)
        elif hang_up.poll(100):
            deadline = time.monotonic() + _CLOSING_SECONDS
    return -signal.SIGKILL


def _kill_all() -> None:
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for pid in descendants(os.getpid()):
                    _signal(pid, signal.SIGKILL)
                os.waitpid(-1, 0)


def _end_as(status: int) -> NoReturn:
    if status < 0:
        with contextlib.suppress(OSError):  # SIGKILL has no handler.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(abs(status))
