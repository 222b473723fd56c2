"""Gives the rows of one Gymnasium Env."""

from collections.abc import Collection, Sequence
from typing import Any

from dreamweir._envs.layout import Layout
from dreamweir._envs.mask_forms import MASK
from dreamweir._envs.settings import EnvError
from dreamweir._envs.stepping import Stepping
from dreamweir._host.actions import Actions
from dreamweir._host.rows import Rows, blaming


class SingleRunner:
    count = 1

    def __init__(self, env: Stepping, first: int) -> None:
        """`first` is its place in the batch."""
        self.first, self.masks = first, env.masks
        self.spaces = env.observation_space, env.action_space
        self.notes: list[str] = []
        self._env = env
        self._has_ended = True
        self._seed: int | None = None

    @property
    def frames(self) -> int:
        return self._env.frames

    def look_for_mask(self, seed: int) -> None:
        with blaming("reset", self.first):
            self.masks.settle(self._env.env.reset(seed=seed)[1])

    def restart(self, seeds: Sequence[int]) -> None:
        self._has_ended = True
        self._seed = seeds[self.first] if seeds else None

    def advance(self, layout: Layout, actions: Actions, idle: Collection[int], rows: Rows) -> None:
        env, index, columns = self._env, self.first, rows.columns
        if index in idle:
            return
        call = "reset" if self._has_ended else "step"
        try:
            if self._has_ended:
                observation, _ = env.reset(seed=self._seed)
                self._seed, self._has_ended = None, False
                columns["is_first"][index] = 1
                if (env.legal is not None) != (MASK in columns):
                    raise EnvError("only some of the environments have an action mask")
            else:
                observation, reward, terminated, truncated, info = env.step(actions.each[index])
                columns["reward"][index] = reward
                if terminated or env.lost_life:
                    columns["is_terminal"][index] = 1
                if terminated or truncated:
                    self._has_ended = True
                    columns["is_last"][index] = 1
                    rows.put_info(index, info)
            rows.put_observation(index, observation)
        except EnvError as error:
            raise EnvError(f"in the {call} of environment {index}, {error}") from None
        if env.legal is not None:
            columns[MASK][index] = env.legal

    def render(self, index: int) -> Any:
        return self._env.render() if self._env.render_mode == "rgb_array" else None
