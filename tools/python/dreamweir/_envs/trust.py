"""Decides whether the env settings of a model file would run code that the user has not chosen."""

import inspect
import site
import sys
import sysconfig
from pathlib import Path
from types import ModuleType

import gymnasium
from gymnasium.vector import VectorEnv

from dreamweir._envs.factories import PICKLED, PYTHON
from dreamweir._envs.settings import Settings
from dreamweir._envs.wrappers import parse_wrapper

_AGREE = "If you agree to that, "


def why_untrusted(settings: Settings) -> str | None:
    """None if they name only what the user has imported, and that can only be an environment."""
    if settings.id == PICKLED:
        return f"its environment is a pickle, which runs code when it is loaded. {_AGREE}"
    references = [parse_wrapper(entry)[0] for entry in settings.wrappers]
    modules = [reference.partition(":")[0] for reference in references]
    if settings.id.startswith(PYTHON):
        references.append(settings.id.removeprefix(PYTHON))
        modules.append(references[-1].partition(":")[0])
    elif ":" in settings.id:
        modules.append(settings.id.rpartition(":")[0])
    for module in modules:
        if module not in sys.modules:
            return (
                f"the file names the module {module}, and importing it would run its code. "
                f"{_AGREE}import it yourself, or "
            )
    for reference in references:
        module, _, name = reference.partition(":")
        if not _is_meant_for_this(sys.modules[module], name):
            return f"the file names {reference}, and would call it with its own arguments. {_AGREE}"
    return None


def _is_meant_for_this(module: ModuleType, name: str) -> bool:
    """Being imported is not enough, since os:system always is."""
    found = vars(module).get(name)
    if inspect.isclass(found):
        return issubclass(found, gymnasium.Env | VectorEnv)
    is_defined_there = inspect.isfunction(found) and found.__module__ == module.__name__
    return is_defined_there and _is_users_own(module)


def _is_users_own(module: ModuleType) -> bool:
    file = getattr(module, "__file__", None)
    if file is None or module.__name__.partition(".")[0] == "dreamweir":
        return False
    libraries = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return not any(Path(file).resolve().is_relative_to(Path(one).resolve()) for one in libraries)
