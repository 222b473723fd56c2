"""Dreamweir from Python: experiments, replay, datasets and trained policies."""

from dreamweir._protocol import DreamweirError
from dreamweir.client import Client, Status, read_metrics
from dreamweir.dataset import read_episodes, write_episodes
from dreamweir.policy import Policy, State
from dreamweir.replay import Replay, Sample, Writer

__all__ = [
    "Client",
    "DreamweirError",
    "Policy",
    "Replay",
    "Sample",
    "State",
    "Status",
    "Writer",
    "read_episodes",
    "read_metrics",
    "write_episodes",
]
