"""Imports the modules, functions and classes that an experiment names."""

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from dreamweir._envs.settings import EnvError


def import_module(module: str, subject: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise EnvError(
            f"{subject} needs the module {error.name}; install its package with pip, or put its "
            "directory on PYTHONPATH"
        ) from None


def import_callable(reference: str, subject: str) -> Callable[..., Any]:
    """`reference` is MODULE:NAME, and the name may have dots."""
    module, _, name = reference.partition(":")
    if not all(part.isidentifier() for part in name.split(".")) or not module.split(".")[0]:
        raise EnvError(f"{subject} must name a module and something in it, as in my_module:Maze")
    if module.endswith(".py") or "/" in module:
        raise EnvError(f"{subject} must name a module as `import` does, and not a file")
    if module == "__main__":
        raise EnvError(
            f"{subject} names __main__, but it is imported in another process. Move "
            f"{name} to a module, or pass the function itself to dreamweir.train"
        )
    found: Any = import_module(module, subject)
    for part in name.split("."):
        if not hasattr(found, part):
            raise EnvError(f"{subject} names {name}, which {found!r} does not have")
        found = getattr(found, part)
    if not callable(found):
        raise EnvError(f"{subject} must be a function or a class, but is {found!r}")
    return found  # type: ignore[no-any-return]
