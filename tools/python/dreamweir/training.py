"""Trains an agent on this machine, from Python."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from dreamweir._overrides import check_arguments, flatten
from dreamweir._programs import find_program
from dreamweir._training.directories import run_directory
from dreamweir._training.encoder import Encoder, check_encoder, encoder_arguments
from dreamweir._training.factory_file import FactoryFile
from dreamweir._training.interrupted import Call
from dreamweir._training.settings import check_call, name_for, train_arguments
from dreamweir._training.sources import qualify_id, resolve_env
from dreamweir._training.start import Start
from dreamweir._training.stored import stored_env_id
from dreamweir._training.wrappers import absorb_wrappers, check_wrappers_kept
from dreamweir.run import Run, holds_run


def train(
    env: str | Callable[..., Any],
    agent: str = "ppo",
    steps: int | float | None = None,
    run_dir: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    encoder: Encoder = None,
) -> Run:
    """Trains until the run has `steps` environment steps in all, and returns it.

    `env` is an id, or a function or class that returns a Gymnasium Env or VectorEnv. `overrides`
    has settings, under dotted keys or in nested dictionaries. A `run_dir` that holds a run is
    resumed; without one, the files go to a new directory in runs/. `encoder` makes a
    torch.nn.Module from the observation space, which takes the place of the agent's own encoder.

    Ctrl-C saves a checkpoint and raises KeyboardInterrupt, and the same call then resumes. A run
    that is refused or fails raises DreamweirError.
    """
    find_program()
    check_encoder(encoder)
    source, settings = absorb_wrappers(resolve_env(env), flatten(overrides))
    check_arguments(settings)
    if run_dir == "":
        raise ValueError("run_dir is empty; give a directory, or None for a new one in runs/")
    if str(run_dir).startswith("s3:/"):
        raise ValueError(
            f"run_dir must be a directory; the command dreamweir train takes --run-dir {run_dir}"
        )
    call = Call(source, agent, settings, encoder) if run_dir is None else None
    given = call.find_interrupted_run() if call else Path(run_dir or "").expanduser()
    check_call(agent, steps, settings, is_resuming=given is not None and holds_run(given))
    if encoder is not None and f"agent.{agent}.encoder" in settings:
        raise ValueError(f"overrides has agent.{agent}.encoder, which the argument encoder sets")
    if given is not None:
        check_wrappers_kept(given, flatten(overrides))
    if steps is not None:
        settings["stop.env_steps"] = steps

    with run_directory(given, name_for(source, settings)) as directory:
        factory_file = FactoryFile(directory)
        try:
            if isinstance(source, str):
                settings["env.id"] = qualify_id(source, settings, stored_env_id(directory))
            else:
                factory_file.write(source)
                settings |= {"env.id": "python:pickled", "env.pickle": factory_file.path}
            arguments = train_arguments(directory, agent, settings)
            with encoder_arguments(encoder, agent) as more:
                Start(directory, on_accepted=factory_file.commit).run([*arguments, *more])
        except KeyboardInterrupt:
            if call:
                call.remember(directory)
            raise
        finally:
            factory_file.clean_up()
    if call:
        call.forget()
    return Run(directory)
