"""Simulators as people bring them."""

import os
import signal
import sys

import numpy as np
from support import ONE_ACTOR, ROOT, TINY, ProgramTest, is_alive, odd_env, until, worker

import dreamweir

PPO = ("agent=ppo", "stop.env_steps=8000", "evaluation.episodes=20", "learners.threads=1")


class SimulatorsTest(ProgramTest):
    def learn(self, *settings):
        self.setUp()
        return self.report("train", *settings, "--run-dir", self.run_dir)["eval_return"]

    def test_pictures_are_learned_whatever_their_type_and_bounds(self):
        for kwargs in (
            {"high": 255, "dark": 0.1, "bright": 0.4},
            {"dark": 40, "bright": 200},
            {"dark": 0.999, "bright": 0.9998},
            {"high": 65535, "dark": 30000, "bright": 30010, "dtype": "uint16"},
            {"dtype": "uint8"},
        ):
            with self.subTest(kwargs):
                small = "agent.ppo={epochs: 2, network: {conv_depths: [4, 4]}}"
                self.assertGreater(self.learn(*odd_env("Picture", **kwargs), *PPO, small), 9)

    def test_a_grid_of_small_numbers_is_learned_and_its_text_left_out(self):
        told = self.call("check", *odd_env("Grid"), "agent=ppo").stdout
        for words in (
            "view: an image of 7x7x3 bytes",
            "mission is text",
            "action action: discrete, of 2",
        ):
            self.assertIn(words, told)
        self.assertGreater(self.learn(*odd_env("Grid"), *PPO), 9)

    def test_children_end_with_their_environment_even_if_the_actor_is_killed(self):
        notes = self.directory / "notes"
        self.serve()
        id = self.submit(*odd_env("Parent", notes=notes), *ONE_ACTOR)
        os.kill(worker(self.progress(id), "actor")["pid"], signal.SIGKILL)
        until(lambda: self.report("status", id)["restarts"])
        self.assertEqual(self.progress(id, 20)["restarts"], 1)
        self.call("stop", id)
        words = notes.read_text().split()
        until(lambda: not any(is_alive(word) for word in words if word.isdigit()), seconds=10)
        self.assertEqual(words.count("open"), notes.read_text().count("close"))

    def test_a_server_elsewhere_lets_its_environments_fork_too(self):
        kwargs = f'--kwargs={{"notes": "{self.directory}/notes"}}'
        server = (sys.executable, "-m", "dreamweir.serve", "odd_envs:Parent-v0", kwargs)
        address = self.start(*server, "--listen=127.0.0.1:0")
        self.assertEqual(
            self.train(f"env.id=grpc://{address}", *ONE_ACTOR, "stop.updates=5")["restarts"], 0
        )

    def test_one_robot_trains_without_an_evaluator(self):
        robot = (
            *odd_env("Robot", port=self.directory / "port"),
            "actors.envs=1",
            "evaluation.episodes=0",
        )
        summary = self.train(*ONE_ACTOR, *robot, "deterministic=true", "stop.updates=5")
        self.assertEqual((summary["restarts"], summary["eval_return"]), (0, None))
        played = self.report(
            "evaluate", self.run_dir, "evaluation.envs=1", "--video", self.directory
        )
        self.assertTrue((self.directory / "episode-2.gif").exists())
        self.assertEqual(len(played["returns"]), 10)
        self.assertIn("cannot be met", self.refusal("check", TINY, *robot, "stop.eval_return=1"))

    def test_draws_from_the_global_generators_repeat(self):
        checkpoints = []
        for _ in range(2):
            self.setUp()
            self.train(*odd_env("Careless"), *ONE_ACTOR, "deterministic=true", "stop.updates=3")
            checkpoints.append(max(self.run_dir.glob("checkpoints/update-*")).read_bytes())
        self.assertEqual(*checkpoints)

    def test_kwargs_arrive_as_typed_also_from_numpy_and_drawing_is_on(self):
        self.serve()
        kwargs = {
            "big": 2**64 + 1,
            "none": None,
            "whole": 2.0,
            "small": np.float32(0.1),
            "list": np.arange(2),
        }
        config = {
            "agent": "ppo",
            "env": {"id": odd_env("Telltale")[0].removeprefix("env.id="), "kwargs": kwargs},
        }
        with dreamweir.Client() as client, self.assertRaises(dreamweir.DreamweirError) as caught:
            client.submit(config, {"seed": np.int64(3)})
        self.assertIn(
            "{'big': 18446744073709551617, 'list': [0, 1], 'none': None, "
            "'small': 0.1, 'whole': 2.0} offscreen",
            str(caught.exception),
        )
        self.assertIn(
            " \u00e9t\u00e9 and the cause", self.refusal("submit", TINY, *odd_env("Verbose"))
        )

    def test_settings_of_version_1_keep_their_integers_and_time_limits(self):
        old = ("settings_version=1", "env.kwargs.seed=1.25e18", "env.max_episode_steps=9")
        told = self.refusal("check", TINY, *odd_env("Telltale"), *old)
        self.assertIn("'seed': 1250000000000000000}", told)
        self.assertIn("suite_time_limit: true", self.call("check", TINY, *old[::2]).stdout)

    def test_the_old_gym_interface_is_named_by_check(self):
        for name in ("OldReset", "OldSeed", "OldStep", "OldClass"):
            self.assertIn(
                "the old Gym interface", self.refusal("check", TINY, *odd_env(name)), name
            )

    def test_an_agent_learns_continuous_actions_from_a_dream_with_the_real_rewards(self):
        config = ROOT / "tests/data/lever_dream.yaml"
        summary = self.train(*odd_env("Lever"), config=config)
        self.assertEqual(summary["stop_reason"], "eval_return")
        rows = dreamweir.read_metrics(self.run_dir)
        losses = [row["dream/loss/denoiser"] for row in rows if "dream/loss/denoiser" in row]
        self.assertLess(losses[-1], losses[0] / 2)
        policy = dreamweir.Policy(self.report("export", self.run_dir)["path"])
        picture = np.zeros((8, 8, 1), np.uint8)
        picture[:, 4:] = 255
        self.assertGreater(policy.act(picture)[0][0], policy.act(255 - picture)[0][0] + 1)
