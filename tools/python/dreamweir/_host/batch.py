"""Steps several environments as one, and gives rows in Dreamweir's layout."""

import contextlib
import random
import sys
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from dreamweir._arrays import Array, Arrays
from dreamweir._envs.layout import Layout
from dreamweir._envs.make import Stepping, make_env
from dreamweir._envs.settings import EnvError, Settings
from dreamweir._envs.suites import find
from dreamweir._host.memory_meter import Meter


def _seed_globally(seed: int) -> None:
    """For environments that draw from the global generators."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


class _RoundingCheck:
    """Refuses bounds so wide that no picture survives as bytes. Some dark frames prove nothing."""

    _FRAMES = 200

    def __init__(self, layout: Layout) -> None:
        self._unproven = [leaf for leaf in layout.observations if leaf.bounds and not leaf.boolean]
        self._lost = Counter[str]()

    def see(self, observation: Any, converted: Arrays) -> None:
        self._unproven = [leaf for leaf in self._unproven if np.ptp(converted[leaf.name]) <= 1]
        for leaf in self._unproven:
            image = leaf.find(observation)
            self._lost[leaf.name] += bool(image.min() < image.max())
            if self._lost[leaf.name] == self._FRAMES:
                raise leaf.wrong_bounds(image)


class Batch:
    """A row that ends an episode has its last observation. The next starts another episode."""

    def __init__(
        self, settings: Settings, count: int, drawn: int = 0, seed: int = 0, measure: bool = False
    ) -> None:
        self.meter = Meter(count) if measure else None
        self._envs: list[Stepping] = []
        _seed_globally(seed)
        find(settings.id)
        _seed_globally(seed)  # Also what the import has brought.
        try:
            for index in range(count):
                with self._charging(index):
                    self._envs.append(make_env(settings, index < drawn))
            first = self._envs[0]
            self.layout = Layout.of(first.observation_space, first.action_space, settings)
        except BaseException:
            self.close()
            raise
        self._rounding = _RoundingCheck(self.layout)
        self._ended = [True] * count
        self._seeds: list[int | None] = [None] * count

    @property
    def frames(self) -> int:
        return sum(env.frames for env in self._envs)

    def reset(self, seeds: Sequence[int]) -> Arrays:
        if seeds:
            self._seeds = list(seeds)
            _seed_globally(seeds[0])
        self._ended = [True] * len(self._envs)
        return self.step({})

    def step(self, actions: Arrays, idle: Collection[int] = ()) -> Arrays:
        """`actions` are by column. Idle environments are left alone, and have rows of zeros."""
        count = len(self._envs)
        rows: Arrays = {
            "reward": np.zeros(count, np.float32),
            **{flag: np.zeros(count, np.uint8) for flag in ("is_first", "is_last", "is_terminal")},
        }
        for leaf in self.layout.observations:
            rows[f"observation/{leaf.name}"] = np.zeros((count, *leaf.shape), leaf.dtype)
        for index in range(count):
            if index not in idle:
                with self._charging(index):
                    self._advance(index, actions, rows)
        return rows

    def draw(self, index: int) -> Array | None:
        env = self._envs[index]
        if env.render_mode != "rgb_array":
            return None
        picture = np.asarray(env.render())
        if picture.dtype.kind == "f" and picture.max() <= 1:
            picture = picture * 255
        return np.atleast_3d(picture.astype(np.uint8))

    def close(self) -> None:
        with contextlib.ExitStack() as closing:  # One that raises leaves none of the others open.
            for env in self._envs:
                closing.callback(env.close)

    def _charging(self, index: int) -> contextlib.AbstractContextManager[None]:
        return self.meter.charging(index) if self.meter else contextlib.nullcontext()

    def _advance(self, index: int, actions: Arrays, rows: Arrays) -> None:
        env, call = self._envs[index], "reset" if self._ended[index] else "step"
        try:
            if self._ended[index]:
                observation, _ = env.reset(seed=self._seeds[index])
                self._seeds[index], self._ended[index] = None, False
                rows["is_first"][index] = 1
            else:
                own = {name.removeprefix("action/"): one[index] for name, one in actions.items()}
                observation, reward, terminated, truncated, _ = env.step(self.layout.act(own))
                self._ended[index] = terminated or truncated
                rows["reward"][index] = reward
                rows["is_last"][index] = self._ended[index]
                rows["is_terminal"][index] = terminated or env.lost_life
            converted = self.layout.observe(observation)
            self._rounding.see(observation, converted)
            for name, value in converted.items():
                rows[f"observation/{name}"][index] = value
        except EnvError as error:
            raise EnvError(f"in the {call} of environment {index}, {error}") from None
