"""Gives the rows of a Gymnasium VectorEnv, whichever way it resets.

After an episode's last row comes a first row, for which Dreamweir has no action. The VectorEnv must
be stepped all the same, for its other environments, so that one gets a filler: a legal action that
no row shows. So do idle environments, and those beyond the number that was asked for.

- With next-step autoreset, the VectorEnv disregards the filler, and resets.
- Where one environment can be reset alone, it is reset after the filler.
- With same-step autoreset and no such way, the episode's rows start after the filler.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from dreamweir._arrays import Array, Arrays
from dreamweir._envs.layout import Layout
from dreamweir._envs.mask_forms import MASK, split_masks
from dreamweir._envs.mask_sources import INFO, METHOD, MaskSource
from dreamweir._envs.settings import EnvError, Settings
from dreamweir._envs.vector import Autoreset, Outcome, Vector
from dreamweir._envs.vector_infos import final_observation
from dreamweir._host.actions import Actions
from dreamweir._host.rows import Rows, blaming

_MOST_CLEARING_STEPS = 100
_DECLARE = 'Set its metadata["autoreset_mode"] to the gymnasium.vector.AutoresetMode that it has'


class VectorRunner:
    def __init__(
        self, env: VectorEnv, settings: Settings, first: int, most: int, seed: int
    ) -> None:
        """Up to `most` of its environments are those from `first` on in the batch."""
        self._vector = vector = Vector(env)
        self.first, self.count, self.frames = first, min(most, vector.size), 0
        self.spaces = env.single_observation_space, env.single_action_space
        self.masks = MaskSource(env, settings)
        self._mode = vector.declared_mode or Autoreset.NEXT_STEP
        self.notes = self._notes(seed)
        self._must_reset = True
        self._seed: int | None = None
        self._ended = np.zeros(vector.size, bool)  # Their next row is a first one.
        self._observations: Any = None
        self._legal = np.ones((vector.size, self.masks.forms.width), bool)

    def look_for_mask(self, seed: int) -> None:
        self.masks.settle(self._vector.reset(seed)[1])

    def restart(self, seeds: Sequence[int]) -> None:
        self._must_reset = True
        self._seed = seeds[self.first] if seeds else None

    def advance(self, layout: Layout, actions: Actions, idle: Collection[int], rows: Rows) -> None:
        active = np.arange(self._vector.size) < self.count
        active[[one - self.first for one in idle if 0 <= one - self.first < self.count]] = False
        if self._must_reset:
            self._reset_all(layout, MASK in rows.columns)
            self._put_first(active, rows)
            return
        if not active.any():
            return
        starting, moving = self._ended, active & ~self._ended
        is_stepped = self._mode is Autoreset.NEXT_STEP or bool(moving.any())
        if is_stepped:
            if self._mode is Autoreset.DISABLED:
                self._reset_some(starting)
            self._step(self._with_fillers(layout, actions.by_name, moving), starting, moving, rows)
        can_redo = self._mode is Autoreset.SAME_STEP and self._vector.knows_reset_mask
        if self._mode is Autoreset.DISABLED or (can_redo and is_stepped):
            self._reset_some(starting)
        self._ended = self._ended & ~starting
        self._put_first(active & starting, rows)

    def render(self, index: int) -> Any:
        return self._vector.render(index - self.first)

    def _notes(self, seed: int) -> list[str]:
        notes, vector = [], self._vector
        if vector.declared_mode is None:
            notes.append(
                'the VectorEnv has no metadata["autoreset_mode"], so next-step is assumed, or '
                "same-step if its info has final_obs"
            )
        if vector.declared_mode in (None, Autoreset.SAME_STEP) and not vector.knows_reset_mask:
            notes.append(
                "with same-step autoreset, the agent may not choose or see an episode's first step"
            )
        if vector.ignores_seed(seed):
            notes.append(
                "EnvPool is seeded only when it is made, so all actors and runs would play the "
                "same episodes. Let the factory take num_envs and seed, and pass both on"
            )
        return notes

    def _reset_all(self, layout: Layout, is_masked: bool) -> None:
        nobody = np.zeros_like(self._ended)
        if self._mode is Autoreset.NEXT_STEP and self._vector.keeps_ends_over_a_reset:
            self._clear_ends(layout)
        observations, infos = self._vector.reset(self._seed)
        self.masks.settle(infos)
        if (self.masks.place is not None) != is_masked:
            raise EnvError("only some of the environments have an action mask")
        self._must_reset, self._seed, self._ended = False, None, nobody
        self._see("reset", observations, infos, ~nobody, nobody)

    def _clear_ends(self, layout: Layout) -> None:
        """Steps until no autoreset is due. New episodes are the least likely to bring another."""
        everybody = np.ones_like(self._ended)
        for _ in range(_MOST_CLEARING_STEPS):
            if not self._ended.any():
                return
            self._see("reset", *self._vector.reset(), everybody, ~everybody)
            self._ended = self._vector.step(self._with_fillers(layout, {}, ~everybody)).ended
        raise EnvError("with episodes of one step, an AsyncVectorEnv needs shared_memory=True")

    def _reset_some(self, chosen: Array) -> None:
        if chosen.any():
            self._see("reset", *self._vector.reset(only=chosen), chosen, np.zeros_like(chosen))

    def _step(self, actions: Any, starting: Array, moving: Array, rows: Rows) -> None:
        outcome = self._vector.step(actions)
        self.frames += int(moving.sum())
        infos = {
            index: self._vector.info_of(outcome.infos, index)
            for index in np.flatnonzero(outcome.ended).tolist()
        }
        self._check_mode(outcome, starting, infos.values())
        self._ended = outcome.ended
        are_reset = outcome.ended & (self._mode is Autoreset.SAME_STEP)
        everybody = np.ones_like(moving)
        self._see("step", outcome.observations, outcome.infos, everybody, self._ended & ~are_reset)
        self._put_seen("step", moving & ~are_reset, rows)
        self._put_outcome(outcome, moving, rows)
        for index, info in infos.items():
            if moving[index] and are_reset[index]:
                with blaming("step", self.first + index):
                    self._put_final(self.first + index, info, rows)
            elif moving[index]:
                rows.put_info(self.first + index, info)

    def _check_mode(
        self, outcome: Outcome, starting: Array, last_infos: Collection[Mapping[Any, Any]]
    ) -> None:
        if self._mode is Autoreset.SAME_STEP:
            return
        is_assumed = self._vector.declared_mode is None
        if any(final_observation(info) is not None for info in last_infos):
            if not is_assumed:
                raise EnvError(f"the VectorEnv gives final_obs, as with same-step. {_DECLARE}")
            self._mode = Autoreset.SAME_STEP
        elif self._mode is Autoreset.NEXT_STEP and (
            outcome.ended[starting].any() or (is_assumed and outcome.rewards[starting].any())
        ):
            raise EnvError(
                "the step after an episode's end gave a reward or another end, so it was no reset, "
                f"as it would be with next-step autoreset. {_DECLARE}"
            )

    def _see(self, call: str, observations: Any, infos: Any, chosen: Array, last: Array) -> None:
        """Takes note of the state that the `chosen` environments are now in."""
        self._observations = observations
        batch = self.masks.fetch(observations, infos)
        if self.masks.place is None:
            return
        masks = split_masks(batch, self._vector.size)
        is_batched_info = self.masks.place == INFO and isinstance(infos, Mapping)
        given = infos.get(f"_{MASK}") if is_batched_info else None
        for index in np.flatnonzero(chosen).tolist():
            with blaming(call, self.first + index):
                mask = masks[index] if given is None or given[index] else None
                column = self.masks.read(mask, last[index])
            self._legal[index] = False if column is None else column

    def _with_fillers(self, layout: Layout, actions: Arrays, moving: Array) -> Any:
        """A filler is the first legal choice, or the value nearest to 0."""
        size, indices = self._vector.size, np.flatnonzero(moving)
        legal = self.masks.forms.first_legal(self._legal) if self.masks.place else {}
        filled = {}
        for leaf in layout.actions:
            blank = np.zeros((size, *leaf.shape), np.int64 if leaf.choices else np.float32)
            filled[leaf.name] = legal.get(leaf.name, blank).reshape(blank.shape)
            if len(indices):
                filled[leaf.name][indices] = actions[leaf.name][self.first + indices]
        return layout.act_batch(filled)

    def _put_first(self, chosen: Array, rows: Rows) -> None:
        rows.columns["is_first"][self.first + np.flatnonzero(chosen)] = 1
        self._put_seen("reset", chosen, rows)

    def _put_seen(self, call: str, chosen: Array, rows: Rows) -> None:
        rows.put_observations(call, self.first, chosen, self._observations)
        if self.masks.place:
            rows.columns[MASK][self.first + np.flatnonzero(chosen)] = self._legal[chosen]

    def _put_outcome(self, outcome: Outcome, moving: Array, rows: Rows) -> None:
        is_finite = np.abs(outcome.rewards.astype(float)) < 3e38
        for index in np.flatnonzero(moving & ~is_finite).tolist():
            with blaming("step", self.first + index):
                reward = outcome.rewards[index]
                raise EnvError(f"the reward must be one finite number, but is {reward}")
        places = self.first + np.flatnonzero(moving)
        rows.columns["reward"][places] = outcome.rewards[moving]
        rows.columns["is_last"][places] = outcome.ended[moving]
        rows.columns["is_terminal"][places] = outcome.terminated[moving]

    def _put_final(self, index: int, info: Mapping[Any, Any], rows: Rows) -> None:
        """Writes a last row from the info of a step that has already reset its environment."""
        observation, last_info = final_observation(info), info.get("final_info")
        if observation is None:
            raise EnvError(
                'an episode ended without info["final_obs"], which a VectorEnv with same-step '
                "autoreset must give"
            )
        rows.put_observation(index, observation)
        # Wrappers around the VectorEnv add their statistics of the episode outside final_info.
        outer = {"episode": info["episode"]} if "episode" in info else {}
        rows.put_info(index, info if last_info is None else {**outer, **last_info})
        if self.masks.place not in (None, METHOD):
            column = self.masks.read(self.masks.fetch(observation, last_info), is_last=True)
            if column is not None:
                rows.columns[MASK][index] = column
