"""Memory is estimated, admitted and bounded."""

import contextlib
import re
import subprocess
import zipfile

import numpy as np
from support import ONE_ACTOR, PROGRAMS, TINY, ProgramTest, odd_env, resident_mib, until, worker

import dreamweir
from dreamweir._protocol import v1
from dreamweir._rpc.peer import Peer

CAPPED = ("prlimit", f"--as={1 << 30}")


class MemoryTest(ProgramTest):
    def test_what_does_not_fit_now_waits_and_what_never_can_is_refused(self):
        self.serve()
        vast = ("learners={batch_size: 65536, sequence_length: 512}", "replay.capacity=64MiB")
        for command in (("submit", TINY), ("train", TINY, "--run-dir", self.run_dir)):
            error = self.refusal(*command, *vast, "agent.dreamer_v3.deter=8192")
            self.assertIn("the experiment does not fit", error)
        amount = re.search(r"has only ([0-9.]+)GiB", error)[1]
        half = f"replay.capacity={float(amount) / 2}GiB"
        first, second = (self.submit(*ONE_ACTOR, half) for _ in range(2))
        self.progress(first)
        self.assertEqual(self.report("status", second)["queue_position"], 1)
        self.assertIn("would need about", self.refusal("scale", first, "actors=1024"))
        self.call("stop", first)
        self.progress(second)

    def test_the_estimate_counts_the_environments(self):
        def mib_of(*settings):
            text = self.call("check", TINY, "actors.count=1", *settings).stdout
            return int(re.search(r"envs +about (\d+)MiB", text)[1])

        few, many = (mib_of(*odd_env("Heavy"), f"actors.envs={count}") for count in (2, 32))
        self.assertAlmostEqual((many - few) / 30, 20, delta=3)

    def test_a_shard_gives_back_what_a_refused_append_took(self):
        shard = self.spawn(
            PROGRAMS / "dreamweir-replay", "--listen=127.0.0.1:0", "--capacity=64MiB"
        )
        address = until(lambda: re.search(r"listening on (\S+);", shard.log.read_text()))[1]
        with dreamweir.Replay(address) as replay:
            for mib in (65, 130, 600):
                with self.assertRaises(dreamweir.DreamweirError):
                    replay.writer().append({"x": np.zeros((mib, 1 << 20), np.uint8)})
            until(lambda: resident_mib(shard.pid) < 138, seconds=10)
            self.assertLess(resident_mib(shard.pid, "VmHWM"), 400)

            # gRPC may refuse calls until its measure of memory pressure has come down.
            def takes_a_row():
                with contextlib.suppress(dreamweir.DreamweirError):
                    replay.writer().append({"x": np.zeros((1, 1 << 20), np.uint8)})
                    return replay.rows() > 0

            until(takes_a_row, seconds=60)

    def test_a_coordinator_does_not_take_in_a_huge_request(self):
        server = self.serve()
        id = self.submit(*ONE_ACTOR)
        pid = worker(self.progress(id), "coordinator")["pid"]
        with contextlib.closing(Peer("ExperimentService", server.address)) as peer:
            request = v1.SubmitRequest(text=bytes(800 << 20))
            self.assertRaises(dreamweir.DreamweirError, peer.call, request, v1.SubmitResponse, 60)
        # On a busy machine, more arrives before gRPC notices that it is over its quota.
        self.assertLess(resident_mib(pid, "VmHWM"), 400)
        # gRPC takes no new connection until its measure of memory pressure has come down.
        command = [PROGRAMS / "dreamweir", "list", "--coordinator", server.address]
        until(lambda: subprocess.run(command, capture_output=True).returncode == 0)
        self.assertEqual(self.progress(id, 20)["restarts"], 0)

    def test_an_archive_is_refused_by_its_listing_and_a_killed_import_leaves_nothing(self):
        source = self.directory / "source"
        source.mkdir()
        with zipfile.ZipFile(
            source / "a.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive:
            for index in range(30):
                archive.writestr(f"{index}.npy", bytes(10 << 20))
        command = ("dataset", "import", source, self.directory / "data")
        self.assertIn("unpacks to 300MiB", self.call(*command, code=2, prefix=CAPPED).stderr)

        slow = self.directory / "slow"
        slow.write_text("#!/bin/sh\nexec sleep 600\n")
        slow.chmod(0o755)
        importer = self.spawn(PROGRAMS / "dreamweir", *command, "--format=minari", "--python", slow)
        until(lambda: list(self.directory.glob("data.partial-*")))
        importer.kill()
        until(lambda: not list(self.directory.glob("data*")), seconds=20)
