"""Runs and exports of the first release, whose defaults were others."""

import json
import shutil

import numpy as np
from support import ROOT, ProgramTest

import dreamweir

STORED = ROOT / "tests/data/runs_v1"


class MigrationTest(ProgramTest):
    def test_they_score_and_act_as_they_did(self):
        for name, recorded in json.loads((STORED / "recorded.json").read_text()).items():
            with self.subTest(name):
                run = shutil.copytree(STORED / name, self.directory / name)
                exported = self.directory / f"{name}.safetensors"
                self.call("export", run, "-o", exported)
                for source in (run, run / "policy.safetensors", exported):
                    returns = self.report("evaluate", source, "--episodes", 3)["returns"]
                    np.testing.assert_allclose(returns, recorded["returns"], rtol=1e-3)
                for file in (run / "policy.safetensors", exported):
                    policy, state = dreamweir.Policy(file, seed=0), None
                    for observation, expected in recorded["actions"]:
                        action, state = policy.act(np.array(observation), state, reward=3)
                        np.testing.assert_allclose(action, expected, atol=1e-5)

    def test_one_resumes_from_its_directory_and_from_the_config_that_began_it(self):
        run = shutil.copytree(STORED / "ppo", self.run_dir)
        before = self.report("check", run / "config.yaml")
        self.assertEqual(self.train("stop.updates=7", config=STORED / "ppo.yaml")["updates"], 7)
        self.assertEqual(self.report("train", run, "stop.updates=9")["updates"], 9)
        self.assertEqual(self.report("check", run / "config.yaml", "stop.updates=5"), before)
        self.assertFalse(before["agent"]["ppo"]["network"]["normalize_observations"])
