"""The clients of a coordinator and of replay."""

import json
import os
import signal
import time
from pathlib import Path

import numpy as np
from support import ONE_ACTOR, PROGRAMS, TINY, ProgramTest, until

import dreamweir
from dreamweir._protocol import v1
from dreamweir._rpc.fetching import save_run
from dreamweir.client import _status_of


class ClientTest(ProgramTest):
    def setUp(self):
        super().setUp()
        serve = ("serve", "--listen", "127.0.0.1:0", "--state-dir", self.directory / "state")
        self.address = self.start(PROGRAMS / "dreamweir", *serve)
        self.client = self.enterContext(dreamweir.Client(self.address))

    def test_submit_watch_stop_metrics_and_fetch(self):
        id = self.client.submit(TINY, {"name": "mine", "replay.capacity": "8MiB"})
        self.assertEqual(id, "mine-1")
        next(status for status in self.client.watch(id, 120) if status.updates > 0)
        fetch = ("fetch", id, "--coordinator", self.address, "--run-dir")
        self.call(*fetch, self.directory / "early")
        self.assertEqual(self.report("status", self.directory / "early")["state"], "stopped")
        with self.assertWarnsRegex(UserWarning, "still running"):
            copy = self.client.fetch(id, self.directory / "copy")
        self.assertEqual(self.report("status", copy)["state"], "stopped")
        self.assertRaisesRegex(dreamweir.DreamweirError, "exists", self.client.fetch, id, copy)

        last = self.client.stop(id)
        self.assertEqual((last.state, last.stop_reason, last.error), ("stopped", "requested", None))
        self.assertEqual(self.client.experiments(), [last])
        self.call(*fetch, self.run_dir, "--replay")
        self.assertIn("exists already", self.refusal(*fetch, self.run_dir))
        copy = self.client.fetch(id, self.directory / "whole", replay=True)
        for path in self.run_dir.rglob("*"):
            twin = copy / path.relative_to(self.run_dir)
            self.assertTrue(twin.is_dir() or twin.read_bytes() == path.read_bytes(), path)
        logs = self.call("logs", id, "--coordinator", self.address, "--worker", "learner").stdout
        self.assertEqual(list(self.client.logs(id, "learner")), logs.splitlines() or None)
        self.assertEqual(self.client.metrics(id), dreamweir.read_metrics(self.run_dir))
        self.assertEqual(max(row["updates"] for row in self.client.metrics(id)), last.updates)
        self.assertEqual(self.report("evaluate", self.run_dir)["updates"], last.updates)
        self.assertTrue(
            self.report("dataset", "export", self.run_dir, self.directory / "rows", "--partial")[
                "steps"
            ]
        )
        self.assertEqual(self.train(f"stop.updates={last.updates + 2}")["starts"], 2)

    def test_a_dictionary_is_an_experiment_and_errors_name_the_cause(self):
        config = {"env": {"id": "CartPole-v1"}, "agent": {"impala": {}}, "stop": {"updates": 2}}
        id = self.client.submit(config)
        self.assertEqual(self.client.wait(id, 120).updates, 2)
        self.client.resume(id, {"stop.updates": 3})
        self.assertEqual(self.client.wait(id, 120).updates, 3)
        with self.assertRaisesRegex(dreamweir.DreamweirError, "did you mean replay.capacity"):
            self.client.submit(config, {"replay.capcity": 1})
        with self.assertRaisesRegex(dreamweir.DreamweirError, "there is no experiment"):
            self.client.status("other")

    def test_a_run_for_each_seed(self):
        submit = ("submit", TINY, "stop.updates=1", "--coordinator", self.address, "--seeds")
        self.assertIn("such as 0-4", self.refusal(*submit, "3-1"))
        ids = self.call(*submit, "3-4").stdout.split()
        self.assertEqual(ids, ["tiny-seed3", "tiny-seed4"])
        runs = [self.client.wait(id, 120).run_dir for id in ids]
        checked = [
            json.loads(self.call("check", f"{run}/config.yaml", "--json").stdout) for run in runs
        ]
        self.assertEqual([config["seed"] for config in checked], [3, 4])


class ClientEdgeTest(ProgramTest):
    def test_watch_outlasts_a_restart_but_not_a_loss(self):
        server = self.serve("--launcher=manual")
        id = self.submit(*ONE_ACTOR)
        statuses = self.enterContext(dreamweir.Client()).watch(id, 60)
        impatient = self.enterContext(dreamweir.Client(timeout=0.3)).watch(id, 60)
        next(statuses), next(impatient)
        # `serve` restarts its coordinator, but not while it is paused itself.
        coordinator = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text()
        server.send_signal(signal.SIGSTOP)
        self.addCleanup(server.send_signal, signal.SIGCONT)
        os.kill(int(coordinator), signal.SIGKILL)
        self.assertRaisesRegex(dreamweir.DreamweirError, "cannot reach", list, impatient)
        server.send_signal(signal.SIGCONT)
        until(lambda: server.log.read_text().count("listening on") == 2)
        self.call("stop", id)
        self.assertEqual(list(statuses)[-1].state, "stopped")

    def test_a_status_has_success_rates_only_if_they_were_reported(self):
        status = _status_of(v1.ExperimentStatus(train_info={"success_rate": 0}))
        self.assertEqual((status.train_success_rate, status.eval_success_rate), (0, None))

    def test_a_fetch_that_fails_leaves_nothing(self):
        for path in ("../escaped", "logs/../../escaped", str(self.directory / "escaped")):
            pieces = [v1.FetchResponse(path=name, data=b"x") for name in ("config.yaml", path)]
            with self.assertRaisesRegex(dreamweir.DreamweirError, "outside the run"):
                save_run(pieces, self.run_dir)
            self.assertEqual(os.listdir(self.directory), [])


class ReplayTest(ProgramTest):
    def serve(self, name):
        file = self.directory / name
        flags = ("--listen=127.0.0.1:0", "--selector=prioritized", "--priority-exponent=1")
        self.start(PROGRAMS / "dreamweir-replay", *flags, f"--address-file={file}")
        while not file.exists():
            time.sleep(0.01)
        return file.read_text()

    def test_arrays_go_in_and_come_out_by_their_global_chances(self):
        replay = self.enterContext(dreamweir.Replay([self.serve("a"), self.serve("b")], seed=0))
        self.assertIsNone(replay.sample(4, length=3))
        for stream, count in ((0, 10), (1, 4)):
            writer = replay.writer(stream)
            for part in np.split(100 * stream + np.arange(count), 2):
                image = np.broadcast_to(part[:, None, None], (len(part), 64, 64)).astype(np.uint8)
                writer.append({"t": part, "image": image, "odd": part % 2 == 1}, {"h": -part})
        self.assertEqual(replay.rows(), 14)

        batch = replay.sample(500, length=2, lead=1)
        t = batch.columns["t"]
        np.testing.assert_equal(t, t[:, :1] + [0, 1, 2])
        np.testing.assert_equal(batch.columns["image"][:, :, 5, 7], t)
        np.testing.assert_equal(batch.states["h"], -t[:, 1])
        np.testing.assert_allclose(batch.probabilities, 0.1)
        self.assertAlmostEqual((t >= 100).mean(), 0.2, delta=0.07)
        replay.update_priorities(batch.keys, t[:, 1] == 102)
        np.testing.assert_equal(replay.sample(9, length=2, lead=1).columns["t"][:, 1], 102)
        with self.assertRaisesRegex(dreamweir.DreamweirError, "image"):
            writer.append({"t": [1], "image": np.zeros((1, 2)), "odd": [True]}, {"h": [0]})
