"""Dreamweir from Python: training, experiments, replay, datasets and trained policies."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dreamweir._errors import DreamweirError
    from dreamweir._metrics import read_metrics
    from dreamweir.client import Client, Status
    from dreamweir.comparison import Comparison, compare
    from dreamweir.dataset import read_episodes, write_episodes
    from dreamweir.policy import Policy, State
    from dreamweir.replay import Replay, Sample, Writer
    from dreamweir.run import Run
    from dreamweir.sweeping import Sweep, sweep
    from dreamweir.tracking import track
    from dreamweir.training import train

# They are imported when they are first used, so that an environment's process has no gRPC in it.
_MODULES = {
    "_errors": ("DreamweirError",),
    "_metrics": ("read_metrics",),
    "client": ("Client", "Status"),
    "comparison": ("Comparison", "compare"),
    "dataset": ("read_episodes", "write_episodes"),
    "policy": ("Policy", "State"),
    "replay": ("Replay", "Sample", "Writer"),
    "run": ("Run",),
    "sweeping": ("Sweep", "sweep"),
    "tracking": ("track",),
    "training": ("train",),
}

__all__ = [
    "Client",
    "Comparison",
    "DreamweirError",
    "Policy",
    "Replay",
    "Run",
    "Sample",
    "State",
    "Status",
    "Sweep",
    "Writer",
    "compare",
    "read_episodes",
    "read_metrics",
    "sweep",
    "track",
    "train",
    "write_episodes",
]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"dreamweir.{module}"), name)
    raise AttributeError(f"module 'dreamweir' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
