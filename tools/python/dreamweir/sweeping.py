"""Trains every combination of some settings and seeds, from Python."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dreamweir._command import Command
from dreamweir._envs.pickled import save_factory
from dreamweir._envs.portable import Factory
from dreamweir._overrides import assignments, check_arguments, flatten, to_json
from dreamweir._training.directories import run_directory
from dreamweir._training.encoder import Encoder, check_encoder, encoder_arguments
from dreamweir._training.settings import check_call, name_for
from dreamweir._training.sources import qualify_id, resolve_env
from dreamweir._training.wrappers import absorb_wrappers
from dreamweir.run import Run

if TYPE_CHECKING:
    from dreamweir.comparison import Comparison


@dataclass(frozen=True)
class Sweep:
    directory: Path
    runs: list[Run]  # These have succeeded.
    failures: dict[str, str]  # This says, by their ids, why the others have not.

    def __fspath__(self) -> str:
        return str(self.directory)

    def compare(self, metric: str = "eval_return", **options: Any) -> "Comparison":
        """Returns `dreamweir.compare` of the sweep's directory."""
        from dreamweir.comparison import compare

        return compare(self.directory, metric, **options)


def sweep(
    env: str | Callable[..., Any],
    agent: str = "ppo",
    steps: int | float | None = None,
    grid: Mapping[str, Iterable[Any]] | None = None,
    seeds: Iterable[int] = (0, 1, 2),
    sweep_dir: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    encoder: Encoder = None,
    coordinator: str | None = None,
    max_running: int | None = None,
) -> Sweep:
    """Does what `dreamweir.train` does, for each combination of the values in `grid` and each seed.

    The runs work on this machine, or on `coordinator`. A call with the same `sweep_dir` goes on
    where an earlier one stopped. It raises DreamweirError only if no run succeeds.
    """
    check_encoder(encoder)
    source, settings = absorb_wrappers(resolve_env(env), flatten(overrides))
    check_arguments(settings)
    axes = _grid_arguments(grid or {})
    check_call(agent, steps, settings, is_resuming="stop.env_steps" in (grid or {}))
    if isinstance(seeds, int | str):
        raise TypeError(f"seeds must be a list such as range(3), not {seeds!r}")
    if steps is not None:
        settings["stop.env_steps"] = steps
    given = None if sweep_dir is None else Path(sweep_dir)
    with run_directory(given, name_for(source, settings)) as directory:
        if isinstance(source, str):
            settings["env.id"] = qualify_id(source, settings, None)
        else:
            settings |= {"env.id": "python:pickled", "env.pickle": _keep(source, directory)}
        arguments = ["sweep", f"agent={agent}", *assignments(settings), *axes, "--json"]
        arguments += ["--seeds", ",".join(map(str, seeds)), "--sweep-dir", str(directory)]
        arguments += ["--coordinator", coordinator] if coordinator else ["--local"]
        if max_running is not None:
            arguments += ["--max-running", str(max_running)]
        with encoder_arguments(encoder, agent) as more:
            command = Command([*arguments, *more], lambda line: print(line, file=sys.stderr))
            command.run()
    runs = json.loads(command.output)["runs"] if command.output else []
    done = [Run(run["run_dir"]) for run in runs if run["state"] == "succeeded"]
    if not done or any(run["state"] in ("pending", "running") for run in runs):
        raise command.failure()
    rest = (run for run in runs if run["state"] != "succeeded")
    return Sweep(directory, done, {run["id"]: run["error"] or run["state"] for run in rest})


def _grid_arguments(grid: Mapping[str, Iterable[Any]]) -> list[str]:
    arguments = []
    for key, given in flatten(grid).items():
        if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
            raise TypeError(f"the grid must have a list of values under {key}, not {given!r}")
        values = list(given)
        check_arguments({key: values})
        texts = (one if key == "agent" else to_json(one, key) for one in values)
        arguments += ["--grid", f"{key}={','.join(texts)}"]
    return arguments


def _keep(factory: Factory, directory: Path) -> Path:
    """All runs of a sweep use the factory of its first call, so that they stay comparable."""
    file, staged = directory / "env.pickle", directory / ".env.pickle"
    if (directory / "sweep.jsonl").exists() and file.exists():
        print(f"Going on with the environment that is stored in {file}", file=sys.stderr)
        return file
    try:
        save_factory(factory, staged)
        return staged.replace(file)
    finally:
        staged.unlink(missing_ok=True)
