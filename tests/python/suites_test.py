"""Each suite's config against the real package, with a small model and for a few updates."""

import ctypes.util
import json
import unittest
from unittest import mock

import numpy as np
from support import ROOT, ProgramTest

import dreamweir
from dreamweir._envs.make import make_env
from dreamweir._envs.settings import Settings

SHORT = (
    "actors={count: 1, envs: 2}",
    "replay={capacity: 64MiB, prefill: 40}",
    "learners={batch_size: 4, sequence_length: 8}",
    "evaluation.episodes=1",
    "env.max_episode_steps=12",
    "stop.updates=2",
)
SMALL = "agent.dreamer_v3={size: 1m, deter: 32}"


class SuitesTest(ProgramTest):
    def shapes_in(self, suite, *overrides, repeat=1):
        summary = self.train(*SHORT, *overrides, config=ROOT / f"configs/suites/{suite}.yaml")
        self.assertEqual((summary["updates"], summary["restarts"]), (2, 0))
        # Frames and steps are reported apart, so a run's two counts may be a chunk out of step.
        self.assertAlmostEqual(summary["env_frames"] / summary["env_steps"] / repeat, 1.5, delta=1)
        self.assertEqual(self.simulator_steps_in_one_step(), repeat)
        spaces = json.loads((self.run_dir / "spaces.json").read_text())
        return {name: list(map(int, one["shape"])) for name, one in spaces["observations"].items()}

    def simulator_steps_in_one_step(self):
        """Counts the calls that reach the simulator, in an environment with the run's settings."""
        settings = Settings.parse(self.report("check", self.run_dir / "config.yaml")["env"])
        with make_env(settings) as game:
            game.reset(seed=0)
            with mock.patch.object(game.unwrapped, "step", wraps=game.unwrapped.step) as step:
                game.step(game.action_space.sample())
        return step.call_count

    def test_minigrid(self):
        self.assertEqual(self.shapes_in("minigrid"), {"image": [7, 7, 3], "direction": [4]})

    def test_a_suites_own_time_limit_can_be_lengthened(self):
        for is_kept, last in ((False, 1099), (True, 999)):
            id = "dm_control/cartpole-balance-v0"
            with make_env(Settings(id, max_episode_steps=1100, suite_time_limit=is_kept)) as game:
                game.reset()
                ends = [any(game.step(np.zeros(1))[2:4]) for _ in range(last + 1)]
            self.assertEqual(ends.index(True), last)

    def test_atari(self):
        self.assertEqual(self.shapes_in("atari100k", SMALL, repeat=4), {"image": [64, 64, 3]})
        self.assertTrue(list(self.run_dir.glob("videos/*episode-0.gif")))

    def test_a_lost_life_is_terminal_but_the_game_is_scored_whole(self):
        self.shapes_in("atari_ppo", "agent.ppo.network.image_network=impala", repeat=4)
        played = self.directory / "played"
        whole = "env.max_episode_steps=3000"
        self.report("evaluate", self.run_dir, whole, "--record", played)
        (episode,) = dreamweir.read_episodes(played)
        # Breakout has five lives, and a policy that never fires would lose none.
        self.assertEqual((episode["is_terminal"].sum(), episode["is_last"].sum()), (5, 1))
        self.call("dataset", "import", played, self.directory / "imported")

    def test_impala_and_r2d2_on_atari(self):
        for suite, *more in (("atari_impala",), ("atari_r2d2", "agent.r2d2.burn_in=2")):
            with self.subTest(suite):
                self.setUp()
                self.assertEqual(self.shapes_in(suite, *more, repeat=4), {"image": [84, 84, 1]})

    def test_diamond_on_atari(self):
        network = "{network: {widths: [4, 4, 4, 4], depths: [1], condition: 4}}"
        small = (
            "agent.diamond={widths: [4, 4], memory_size: 4}",
            f"dream.diffusion={{denoiser: {network}, reward_end: {network}}}",
            "dream={pretrain_updates: 1, actors: {envs: 4}}",
            "dream.learners={batch_size: 2, sequence_length: 2}",
        )
        self.assertEqual(
            self.shapes_in("diamond_atari100k", *small, repeat=4), {"image": [64, 64, 3]}
        )

    def test_control_from_the_state(self):
        self.assertEqual(
            self.shapes_in("control_state", repeat=2), {"position": [3], "velocity": [2]}
        )

    @unittest.skipUnless(ctypes.util.find_library("OSMesa"), "there is no OSMesa")
    def test_control_from_pixels(self):
        self.assertEqual(self.shapes_in("control_pixels", SMALL, repeat=2), {"image": [64, 64, 3]})

    def test_acrobot(self):
        self.assertEqual(self.shapes_in("acrobot"), {"state": [6]})

    def test_lunar_lander(self):
        self.assertEqual(self.shapes_in("lunar_lander"), {"state": [8]})

    def test_hopper(self):
        self.assertEqual(self.shapes_in("hopper"), {"state": [11]})

    def test_minatar(self):
        self.assertEqual(self.shapes_in("minatar"), {"image": [10, 10, 4]})

    def test_crafter(self):
        self.assertEqual(self.shapes_in("crafter", SMALL), {"image": [64, 64, 3]})

    def test_popgym(self):
        self.assertEqual(self.shapes_in("popgym"), {"state": [4]})
