"""Runs that repeat, resume and keep their ratio."""

import json
import os
import shutil
import signal
import time

import safetensors.numpy
from support import ONE_ACTOR, PROGRAMS, ROOT, TINY, ProgramTest, is_alive, until, worker

import dreamweir

SMALL = "network: {width: 8, memory_size: 6}"
R2D2 = ("agent=null", f"agent.r2d2={{{SMALL}, burn_in: 2, n_steps: 2, state_interval: 2}}")
PPO = ("agent=null", f"agent.ppo={{{SMALL}, minibatches: 2}}")


class RepeatTest(ProgramTest):
    def outcome(self, *overrides):
        shutil.rmtree(self.run_dir, ignore_errors=True)
        self.train(
            "deterministic=true",
            *ONE_ACTOR,
            "stop.env_steps=1200",
            "evaluation.every_env_steps=300",
            *overrides,
        )
        returns = [
            (line["env_steps"], line["updates"], line["eval_return"])
            for line in dreamweir.read_metrics(self.run_dir)
            if "eval_return" in line
        ]
        state = safetensors.numpy.load_file(max(self.run_dir.glob("checkpoints/update-*")))
        return returns, {name: array.tobytes() for name, array in state.items()}

    def test_one_seed_gives_the_same_returns_and_weights(self):
        for agent in ((), R2D2, PPO):
            with self.subTest(agent):
                first = self.outcome(*agent)
                self.assertGreater(len(first[0]), 4)
                second = self.outcome(*agent)
                self.assertEqual(first[0], second[0])
                self.assertTrue(first[1] == second[1])
        self.assertTrue(first[1] != self.outcome(*PPO, "seed=1")[1])
        self.assertIn(
            "needs actors.count to be 1", self.refusal("check", TINY, "deterministic=true")
        )

    def test_a_slow_evaluator_changes_nothing(self):
        checkpoints = []
        for pause in (0, 1.5):
            run = self.directory / str(pause)
            settings = ("deterministic=true", *ONE_ACTOR, "stop.env_steps=300")
            train = self.spawn(PROGRAMS / "dreamweir", "train", TINY, *settings, "--run-dir", run)
            until((run / "logs/evaluator-0.log").exists)
            pid = until(lambda run=run: worker(self.report("status", run), "evaluator").get("pid"))
            os.kill(pid, signal.SIGSTOP)
            time.sleep(pause)
            os.kill(pid, signal.SIGCONT)
            self.assertEqual(train.wait(), 0)
            checkpoints.append(max(run.glob("checkpoints/update-*")).read_bytes())
        self.assertTrue(checkpoints[0] == checkpoints[1])

    def test_a_resume_without_replay_or_on_other_ranks_owes_no_updates(self):
        first = self.train("stop.env_steps=1000")
        shutil.rmtree(self.run_dir / "replay")
        second = self.train("stop.env_steps=1400", "learners.count=2")
        self.assertAlmostEqual(second["updates"] - first["updates"], (400 - 100) / 6, delta=3)
        third = self.train("stop.env_steps=1700")
        self.assertAlmostEqual(third["updates"] - second["updates"], 300 / 6, delta=3)
        wider = self.refusal("train", TINY, "agent.dreamer_v3.width=24", "--run-dir", self.run_dir)
        self.assertIn("agent.dreamer_v3.width cannot change on resume", wider)

    def test_any_ratio_is_kept_or_refused_by_name(self):
        for ratio, batch, shards, ranks, chunk in (
            (0.05, 2, 1, 1, 64),
            (0.5, 6, 4, 3, 1),
            (40, 2, 3, 2, 64),
            (7, 64, 4, 1, 3),
        ):
            with self.subTest((ratio, batch, shards, ranks, chunk)):
                shutil.rmtree(self.run_dir, ignore_errors=True)
                steps = 100 + max(100, round(60 * batch * 6 / ratio))
                summary = self.train(
                    f"replay={{ratio: {ratio}, shards: {shards}}}",
                    f"learners={{batch_size: {batch}, count: {ranks}}}",
                    f"actors={{count: 1, envs: 4, chunk_length: {chunk}}}",
                    f"stop.env_steps={steps}",
                    "evaluation.every_env_steps=1e9",
                )
                achieved = summary["updates"] * batch * 6 / (summary["env_steps"] - 100)
                self.assertAlmostEqual(achieved / ratio, 1, delta=0.05)
        for setting, key in (
            ("learners.count=3", "learners.count"),
            ("replay.shards=5", "replay.shards"),
            ("learners.sequence_length=60000", "replay.capacity"),
        ):
            self.assertIn(f"{key} must", self.refusal("check", TINY, setting))

    def test_a_second_train_is_refused_and_sigterm_saves(self):
        first = self.spawn(
            PROGRAMS / "dreamweir", "train", TINY, *ONE_ACTOR, "--run-dir", self.run_dir
        )
        until((self.run_dir / "summary.json").exists)
        status = self.progress(self.run_dir)
        self.assertIn("in use", self.refusal("train", TINY, *ONE_ACTOR, "--run-dir", self.run_dir))
        self.progress(self.run_dir)
        first.send_signal(signal.SIGTERM)
        first.wait()
        updates = json.loads((self.run_dir / "summary.json").read_text())["updates"]
        self.assertTrue((self.run_dir / f"checkpoints/update-{updates:012}.safetensors").exists())
        self.assertFalse(any(is_alive(one["pid"]) for one in status["workers"]))

    def test_what_the_first_release_stored_opens_whole(self):
        shutil.copytree(ROOT / "tests/data/state_v1", self.directory / "state")
        self.serve()
        self.assertEqual(
            {one["id"]: one["state"] for one in self.report("list")},
            {"tiny-1": "succeeded", "tiny_dream-1": "succeeded"},
        )
        for id in ("tiny-1", "tiny_dream-1"):
            run, before = self.state / "runs" / id, self.report("status", id)
            self.report("evaluate", run, "--episodes", 1)
            self.assertGreater(
                self.report("dataset", "export", run, self.directory / id, "--partial")["steps"], 90
            )
            self.call("resume", id, f"stop.env_steps={before['env_steps'] + 24}")
            after = self.report("watch", id)
            self.assertEqual((after["starts"], after["warnings"]), (2, []))
            self.assertAlmostEqual(after["updates"] - before["updates"], 4, delta=3)
        self.report("evaluate", self.state / "policy.safetensors", "--episodes", 1)
        dreamweir.Policy(self.state / "policy.safetensors")
        self.assertTrue(list(dreamweir.read_episodes(self.state / "dataset")))
