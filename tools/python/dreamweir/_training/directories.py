"""Makes the directory of a run, and takes it away again if no run came of the call."""

import contextlib
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

from dreamweir._errors import DreamweirError


@contextlib.contextmanager
def run_directory(given: Path | None, name: str) -> Iterator[Path]:
    """Yields the absolute path of `given`, or else of a new directory in runs/."""
    base = (given or Path("runs")).expanduser().resolve()
    made = [one for one in (base, *base.parents) if not one.exists()]
    try:
        base.mkdir(parents=True, exist_ok=True)
        if given is None:
            made.insert(0, _make_new(base, name))
    except OSError as error:
        raise DreamweirError(f"cannot make a run's directory at {base}: {error.strerror}") from None
    try:
        yield base if given else made[0]
    finally:
        for directory in made:
            with contextlib.suppress(OSError):
                directory.rmdir()  # Only an empty one goes.


def _make_new(parent: Path, name: str) -> Path:
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in itertools.count(1):
        path = parent / (stem if number == 1 else f"{stem}-{number}")
        with contextlib.suppress(FileExistsError):
            path.mkdir()
            break
    return path
