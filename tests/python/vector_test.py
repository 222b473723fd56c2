"""Vector environments under each autoreset mode, and simulators that return tensors."""

import itertools
import sys
import unittest
from types import SimpleNamespace
from unittest import mock

import gymnasium
import numpy as np
import own_envs
from own_envs import MODES, SOURCES
from support import ProgramTest

import dreamweir
from dreamweir._envs.settings import EnvError, Settings
from dreamweir._host.batch import Batch


def settings_of(factory="tallies", settings=None, **kwargs):
    return Settings(f"python:own_envs:{factory}", kwargs, action_masks=True, **settings or {})


def check_episode(rows, latest_start=0):
    """Holds one episode's columns to the rules of own_envs.Tally."""
    number, step, last_action = rows["observation/time"].T
    assert len(set(number)) == 1 and step[0] <= latest_start, rows
    np.testing.assert_equal(step, np.arange(step[0], 2 + number[0] * 7 // 3 % 4))
    np.testing.assert_equal(rows["reward"], [0, *step[1:]])
    np.testing.assert_equal(rows["action/action"][:-1] + 1, last_action[1:])
    np.testing.assert_equal(rows["is_terminal"], (step == step[-1]) & (number % 2 == 1))


class VectorTest(unittest.TestCase):
    def open(self, settings, count):
        batch = Batch(settings, count)
        self.addCleanup(batch.close)
        return batch

    def check_episodes(self, batch, count, latest_start=0, idle=()):
        """Takes legal actions at random, but illegal ones wherever they are to be disregarded."""
        random, ended = np.random.default_rng(0), 0
        rows, episodes = batch.reset(range(count)), [[] for _ in range(count)]
        for _ in range(30):
            scores = rows["action_mask"] + random.random((count, 4))
            disregarded = (rows["is_last"] == 1) | np.isin(range(count), idle)
            actions = {"action/action": np.where(disregarded, scores.argmin(1), scores.argmax(1))}
            for index in set(range(count)) - set(idle):
                episode = episodes[index]
                self.assertEqual(rows["is_first"][index], not episode)
                episode.append({name: one[index] for name, one in (rows | actions).items()})
                if rows["is_last"][index]:
                    whole = {name: np.array([one[name] for one in episode]) for name in episode[0]}
                    check_episode(whole, latest_start)
                    number, steps, _ = rows["observation/time"][index]
                    self.assertEqual(batch.infos[index], {"steps": steps, "of/episode": number})
                    episode.clear()
                    ended += 1
            self.assertEqual(len(batch.infos), rows["is_last"].sum())
            rows = batch.step(actions, idle)
        self.assertGreater(ended, 5 * (count - len(idle)))

    def test_no_transition_crosses_a_reset_and_no_filler_is_illegal(self):
        kinds = "bare", "wrapped", "async", "piped"
        for mode, kind, source in itertools.product(MODES, kinds, SOURCES):
            with self.subTest(mode=mode, kind=kind, source=source):
                batch = self.open(settings_of(mode=mode, kind=kind, source=source), 3)
                self.check_episodes(batch, 3)
                self.check_episodes(batch, 3, idle=[1])  # This resets them amid their episodes.
                self.doCleanups()

    def test_a_fixed_size_serves_any_count(self):
        for mode, kind, count in itertools.product(MODES, ("bare", "wrapped"), (1, 7)):
            with self.subTest(mode=mode, kind=kind, count=count):
                batch = self.open(settings_of("three_tallies", mode=mode, kind=kind), count)
                self.check_episodes(batch, count)

    def test_same_step_without_partial_resets_loses_at_most_the_first_step(self):
        for declared in ("SAME_STEP", ""):
            settings = settings_of(mode="SAME_STEP", kind="native", declared=declared)
            batch = self.open(settings, 3)
            self.assertIn("an episode's first step", str(batch.layout.notes))
            self.check_episodes(batch, 3, latest_start=1)
            self.check_episodes(self.open(settings, 1), 1)

    def test_a_mode_that_is_not_the_declared_one_is_an_error(self):
        for words, mode, declared in (
            ("gives final_obs", "SAME_STEP", "NEXT_STEP"),
            (r'without info\["final_obs"\]', "NEXT_STEP", "SAME_STEP"),
        ):
            batch = self.open(settings_of(mode=mode, kind="native", declared=declared), 2)
            self.assertRaisesRegex(EnvError, words, self.check_episodes, batch, 2)

    def test_settings_that_cannot_work_are_refused_by_name(self):
        for name, value in (("action_repeat", 2), ("max_episode_steps", 5), ("noops", 1)):
            with self.assertRaisesRegex(EnvError, f"env.{name} cannot work on a VectorEnv"):
                Batch(settings_of(settings={name: value}), 2)
        with self.assertRaisesRegex(EnvError, "gymnasium.wrappers.vector"):
            Batch(settings_of(settings={"wrappers": ["own_envs:Tag"]}), 2)
        normalized = {"wrappers": ["gymnasium.wrappers.vector:NormalizeReward"]}
        for settings in (settings_of(settings=normalized), settings_of("normalized_workers")):
            self.assertRaisesRegex(EnvError, "wrapped in NormalizeReward", Batch, settings, 1)


class Tensor:
    """Behaves as PyTorch's does on a GPU, with gradients."""

    def __init__(self, array, device="gpu", has_gradient=True):
        self.array, self.device, self.has_gradient = np.asarray(array), device, has_gradient
        self.dtype, self.shape, self.ndim = self.array.dtype, self.array.shape, self.array.ndim

    def detach(self):
        return Tensor(self.array, self.device, False)

    def cpu(self):
        return Tensor(self.array, "cpu", self.has_gradient)

    def numpy(self):
        assert self.device == "cpu" and not self.has_gradient
        return self.array

    def __array__(self, *_, **__):
        return self.numpy()

    def __bool__(self):
        return bool(self.array)

    def __len__(self):
        return len(self.array)

    def __getitem__(self, index):
        return Tensor(self.array[index], self.device, self.has_gradient)


def tensors(tree):
    if isinstance(tree, dict):
        return {key: tensors(one) for key, one in tree.items()}
    return tuple(map(tensors, tree)) if isinstance(tree, tuple) else Tensor(tree)


class InTensors:
    def reset(self, **options):
        return tensors(self.env.reset(**options))

    def step(self, action):
        assert action.device == "gpu"
        return tensors(self.env.step(action.array))


class SingleInTensors(InTensors, gymnasium.Wrapper):
    pass


class VectorInTensors(InTensors, gymnasium.vector.VectorWrapper):
    pass


class TensorsTest(unittest.TestCase):
    def test_a_simulator_of_tensors_gives_the_same_rows_and_gets_tensors(self):
        torch = SimpleNamespace(Tensor=Tensor, as_tensor=Tensor, bfloat16="f2", manual_seed=int)
        self.enterContext(mock.patch.dict(sys.modules, torch=torch))
        self.enterContext(mock.patch.object(own_envs, "Wrapper", None, create=True))
        for factory, own_envs.Wrapper in (("Tally", SingleInTensors), ("tallies", VectorInTensors)):
            played = []
            for wrappers in ([], ["own_envs:Wrapper"]):
                batch = Batch(settings_of(factory, {"wrappers": wrappers}), 2)
                rows = [(batch.reset([0, 1]), {})]
                for _ in range(9):
                    actions = {"action/action": rows[-1][0]["action_mask"].argmax(1)}
                    rows.append((batch.step(actions), batch.infos))
                played.append(rows)
            np.testing.assert_equal(*played)


class TrainingTest(ProgramTest):
    def test_replay_holds_whole_episodes_and_a_policy_plays_the_batch(self):
        sizes = "actors={count: 1, envs: 6}", "replay.shards=1", "stop.env_steps=200"
        summary = self.train("env.id=python:own_envs:any_tallies", *sizes, "evaluation.episodes=0")
        self.assertEqual(summary["restarts"], 0)
        self.report("dataset", "export", self.run_dir, self.directory / "rows")
        episodes = list(dreamweir.read_episodes(self.directory / "rows"))
        self.assertGreater(len(episodes), 50)
        for episode in episodes:
            check_episode(episode)

        policy, envs = dreamweir.Policy(self.run_dir), own_envs.tallies(3)
        (observations, infos), states = envs.reset(seed=0), None
        for _ in range(12):
            masks = infos["action_mask"]
            actions, states = policy.act_batch(observations, states, action_masks=masks)
            observations, *_, infos = envs.step(actions)
