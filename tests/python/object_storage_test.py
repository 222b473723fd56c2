"""Runs, weights and datasets at s3://, against a real server."""

import contextlib
import json
import os
import shutil
import signal
from pathlib import Path

from s3 import S3
from support import ONE_ACTOR, PROGRAMS, TINY, ProgramTest, is_alive, until

import dreamweir

URL = "s3://lab/runs/first"
CHECKPOINTS = "runs/first/checkpoints/update-*"
COPY = Path("runs/s3/lab/runs/first")


def updates_of(name):
    return int(name.removeprefix("update-").removesuffix(".safetensors"))


class ObjectStorageTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.s3 = S3(self.directory / "server")
        self.addCleanup(self.s3.kill)
        self.set_variables(**self.s3.variables)
        self.enterContext(contextlib.chdir(self.directory))

    def start_training(self):
        settings = *ONE_ACTOR, "checkpoint={every_seconds: 1, keep: 2}", "--run-dir", URL
        training = self.spawn(PROGRAMS / "dreamweir", "train", TINY, *settings)
        until(lambda: self.s3.objects(CHECKPOINTS) or training.poll() is not None)
        self.assertIsNone(training.poll(), training.log.read_text())
        return training

    def test_a_killed_run_resumes_from_the_bucket_alone(self):
        training = self.start_training()
        until(lambda: updates_of(self.s3.objects(CHECKPOINTS)[-1]) > 0)
        pids = [training.pid, *(one["pid"] for one in self.report("status", COPY)["workers"])]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in pids:
                os.kill(pid, number)
        until(lambda: not any(map(is_alive, pids)))
        shutil.rmtree("runs")
        saved = updates_of(self.s3.objects(CHECKPOINTS)[-1])

        status = self.report("train", URL, f"stop.updates={saved + 3}")
        self.assertEqual((status["starts"], status["url"]), (2, URL))
        self.assertRegex((COPY / "logs/learner-0.log").read_text(), r"resuming at .* [1-9]\d* upd")
        here = sorted(one.name for one in COPY.glob("checkpoints/update-*"))
        self.assertEqual(self.s3.objects(CHECKPOINTS), here)

        self.assertEqual(self.report("fetch", URL, "--run-dir", "copy")["state"], "succeeded")
        self.assertEqual(dreamweir.read_metrics("copy"), dreamweir.read_metrics(COPY))
        expected = self.report("evaluate", "copy", "--record", COPY / "episodes")["returns"]
        for source in (URL, f"{URL}/checkpoints/{here[-1]}"):
            self.assertEqual(self.report("evaluate", source)["returns"], expected)

        self.call("train", URL)  # It has nothing left to do, but uploads the episodes.
        inputs = f"init_from={URL}", f"replay.preload={URL}/episodes"
        self.train(*ONE_ACTOR, *inputs, "stop.updates=1")
        log = (self.run_dir / "logs/learner-0.log").read_text()
        self.assertIn("starting from all networks", log)
        self.assertIn("preloaded", log)

    def test_an_outage_delays_the_uploads_and_loses_nothing(self):
        training = self.start_training()
        self.s3.kill()
        until(lambda: "uploads are delayed" in training.log.read_text())
        training.terminate()
        until(lambda: json.loads((COPY / "summary.json").read_text())["state"] == "stopped")
        self.assertIsNone(training.poll())
        self.s3.start()
        self.assertEqual(training.wait(120), 130, training.log.read_text())
        self.call("fetch", URL, "--run-dir", "copy", "--replay")
        names = [one.relative_to(COPY) for one in COPY.rglob("[!.]*") if one.is_file()]
        self.assertLessEqual({"checkpoints", "replay"}, {one.parts[0] for one in names})
        for name in names:
            if name.name != "coordinator.log":
                self.assertEqual((COPY / name).read_bytes(), ("copy" / name).read_bytes(), name)

    def test_a_file_of_several_parts_arrives_whole(self):
        self.call("train", TINY, *ONE_ACTOR, "stop.updates=1", "--run-dir", URL)
        contents = os.urandom(20 << 20)
        (COPY / "large").write_bytes(contents)
        (COPY / "half.partial").write_bytes(b"half")
        self.call("train", URL)
        self.call("fetch", URL, "--run-dir", "copy")
        self.assertEqual(Path("copy/large").read_bytes(), contents)
        self.assertEqual(self.s3.objects("runs/first/half*"), [])

    def test_a_run_that_is_resumed_elsewhere_stops_its_earlier_process(self):
        training = self.start_training()
        Path("elsewhere").mkdir()
        with contextlib.chdir("elsewhere"):
            self.call("train", URL, "stop.seconds=1")
        self.assertEqual(training.wait(120), 1)
        self.assertIn("taken over by another process", training.log.read_text())

    def test_errors_name_their_cause(self):
        for arguments, words in (
            (("train", URL), f"there is no run at {URL}"),
            (("evaluate", URL), f"{URL} does not exist"),
            (("check", TINY, f"init_from={URL}"), f"init_from: {URL} does not exist"),
            (("train", TINY, "--run-dir", "s3://other/run"), "bucket does not exist"),
            (("train", TINY, "--run-dir", "s3://lab/../run"), "s3://BUCKET/PATH"),
        ):
            self.assertIn(words, self.refusal(*arguments))
        self.set_variables(AWS_SECRET_ACCESS_KEY="wrong")
        self.assertIn("AWS_SECRET_ACCESS_KEY", self.refusal("fetch", URL))
