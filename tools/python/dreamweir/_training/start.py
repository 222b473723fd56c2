"""One start of a run: runs `dreamweir train` to its end, and tells the user how it goes."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from dreamweir._command import Command
from dreamweir._training.progress import Progress

# The program prints this once it has checked everything, and holds the run's lock.
_ACCEPTED = re.compile(r"(Training|Resuming) \S+ in ")
# These lines make sense only on the command line.
_LEFT_OUT = ("  env.pickle was ", "To go on: ")
_EXIT_STOPPED = 130


class Start:
    def __init__(self, directory: Path, on_accepted: Callable[[], None]) -> None:
        self._directory = directory
        self._on_accepted = on_accepted
        self._progress = Progress(directory)
        self._was_accepted = False

    def run(self, arguments: Sequence[str]) -> None:
        """Returns if the run has reached its limit, or if `dreamweir stop` has ended it."""
        command = Command(arguments, self._take_line)
        try:
            command.run(self._tick)
            if command.code not in (0, _EXIT_STOPPED) or not command.output:
                raise command.failure()
            self._progress.finish(json.loads(command.output))
            self._progress.close()
            if command.code == _EXIT_STOPPED:
                self._progress.say("The run was stopped from outside, before it reached its limit")
        except KeyboardInterrupt:
            if self._was_accepted:
                state = "has stopped" if command.code is not None else "is still stopping"
                if command.code is not None and command.output:
                    self._progress.finish(json.loads(command.output))
                self._progress.close()
                self._progress.say(
                    f"The run {state}. The same call resumes it; in another process, be sure to "
                    f"give run_dir={str(self._directory)!r}"
                )
            raise KeyboardInterrupt from None
        finally:
            self._progress.close()

    def _take_line(self, line: str) -> None:
        if not self._was_accepted and _ACCEPTED.match(line):
            self._on_accepted()
            self._was_accepted = True
        if not line.startswith(_LEFT_OUT):
            self._progress.say(line)

    def _tick(self) -> None:
        if self._was_accepted:
            self._progress.refresh()
