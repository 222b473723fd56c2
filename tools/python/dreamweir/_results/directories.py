"""Finds runs on disk."""

import os
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

from dreamweir._errors import DreamweirError

Place = str | os.PathLike[str]

_FLOCK = struct.Struct("h30x")  # Of Linux's struct flock, only the type is not zero.


def holds_run(directory: Path) -> bool:
    """Returns whether a run was ever started there, as RunDirectory::CheckHoldsRun does."""
    signs = ("summary.json", "backup/summary.json", "checkpoints/update-*.safetensors")
    return any(any(directory.glob(sign)) for sign in signs)


def is_sweeping(place: Place) -> bool:
    """Returns whether `dreamweir sweep` holds the directory, as IsLocked would."""
    import fcntl  # The rest of this module also works on Windows.

    directory = Path(place).expanduser()
    if not (directory / "sweep.jsonl").exists() or not (directory / ".lock").exists():
        return False
    with (directory / ".lock").open("rb") as file:
        holder = fcntl.fcntl(file, fcntl.F_GETLK, _FLOCK.pack(fcntl.F_WRLCK))
    return bool(_FLOCK.unpack(holder)[0] != fcntl.F_UNLCK)


def find_runs(places: Iterable[Place]) -> list[Path]:
    """Returns each run at or below `places` once, however many ways lead to it."""
    found: dict[Path, Path] = {}
    for place in places:
        directory = Path(place).expanduser()
        runs = list(_walk(directory)) if directory.is_dir() else []
        if not runs:
            why = "holds no run" if directory.exists() else "does not exist"
            remedy = "; copy it here with dreamweir fetch" * str(place).startswith("s3:/")
            raise DreamweirError(f"{place} {why}{remedy}")
        for run in runs:
            found.setdefault(run.resolve(), run)
    return list(found.values())


def _walk(directory: Path) -> Iterator[Path]:
    if holds_run(directory):
        yield directory
        return
    for path in sorted(directory.glob("[!.]*")):
        if path.is_dir() and (not path.is_symlink() or holds_run(path)):
            yield from _walk(path)
