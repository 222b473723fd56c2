"""Lets env.wrappers hold classes and functions, where the setting itself holds only names."""

import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dreamweir._envs.pickled import holds_wrappers, is_installed
from dreamweir._envs.portable import Factory, Registered, Wrapped
from dreamweir._overrides import survives_as_text
from dreamweir._training.sources import GYMNASIUM

_KEY = "env.wrappers"
_EVALUATION_KEY = "evaluation.env.wrappers"

Wrapper = tuple[str | Factory, Mapping[str, Any]]


def name_wrappers(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the overrides with names in place of the wrappers that any process can import."""
    named = dict(overrides)
    for key in (_KEY, _EVALUATION_KEY):
        if named.get(key) is not None:
            wrappers = [(_name_of(wrapper), kwargs) for wrapper, kwargs in _parse(named[key], key)]
            named[key] = [{wrapper: kwargs} if kwargs else wrapper for wrapper, kwargs in wrappers]
    return named


def absorb_wrappers(
    env: str | Factory, overrides: Mapping[str, Any]
) -> tuple[str | Factory, dict[str, Any]]:
    """Moves env.wrappers into a factory, if the setting cannot hold one of them."""
    named = name_wrappers(overrides)
    if survives_as_text(named.get(_KEY)):
        return env, named
    if named.get(_EVALUATION_KEY) is not None:
        raise TypeError(
            f"{_EVALUATION_KEY} cannot replace {_KEY} that hold code or data of this process. "
            "Put those wrappers in a module, and name each as 'MODULE:CLASS'"
        )
    wrappers = [(_load(wrapper), kwargs) for wrapper, kwargs in _parse(named.pop(_KEY), _KEY)]
    return Wrapped(_factory_of(env), wrappers), named


def check_wrappers_kept(run: Path, overrides: Mapping[str, Any]) -> None:
    """A resumed run keeps its settings, but not its factory, and so not the wrappers in that."""
    if _KEY not in overrides and holds_wrappers(run / "env.pickle"):
        raise ValueError(
            f"the run in {run} has {_KEY} that are part of its factory, and would lose them. "
            f"Give {_KEY} again, or set it to None to go on without them"
        )


def _parse(wrappers: Any, key: str) -> list[Wrapper]:
    parsed: list[Wrapper] = []
    for entry in wrappers if isinstance(wrappers, list | tuple) else [wrappers]:
        has_kwargs = isinstance(entry, Mapping) and len(entry) == 1
        wrapper, kwargs = next(iter(entry.items())) if has_kwargs else (entry, None)
        is_wrapper = isinstance(wrapper, str) or callable(wrapper)
        if not is_wrapper or not isinstance(kwargs, Mapping | None):
            raise TypeError(
                f"{key} has {entry!r}, but each entry must be a class, 'MODULE:CLASS', or a "
                "dictionary from one of those to its kwargs"
            )
        parsed.append((wrapper, kwargs or {}))
    return parsed


def _name_of(wrapper: str | Factory) -> str | Factory:
    """Returns MODULE:NAME for what an installed package defines, and anything else as it is."""
    if isinstance(wrapper, str):
        return _load(wrapper) if wrapper.startswith("__main__:") else wrapper
    module = sys.modules.get(getattr(wrapper, "__module__", ""))
    name, file = getattr(wrapper, "__qualname__", ""), getattr(module, "__file__", None)
    if (
        module is None
        or module.__name__ == "__main__"
        or getattr(module, name, None) is not wrapper
    ):
        return wrapper
    return f"{module.__name__}:{name}" if file and is_installed(Path(file)) else wrapper


def _load(target: str | Factory) -> Factory:
    loaded: Factory = pkgutil.resolve_name(target) if isinstance(target, str) else target
    return loaded


def _factory_of(env: str | Factory) -> Factory:
    if not isinstance(env, str):
        return env
    if env.startswith("grpc://"):
        raise TypeError(f"{env} is served elsewhere, so {_KEY} cannot hold code of this process")
    if env.startswith("python:"):
        return _load(env.removeprefix("python:"))
    return Registered(env.removeprefix(GYMNASIUM))
