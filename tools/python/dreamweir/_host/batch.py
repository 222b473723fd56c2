"""Steps several environments as one, and gives rows in Dreamweir's layout."""

import contextlib
import random
import sys
from collections.abc import Collection, Sequence

import numpy as np
from gymnasium.vector import VectorEnv

from dreamweir._arrays import Array, Arrays
from dreamweir._envs.factories import Factory
from dreamweir._envs.frame_rate import frame_rate
from dreamweir._envs.layout import Layout
from dreamweir._envs.make import make_instance
from dreamweir._envs.settings import Settings
from dreamweir._host.actions import Actions, Unpacker
from dreamweir._host.memory_meter import Meter
from dreamweir._host.rows import Rows
from dreamweir._host.single_runner import SingleRunner
from dreamweir._host.vector_runner import VectorRunner
from dreamweir._tensors import as_array

Runner = SingleRunner | VectorRunner

# A simulator may add an environment's number to its seed, and the sum must fit 31 bits.
_SEEDS = 1 << 30


def _seed_globally(seed: int) -> None:
    """For environments that draw from the global generators."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


class Batch:
    """A row that ends an episode has its last observation. The next starts another episode."""

    def __init__(
        self, settings: Settings, count: int, drawn: int = 0, seed: int = 0, measure: bool = False
    ) -> None:
        self.meter = Meter(count) if measure else None
        self.steps_per_second = 0.0
        self._runners: list[Runner] = []
        self._closing = contextlib.ExitStack()  # One that raises leaves none of the others open.
        try:
            self._open(settings, count, drawn, seed)
            first = self._runners[0]
            self.layout = Layout.of(*first.spaces, settings)
            if not first.masks.is_settled:
                first.look_for_mask(seed)
            self.layout.notes.extend(first.notes + first.masks.notes())
        except BaseException:
            self.close()
            raise
        self.has_masks = first.masks.place is not None
        self.unpack = Unpacker(self.layout, count)
        self._rows = Rows(self.layout, count, first.masks.forms.width * self.has_masks)

    @property
    def frames(self) -> int:
        return sum([runner.frames for runner in self._runners])

    @property
    def infos(self) -> dict[int, dict[str, float]]:
        """The numbers of the episodes that the newest rows end, by environment."""
        return self._rows.infos

    def reset(self, seeds: Sequence[int]) -> Arrays:
        if seeds:
            _seed_globally(seeds[0])
        for runner in self._runners:
            runner.restart(seeds)
        return self.step({})

    def step(self, actions: Arrays, idle: Collection[int] = ()) -> Arrays:
        """`actions` are by column. Idle environments have rows of zeros."""
        by_name = {name.removeprefix("action/"): one for name, one in actions.items()}
        layout, given, rows = self.layout, Actions(self.layout, by_name), self._rows
        rows.begin()
        for runner in self._runners:
            if self.meter is None:  # Even an empty context would slow a small environment.
                runner.advance(layout, given, idle, rows)
                continue
            with self.meter.charging(runner.first):
                runner.advance(layout, given, idle, rows)
        return rows.columns

    def draw(self, index: int) -> Array | None:
        runner = next(one for one in self._runners if index < one.first + one.count)
        try:
            rendered = runner.render(index)
        except NotImplementedError:
            return None
        if rendered is None:
            return None
        picture = as_array(rendered)
        if picture.dtype.kind == "f" and picture.max() <= 1:
            picture = picture * 255
        return np.atleast_3d(picture.astype(np.uint8))

    def close(self) -> None:
        self._closing.close()

    def _open(self, settings: Settings, count: int, drawn: int, seed: int) -> None:
        """Calls the factory until there are enough environments."""
        _seed_globally(seed)
        factory = Factory(settings)
        _seed_globally(seed)  # Also what its imports have brought.
        first = 0
        while first < count:
            missing, own_seed = count - first, (seed + first) % _SEEDS
            with self.meter.charging(first) if self.meter else contextlib.nullcontext():
                made = make_instance(factory, settings, first < drawn, missing, own_seed)
            if first == 0:
                one = made[0] if isinstance(made, list) else made
                self.steps_per_second = frame_rate(one) / settings.action_repeat
            if isinstance(made, VectorEnv):
                self._closing.callback(made.close)
                self._runners.append(VectorRunner(made, settings, first, missing, own_seed))
            else:
                for index, env in enumerate(made if isinstance(made, list) else [made], first):
                    self._closing.callback(env.close)
                    if index < count:
                        self._runners.append(SingleRunner(env, index))
            first = self._runners[-1].first + self._runners[-1].count
