"""Carries a factory to other processes in a file: an encoder's, or that of the id python:pickled.

cloudpickle stores what `__main__` or a notebook defines, and only names what a module defines. So
the file also has the directories that such modules may come from, and Gymnasium's registry, since a
factory often calls `gymnasium.make` with an id that its own process has registered.
"""

import contextlib
import dataclasses
import io
import marshal
import os
import pickle
import site
import sys
import sysconfig
import uuid
import warnings
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle
import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from dreamweir._envs.portable import Wrapped
from dreamweir._envs.settings import EnvError


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps the names of source files, which cloudpickle drops and a traceback needs."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def save_factory(factory: Callable[..., Any], path: str | os.PathLike[str]) -> None:
    """Writes the whole file or nothing. Raises what pickling raises."""
    header = {
        "python": _python_version(),
        "paths": own_paths(),
        "registry": _pickle_registry(),
        "has_wrappers": isinstance(factory, Wrapped),
    }
    partial = Path(path).with_name(f".{Path(path).name}.{uuid.uuid4().hex}")
    try:
        with partial.open("wb") as file:
            pickle.dump(header, file, protocol=4)
            _Pickler(file).dump(factory)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load_factory(path: str) -> Callable[..., Any]:
    """Returns the factory in the file, and so runs its code. Raises EnvError if it cannot."""
    try:
        file = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise EnvError(f"cannot read the factory {path}: {error.strerror}") from None
    with file:
        header = _unpickle(file, path)
        if not isinstance(header, dict) or not {"python", "paths", "registry"} <= header.keys():
            raise EnvError(f"{path} was not written by dreamweir.train")
        if header["python"] != _python_version():
            raise EnvError(
                f"{path} holds code of Python {header['python']}, which {sys.executable} cannot "
                f"run, being Python {_python_version()}. Use that version, or for a factory in a "
                "module, set env.id=python:MODULE:CALLABLE"
            )
        sys.path[:0] = [one for one in header["paths"] if one not in sys.path]
        factory: Callable[..., Any] = _unpickle(file, path)
    _restore_registry(header["registry"])
    return factory


def holds_wrappers(path: Path) -> bool:
    """Returns whether there is a file whose factory has taken in env.wrappers."""
    with contextlib.suppress(Exception), path.open("rb") as file:
        return bool(pickle.load(file)["has_wrappers"])
    return False


def portable_spec(spec: EnvSpec) -> EnvSpec:
    """Returns `spec` with objects in place of names in `__main__`, which other processes lack."""

    def resolve(entry: Any) -> Any:
        is_local = isinstance(entry, str) and entry.startswith("__main__:")
        return load_env_creator(entry) if is_local else entry

    return dataclasses.replace(
        spec,
        entry_point=resolve(spec.entry_point),
        vector_entry_point=resolve(spec.vector_entry_point),
    )


def own_paths() -> list[str]:
    """Returns the entries of sys.path, made absolute, that are not the interpreter's own."""
    paths = dict.fromkeys(os.path.abspath(one) for one in sys.path)
    return [path for path in paths if os.path.exists(path) and not is_installed(Path(path))]


def is_installed(path: Path) -> bool:
    """Returns whether `path` lies in the standard library or among the installed packages."""
    places = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return any(path.is_relative_to(place) for place in places)


def _unpickle(file: Any, path: str) -> Any:
    try:
        return pickle.load(file)
    except ModuleNotFoundError as error:
        raise EnvError(
            f"the factory in {path} needs the module {error.name}; install its package with pip, "
            "or put its directory on PYTHONPATH"
        ) from None
    except (EOFError, pickle.UnpicklingError) as error:
        raise EnvError(f"{path} is damaged: {error}") from None


def _python_version() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def _pickle_registry() -> dict[str, bytes]:
    """Pickles each entry by itself, so that one the factory does not use cannot be in its way."""
    entries = {}
    for id, spec in gymnasium.registry.items():
        with contextlib.suppress(Exception):
            _Pickler(buffer := io.BytesIO()).dump(portable_spec(spec))
            entries[id] = buffer.getvalue()
    return entries


def _restore_registry(entries: dict[str, bytes]) -> None:
    """Adds the entries, except where this process has registered an environment of its own."""
    # A suite registers its ids again when the first of them is made.
    warnings.filterwarnings("ignore", ".*Overriding environment .* already in registry")
    for id, entry in entries.items():
        present = gymnasium.registry.get(id)
        if present is None or str(present.entry_point).startswith("gymnasium.envs."):
            with contextlib.suppress(Exception):
                gymnasium.registry[id] = pickle.loads(entry)
