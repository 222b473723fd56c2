"""Several experiments on one coordinator."""

import contextlib
import sqlite3

from support import ONE_ACTOR, TINY, ProgramTest, is_alive, until, worker

import dreamweir
from dreamweir._protocol import v1
from dreamweir._rpc.peer import Peer


class CoordinatorTest(ProgramTest):
    def test_past_the_limit_experiments_wait_also_over_a_restart(self):
        server = self.serve("--max-running=2")
        first = self.submit(*ONE_ACTOR)
        second = self.submit(*ONE_ACTOR, "env.id=Pendulum-v1")
        waiting = [self.submit(*ONE_ACTOR, "stop.updates=3") for _ in range(4)]
        self.assertEqual(
            [self.report("status", id)["queue_position"] for id in waiting], [1, 2, 3, 4]
        )
        self.assertIn("does not exist", self.refusal("submit", TINY, "init_from=nowhere"))
        self.assertEqual(self.report("stop", waiting[0])["state"], "stopped")
        self.call("delete", waiting[1])

        # Each has shards of its own, with its own rows.
        for id, width in ((first, 4), (second, 3)):
            address = worker(self.progress(id), "replay")["address"]
            with contextlib.closing(Peer("ReplayService", address)) as shard:
                columns = shard.call(v1.DescribeRequest(), v1.DescribeResponse, 30).columns
            self.assertEqual(list(columns["observation/state"].shape), [width])

        server.terminate()
        self.assertEqual(server.wait(), 0)
        self.serve("--max-running=1")
        until(lambda: self.report("status", waiting[3])["queue_position"] == 1)
        self.call("resume", waiting[0])
        for id in (*waiting[2:], waiting[0]):
            self.assertEqual(self.report("watch", id)["updates"], 3)
        self.assertEqual(self.report("status", first)["state"], "stopped")

    def test_a_retried_submit_makes_one_and_a_deleted_id_is_not_used_again(self):
        server = self.serve("--launcher=manual")
        id = self.submit("--request-id=mine")
        self.assertEqual(self.submit("--request-id=mine"), id)
        self.assertIn(
            "has other settings",
            self.refusal("submit", TINY, "stop.updates=1", "--request-id=mine"),
        )
        self.assertIn("stop it first", self.refusal("delete", id))
        server.terminate()
        server.wait()
        self.serve("--launcher=manual")
        self.assertEqual(self.submit("--request-id=mine"), id)
        for name in ("..", "../state", f"../runs/{id}", ""):
            self.refusal("delete", name)
        with dreamweir.Client() as client:
            client.delete(id)
            self.assertEqual((client.experiments(), list(self.state.glob("runs/*"))), ([], []))
            self.assertEqual({client.submit(TINY, request_id="x") for _ in range(2)}, {"tiny-2"})

    def test_actors_are_scaled_up_and_down(self):
        self.serve()
        id = self.submit("actors.count=1")
        self.progress(id)
        self.call("scale", id, "actors=3")
        third = until(lambda: worker(self.progress(id), "actor", 2))
        self.assertIn(
            "replay.shards must be at most",
            self.refusal("scale", self.submit("actors.envs=1"), "actors=1"),
        )
        self.call("stop", "tiny-2")
        self.assertIn("to 0", self.refusal("scale", id, "actors=0"))
        self.assertIn("scale takes", self.refusal("scale", id, "learners=2"))
        with dreamweir.Client() as client:
            client.scale(id, actors=2)
        until(lambda: not is_alive(third["pid"]))
        status = self.progress(id, 50)
        self.assertEqual((worker(status, "actor", 2), status["restarts"]), ({}, 0))
        self.assertEqual(
            self.report("check", self.state / "runs" / id / "config.yaml")["actors"]["count"], 2
        )

    def test_a_worker_of_another_version_or_start_is_refused(self):
        server = self.serve("--launcher=manual")
        identity = {"experiment": self.submit(), "role": "ROLE_ACTOR", "pid": 1, "incarnation": 1}
        release = self.call("--version").stdout.split()[1]
        with contextlib.closing(Peer("MembershipService", server.address)) as peer:

            def register(**fields):
                return peer.call(
                    v1.RegisterRequest(worker=identity, **fields), v1.RegisterResponse, 30
                )

            for version in ("", "0.0.9", "99.1.0"):
                self.assertRaisesRegex(
                    dreamweir.DreamweirError, "cannot work with", register, version=version
                )
            self.assertRaisesRegex(
                dreamweir.DreamweirError, "is for start 2", register, version=release, start=2
            )
            until(lambda: worker(self.report("status", "tiny-1"), "actor")["waiting_for"])
            self.assertEqual(register(version=release + "1").generation, 1)
            self.assertRaisesRegex(
                dreamweir.DreamweirError, "larger than max", register, version="x" * (17 << 20)
            )

    def test_a_database_of_a_later_release_is_refused(self):
        with contextlib.closing(sqlite3.connect(self.directory / "coordinator.sqlite")) as database:
            database.execute("PRAGMA user_version = 2")
        error = self.refusal("serve", "--listen=127.0.0.1:0", "--state-dir", self.directory)
        self.assertIn("format version 2, and needs a later release", error)
