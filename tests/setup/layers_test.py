"""The lint that holds the order of the C++ folders."""

import runpy
import shutil
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
find_faults = runpy.run_path(str(ROOT / "tools/lint/layers.py"))["find_faults"]


def faults_of(file, included):
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        shutil.copy(ROOT / "CMakeLists.txt", root)
        (root / file).parent.mkdir(parents=True)
        (root / file).write_text(f'#pragma once\n#include "{included}"\n')
        return find_faults(root, [file])


class LayersTest(unittest.TestCase):
    def test_a_folder_may_include_itself_and_those_before_it(self):
        self.assertEqual(faults_of("common/nn/core/a.h", "common/nn/layers/b.h"), [])
        self.assertEqual(faults_of("common/agents/a.h", "common/nn/core/b.h"), [])
        self.assertEqual(faults_of("tools/model/a.h", "tools/cli/b.h"), [])

    def test_any_other_include_is_named_with_its_line(self):
        for file, included in [
            ("common/config/a.h", "common/agents/b.h"),
            ("common/dreams/a.h", "services/actor/b.h"),
            ("services/learner/a.h", "services/replay/b.h"),
            ("tools/cli/a.h", "tests/support/b.h"),
        ]:
            with self.subTest(file):
                (fault,) = faults_of(file, included)
                self.assertRegex(fault, f"^{file}:2: .* may not include {included}$")

    def test_a_new_folder_needs_a_place(self):
        (fault,) = faults_of("common/misc/a.h", "common/base/b.h")
        self.assertIn("has no place", fault)
