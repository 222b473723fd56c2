"""A run's directory on this machine, and what can be done with the policy in it."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dreamweir._command import Command
from dreamweir._errors import DreamweirError
from dreamweir._metrics import Row, read_metrics
from dreamweir._overrides import assignments, check_arguments, flatten
from dreamweir._results.directories import holds_run as holds_run
from dreamweir._training.wrappers import name_wrappers
from dreamweir.policy import Policy


class Run:
    """A run, live or ended. Its methods raise DreamweirError with the program's message."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.directory = Path(directory).expanduser().resolve()
        if not holds_run(self.directory):
            why = "is no run directory" if self.directory.exists() else "does not exist"
            raise DreamweirError(f"{self.directory} {why}")

    def __repr__(self) -> str:
        return f"Run({str(self.directory)!r})"

    def __fspath__(self) -> str:
        return str(self.directory)

    def metrics(self) -> list[Row]:
        """Returns the lines of metrics.jsonl so far, ready for `pandas.DataFrame`."""
        return read_metrics(self.directory) if (self.directory / "metrics.jsonl").exists() else []

    def evaluate(
        self,
        episodes: int | None = None,
        *,
        video: str | os.PathLike[str] | None = None,
        seed: int = 0,
        best: bool = False,
        overrides: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Plays episodes, and returns the dictionary of `dreamweir evaluate --json`.

        `video` is a directory for videos of the first episodes. With `best`, the weights are those
        that scored highest during training, and not the newest.
        """
        settings = name_wrappers(flatten(overrides))
        check_arguments(settings)
        arguments = [*assignments(settings), "--seed", str(seed)]
        if episodes is not None:
            arguments += ["--episodes", str(episodes)]
        if video is not None:
            arguments += ["--video", str(Path(video).expanduser().absolute())]
        return self._report("evaluate", arguments, best)

    def export(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        format: str | None = None,
        sample: bool = False,
        best: bool = False,
    ) -> Path:
        """Writes the policy as a file, by default in the run's directory, and returns its path.

        `format` is "safetensors" or "onnx", and by default follows the path. With `sample`, an ONNX
        model samples its actions.
        """
        arguments = ["--sample"] * bool(sample)
        if format is not None:
            arguments += ["--format", format]
        if path is not None:
            arguments += ["--output", str(Path(path).expanduser().absolute())]
        return Path(self._report("export", arguments, best)["path"])

    def policy(self, *, best: bool = False, seed: int | None = None) -> Policy:
        """Exports the policy, and loads it to act in this process."""
        return Policy(self.export(best=best), seed)

    def _report(self, name: str, arguments: list[str], best: bool) -> dict[str, Any]:
        command = Command(
            [name, str(self.directory), *arguments, "--json", *["--best"] * bool(best)],
            on_line=lambda line: print(line, file=sys.stderr),
        )
        command.run()
        if command.code != 0:
            raise command.failure()
        report: dict[str, Any] = json.loads(command.output)
        return report
