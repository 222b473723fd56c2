"""Runs a long command of the `dreamweir` program, which does not outlive its caller."""

import contextlib
import linecache
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from dreamweir._envs.pickled import own_paths
from dreamweir._errors import DreamweirError
from dreamweir._programs import child_environment, describe_failure, find_program

_TETHER = Path(__file__).with_name("_tether.py")
_POLL_SECONDS = 0.1
# One Ctrl-C arrives twice if a launcher passes on what the terminal has already sent.
_ECHO_SECONDS = 0.5
# These parts of a message speak of things that a caller in Python has not written.
_COMMAND_LINE_ONLY = re.compile(
    r'^override env\.id="[^"]*": |, or name the run\'s directory in place of a config.*'
)
_FRAME_WITHOUT_SOURCE = re.compile(r'^( *)File "(.+)", line (\d+), in .*$(?!\n\1  )', re.MULTILINE)


class Command:
    """Has a session of its own, so an interrupt reaches it only through `run`, and only once.

    Its output goes to files. A pipe would break if this process were killed, and end the command
    before it had saved its work.
    """

    def __init__(self, arguments: Sequence[str], on_line: Callable[[str], None]) -> None:
        """`on_line` gets each line of standard error, up to the message of a failure."""
        self._arguments = arguments
        self._on_line = on_line
        self._printed = b""
        self._bytes_given = 0
        self.code: int | None = None
        self.output = ""

    def run(self, on_tick: Callable[[], None] = lambda: None) -> None:
        """Returns when the command has ended. Any exception first stops it, and waits for it.

        A second interrupt ends that wait.
        """
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = start_tethered(self._arguments, output, errors)
            try:
                while not self._has_ended(process, errors.fileno()):
                    on_tick()
            except BaseException:
                self._stop(process, errors.fileno())
                raise
            finally:
                output.seek(0)
                self.output = output.read().decode(errors="replace")

    def failure(self) -> DreamweirError:
        message = describe_failure(self.code or 0, self._printed.decode(errors="replace"))
        message = _COMMAND_LINE_ONLY.sub("", message)
        return DreamweirError(_FRAME_WITHOUT_SOURCE.sub(_add_source, message))

    def _has_ended(self, process: "subprocess.Popen[bytes]", errors: int) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.code = process.wait(_POLL_SECONDS)
        known = len(self._printed)
        self._printed += os.pread(errors, os.fstat(errors).st_size - known, known)
        for line in self._printed[self._bytes_given :].split(b"\n")[:-1]:
            if line.startswith(b"error: "):
                break
            self._on_line(line.decode(errors="replace"))
            self._bytes_given += len(line) + 1
        return self.code is not None

    def _stop(self, process: "subprocess.Popen[bytes]", errors: int) -> None:
        began = time.monotonic()
        try:
            while True:
                try:
                    process.terminate()
                    while not self._has_ended(process, errors):
                        pass
                    return
                except KeyboardInterrupt:
                    if time.monotonic() - began > _ECHO_SECONDS:
                        return
        finally:
            # A run's coordinator notices this, and still saves its checkpoint before it ends.
            process.kill()
            process.wait()


def start_tethered(
    arguments: Sequence[str], output: int | IO[bytes], errors: IO[bytes]
) -> "subprocess.Popen[bytes]":
    """Starts the program, which gets SIGTERM when the calling thread ends."""
    return subprocess.Popen(
        [sys.executable, "-IS", _TETHER, str(os.getpid()), find_program(), *arguments],
        env=_environment(),
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=errors,
        start_new_session=True,
    )


def _environment() -> dict[str, str]:
    """Lets an id name any module that this process could import."""
    variables = child_environment()
    paths = [*own_paths(), *variables.get("PYTHONPATH", "").split(os.pathsep)]
    variables["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, paths)))
    return variables


def _add_source(frame: re.Match[str]) -> str:
    """Only this process has the text of a notebook's cells."""
    indent, file, number = frame.groups()
    source = linecache.getline(file, int(number)).strip() if file in linecache.cache else ""
    return f"{frame[0]}\n{indent}  {source}" if source else frame[0]
