"""Factories that dreamweir.train builds. An env.pickle names them, so they must stay here."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from dreamweir._envs import suites

Factory = Callable[..., Any]


class Registered:
    """Makes the environment of a registry's entry, or of an id that any process can find."""

    def __init__(self, entry: EnvSpec | str) -> None:
        self.entry = entry

    def __call__(self, **kwargs: Any) -> Any:
        entry = suites.find(self.entry) if isinstance(self.entry, str) else self.entry
        return gymnasium.make(entry, **({"disable_env_checker": True} | kwargs))


class Wrapped:
    """Makes a factory's environment, within wrappers that are listed innermost first."""

    def __init__(
        self, factory: Factory, wrappers: Sequence[tuple[Factory, Mapping[str, Any]]]
    ) -> None:
        self.__wrapped__ = factory  # So inspect.signature gives the factory's parameters.
        self.wrappers = wrappers

    def __call__(self, **kwargs: Any) -> Any:
        env = self.__wrapped__(**kwargs)
        for wrapper, arguments in self.wrappers:
            env = wrapper(env, **arguments)
        return env
