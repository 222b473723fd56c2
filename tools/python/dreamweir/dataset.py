"""Reads and writes datasets: directories with an .npz file for each episode."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from dreamweir._arrays import Arrays

FORMAT_VERSION = 1
_LARGEST_EPISODE = 8 << 30


def read_episodes(directory: str | os.PathLike[str]) -> Iterator[Arrays]:
    """Each episode's arrays, in the order of the files' names."""
    for path in sorted(one for one in Path(directory).iterdir() if one.suffix == ".npz"):
        with np.load(path, allow_pickle=False) as file:
            if sum(member.file_size for member in file.zip.infolist()) > _LARGEST_EPISODE:
                raise ValueError(f"{path} unpacks to more than 8GiB")
            episode = dict(file)
        if episode.pop("format_version", None) != FORMAT_VERSION:
            raise ValueError(f"{path} is no episode of Dreamweir's format {FORMAT_VERSION}")
        episode.pop("life_loss", None)
        yield episode


def write_episodes(
    directory: str | os.PathLike[str], episodes: Iterable[Mapping[str, ArrayLike]]
) -> int:
    """Makes a new dataset, whole or not at all, and returns the number of episodes.

    Each has observation/NAME, action/NAME, reward and is_terminal, with a row for each observation.
    """
    target = Path(directory)
    if target.exists() and any(target.iterdir()):
        raise FileExistsError(f"{target} is not empty")
    target.parent.mkdir(parents=True, exist_ok=True)
    count = 0
    with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
        staging = Path(scratch) / "dataset"
        staging.mkdir()
        for episode in episodes:
            arrays = _complete({name: np.asarray(one) for name, one in episode.items()}, count)
            np.savez_compressed(staging / f"episode-{count:08}.npz", **arrays)  # type: ignore[arg-type]
            count += 1
        staging.rename(target)
    return count


def _complete(episode: Arrays, index: int) -> Arrays:
    for needed in ("observation/", "action/", "reward", "is_terminal"):
        if not any(name.startswith(needed) for name in episode):
            raise ValueError(f"episode {index} has no {needed}")
    rows = np.arange(len(episode["reward"]))
    for name, array in episode.items():
        if name.startswith(("/", "\\")) or ".." in name.replace("\\", "/").split("/"):
            raise ValueError(f"an array cannot be named {name}, which leads out of a directory")
        if array.dtype.kind not in "biuf" or (array.ndim > 0 and len(array) != len(rows)):
            raise ValueError(
                f"{name} of episode {index} must be {len(rows)} rows of numbers, "
                f"not {array.dtype}{list(array.shape)}"
            )
    flags = {"is_first": rows == 0, "is_last": rows == rows[-1]}
    return {**episode, **flags, "format_version": np.array(FORMAT_VERSION)}
