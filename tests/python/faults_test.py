"""Runs of the counting environment, whose every row can be checked, under faults."""

import contextlib
import itertools
import os
import re
import signal
import time
import urllib.request

import numpy as np
from proxy import Proxy
from support import (
    ONE_ACTOR,
    PROGRAMS,
    TINY,
    ProgramTest,
    env,
    free_port,
    is_alive,
    resident_mib,
    until,
    with_faults,
    worker,
)

import dreamweir

COUNTING = (*env("Counting"), "env.max_episode_steps=100", "checkpoint.every_seconds=0.5")
PATIENT = "supervision.max_restarts=20"


def read_page(address):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{address}/metrics") as page:
        return page.read().decode()


class FaultTest(ProgramTest):
    def finish(self, id):
        """Stops the run, whose replay must hold each stream from its start, and no row twice."""
        stopped = self.report("stop", id)
        self.assertEqual(stopped["state"], "stopped", stopped["error"])
        run, data = self.state / "runs" / id, self.directory / "data"
        self.report("dataset", "export", run, data, "--partial")
        episodes = [one["observation/state"] for one in dreamweir.read_episodes(data)]
        rows = [tuple(row[:3]) for episode in episodes for row in episode]
        self.assertEqual(len(rows), len(set(rows)))
        streams = {}
        for stream, episode, frame in rows:
            streams.setdefault(stream, []).append((episode, frame))
        for seen in streams.values():
            whole = (
                (episode, frame)
                for episode in itertools.count()
                for frame in range(4 + episode % 4)
            )
            self.assertEqual(sorted(seen), list(itertools.islice(whole, len(seen))))
        return stopped

    def assert_samples_are_sequences(self, status):
        addresses = [one["address"] for one in status["workers"] if one["role"] == "replay"]
        with contextlib.closing(dreamweir.Replay(addresses)) as replay:
            rows = replay.sample(200, 8).columns["observation/state"]
        stream, episode, frame = np.diff(rows[..., :3], axis=1).transpose(2, 0, 1)
        goes_on, restarts = (episode == 0) & (frame == 1), (episode == 1) & (rows[:, 1:, 2] == 0)
        self.assertTrue(((stream == 0) & (goes_on | restarts)).all())

    def hit(self, id, role, index, number, updates=30):
        """Returns the status once that worker is back and the run has gone on."""
        pid = worker(self.progress(id), role, index)["pid"]
        os.kill(pid, number)
        until(lambda: not is_alive(pid))
        until(lambda: worker(self.try_status(id), role, index).get("pid") not in (pid, None))
        return self.progress(id, updates)

    def try_status(self, id):
        with contextlib.suppress(AssertionError):
            return self.report("status", id)
        return {"workers": []}


class ProcessTest(FaultTest):
    def test_every_killed_process_comes_back_and_the_run_reaches_its_goal(self):
        self.serve()
        id = self.submit(*COUNTING, PATIENT, "actors.count=1", "learners.count=2")
        victims = (("actor", 0), ("replay", 1), ("learner", 1), ("learner", 0), ("evaluator", 0))
        for count, (role, index) in enumerate(victims, 1):
            status = self.hit(id, role, index, signal.SIGKILL)
            self.assertEqual(status["restarts"], count)
            self.assertIn(
                f"{role}-{index} was killed by signal 9",
                worker(status, role, index)["restart_cause"],
            )

        after = self.hit(id, "coordinator", 0, signal.SIGKILL)
        self.assertEqual(
            [one["pid"] for one in after["workers"]][1:],
            [one["pid"] for one in status["workers"]][1:],
        )
        self.assertEqual((after["restarts"], after["starts"]), (5, 1))
        # Nor does it matter that the workers are no longer its children.
        self.assertEqual(self.hit(id, "replay", 0, signal.SIGKILL)["restarts"], 6)
        status = self.hit(id, "learner", 1, signal.SIGTERM)
        self.assertIn("stopped from outside", worker(status, "learner", 1)["restart_cause"])
        self.assert_samples_are_sequences(status)
        goal = self.finish(id)["updates"] + 10
        self.call("resume", id, f"stop.updates={goal}")
        self.assertEqual(self.report("watch", id)["updates"], goal)

    def test_a_goal_is_reached_although_the_learner_is_killed_on_the_way(self):
        self.serve()
        id = self.submit(*COUNTING, *ONE_ACTOR, "stop.env_steps=4000")
        os.kill(worker(self.progress(id), "learner")["pid"], signal.SIGKILL)
        last = self.report("watch", id)
        self.assertEqual((last["stop_reason"], last["restarts"]), ("env_steps", 1))
        self.assertAlmostEqual(last["updates"], 3900 / 6, delta=650 / 20)

    def test_every_frozen_process_is_noticed_and_nobody_grows_meanwhile(self):
        self.serve()
        id = self.submit(
            *COUNTING,
            PATIENT,
            "actors.count=1",
            "learners.count=2",
            "supervision.timeout_seconds=5",
        )
        for role, index in (
            ("actor", 0),
            ("replay", 1),
            ("learner", 1),
            ("learner", 0),
            ("evaluator", 0),
        ):
            before = {
                one["pid"]: resident_mib(one["pid"]) for one in self.progress(id, 50)["workers"]
            }
            status = self.hit(id, role, index, signal.SIGSTOP)
            self.assertRegex(
                worker(status, role, index)["restart_cause"] or "",
                f"{role}-{index} was (silent|lost)",
            )
            for pid in before.keys() & {one["pid"] for one in status["workers"]}:
                self.assertLess(resident_mib(pid), before[pid] + 50)
        coordinator = worker(status, "coordinator")["pid"]
        os.kill(coordinator, signal.SIGSTOP)
        time.sleep(3)
        os.kill(coordinator, signal.SIGCONT)
        self.assertEqual(self.progress(id, 30)["restarts"], status["restarts"])
        self.finish(id)

    def test_a_queue_and_a_dream_go_on_too(self):
        self.serve()
        id = self.submit(
            PATIENT,
            "checkpoint.every_seconds=0.5",
            "dream.ratio=20",
            config=TINY.with_name("tiny_dream.yaml"),
        )
        for role, group in itertools.product(("replay", "learner"), ("dream", "main")):
            status = self.progress(id, 3)
            (pid,) = (
                one["pid"]
                for one in status["workers"]
                if (one["role"], one["group"]) == (role, group)
            )
            os.kill(pid, signal.SIGKILL)
            until(lambda status=status: self.report("status", id)["restarts"] > status["restarts"])
        first = self.progress(id, 3)
        until(lambda: self.progress(id)["model_updates"] > first["model_updates"] + 2)
        self.assertEqual(self.report("stop", id)["restarts"], 4)

    def test_a_kill_or_a_full_disk_at_any_step_of_a_checkpoint_leaves_one_that_loads(self):
        order = self.directory / "fault"
        self.serve(prefix=with_faults(fault=order))
        id = self.submit(*ONE_ACTOR, PATIENT, "checkpoint={every_seconds: 0.2, keep: 1}")
        checkpoints = self.state / "runs" / id / "checkpoints"
        self.progress(id)
        until(
            lambda: any(p.name > "update-000000000001" for p in checkpoints.glob("*.safetensors"))
        )
        for fault, step in itertools.product(
            ("full", "kill"), ("open", "write", "sync", "rename", "prune")
        ):
            before = self.progress(id)
            newest = int(max(checkpoints.glob("update-*.safetensors")).stem.removeprefix("update-"))
            order.write_text(f"{step} {fault}")
            until(lambda: not order.exists())
            if fault == "kill":
                until(
                    lambda before=before: self.report("status", id)["restarts"] > before["restarts"]
                )
            self.assertGreater(self.progress(id)["updates"], newest)
        order.write_text("write full")
        address = worker(self.progress(id), "learner")["metrics_address"]
        until(lambda: re.search(r"failed_checkpoints_total\{.*\} 1", read_page(address)))
        last = self.report("stop", id)
        self.assertEqual((last["state"], last["restarts"]), ("stopped", 5))
        self.assertIn("No space left", str(last["warnings"]))
        self.assertEqual(list(checkpoints.glob("*.partial")), [])


class ByHandTest(FaultTest):
    def setUp(self):
        super().setUp()
        self.serve("--launcher=manual")

    def join(self, role, index=0, *flags):
        return self.spawn(
            PROGRAMS / f"dreamweir-{role}", "--experiment=tiny-1", f"--index={index}", *flags
        )

    def behind_proxy(self, role):
        port = free_port()
        proxy = self.enterContext(contextlib.closing(Proxy(port)))
        self.join(role, 0, f"--port={port}", f"--advertise={proxy.address}")
        return proxy

    def test_cut_and_black_holed_links_lose_and_double_nothing(self):
        # Its weights take several pieces of 64 KiB.
        id = self.submit(
            *COUNTING,
            *ONE_ACTOR,
            "supervision.timeout_seconds=5",
            "agent.dreamer_v3={width: 128, deter: 64}",
        )
        shard, learner = self.behind_proxy("replay"), self.behind_proxy("learner")
        self.join("actor")
        self.join("evaluator")
        self.progress(id, 20)

        # After a request of a chunk's size, the next thing from the shard is that it has stored it.
        shard.cut_reply(lambda piece, request: request > 1000 and shard.cuts < 10)
        learner.cut_reply(lambda piece, request: len(piece) > 30_000 and learner.cuts < 5)
        until(lambda: shard.cuts >= 10 and learner.cuts >= 5)
        self.progress(id, 20)
        shard.black_hole()
        status = self.progress(id, 50)
        self.assertEqual(status["restarts"], 0)
        self.assert_samples_are_sequences(status)
        last = self.finish(id)
        rows = sum(
            len(one["reward"]) - 1 for one in dreamweir.read_episodes(self.directory / "data")
        )
        self.assertAlmostEqual(rows, last["env_steps"], delta=32)

    def test_an_idle_stream_of_weights_stays_up_and_a_black_holed_one_is_replaced(self):
        id = self.submit(*COUNTING, *ONE_ACTOR, "supervision.timeout_seconds=5")
        self.join("replay")
        learner = self.behind_proxy("learner")
        self.join("evaluator")
        # Without an actor, the evaluator gets the first weights, and then nothing.
        until(lambda: self.report("status", id)["eval_return"] is not None)
        self.assertEqual(learner.connections, 1)
        time.sleep(45)  # Longer than a server lets pings that come too often go on.
        self.assertEqual(learner.connections, 1)

        for count, directions in enumerate(({"requests"}, {"replies"}), 1):
            learner.black_hole(directions)
            until(lambda count=count: learner.connections > count, seconds=40)
            time.sleep(1)
        self.join("actor")
        evaluations = self.state / "runs" / id / "metrics.jsonl"
        until(lambda: evaluations.read_text().count('"eval_return"') > 1)
        self.assertEqual(self.report("status", id)["restarts"], 0)

    def test_learners_go_on_with_the_other_shard(self):
        id = self.submit(*COUNTING, "actors.count=1", "replay.ratio=unlimited")
        lost = self.join("replay", 1)
        for role in ("replay", "learner", "actor", "evaluator"):
            self.join(role)
        self.progress(id, 20)
        lost.kill()
        lost.wait()
        self.progress(id, 100)
        self.join("replay", 1)
        steps = until(lambda: (status := self.progress(id))["restarts"] and status)["env_steps"]
        until(lambda: self.progress(id)["env_steps"] > steps)
        self.finish(id)

    def test_a_frozen_shards_replacement_takes_its_rows_over(self):
        id = self.submit(*COUNTING, *ONE_ACTOR)
        frozen = self.join("replay")
        for role in ("learner", "actor", "evaluator"):
            self.join(role)
        self.progress(id, 20)
        frozen.send_signal(signal.SIGSTOP)
        self.addCleanup(frozen.kill)
        self.join("replay")
        until(lambda: self.report("status", id)["restarts"])
        self.progress(id, 50)
        frozen.send_signal(signal.SIGCONT)
        self.assertEqual(frozen.wait(), 1)
        self.finish(id)

    def test_a_learner_that_returns_is_fenced_off(self):
        id = self.submit(*COUNTING, *ONE_ACTOR, "checkpoint.every_seconds=1000")
        old = self.join("learner")
        for role in ("replay", "actor", "evaluator"):
            self.join(role)
        self.progress(id, 100)
        old.send_signal(signal.SIGSTOP)
        self.join("learner")
        until(lambda: self.report("status", id)["restarts"])
        until(lambda: self.report("status", id)["warnings"])
        self.progress(id, 20)
        old.terminate()  # It would like to write a checkpoint.
        old.send_signal(signal.SIGCONT)
        self.assertEqual(old.wait(), 1)
        checkpoints = self.state / "runs" / id / "checkpoints"
        self.assertEqual(
            [path.name for path in checkpoints.glob("update-*")],
            ["update-000000000000.safetensors"],
        )
        self.progress(id, 20)
        self.finish(id)
