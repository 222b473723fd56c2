"""Runs the real programs, as a user does."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PROGRAMS = ROOT / os.environ.get("DREAMWEIR_PROGRAMS", "build/bin")
TINY = ROOT / "tests/data/tiny.yaml"
TINY_DREAM = ROOT / "tests/data/tiny_dream.yaml"
ONE_ACTOR = ("actors.count=1", "replay.shards=1")

os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
os.environ["PYTHONPATH"] = str(HERE)


def env(name, **kwargs):
    """The overrides for an environment of toy_envs.py."""
    return f"env.id=gymnasium:toy_envs:{name}-v0", f"env.kwargs={json.dumps(kwargs)}"


def write_spawn(directory, small, full=None, actions=(0, 1, 2), later=(0, 2)):
    """One entry, of square frames with these sides."""
    (directory / "0").mkdir(parents=True)
    arrays = {"act": actions, "next_act": later}
    for name, side in {"low_res": small, "full_res": full}.items():
        if side:
            arrays[name] = np.random.default_rng(0).integers(
                256, size=(len(actions), 3, side, side)
            )
    for name, array in arrays.items():
        np.save(directory / "0" / name, array)
    return directory


class ProgramTest(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.run_dir = self.directory / "a run"

    def call(self, *arguments, code=0):
        command = [PROGRAMS / "dreamweir", *map(str, arguments)]
        result = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=600
        )
        self.assertEqual(result.returncode, code, result.stderr)
        return result

    def report(self, *arguments):
        return json.loads(self.call(*arguments, "--json").stdout)

    def train(self, *overrides, config=TINY):
        return self.report("train", config, *overrides, "--run-dir", self.run_dir)

    def refusal(self, *arguments):
        return self.call(*arguments, code=2).stderr

    def start(self, *command, announcement="listening on "):
        """Starts a server for this test, and returns the address that it announces."""
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.terminate)
        for line in process.stdout:
            if announcement in line:
                return line.split(announcement)[1].split(";")[0].strip()
        self.fail(f"{command} did not start")
