"""Starts `dreamweir play` for the page's link to a dream."""

import json
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

from dreamweir._command import start_tethered
from dreamweir._errors import DreamweirError
from dreamweir._programs import describe_failure

_START_SECONDS = 300


class DreamPlayer:
    """Plays one dream at a time. It is thread-safe."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        # A tethered process ends with the thread that started it, so that must be a lasting one.
        self._starter = ThreadPoolExecutor(1)

    def play(self, run_dir: str) -> str:
        """Returns the address of the dream's own page."""
        return self._starter.submit(self._start, run_dir).result()

    def close(self) -> None:
        if process := self._process:
            process.kill()
            process.wait()

    def _start(self, run_dir: str) -> str:
        self.close()
        with tempfile.TemporaryFile() as errors:
            arguments = ["play", run_dir, "--port", "0", "--json"]
            self._process = process = start_tethered(arguments, subprocess.PIPE, errors)
            deadline = threading.Timer(_START_SECONDS, process.kill)
            deadline.start()
            assert process.stdout
            with process.stdout:
                line = process.stdout.readline()
            deadline.cancel()
            if line:
                return str(json.loads(line)["url"])
            code = process.wait()
            errors.seek(0)
            raise DreamweirError(describe_failure(code, errors.read().decode(errors="replace")))
