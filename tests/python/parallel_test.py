"""Environments that step in several processes, with actors.processes."""

import shutil
import sys

import safetensors.numpy
from support import ONE_ACTOR, TINY, ProgramTest, env

import dreamweir


class ParallelTest(ProgramTest):
    def outcome(self, *overrides):
        shutil.rmtree(self.run_dir, ignore_errors=True)
        settings = ("deterministic=true", *ONE_ACTOR, "actors.envs=5", "stop.env_steps=300")
        self.train(*settings, "evaluation={episodes: 3, envs: 3}", *overrides)
        lines = dreamweir.read_metrics(self.run_dir)
        state = safetensors.numpy.load_file(max(self.run_dir.glob("checkpoints/update-*")))
        returns = [line["eval_return"] for line in lines if "eval_return" in line]
        return returns, {name: array.tobytes() for name, array in state.items()}

    def test_the_number_of_processes_changes_no_result(self):
        ppo = ("env.id=gymnasium:Pendulum-v1", "agent=ppo", "agent.ppo.minibatches=1")
        alone = self.outcome(*ppo)
        self.assertTrue(alone[0])
        self.assertTrue(alone == self.outcome(*ppo, "actors.processes=3"))

    def test_all_environments_are_within_a_step_at_once(self):
        meeting = self.directory / "meeting"
        meeting.mkdir()
        settings = (*ONE_ACTOR, "actors={envs: 4, processes: 4}", "evaluation.episodes=0")
        summary = self.train(*env("Meeting", place=str(meeting)), *settings, "stop.env_steps=100")
        self.assertGreaterEqual(summary["env_steps"], 100)
        self.assertEqual(len(list(meeting.iterdir())), 4)

    def test_a_server_gets_a_stream_for_each_process(self):
        serve = ("-m", "dreamweir.serve", "toy_envs:Rich-v0", "--listen", "127.0.0.1:0")
        address = self.start(sys.executable, *serve)
        settings = (*ONE_ACTOR, "actors={envs: 3, processes: 3}", "stop.env_steps=100")
        self.assertGreaterEqual(self.train(f"env.id=grpc://{address}", *settings)["env_steps"], 100)

    def test_processes_that_would_have_nothing_to_do_are_refused(self):
        self.assertIn("built-in", self.refusal("check", TINY, "actors.processes=2"))
        too_many = (*env("Counting"), "actors={envs: 2, processes: 3}")
        self.assertIn("at most actors.envs (2)", self.refusal("check", TINY, *too_many))

    def test_the_memory_estimate_counts_each_process(self):
        def estimate(processes):
            settings = (*env("Counting"), f"actors={{envs: 8, processes: {processes}}}")
            line = self.call("check", TINY, *settings).stdout.partition("  envs      about ")[2]
            return float(line.split()[0].removesuffix("MiB"))

        self.assertGreater(estimate(8), 3 * estimate(1))
