"""A run's files, when they are moved, damaged, or met by a full disk."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
from pathlib import Path

from support import ONE_ACTOR, PROGRAMS, ROOT, TINY, ProgramTest, until, with_faults, worker

import dreamweir


def contents_of(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


class RunTest(ProgramTest):
    def start_training(self):
        often = "checkpoint.every_seconds=0.3"
        process = self.spawn(
            PROGRAMS / "dreamweir", "train", TINY, *ONE_ACTOR, often, "--run-dir", self.run_dir
        )
        until((self.run_dir / "coordinator.json").exists)
        self.progress(self.run_dir, 20)
        return process

    def test_a_moved_run_writes_on_to_its_own_directory(self):
        self.start_training()
        moved = self.run_dir.rename(self.directory / "moved")
        other = self.train(*ONE_ACTOR, "stop.updates=3")
        self.assertEqual((other["starts"], other["updates"]), (1, 3))
        written = contents_of(self.run_dir)
        os.kill(worker(self.progress(moved), "learner")["pid"], signal.SIGKILL)
        until(lambda: self.report("status", moved)["restarts"])
        self.progress(moved, 20)
        last = self.report("stop", moved)
        self.assertEqual((last["state"], last["run_dir"]), ("stopped", str(moved)))
        self.assertEqual(self.report("evaluate", moved)["updates"], last["updates"])
        self.assertEqual(contents_of(self.run_dir), written)

    def test_a_deleted_run_fails_and_leaves_its_successor_alone(self):
        first = self.start_training()
        until(lambda: shutil.rmtree(self.run_dir, ignore_errors=True) or not self.run_dir.exists())
        self.assertEqual(self.train(*ONE_ACTOR, "stop.updates=3")["starts"], 1)
        self.assertEqual(first.wait(), 1)
        self.assertIn("was deleted while the run was live", first.log.read_text())
        self.assertEqual(self.report("status", self.run_dir)["updates"], 3)

    def test_more_shards_keep_the_rows_of_a_replay_that_is_nearly_full(self):
        settings = "replay={capacity: 1.3MiB, prefill: 4900}", "actors={count: 1, envs: 4}"
        self.train(*settings, "replay.shards=1", "stop.env_steps=5000")
        before = self.report("dataset", "export", self.run_dir, self.directory / "a")
        steps = self.train(*settings, "replay.shards=4", "stop.env_steps=5032")["env_steps"]
        after = self.report("dataset", "export", self.run_dir, self.directory / "b")
        self.assertEqual(steps, 5032)
        self.assertGreater(before["steps"], 4800)
        self.assertGreaterEqual(after["steps"], before["steps"])

    def test_no_one_damaged_side_file_blocks_the_checkpoints(self):
        self.train(*ONE_ACTOR, "stop.updates=2")
        names = ("summary.json", "config.yaml", "spaces.json", "checkpoints/evaluated.safetensors")
        for updates, name in enumerate(names, 2):
            with self.subTest(name):
                file = self.run_dir / name
                whole = file.read_bytes()
                file.write_bytes(whole[: whole.rfind(b"\n", 0, len(whole) // 2) + 1])
                self.assertIn(file.name, self.call("evaluate", self.run_dir).stderr)
                file.write_bytes(b"\0" * 50)
                self.assertEqual(self.report("export", self.run_dir)["updates"], updates)
                resumed = self.report("train", self.run_dir, f"stop.updates={updates + 1}")
                self.assertEqual((resumed["starts"], resumed["updates"]), (updates, updates + 1))

    def test_a_mistake_in_an_edit_of_the_settings_is_no_damage(self):
        self.serve()
        id = self.submit(*ONE_ACTOR, "stop.updates=2")
        file = Path(self.report("watch", id)["run_dir"]) / "config.yaml"
        whole = file.read_text()
        for mistake, words in (("\nstpo:", "stpo"), ("\nstop: [", "backup/config.yaml")):
            file.write_text(whole.replace("\nstop:", mistake))
            self.assertIn(words, self.refusal("train", file.parent))
            self.assertIn(words, self.refusal("resume", id, "stop.updates=3"))
            self.assertEqual(self.report("evaluate", file.parent)["updates"], 2)

    def test_a_run_of_the_first_release_survives_damage_without_copies(self):
        for name in ("summary.json", "spaces.json"):
            run = shutil.copytree(ROOT / "tests/data/state_v1/runs/tiny-1", self.directory / name)
            (run / name).write_text("{")
            self.assertEqual(self.report("evaluate", run)["updates"], 11)
            self.assertEqual(
                self.report("train", run, "stop={updates: 12, env_steps: null}")["updates"], 12
            )

    def test_a_finished_run_is_left_as_it_is_and_a_resume_scores_nothing_twice(self):
        first = self.train(*ONE_ACTOR, "name=exp\u00e9rience", "stop.updates=3")
        self.call("export", self.run_dir)
        dreamweir.Policy(self.run_dir)
        written = contents_of(self.run_dir)
        again = self.call("train", self.run_dir, "--json")
        self.assertIn("the budget is spent", again.stderr)
        self.assertEqual(json.loads(again.stdout)["eval_return"], first["eval_return"])
        self.assertEqual(contents_of(self.run_dir), written)

        self.assertIn("export again", self.call("train", self.run_dir, "stop.updates=90").stderr)
        scored = [
            row["updates"] for row in dreamweir.read_metrics(self.run_dir) if "eval_return" in row
        ]
        self.assertEqual(len(scored), len(set(scored)))
        export = self.run_dir / "policy.safetensors"
        outdated = export.read_bytes()
        dreamweir.Policy(self.run_dir)
        self.assertNotEqual(export.read_bytes(), outdated)

    def test_a_run_whose_updates_were_skipped_has_failed_each_time(self):
        huge = "agent.ppo.rewards={scale: 1e30, normalize: false}"
        train = ("train", "env.id=CartPole-v1", huge, "stop.updates=3", "--run-dir", self.run_dir)
        for _ in range(2):
            self.assertIn("3 of 3 updates were skipped", self.call(*train, code=1).stderr)

    def test_a_corrupt_record_ends_an_export_of_the_rows(self):
        self.train(*ONE_ACTOR, "stop.env_steps=300")
        (file,) = self.run_dir.glob("replay/*/*/rows-*")
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= 1
        file.write_bytes(content)
        export = ("dataset", "export", self.run_dir, self.directory / "data")
        self.assertIn(f"{file} is damaged", self.refusal(*export))
        self.assertGreater(self.report(*export, "--partial")["steps"], 250)


class DatabaseTest(ProgramTest):
    def test_a_full_disk_revives_no_stopped_run(self):
        full = self.directory / "full"
        server = self.serve("--max-running=1", prefix=with_faults(full=full))
        running, waiting = self.submit(*ONE_ACTOR), self.submit(*ONE_ACTOR, "stop.updates=1")
        self.progress(running)
        full.touch()
        self.assertIn("could not be recorded", self.call("stop", waiting, code=1).stderr)
        self.assertEqual(self.report("stop", running)["state"], "stopped")
        server.terminate()
        server.wait()
        self.serve()
        self.assertEqual(self.report("watch", waiting)["updates"], 1)
        self.assertEqual(self.report("status", running)["state"], "stopped")

    def test_a_stop_that_was_acknowledged_outlives_its_coordinator(self):
        server = self.serve()
        id = self.submit(*ONE_ACTOR)
        status = self.progress(id)
        learner = worker(status, "learner")["pid"]
        os.kill(learner, signal.SIGSTOP)
        with dreamweir.Client() as client:
            self.assertRaises(TimeoutError, client.stop, id, timeout=0)
            server.send_signal(signal.SIGSTOP)  # It would restart the coordinator.
            os.kill(worker(status, "coordinator")["pid"], signal.SIGKILL)
        # The learner ends while no coordinator is there to hear of its checkpoint.
        checkpoints = Path(status["run_dir"]) / "checkpoints"
        earlier = set(checkpoints.glob("update-*.safetensors"))
        os.kill(learner, signal.SIGTERM)
        os.kill(learner, signal.SIGCONT)
        until(lambda: set(checkpoints.glob("update-*.safetensors")) - earlier)
        server.send_signal(signal.SIGCONT)
        summary = Path(status["run_dir"]) / "summary.json"
        until(lambda: json.loads(summary.read_text())["state"] == "stopped", seconds=60)

    def test_a_damaged_row_or_database_stops_no_coordinator(self):
        server = self.serve()
        id = self.submit(*ONE_ACTOR, "stop.updates=1")
        self.call("watch", id)
        file = self.state / "coordinator.sqlite"
        for updates, is_whole in ((2, False), (3, True)):
            server.terminate()
            server.wait()
            with contextlib.closing(sqlite3.connect(file)) as database, database:
                database.execute("UPDATE experiments SET stored = x'ffff'")
            if is_whole:
                file.write_bytes(b"x" * 5000)
            server = self.serve()
            self.call("resume", id, f"stop.updates={updates}")
            self.assertEqual(self.report("watch", id)["updates"], updates)

    def test_a_run_that_was_moved_away_is_not_deleted_or_begun_anew(self):
        self.serve()
        id = self.submit(*ONE_ACTOR)
        self.progress(id)
        kept = (self.state / "runs" / id).rename(self.directory / "kept")
        self.call("stop", id)
        self.assertIn("moved or deleted", self.refusal("resume", id))
        self.call("delete", id)
        self.assertEqual(self.report("status", kept)["state"], "stopped")
