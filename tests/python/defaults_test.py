"""What a researcher gets who brings an environment and changes no setting."""

import json

import numpy as np
from support import ProgramTest, env

import dreamweir

# Kelvin, pascal, and ranges far below and above 1.
SCALES = ((0, 1), (290, 300), (100_000, 102_000), (0, 1e-4), (0, 1e6))


class DefaultsTest(ProgramTest):
    def check_learns(self, *settings, low, high, reward=1):
        """One seed's untrained policy may be right by luck, so the actors' returns count too."""
        self.setUp()
        gauge = env("Gauge", low=low, high=high, reward=reward)
        summary = self.report("train", *gauge, *settings, "seed=2", "--run-dir", self.run_dir)
        self.assertGreater(summary["train_return"] / reward, 8)
        self.assertGreater(summary["eval_return"] / reward, 9.5)
        policy = dreamweir.Policy(self.report("export", self.run_dir)["path"], seed=0)
        right = [policy.act(np.array([(low, high)[cue]]))[0] == cue for cue in (0, 1) * 10]
        self.assertGreater(sum(right), 16)

    def test_ppo_learns_in_any_units(self):
        for (low, high), reward in zip(SCALES, (1, 500, 1e-4, 1, 1e6), strict=True):
            with self.subTest(low=low, high=high):
                settings = "agent=ppo", "stop.env_steps=12000"
                self.check_learns(*settings, low=low, high=high, reward=reward)
        lines = map(json.loads, (self.run_dir / "metrics.jsonl").read_text().splitlines())
        last = [line for line in lines if "learning_rate" in line][-1]
        start = self.report("check", "env.id=Catch-v0", "agent=ppo")["agent"]["ppo"]["optimizer"]
        self.assertLess(last["learning_rate"], 0.8 * start["learning_rate"])
        self.assertIn("explained_variance", last)

    def test_quick_dreamer_learns_in_any_units(self):
        for low, high in SCALES:
            with self.subTest(low=low, high=high):
                settings = "agent.dreamer_v3.recipe=quick", "stop.env_steps=5000"
                self.check_learns(*settings, low=low, high=high)

    def test_wrappers_with_statistics_of_their_own_are_refused_unless_frozen(self):
        for wrapper in ("NormalizeObservation", "NormalizeReward"):
            error = self.refusal("train", *env("Normalized", wrapper=wrapper), "agent=ppo")
            self.assertRegex(error, f"wrapped in {wrapper}.*Remove that wrapper")
            self.call("check", *env("Normalized", wrapper=wrapper, frozen=True), "agent=ppo")

    def test_a_shipped_config_is_found_by_its_name(self):
        for name in ("cartpole", "cartpole.yaml"):
            self.assertEqual(self.report("check", name, "seed=4")["name"], "cartpole")
        for name in ("acrobot", "suites/acrobot.yaml"):
            self.assertTrue(self.report("check", name, "agent=impala")["agent"]["impala"])
        self.assertIn("did you mean cartpole?", self.refusal("check", "cartpol"))
        self.assertIn("env.id=", self.refusal("train"))

    def test_a_budget_inside_the_warm_up_is_told_first(self):
        settings = "env.id=CartPole-v1", "agent.dreamer_v3.size=1m", "stop.updates=1"
        self.assertIn("ends inside its warm-up", self.call("check", *settings).stderr)
        told = self.call("train", *settings, "--run-dir", self.run_dir).stderr
        self.assertIn("ends inside its warm-up", told)
