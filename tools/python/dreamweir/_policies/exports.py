"""Reads the file that `dreamweir export` writes."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors

from dreamweir._arrays import Arrays
from dreamweir._envs.layout import Action, Layout, Observation
from dreamweir._envs.settings import with_integers
from dreamweir._programs import run_dreamweir

FORMAT_VERSION = 2
SETTINGS_VERSION = 2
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
    if "settings_version" not in settings:
        (agent,) = settings["agent"].values()
        _migrate(settings["env"], agent)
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


def _migrate(env: dict[str, Any], agent: dict[str, Any]) -> None:
    """The part of common/config/stored/migration.cc that acting reads."""
    env.update(resize="box", normalizing_wrappers=True, suite_time_limit=True)
    env["kwargs"] = with_integers(env.get("kwargs", {}))
    if "network" in agent:
        agent["network"]["activation"] = "rms_silu"
        agent["rewards"]["normalize"] = False
    if "deter" in agent:
        agent["categorical_observations"] = False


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
