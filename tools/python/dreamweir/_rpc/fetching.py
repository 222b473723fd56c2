"""Writes the files that a coordinator sends as a run directory."""

import json
import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from dreamweir._errors import DreamweirError
from dreamweir._protocol import v1

_SUBDIRECTORIES = ("backup", "checkpoints", "logs", "replay", "tensorboard", "videos")


def save_run(pieces: Iterable[v1.FetchResponse], target: Path) -> bool:
    """Makes `target` whole or not at all, and returns whether the run was still going."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise DreamweirError(f"{target} exists already; choose a new directory")
    staged = target.with_name(f"{target.name}.partial-{uuid.uuid4().hex[:12]}")
    try:
        for name in _SUBDIRECTORIES:
            (staged / name).mkdir(parents=True)
        for piece in pieces:
            _append(piece, staged)
        was_going = _mark_as_stopped(staged)
        _sync(staged)
        staged.rename(target)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    return was_going


def _append(piece: v1.FetchResponse, directory: Path) -> None:
    name = PurePosixPath(piece.path)
    if not name.parts or name.is_absolute() or ".." in name.parts:
        raise DreamweirError(f"the coordinator sent a file outside the run: {piece.path}")
    (directory / name).parent.mkdir(parents=True, exist_ok=True)
    with (directory / name).open("ab") as file:
        file.write(piece.data)


def _mark_as_stopped(run: Path) -> bool:
    """Without this, the copy of a live run would look like a run whose coordinator has died."""
    try:
        summary = json.loads((run / "summary.json").read_bytes())
    except (FileNotFoundError, ValueError):
        return False  # The programs then go by the backup.
    if summary.get("state") not in ("pending", "running"):
        return False
    summary.update(state="stopped", stop_reason="requested")
    for directory in (run, run / "backup"):
        (directory / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    return True


def _sync(directory: Path) -> None:
    for path in filter(Path.is_file, directory.rglob("*")):
        with path.open("ab") as file:
            os.fsync(file.fileno())
