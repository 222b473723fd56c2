"""Gymnasium environments in the real programs."""

import json
import sys

import numpy as np
from support import ONE_ACTOR, ROOT, TINY, ProgramTest, env

import dreamweir


class BridgeTest(ProgramTest):
    def check_stored_rows(self, repeat=1):
        """Holds all that replay stored to the counting environment's rules."""
        self.report("dataset", "export", self.run_dir, self.directory / "rows", "--partial")
        whole = {}
        for episode in dreamweir.read_episodes(self.directory / "rows"):
            stream, number, frame, last_action = episode["observation/state"].T
            self.assertEqual((len(set(stream)), len(set(number))), (1, 1))
            length = 3 + number[0] % 4
            np.testing.assert_equal(frame, np.minimum(np.arange(len(frame)) * repeat, length))
            np.testing.assert_equal(episode["reward"], np.diff(frame * (frame + 1) / 2, prepend=0))
            np.testing.assert_equal(episode["action/action"][:-1] + 5, last_action[1:])
            np.testing.assert_equal(episode["is_terminal"], (frame == length) & (number % 2 == 1))
            self.assertNotIn((stream[0], number[0]), whole)
            whole[stream[0], number[0]] = episode
        return whole

    def test_rows_are_aligned_and_frames_counted_apart(self):
        summary = self.train(*env("Counting"), "env.action_repeat=2", "stop.env_steps=400")
        episodes = self.check_stored_rows(repeat=2)
        # Two for each actor, of which one may start too late. Equal seeds would repeat a key.
        self.assertIn(len({stream for stream, _ in episodes}), (2, 4))
        self.assertEqual(sum(len(one["reward"]) - 1 for one in episodes.values()), 400)
        frames = sum(one["observation/state"][-1, 2] for one in episodes.values())
        self.assertAlmostEqual(summary["env_frames"], frames, delta=64)
        self.assertGreater(frames, 700)

    def test_an_episode_without_an_end_is_pointed_out(self):
        evaluation = "evaluation={episodes: 1, policy: random, max_episode_steps: 30001}"
        summary = self.train(*env("Endless"), evaluation, "stop.env_steps=1")
        self.assertIn("set env.max_episode_steps", str(summary["warnings"]))

    def test_a_server_elsewhere_serves_all_actors_and_the_evaluator(self):
        serve = ("-m", "dreamweir.serve", "toy_envs:Counting-v0", "--listen", "127.0.0.1:0")
        address = self.start(sys.executable, *serve)
        self.train(f"env.id=grpc://{address}", "env.python=nowhere", "stop.env_steps=300")
        self.assertGreater(len(self.check_stored_rows()), 50)

    def test_one_actor_spreads_its_environments_over_several_servers(self):
        def serve(name):
            module = ("-m", "dreamweir.serve", name, "--listen", "127.0.0.1:0")
            return self.start(sys.executable, *module)

        first, second = serve("toy_envs:Counting-v0"), serve("toy_envs:Counting-v0")
        one_actor = ("actors={count: 1, envs: 4}", "stop.env_steps=300")
        both = f"env.id=grpc://{first},{second}"
        self.assertIn("names 2 servers", self.refusal("check", TINY, both, *one_actor))
        other = serve("CartPole-v1")
        unlike = (f"{both},{other}", *one_actor, "actors.processes=3")
        self.assertIn(f"the server {other}", self.refusal("check", TINY, *unlike))
        self.train(both, *one_actor, "actors.processes=2")
        self.assertGreater(len(self.check_stored_rows()), 50)

    def test_a_time_limit_is_no_termination_and_one_seed_gives_the_same_episodes(self):
        self.train(*env("Counting"), "env.max_episode_steps=2", "stop.updates=1")
        played = []
        for name, seed in (("a", 1), ("b", 1), ("c", 2)):
            self.report("evaluate", self.run_dir, "--seed", seed, "--record", self.directory / name)
            played.append(list(dreamweir.read_episodes(self.directory / name)))
        np.testing.assert_equal(played[0], played[1])
        self.assertNotEqual(*(one[0]["observation/state"][0, 0] for one in played[1:]))
        for episode in played[0]:
            self.assertEqual(episode["is_last"].tolist(), [0, 0, 1])
            self.assertFalse(episode["is_terminal"].any())

    def test_a_faulty_environment_is_named_restarted_and_corrupts_nothing(self):
        expected = {
            "raise": ["Traceback", "toy_envs.py", "RuntimeError: the gearbox broke"],
            "hang": ["env.timeout_seconds, 2", "toy_envs.py", "in step"],
            "die": ["signal 11", "toy_envs.py"],
            "nan": ["observation state must be finite, but has nan at (2,)"],
            "shape": ["observation state must have the shape (4,), but has (3,)"],
            "reward": ["the reward must be one finite number, but is inf"],
        }
        for fault, words in expected.items():
            with self.subTest(fault):
                self.setUp()
                self.call(
                    *("train", TINY, *env("Counting", fault=fault), *ONE_ACTOR),
                    *("env.timeout_seconds=2", "supervision.max_restarts=1"),
                    *("--run-dir", self.run_dir),
                    code=1,
                )
                summary = json.loads((self.run_dir / "summary.json").read_text())
                self.assertEqual(summary["restarts"], 1)
                for word in [*words, "actor-0", "max_restarts"]:
                    self.assertIn(word, summary["error"])
                self.assertGreater(len(self.check_stored_rows()), 20)

    def test_what_an_environment_prints_goes_to_the_log(self):
        summary = self.train(*env("Counting", fault="print"), *ONE_ACTOR, "stop.env_steps=200")
        self.assertEqual(summary["restarts"], 0)
        self.assertEqual((self.run_dir / "logs/actor-0.log").read_bytes().count(b"chatter"), 40_000)

    def test_what_is_missing_or_cannot_be_served_is_named_before_training(self):
        bare = self.directory / "bare"
        bare.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
        bare.chmod(0o755)
        (self.directory / "ale_py.py").write_text("raise ModuleNotFoundError(name='ale_py')")
        without_ale = self.directory / "without_ale"
        without_ale.write_text(f'#!/bin/sh\nPYTHONPATH={self.directory} exec {sys.executable} "$@"')
        without_ale.chmod(0o755)
        cases = {
            "pip install dreamweir-lite": (*env("Counting"), f"env.python={bare}"),
            "pip install ale-py": ("env.id=gymnasium:ALE/Pong-v5", f"env.python={without_ale}"),
            "there is no program python9": (*env("Counting"), "env.python=python9"),
            "needs the module absent": ("env.id=gymnasium:absent:X-v0",),
            "Did you mean: `CartPole`": ("env.id=gymnasium:CartPol-v1",),
            "write gymnasium:MODULE:ID": ("env.id=gymnasium:Maze-v0",),
            "env.kwargs do not fit": env("Counting", size=3),
            "env.observations chooses the keys": env("Wordy"),
            "keys are: mission, path": (*env("Wordy"), "env.observations=view"),
            "env.grey needs an image": (*env("Counting"), "env.grey=true"),
            "env.grey is for gymnasium: and python: ids": ("env.grey=true",),
            "an address is HOST:PORT": ("env.id=grpc://nowhere",),
        }
        for words, overrides in cases.items():
            with self.subTest(words):
                self.assertIn(words, self.refusal("check", TINY, *overrides))

    def test_gymnasiums_cartpole_is_learned_and_its_policy_plays_in_python(self):
        config = ROOT / "configs/cartpole.yaml"
        summary = self.train("env.id=gymnasium:CartPole-v1", "stop.eval_return=150", config=config)
        self.assertEqual(summary["stop_reason"], "eval_return")
        policy = dreamweir.Policy(self.report("export", self.run_dir)["path"], seed=0)
        game, steps = policy.make_env(), 0
        for seed in range(10):
            (observation, _), state, over = game.reset(seed=seed), None, False
            while not over:
                action, state = policy.act(observation, state)
                observation, _, terminated, truncated, _ = game.step(action)
                over, steps = terminated or truncated, steps + 1
        self.assertGreater(steps / 10, 80)
