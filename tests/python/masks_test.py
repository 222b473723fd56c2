"""Action masks: their forms and sources, and that no agent makes an illegal move."""

import json
import unittest
from types import SimpleNamespace

import numpy as np
from gymnasium import spaces
from own_envs import SOURCES, Doors, Levers
from support import ONE_ACTOR, TINY, ProgramTest

import dreamweir
from dreamweir._envs.layout import actions_of
from dreamweir._envs.make import make_env
from dreamweir._envs.mask_forms import MaskForms
from dreamweir._envs.settings import EnvError, Settings
from dreamweir._host.batch import Batch
from dreamweir.from_minari import episodes_of

SMALL = "learners={batch_size: 4, sequence_length: 4, threads: 1}", "actors={count: 1, envs: 2}"
NO_EVALUATOR = "evaluation.episodes=0"
AGENTS = {
    "ppo": ("agent=ppo", *SMALL),
    "recurrent ppo": ("agent.ppo.network={memory: lstm, memory_size: 8}", *SMALL),
    "r2d2": ("agent.r2d2={burn_in: 2, state_interval: 2}", "replay.prefill=60", *SMALL),
    "dreamer": (TINY, *ONE_ACTOR),
}


def read(space, mask, **options):
    return MaskForms(actions_of(space, Settings(), [])).read(mask, **options).astype(int).tolist()


def doors(source, **settings):
    return Settings("python:own_envs:Doors", {"source": source}, action_masks=True, **settings)


def first_legal(rows):
    return {"action/action": rows["action_mask"].argmax(1)}


class FormsTest(unittest.TestCase):
    def test_the_usual_forms_give_the_same_column(self):
        several, bits = spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(3)
        pair = spaces.Tuple((spaces.Discrete(2), spaces.Box(0, 1), spaces.Discrete(3)))
        for space, column, masks in (
            (spaces.Discrete(3, start=4), [0, 1, 1], ([False, True, True], np.float32([0, 1, 1]))),
            (spaces.Discrete(4), [0, 1, 1, 0], (np.int8([[0, 1], [1, 0]]),)),
            (several, [0, 1, 1, 0, 1], ([0, 1, 1, 0, 1], (np.int8([0, 1]), np.int8([1, 0, 1])))),
            (spaces.MultiDiscrete([[2], [2]]), [0, 1, 1, 0], ((([0, 1],), ([1, 0],)),)),
            (bits, [1, 0, 0, 1, 1, 1], (np.int8([0, 1, 2]), np.array([1, 0, 0, 1, 1, 1], bool))),
            (pair, [0, 1, 1, 1, 1], (([0, 1], None, None), [0, 1, 1, 1, 1])),
            (
                Levers().action_space,
                [0, 0, 1, 0, 1, 0, 0, 1, 1],
                ({"z": ([1, 0], [0, 1, 1]), "a": [0, 0, 1, 0]}, [1, 0, 0, 1, 1, 0, 0, 1, 0]),
            ),
        ):
            for mask in masks:
                self.assertEqual(read(space, mask), column, (space, mask))

    def test_a_wrong_mask_is_explained(self):
        several = spaces.MultiDiscrete([2, 3])
        for words, space, mask in (
            (r"3 entries.*shape \(2,\)", spaces.Discrete(3), [1, 1]),
            ("1 for a legal choice", spaces.Discrete(3), [0, 1, 2]),
            ("array of booleans", spaces.Discrete(3), {"a": 1}),
            (r"lengths \[2, 3\], but has \[3, 2\]", several, ([1, 1, 1], [1, 1])),
            (r"shape \(3, 2\)", spaces.MultiDiscrete([3, 3]), np.ones((3, 2))),
            ("no legal choice for element 1", several, [1, 1, 0, 0, 0]),
            ("two booleans for each bit", spaces.MultiBinary(2), [True, False]),
            ("must have the parts", Levers().action_space, {"a": [1, 1, 1, 1]}),
        ):
            self.assertRaisesRegex(EnvError, words, read, space, mask)
        self.assertEqual(read(spaces.Discrete(2), [0, 0], is_last=True), [0, 0])

    def test_a_minari_episode_keeps_its_masks(self):
        episode = SimpleNamespace(
            observations=np.zeros((3, 1)),
            actions=[1, 0],
            rewards=[0, 0],
            terminations=[False, True],
            infos={"action_mask": np.int8([[0, 1], [1, 0], [0, 0]])},
        )
        dataset = SimpleNamespace(
            observation_space=spaces.Box(0, 1),
            action_space=spaces.Discrete(2),
            iterate_episodes=lambda: [episode],
        )
        (rows,) = episodes_of(dataset, Settings(action_masks=True))
        self.assertEqual(rows["action_mask"].tolist(), [[0, 1], [1, 0], [1, 1]])


class SourcesTest(unittest.TestCase):
    def test_each_source_is_known_at_opening_and_gives_the_same_seeded_masks(self):
        played = []
        for seed, source in enumerate(SOURCES):
            batch = Batch(
                doors(source, observations=["time"], wrappers=["own_envs:Tag"]), 2, 0, seed
            )
            self.assertTrue(batch.has_masks)
            rows = [batch.reset([7, 8])]
            for _ in range(12):
                rows.append(batch.step(first_legal(rows[-1])))
            played.append(rows)
            self.assertTrue(all((one["action_mask"].sum(1) == 2).all() for one in rows))
        np.testing.assert_equal(played[1:], played[:-1])

    def test_without_the_setting_there_is_no_mask(self):
        settings = Settings.parse({"id": "python:own_envs:Doors"})
        self.assertNotIn("action_mask", Batch(settings, 1).reset([0]))

    def test_action_repeat_and_noops_stop_before_an_illegal_move(self):
        for source in SOURCES:
            env = make_env(doors(source, action_repeat=3, noops=3))
            frames, starts = set(), set()
            for seed in range(60):
                observation, info = env.reset(seed=seed)
                before = env.frames
                env.step(1 + info["action_mask"].argmax())
                frames.add(env.frames - before)
                starts.add(observation["time"].item())
            self.assertEqual(frames, {1, 2, 3})
            self.assertLessEqual({0, 1, 2}, starts)

    def test_a_mask_that_goes_missing_or_comes_late_is_an_error(self):
        for words, before, after in (("now gives none", "info", ""), ("first reset", "", "info")):
            env = make_env(doors(before))
            env.reset(seed=0)
            env.unwrapped.source = after
            self.assertRaisesRegex(EnvError, words, env.step, 1 + env.unwrapped.open.argmax())

    def test_a_wrapper_with_other_actions_needs_its_own_mask(self):
        for source in SOURCES:
            with self.assertRaisesRegex(EnvError, "Shifted changes the action space"):
                Batch(doors(source, wrappers=["own_envs:Shifted"]), 1).reset([0])
            batch = Batch(doors(source, wrappers=["own_envs:ShiftedWithMask"]), 1)
            rows = batch.reset([0])
            for _ in range(12):
                rows = batch.step(first_legal(rows))
        flat = doors("observation", wrappers=["gymnasium.wrappers:FlattenObservation"])
        self.assertIn("NOT masked", str(Batch(flat, 1).layout.notes))


class AgentsTest(ProgramTest):
    def run_with(self, name, kwargs, *settings):
        """An illegal move raises in the environment, and no worker may be restarted."""
        self.setUp()
        env = f"env.id=python:own_envs:{name}", f"env.kwargs={json.dumps(kwargs)}"
        limits = "stop.updates=2", "supervision.max_restarts=0"
        summary = self.report("train", *settings, *env, *limits, "--run-dir", self.run_dir)
        self.assertEqual(summary["restarts"], 0)

    def test_no_agent_makes_an_illegal_move_from_any_source(self):
        for index, (agent, settings) in enumerate(AGENTS.items()):
            with self.subTest(agent):
                sizes = "actors.envs=3", f"evaluation.episodes={3 * (agent == 'ppo')}"
                alike = "env.observations=time"
                self.run_with("any_doors", {"first": index}, *settings, *sizes, alike)
                self.check_policy(SOURCES[index % 3])

    def check_policy(self, source):
        policy, env = dreamweir.Policy(self.run_dir, seed=0), Doors(source, length=20)
        for greedy in (True, False):
            (observation, _), state = env.reset(seed=0), None
            for _ in range(env.length):
                mask = None if source == "observation" else env.open
                action, state = policy.act(observation, state, greedy=greedy, action_mask=mask)
                observation, *_ = env.step(action)
        if source != "observation":
            self.assertRaisesRegex(ValueError, "trained with action masks", policy.act, observation)

    def test_python_takes_the_same_legal_actions_among_several(self):
        for agent in ("ppo", "r2d2"):
            with self.subTest(agent):
                self.run_with(
                    "Levers", {"continuous": agent == "ppo"}, *AGENTS[agent], NO_EVALUATOR
                )
                self.check_same_actions()

    def check_same_actions(self):
        """Shows the Python policy an episode that the C++ one has played."""
        played = self.directory / "played"
        self.report("evaluate", self.run_dir, "--episodes", 1, "--record", played)
        (episode,) = dreamweir.read_episodes(played)
        policy, state = dreamweir.Policy(self.run_dir, seed=0), None
        for t in range(12):
            mask = dict(zip("az", np.split(episode["action_mask"][t], [4]), strict=True))
            seen, reward = episode["observation/state"][t], episode["reward"][t]
            action, state = policy.act(seen, state, reward, action_mask=mask)
            self.assertEqual(action["a"] + 1, episode["action/a"][t])
            np.testing.assert_equal(action["z"], episode["action/z"][t])
