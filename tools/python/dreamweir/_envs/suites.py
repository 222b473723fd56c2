"""Finds environments by id, and says what to install for those of known suites."""

import ctypes.util
import functools
import importlib
import math
import os
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from dreamweir._envs.imports import import_module
from dreamweir._envs.settings import EnvError


class Crafter(gymnasium.Env[Any, Any]):
    """Crafter, whose own interface is that of an older Gym."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **kwargs: Any) -> None:
        self.render_mode = render_mode
        self._make = functools.partial(importlib.import_module("crafter").Env, **kwargs)
        self._game = self._make()
        shape = self._game.observation_space.shape
        self.observation_space = gymnasium.spaces.Box(0, 255, shape, np.uint8)
        self.action_space = gymnasium.spaces.Discrete(self._game.action_space.n)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._game = self._make(seed=seed)
        return self._game.reset(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        image, reward, done, info = self._game.step(action)
        died = info["discount"] == 0
        counts = info.pop("achievements")
        info["achievement"] = {name: count > 0 for name, count in counts.items()}
        return image, reward, died, done and not died, info

    def render(self) -> Any:
        return self._game.render((256, 256))


def _register_control() -> None:
    if "DISPLAY" not in os.environ:
        found = (name for name in ("OSMesa", "EGL") if ctypes.util.find_library(name))
        os.environ.setdefault("MUJOCO_GL", next(found, "off").lower())
    importlib.import_module("dm_control.suite")
    importlib.import_module("shimmy")
    # dm_control turns these on for good, and with a new NumPy has several at each step.
    warnings.filterwarnings("ignore", category=DeprecationWarning, module="dm_control")


def _register_crafter() -> None:
    importlib.import_module("crafter")
    for name, reward in (("CrafterReward-v1", True), ("CrafterNoReward-v1", False)):
        gymnasium.register(name, f"{__name__}:Crafter", kwargs={"reward": reward})


# By how an id begins: what to install, and how to register its environments.
_SUITES: dict[str, tuple[str, Callable[[], object]]] = {
    "ALE/": ("ale-py", lambda: importlib.import_module("ale_py")),
    "Crafter": ("crafter", _register_crafter),
    "MinAtar/": ("minatar", lambda: importlib.import_module("minatar.gym").register_envs()),
    "MiniGrid-": ("minigrid", lambda: importlib.import_module("minigrid")),
    "dm_control/": ("dm-control shimmy", _register_control),
    "popgym-": ("popgym", lambda: importlib.import_module("popgym")),
}


@functools.cache
def find(id: str) -> str:
    """Imports what ID or MODULE:ID needs, and returns the id in Gymnasium's registry."""
    module, _, name = id.rpartition(":")
    if module:
        import_module(module, id)
    for prefix, (packages, register) in _SUITES.items():
        if name.startswith(prefix) and name not in gymnasium.registry:
            try:
                register()
            except ModuleNotFoundError as error:
                raise EnvError(f"{id} needs {error.name}: pip install {packages}") from None
    return name


def without_time_limit(id: str, kwargs: dict[str, Any]) -> dict[str, Any]:
    """Some suites end an episode themselves, unless their arguments tell them not to."""
    if id.startswith("ALE/"):
        return {"max_num_frames_per_episode": 0} | kwargs
    if id.startswith("Crafter"):
        return {"length": None} | kwargs
    if id.startswith("dm_control/") and "-" in id.removesuffix("-v0"):  # A task of its suite.
        return kwargs | {"task_kwargs": {"time_limit": math.inf} | kwargs.get("task_kwargs", {})}
    return kwargs
