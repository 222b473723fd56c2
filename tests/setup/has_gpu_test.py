"""Tests which build `make` chooses, with a fake nvidia-smi."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class ChoiceOfBuildTest(unittest.TestCase):
    def make(self, nvidia_smi, *arguments):
        """What make would run, and what it says."""
        fake = Path(self.enterContext(tempfile.TemporaryDirectory())) / "nvidia-smi"
        fake.write_text(f"#!/bin/sh\n{nvidia_smi}\n")
        fake.chmod(0o755)
        result = subprocess.run(
            ["make", "--dry-run", *arguments],
            cwd=ROOT,
            env={"PATH": f"{fake.parent}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            check=True,
        )
        return result.stdout, result.stderr

    def test_train_takes_cuda_where_there_is_a_gpu_unless_told_not_to(self):
        two_gpus = "echo '580.65.06, 9.0'; echo '580.65.06, 9.0'"
        self.assertIn("build-cuda/bin/dreamweir train", self.make(two_gpus, "train")[0])
        self.assertIn("build/bin/dreamweir train", self.make(two_gpus, "train", "CUDA=0")[0])

    def test_train_says_why_it_does_not(self):
        for nvidia_smi, words in {
            "echo '550.54.15, 8.0'": "needs 580",
            "echo '580.65.06, 7.5'": "compute capability",
            "echo 'No devices were found'; exit 6": "No devices were found",
        }.items():
            commands, messages = self.make(nvidia_smi, "train")
            self.assertIn("build/bin/dreamweir train", commands)
            self.assertIn(words, messages)
