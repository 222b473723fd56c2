"""Reads the file that `dreamweir export` writes."""

import json
import math
import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import safetensors

from dreamweir._arrays import Arrays
from dreamweir._envs.layout import Action, Layout, Observation
from dreamweir._errors import DreamweirError
from dreamweir._programs import run_dreamweir

FORMAT_VERSION = 2
SETTINGS_VERSION = 2
GREEDY, SAMPLE = "graphs/greedy", "graphs/sample"
_LARGEST_HEADER = 16 << 20


@dataclass(frozen=True)
class Export:
    path: Path
    settings: dict[str, Any]
    spaces: dict[str, Any]
    weights: Arrays


def read_export(source: str | os.PathLike[str]) -> Export:
    """`source` is an export, or a run's directory, which is exported first if it has to be."""
    path = _export_of(Path(source)) if Path(source).is_dir() else Path(source)
    export = _read(path)
    return export if GREEDY in export.weights else _upgrade(path)


def _upgrade(path: Path) -> Export:
    """An export of the first release has no graphs. Only the programs can trace its agent."""
    with tempfile.TemporaryDirectory() as directory:
        copy = Path(directory, "policy.safetensors")
        try:
            run_dreamweir("export", str(path.absolute()), "--output", str(copy))
        except DreamweirError as error:
            raise ValueError(
                f"{path} is of an earlier release, and `dreamweir export OLD --output NEW` must "
                f"convert it: {error}"
            ) from None
        return replace(_read(copy), path=path)


def _read(path: Path) -> Export:
    if path.suffix == ".onnx":
        raise ValueError(
            f"{path} is for ONNX Runtime; Policy takes a run, or its safetensors export"
        )
    _check_header(path)
    try:
        with safetensors.safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if "settings" not in metadata:
        raise ValueError(f"{path} is no exported policy; make one with dreamweir export")
    settings = json.loads(metadata["settings"])
    if (
        int(metadata["format_version"]) > FORMAT_VERSION
        or settings.get("settings_version", 1) > SETTINGS_VERSION
    ):
        raise ValueError(f"{path} needs a later release: pip install --upgrade dreamweir")
    return Export(path, settings, json.loads(metadata["spaces"]), weights)


def _check_header(path: Path) -> None:
    with open(path, "rb") as file:
        if int.from_bytes(file.read(8), "little") > _LARGEST_HEADER:
            raise ValueError(f"{path} is damaged: its header claims more than 16MiB")


def _export_of(run: Path) -> Path:
    export = run / "policy.safetensors"
    checkpoints = (run / "checkpoints").glob("update-*.safetensors")
    if not export.exists() or any(_written(one) > _written(export) for one in checkpoints):
        run_dreamweir("export", str(run.absolute()))
    return export


def _written(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except FileNotFoundError:  # A live run has just replaced it with a newer checkpoint.
        return math.inf


def layout_of(spaces: dict[str, Any]) -> Layout:
    if spaces.get("layout"):
        return Layout.from_json(spaces["layout"])
    # Not from this package's server: an only array stands by itself, and several are a dictionary.
    layout = Layout([], [])
    count = len(spaces["observations"]) + len(spaces.get("critic_observations", ()))
    for name, array in spaces["observations"].items():
        shape = [int(side) for side in array.get("shape", [])]
        dtype = array["data_type"].removeprefix("DATA_TYPE_").lower()
        path = [name] * (count > 1)
        layout.observations.append(Observation(name, path, shape, shape, dtype))
    for name, space in spaces["actions"].items():
        choices = [int(count) for count in space.get("choices", [])]
        layout.actions.append(
            Action(
                name=name,
                path=[name] * (len(spaces["actions"]) > 1),
                raw_shape=[int(side) for side in space.get("shape", [])],
                dtype="int64" if choices else "float32",
                choices=choices,
                starts=[0] * len(choices),
                low=space.get("low", []),
                high=space.get("high", []),
            )
        )
    return layout
