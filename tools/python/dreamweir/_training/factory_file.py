"""Puts a factory into a run's directory, without harm to the one that may be there."""

import contextlib
import shutil
import uuid
from pathlib import Path

from dreamweir._envs.pickled import save_factory
from dreamweir._envs.portable import Factory
from dreamweir.run import holds_run


class FactoryFile:
    """The file that one start of a run reads its factory from.

    A new run reads env.pickle itself. Any other start reads a file beside it, which takes the place
    of env.pickle only in `commit`: by then, the start has passed every check and locked the run.
    """

    def __init__(self, directory: Path) -> None:
        self._final = directory / "env.pickle"
        self._staged = directory / f".env-{uuid.uuid4().hex[:12]}.pickle"
        self.path = self._staged

    def write(self, factory: Factory) -> None:
        try:
            save_factory(factory, self._staged)
        except OSError:
            raise
        except Exception as error:
            raise TypeError(
                f"the environment's factory cannot be sent to the actors' processes: {error}. It "
                "takes along each variable that it uses. Pass a function that itself creates any "
                "simulator, connection, lock or open file, or the id python:MODULE:CALLABLE"
            ) from error
        if not holds_run(self._final.parent):
            with contextlib.suppress(FileExistsError):
                self._final.touch(exist_ok=False)
                self.path = self._final
                self._staged.replace(self._final)

    def commit(self) -> None:
        if self._staged.exists():
            copy = self._staged.with_suffix(".copy")
            shutil.copyfile(self._staged, copy)
            copy.replace(self._final)
        for left_by_a_kill in set(self._final.parent.glob(".env-*.pickle")) - {self._staged}:
            left_by_a_kill.unlink(missing_ok=True)

    def clean_up(self) -> None:
        self._staged.unlink(missing_ok=True)
        self._staged.with_suffix(".copy").unlink(missing_ok=True)
        if self.path == self._final and not holds_run(self._final.parent):
            self._final.unlink(missing_ok=True)
