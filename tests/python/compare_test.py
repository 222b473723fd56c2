"""`dreamweir compare`, on runs whose curves are known."""

import csv
import io
import json

import numpy as np
from made_up_runs import write_run
from support import ROOT, ProgramTest

import dreamweir

# rliable 1.2.0 gave these for SCORES: aggregate_iqm and aggregate_mean, and their intervals by
# get_interval_estimates with 50,000 resamples.
SCORES = [212.0, 187.5, 260.1, 35.2, 241.9, 198.4, 500.0, 223.3, 176.8, 251.6]
RLIABLE = {
    "iqm": 219.11666666666665,
    "interval": [172.2, 280.4],
    "mean": 228.68,
    "mean_interval": [166.1, 301.5],
}


class CompareTest(ProgramTest):
    def run_at(self, name, *arguments, **options):
        return write_run(self.directory / name, *arguments, **options)

    def compare(self, *arguments, **options):
        return dreamweir.compare(self.directory, *arguments, **options)

    def test_the_figures_are_rliables(self):
        for seed, score in enumerate(SCORES):
            self.run_at(f"{seed}", [0, score], seed=seed)
        (group,) = self.report("compare", self.directory)["groups"]
        self.assertEqual(len(group["runs"]), 10)
        for name, expected in RLIABLE.items():
            tolerance = 0.015 if "interval" in name else 1e-9
            np.testing.assert_allclose(group[name], expected, rtol=tolerance, err_msg=name)

    def test_groups_have_the_settings_that_differ_and_common_steps(self):
        budget = {"stop": {"env_steps": 400}}
        for seed, steps in enumerate(([0, 130, 290, 408], [0, 105, 220, 331, 460])):
            for clip, slope in ((0.1, 1), (3e-05, 2)):
                values = [slope * (seed + 1) * min(step, 400) for step in steps]
                own = budget | {"checkpoint": {"keep": seed + 1}, "name": f"run{seed}"}
                self.run_at(f"a/{clip}-{seed}", values, steps, seed, clip, own)
        groups = {one.label: one for one in self.compare().groups}
        self.assertEqual(set(groups), {"clip=0.1", "clip=3e-05"})
        steep = groups["clip=3e-05"]
        self.assertEqual(steep.settings, {"agent.ppo.clip": 3e-05})
        self.assertEqual((steep.scores, steep.mean, steep.end), ([800, 1600], 1200, 400))
        np.testing.assert_allclose(steep.curve.x, [0, 105, 130, 220, 290, 331, 400])
        np.testing.assert_allclose(steep.curve.iqm.value, 3 * steep.curve.x)
        self.assertEqual([one.mean for one in self.compare(x="time", at=2).groups], [150, 300])
        self.assertEqual(len(self.compare(ignore="agent.ppo").groups), 1)

    def test_unequal_runs_are_scored_where_all_have_come_and_failures_are_named(self):
        self.run_at("whole", [0, 1, 2, 3, 4])
        self.run_at("live", [0, 10, 20], seed=1, summary={"state": "running"})
        self.run_at("goal", [0, 7], seed=2, summary={"stop_reason": "eval_return"})
        self.run_at("broken", [0], seed=3, summary={"state": "failed", "error": "it diverged"})
        comparison = self.compare()
        (group,) = comparison.groups
        self.assertEqual(
            (comparison.at, sorted(group.scores), group.left_out), (200, [2, 7, 20], 1)
        )
        self.assertRegex(repr(comparison), "(?s)/live has come.*broken is left out.*it diverged")
        self.assertEqual(sorted(self.compare(at=400).groups[0].scores), [4, 7])

    def test_what_a_resume_went_back_behind_and_torn_lines_do_not_count(self):
        run = self.run_at("run", [0, 1, 99, 99, 2, None, 4], [0, 100, 250, 300, 200, 300, 400])
        with (run / "metrics.jsonl").open("a") as file:
            file.write('{"env_steps": 500, "eval_ret')
        (group,) = self.compare().groups
        np.testing.assert_allclose(group.curve.runs[0], group.curve.x / 100)
        self.assertEqual((group.mean, group.interval), (4, None))

    def test_a_setting_that_diverged_keeps_its_row_and_does_not_win(self):
        self.run_at("diverged", [10, 200, None], clip=0.9)
        self.run_at("sound", [10, 100, 150])
        self.run_at("short", [10, 150], seed=1)
        comparison = self.compare()
        self.assertEqual([one.mean for one in comparison.groups], [150])
        self.assertEqual(comparison.to_csv().splitlines()[-1], "0.9,0,1,,,,,,,")
        self.assertRegex(repr(comparison), "(?s)is not finite.*end between 100 and 200")

    def test_different_factories_are_different_environments(self):
        pickled = {"env": {"id": "python:pickled", "pickle": "env.pickle"}}
        for seed, code in enumerate((b"easy", b"easy", b"hard")):
            run = self.run_at(f"{seed}", [seed], seed=seed, config=pickled)
            (run / "env.pickle").write_bytes(code + b"\x8c\x20" + str(seed).encode() * 32)
        self.assertEqual([one.seeds for one in self.compare().groups], [[0, 1], [2]])
        self.assertEqual(len(self.compare(ignore="env.factory").groups), 1)

    def test_training_episodes_are_averaged_over_the_last_tenth(self):
        run = self.run_at("run", list(range(101)), metric="mean_return")
        (run / "metrics.jsonl").rename(run / "episodes.jsonl")
        self.assertEqual(self.compare("episodes/mean_return").groups[0].mean, 95)

    def test_a_noisy_curve_is_averaged_and_not_sampled(self):
        self.run_at("run", [1, -1] * 5000)
        self.assertLess(np.abs(self.compare().groups[0].curve.runs[0, 1:-1]).max(), 0.05)

    def test_agents_differ_by_name_and_a_seed_twice_is_told_apart(self):
        self.run_at("old/ppo", [1])
        self.run_at("new/ppo", [2])
        other = {"agent": {"r2d2": {"burn_in": 3}}, "replay": {"ratio": 1, "a": 2, "b": 3}}
        self.run_at("r2d2", [3], config=other)
        groups = self.compare().groups
        self.assertEqual([one.settings["agent"] for one in groups], ["ppo", "ppo", "r2d2"])
        self.assertEqual(len({one.label for one in groups}), 3)
        self.assertFalse(any("agent." in key for one in groups for key in one.settings))
        self.run_at("r2d2-again", [3], config=other)
        self.assertIn("has a seed twice", self.compare().warnings[0])

    def test_users_text_stays_text(self):
        texts = ["=HYPERLINK(1)", " @SUM(A1)", r"$\broken{$", "_a\x1b[2J", -1.5]
        for index, text in enumerate(texts):
            env = {"id": "CartPole-v1", "kwargs": {"level": text}}
            self.run_at(f"{index}", [0, -index], config={"env": env})
        plot, curves = self.directory / "out/plot.svg", self.directory / "curves.csv"
        flags = ("--csv", "-", "--curves-csv", curves, "--plot", plot)
        rows = list(
            csv.DictReader(io.StringIO(self.call("compare", self.directory, *flags).stdout))
        )
        safe = ["'=HYPERLINK(1)", "' @SUM(A1)", *texts[2:4], "-1.5"]
        self.assertEqual([row["env.kwargs.level"] for row in rows], safe)
        self.assertEqual([float(row["iqm"]) for row in rows], [0, -1, -2, -3, -4])
        self.assertEqual(curves.read_text().count("'=HYPERLINK(1)"), 2)
        self.assertIn("broken", plot.read_text())
        self.assertNotIn("\x1b", repr(self.compare()))

    def test_bad_input_is_named(self):
        self.assertIn("holds no run", self.refusal("compare", self.directory))
        self.run_at("run", [1, 2])
        self.assertIn("have eval_return", self.refusal("compare", self.directory, "--metric=eval"))
        self.assertRaisesRegex(dreamweir.DreamweirError, "only from 0 to 100", self.compare, at=101)
        self.assertRaisesRegex(
            dreamweir.DreamweirError, "setting clip", self.compare, ignore="clip"
        )

    def test_the_first_releases_runs_are_listed_and_compared(self):
        runs = ROOT / "tests/data/runs_v1"
        listed = self.report("list", runs)
        self.assertEqual({one["settings"]["settings_version"] for one in listed}, {"1"})
        scores = {one["eval_return"] for one in listed}
        groups = json.loads(json.dumps(dreamweir.compare(runs).to_dict()))["groups"]
        self.assertEqual({score for one in groups for score in one["scores"]}, scores)
