"""Nothing waits for ever. A named pipe that nobody reads stands for a file that blocks."""

import json
import os
import signal
import time

import numpy as np
from support import ONE_ACTOR, TINY, ProgramTest, is_alive, odd_env, until, with_faults, worker

import dreamweir
from dreamweir._protocol import v1

IMPATIENT = "supervision.timeout_seconds=4"


def block(path):
    pipe = path.with_name("pipe")
    os.mkfifo(pipe)
    pipe.rename(path)


class HangsTest(ProgramTest):
    def test_a_frozen_coordinator_is_replaced_and_does_not_keep_serve_from_ending(self):
        server = self.serve()
        id = self.submit(*ONE_ACTOR)
        before = self.progress(id)
        frozen = worker(before, "coordinator")["pid"]
        os.kill(frozen, signal.SIGSTOP)
        until(lambda: not is_alive(frozen), seconds=30)
        until(lambda: server.log.read_text().count("listening on") == 2)
        after = self.progress(id, 20)
        self.assertEqual(worker(after, "learner")["pid"], worker(before, "learner")["pid"])
        os.kill(worker(after, "coordinator")["pid"], signal.SIGSTOP)
        server.terminate()
        self.assertEqual(server.wait(60), 0)

    def test_a_worker_that_freezes_before_it_registers_is_restarted(self):
        self.serve()
        id = self.submit(*ONE_ACTOR, IMPATIENT)
        with dreamweir.Client() as client:
            request = v1.GetStatusRequest(id=id)

            def starting():
                workers = client._peer.call(request, v1.GetStatusResponse, 30).status.workers
                return next((one.pid for one in workers if one.role == 4), None)

            os.kill(until(starting), signal.SIGSTOP)
        cause = until(lambda: worker(self.report("status", id), "learner").get("restart_cause"))
        self.assertRegex(cause, "was (frozen|silent) for 4s")
        self.progress(id)

    def test_blocked_files_and_a_long_id_stop_no_heartbeat(self):
        self.serve()
        blocked, other = (self.submit(*ONE_ACTOR, IMPATIENT) for _ in range(2))
        self.progress(blocked)
        for name in ("metrics.jsonl", "summary.json.partial"):
            block(self.state / "runs" / blocked / name)
        with dreamweir.Client() as client:
            self.assertRaisesRegex(
                dreamweir.DreamweirError, "no experiment", client.status, "x" * 250_000
            )
        until(lambda: "has been blocked" in str(self.report("status", blocked)["warnings"]))
        time.sleep(5)
        for id in (blocked, other):
            self.assertEqual(self.progress(id, 20)["restarts"], 0)
        self.assertEqual(self.report("stop", other)["state"], "stopped")
        self.assertIn("summary", self.call("stop", blocked, code=1).stderr)

    def test_a_log_that_cannot_be_opened_ends_the_run(self):
        self.serve()
        id = self.submit(*ONE_ACTOR)
        actor = worker(self.progress(id), "actor")["pid"]
        block(self.state / "runs" / id / "logs/actor-0.log")
        os.kill(actor, signal.SIGKILL)
        self.assertIn("actor-0.log within 5s", self.call("watch", id, code=1).stderr)

    def test_an_evaluator_that_is_stuck_in_a_write_ends_the_run(self):
        self.train(*ONE_ACTOR, "stop.updates=1")
        os.mkfifo(self.run_dir / "checkpoints/evaluated.safetensors.partial")
        settings = (IMPATIENT, "supervision.max_restarts=0", "stop.updates=2")
        error = self.call("train", self.run_dir, *settings, code=1).stderr
        self.assertIn("evaluator-0 failed: it has been stuck in a call for 8 seconds", error)

    def test_an_offline_run_loads_its_dataset_again_for_a_shard_that_has_lost_it(self):
        episode = {"observation/x": np.zeros((50, 4)), "action/a": np.zeros(50, int)}
        episode |= {"reward": np.ones(50), "is_terminal": np.zeros(50)}
        dreamweir.write_episodes(self.directory / "data", [episode])
        self.serve()
        replay = f"replay={{shards: 1, durable: false, preload: {self.directory / 'data'}}}"
        id = self.submit("actors.count=0", replay)
        os.kill(worker(self.progress(id), "replay")["pid"], signal.SIGKILL)
        until(lambda: self.report("status", id)["restarts"])
        self.assertEqual(self.progress(id, 100)["restarts"], 1)

    def test_a_wall_clock_that_is_set_back_delays_nothing(self):
        train = ("train", TINY, *ONE_ACTOR, "stop.updates=5", "--run-dir", self.run_dir, "--json")
        summary = json.loads(self.call(*train, prefix=with_faults(clock=1)).stdout)
        self.assertLess(summary["wall_seconds"], 39)

    def test_stop_seconds_cuts_the_last_evaluation_short(self):
        summary = self.train(*odd_env("Slow"), *ONE_ACTOR, "stop.seconds=5")
        self.assertEqual((summary["state"], summary["stop_reason"]), ("succeeded", "seconds"))
        self.assertIn("the last evaluation was cut short", str(summary["warnings"]))
        self.assertLess(summary["wall_seconds"], 40)
