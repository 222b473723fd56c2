"""Sweeps on this machine, on a coordinator and from Python."""

import json
import runpy
import shutil
import signal

import gymnasium
from support import PROGRAMS, ROOT, ProgramTest, env, until

import dreamweir
from dreamweir._results.directories import is_sweeping

SMALL = ("agent=ppo", "evaluation.episodes=2", "actors.count=1")
CART_POLE = ("env.id=CartPole-v1", *SMALL, "stop.env_steps=2000")
CLIPS = ("--grid", "agent.ppo.clip=0.1,0.3")


class SweepTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.place = ("--sweep-dir", self.run_dir)

    def sweep(self, *arguments, code=0):
        result = self.call("sweep", *arguments, *self.place, "--json", code=code)
        return {run["id"]: run for run in json.loads(result.stdout)["runs"]}

    def test_one_command_gives_a_figure_and_a_second_does_only_what_is_new(self):
        printed = self.call("sweep", *CART_POLE, *CLIPS, "--seeds=0-1", *self.place).stdout
        self.assertRegex(printed, r"experiment-clip_0.3-seed1 +succeeded .* 1 +agent.ppo.clip=0.3")
        self.assertRegex(printed, r"\nclip=0.1 +2 +2,000 ")
        self.assertTrue((self.run_dir / "curves.png").read_bytes().startswith(b"\x89PNG"))
        finals = [run["eval_return"] for run in self.report("list", self.run_dir)]
        groups = dreamweir.compare(self.run_dir).groups
        self.assertEqual([score for group in groups for score in group.scores], finals)

        moved = self.run_dir.rename(self.directory / "moved")
        self.place = ("--sweep-dir", moved)
        shutil.rmtree(moved / "experiment-clip_0.1-seed0")
        runs = self.sweep(*CART_POLE, "--grid=agent.ppo.clip=1e-1,0.3", "--seeds=0-1")
        self.assertEqual([run["starts"] for run in runs.values()], [1] * 4)
        self.assertEqual(len(list(moved.glob("experiment-*"))), 4)

        longer = self.sweep(*CART_POLE, "stop.env_steps=4000", *CLIPS, "--seeds=1")
        self.assertEqual([run["starts"] for run in longer.values()], [2, 2])
        other = ("sweep", *CART_POLE, *CLIPS, "--seeds=1", *self.place)
        self.assertIn("cannot become", self.refusal(*other, "env.id=Acrobot-v1"))
        late = self.refusal(*other, "stop.env_steps=4000", "learners.batch_size=8")
        self.assertIn("has finished without learners.batch_size=8", late)
        self.assertEqual(dreamweir.compare(moved, "train_return").groups[0].left_out, 0)

    def test_a_failed_run_does_not_stop_the_others(self):
        grid = ("--grid", "env.kwargs={no_such: [1, 2]},{}")
        runs = self.sweep(*env("Counting"), *SMALL, "stop.updates=1", *grid, code=1)
        self.assertEqual([run["state"] for run in runs.values()], ["failed", "succeeded"])
        self.assertIn("no_such", next(iter(runs.values()))["error"])

    def test_an_interrupt_saves_the_runs_and_the_same_command_goes_on(self):
        endless = ("sweep", *CART_POLE, "stop.env_steps=1e9", *CLIPS, "--max-running=1")
        process = self.spawn(PROGRAMS / "dreamweir", *endless, *self.place)
        until(
            lambda: (
                self.run_dir.exists()
                and any(r["updates"] for r in self.report("list", self.run_dir))
            )
        )
        self.assertIn("in use", self.refusal(*endless, *self.place))
        self.assertTrue(is_sweeping(self.run_dir))
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(120), 130, process.log.read_text())
        (first,) = self.report("list", self.run_dir)
        self.assertEqual((first["state"], is_sweeping(self.run_dir)), ("stopped", False))
        runs = self.sweep(*CART_POLE, f"stop.env_steps={first['env_steps'] + 3000}", *CLIPS)
        self.assertEqual([run["starts"] for run in runs.values()], [2, 1])

    def test_a_bad_grid_starts_nothing(self):
        for grid, complaint in {
            "agent.ppo.clp=1,2": "did you mean agent.ppo.clip",
            "agent.ppo.clip=0.1,-1": "agent.ppo.clip must",
            "agent.ppo.clip=0.1,1e-1": "one experiment twice",
            "agent.ppo.clip=0.1,": "empty value",
            "seed=1,2": "--seeds",
        }.items():
            self.assertIn(complaint, self.refusal("sweep", *CART_POLE, "--grid", grid, *self.place))
        self.assertIn("never end", self.refusal("sweep", "env.id=CartPole-v1", *SMALL, *CLIPS))
        self.assertFalse(self.run_dir.exists())

    def test_a_coordinator_queues_the_runs_and_the_sweep_fetches_them(self):
        self.serve("--max-running=1")
        grid = ("--grid", "agent.ppo.network.head_widths=[8, 8],[16]", "--seeds=5")
        runs = self.sweep(*CART_POLE, *grid)
        self.assertRegex(self.call("list").stdout, r" 5 +agent.ppo.network.head_widths=\[8, 8\]")
        self.assertEqual(len(self.report("compare", self.run_dir)["groups"]), 2)
        own = dreamweir.Run(next(iter(runs.values()))["run_dir"]).export()
        self.assertEqual(own.parents[1], self.run_dir)
        again = self.sweep(*CART_POLE, "stop.env_steps=4000", *grid)
        self.assertEqual((list(again), len(self.report("list"))), (list(runs), 2))
        self.assertEqual([run["starts"] for run in self.report("list", self.run_dir)], [2, 2])
        self.assertTrue(own.exists())
        self.assertIn(
            "on a coordinator", self.refusal("sweep", *CART_POLE, *grid, *self.place, "--local")
        )

    def test_another_coordinators_experiment_of_the_same_id_is_left_alone(self):
        first = self.serve()
        (id,) = self.sweep(*CART_POLE, "--seeds=0")
        first.terminate()
        first.wait()
        shutil.rmtree(self.state)
        self.serve()
        other = ("env.id=Acrobot-v1", *SMALL, "stop.updates=1", "--seeds=0")
        self.assertEqual(self.call("submit", *other).stdout.strip(), id)
        self.call("watch", id)
        self.assertEqual(
            self.sweep(*CART_POLE, "--seeds=0")[id]["settings"]["env.id"], "CartPole-v1"
        )
        longer = self.sweep(*CART_POLE, "stop.env_steps=4000", "--seeds=0", code=1)
        self.assertIn("the coordinator does not have it", longer[id]["error"])
        self.assertEqual([run["starts"] for run in self.report("list")], [1])

    def test_python_sweeps_a_factory(self):
        def make(limit):
            return gymnasium.make("CartPole-v1", max_episode_steps=limit)

        grid = {"env.kwargs.limit": [3, 5, "no, number"]}
        sweep = dreamweir.sweep(make, "ppo", 1100, grid, seeds=[7], sweep_dir=self.run_dir)
        self.assertEqual((len(sweep.runs), len(sweep.failures)), (2, 1))
        scores = {one.settings["env.kwargs.limit"]: one.mean for one in sweep.compare().groups}
        self.assertEqual(scores, {3: 3, 5: 5})
        self.assertEqual(sweep.runs[1].evaluate(1)["mean_return"], 5)

    def test_the_optuna_example_runs_its_trials_on_a_coordinator(self):
        self.serve()
        example = runpy.run_path(ROOT / "examples/optuna_search.py")
        with dreamweir.Client() as client:
            study = example["search"](client, 2, 30_000)
            best = client.status(study.best_trial.user_attrs["experiment"])
        self.assertEqual(study.best_value, best.eval_return)
        self.assertAlmostEqual(float(best.settings["agent.ppo.clip"]), study.best_params["clip"])
