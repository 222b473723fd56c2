"""Tests that .ci/skips.py refuses skips under CI, with the real unittest and ctest."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / ".ci/skips.py"


class SkipsTest(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def check(self, *arguments, ci="true"):
        return subprocess.run(
            [sys.executable, "-B", SCRIPT, *arguments],
            cwd=self.directory,
            env=os.environ | {"CI": ci},
            capture_output=True,
            text=True,
        )

    def run_python_test(self, body, ci="true"):
        text = f"import unittest\nclass Video(unittest.TestCase):\n  {body}\n"
        (self.directory / "video_test.py").write_text(text)
        return self.check("unittest", "video_test.py", ci=ci)

    def run_ctest(self, output, properties="", ci="true"):
        # gtest_discover_tests gives each test this expression.
        (self.directory / "CTestTestfile.cmake").write_text(
            f'add_test(Video.Plays echo "{output}")\n'
            "set_tests_properties(Video.Plays PROPERTIES "
            f"SKIP_REGULAR_EXPRESSION [=[\\[  SKIPPED \\]]=] {properties})\n"
        )
        command = ["ctest", "--output-junit", "junit.xml"]
        subprocess.run(command, cwd=self.directory, capture_output=True, check=True)
        return self.check("ctest", "junit.xml", ci=ci)

    def test_a_skipped_python_test_fails_only_under_ci(self):
        for body in (
            "def test(self): self.skipTest('there is no ffmpeg')",
            "test = unittest.skip('there is no ffmpeg')(lambda self: None)",
        ):
            result = self.run_python_test(body)
            self.assertEqual(result.returncode, 1)
            self.assertIn("Video.test must not be skipped: there is no ffmpeg", result.stderr)
            self.assertEqual(self.run_python_test(body, ci="").returncode, 0)

    def test_other_python_tests_end_as_they_do_in_unittest(self):
        for ci in ("true", ""):
            self.assertEqual(self.run_python_test("def test(self): pass", ci).returncode, 0)
            self.assertEqual(self.run_python_test("def test(self): self.fail()", ci).returncode, 1)
            self.assertEqual(self.run_python_test("pass", ci).returncode, 1)

    def test_a_skipped_or_disabled_ctest_fails_only_under_ci(self):
        for case in (["no ffmpeg [  SKIPPED ]"], ["", "DISABLED TRUE"]):
            result = self.run_ctest(*case)
            self.assertEqual(result.returncode, 1)
            self.assertIn("Video.Plays must not be skipped", result.stderr)
            self.assertEqual(self.run_ctest(*case, ci="false").returncode, 0)
        self.assertEqual(self.run_ctest("[  PASSED  ]").returncode, 0)

    def test_a_skip_for_want_of_a_real_gpu_is_accepted(self):
        self.assertEqual(self.run_ctest("it is about CUDA's allocator [  SKIPPED ]").returncode, 0)
        self.assertEqual(self.run_ctest("it needs four fake GPUs [  SKIPPED ]").returncode, 1)
