"""Tests how the wheel's programs find torch, in made-up site-packages."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from dreamweir._errors import DreamweirError
from dreamweir._native_libraries import library_variables


def touch(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def install_torch(site, version="2.11.1+cu130", cuda="13.0"):
    touch(site / "torch/__init__.py", "raise AssertionError('torch was imported')")
    touch(site / "torch/version.py", f"__version__ = {version!r}\ncuda: Optional[str] = {cuda!r}\n")
    if cuda:
        touch(site / "torch/lib/libtorch_cuda.so")
        touch(site / "nvidia/cu13/lib/libcudart.so.13")


class NativeLibrariesTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.own, self.other = self.root / "own", self.root / "other site"
        self.native = self.own / "dreamweir/_native"
        touch(self.native / "torch.json", json.dumps({"version": "2.11.0", "cuda": "13.0"}))
        self.enterContext(mock.patch.object(sys, "path", [str(self.own), str(self.other)]))
        self.enterContext(mock.patch.dict(os.environ, LD_LIBRARY_PATH="/the/users"))

    def assert_refused(self, reason):
        with self.assertRaisesRegex(DreamweirError, reason) as caught:
            library_variables(self.native)
        self.assertIn("need torch 2.11 for CUDA 13", str(caught.exception))
        self.assertIn("-m pip install --force-reinstall torch==2.11.0", str(caught.exception))

    def test_a_torch_beside_the_package_needs_no_variable(self):
        install_torch(self.own)
        self.assertEqual(library_variables(self.native), {})

    def test_a_torch_elsewhere_is_seen_by_the_programs_and_by_no_other_executable(self):
        install_torch(self.other)
        variables = library_variables(self.native)
        self.assertTrue(variables["LD_LIBRARY_PATH"].endswith(":/the/users"))

        # Every executable needs the C library, and this copy is not a valid one.
        touch(self.other / "torch/lib/libc.so.6")
        for directory, sees_torch in ((self.native / "bin", True), (self.root / "env/bin", False)):
            directory.mkdir(parents=True)
            program = shutil.copy(shutil.which("true"), directory)
            result = subprocess.run([program], env=variables, capture_output=True, text=True)
            self.assertEqual("torch/lib/libc.so.6" in result.stderr, sees_torch, result.stderr)

    def test_no_torch_is_refused(self):
        self.assert_refused("has no torch")

    def test_a_torch_for_the_cpu_is_refused(self):
        install_torch(self.own, "2.11.0+cpu", cuda=None)
        self.assert_refused("has torch 2.11 without CUDA")

    def test_another_minor_version_is_refused(self):
        install_torch(self.other, "2.12.0")
        self.assert_refused("has torch 2.12 for CUDA 13")

    def test_another_cuda_is_refused(self):
        install_torch(self.own, "2.11.0+cu128", "12.8")
        self.assert_refused("has torch 2.11 for CUDA 12")

    def test_a_torch_without_its_dependencies_is_refused(self):
        install_torch(self.own)
        shutil.rmtree(self.own / "nvidia")
        self.assert_refused("lacks the NVIDIA packages")
