"""Hands the factory of a user's encoder to the process that exports it."""

import contextlib
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from dreamweir._envs.imports import import_callable
from dreamweir._envs.pickled import save_factory
from dreamweir._envs.settings import EnvError

Encoder = str | Callable[..., Any] | None

# The setting has this value in place of MODULE:CALLABLE, so renaming the class changes no setting.
PICKLED = "python:pickled"


def check_encoder(encoder: Encoder) -> None:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(encoder, torch.nn.Module):
        raise TypeError(
            "encoder must make the module from the observation space, as its class might. To use "
            "this one, pass encoder=lambda space: module"
        )
    if not (encoder is None or isinstance(encoder, str) or callable(encoder)):
        raise TypeError(f"encoder must be a function, a class or MODULE:CALLABLE, not {encoder!r}")


@contextlib.contextmanager
def encoder_arguments(encoder: Encoder, agent: str) -> Iterator[list[str]]:
    """Yields the arguments for `dreamweir train`, which may name a file that lasts this long."""
    if encoder is None:
        yield []
        return
    # This process may find a module that another would not, beside its script.
    try:
        factory = import_callable(encoder, "encoder") if isinstance(encoder, str) else encoder
    except EnvError as error:
        raise ValueError(str(error)) from None
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory, "encoder.pickle")
        try:
            save_factory(factory, file)
        except OSError:
            raise
        except Exception as error:
            raise TypeError(
                f"the encoder's factory cannot be sent to the process that exports it: {error}"
            ) from error
        name = encoder if isinstance(encoder, str) else PICKLED
        yield [f"agent.{agent}.encoder={name}", "--encoder-pickle", str(file)]
