"""Episodes out, in, and into replay."""

import os
import unittest.mock
import warnings

import gymnasium
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from support import ROOT, TINY, ProgramTest

import dreamweir


def steps(count, start=0, terminal=True):
    """An episode in Dreamer's names. The action taken at t is t % 2, and its reward t + 1."""
    t = np.arange(count + 1)
    return {
        "vector": np.asfortranarray(np.tile(start + t, (4, 1)).T.astype(np.float64)),
        "action": np.eye(2, dtype=np.float32)[t % 2],
        "reward": t.astype(np.float32),
        "is_first": t == 0,
        "is_last": t == count,
        "is_terminal": (t == count) & terminal,
        "log_score": t.astype(np.int16),
    }


def as_v2(episode):
    return episode | {"action": np.concatenate([np.zeros((1, 2)), episode["action"][:-1]])}


class DatasetTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.source, self.dataset = self.directory / "source", self.directory / "dataset"
        self.source.mkdir()

    def check_imported(self, *flags, observation="vector", source=None):
        report = self.report("dataset", "import", source or self.source, self.dataset, *flags)
        self.assertEqual((report["episodes"], report["steps"]), (2, 18))
        for episode, (count, start) in zip(
            dreamweir.read_episodes(self.dataset), ((7, 0), (11, 50)), strict=True
        ):
            t = np.arange(count + 1)
            np.testing.assert_equal(episode[f"observation/{observation}"][:, 3], start + t)
            np.testing.assert_equal(episode["action/action"][:-1], t[:-1] % 2)
            np.testing.assert_equal(episode["reward"], t)
            self.assertEqual((episode["is_last"][-1], episode["is_terminal"][-1]), (1, count == 7))
            self.assertEqual(len(episode), 6)
        summary = self.train(f"replay.preload={self.dataset}", "actors.count=0", "stop.updates=2")
        self.assertEqual((summary["updates"], summary["env_steps"]), (2, 0))
        return report

    def test_dreamer_v2s_actions_move_up_a_row(self):
        np.savez_compressed(self.source / "a-7.npz", **as_v2(steps(7)))
        np.savez_compressed(self.source / "b-11.npz", **as_v2(steps(11, 50, terminal=False)))
        self.assertIn("--format", self.refusal("dataset", "import", self.source, self.dataset))
        self.check_imported("--format", "dreamer_v2")

    def test_dreamerv3_torchs_episodes_are_imported_right_or_not_at_all(self):
        for name, episode in (("a-b-8", steps(7)), ("c-d-12", steps(11, 50, terminal=False))):
            episode = as_v2(episode) | {"discount": np.ones(len(episode["reward"]))}
            episode["action"][0] = -0.0
            del episode["is_last"]
            np.savez(self.source / f"{name}.npz", **episode)
        wrong = self.refusal("dataset", "import", self.source, self.dataset, "--format=dreamer_v3")
        self.assertIn("use --format dreamer_v2", wrong)
        self.check_imported("--format", "dreamer_v2")

    def test_a_name_that_leads_out_of_a_directory_is_not_written(self):
        np.savez(self.source / "a.npz", **as_v2(steps(7)), **{"../../up": np.zeros(8)})
        error = self.refusal("dataset", "import", self.source, self.dataset, "--format=dreamer_v2")
        self.assertIn("leads out of a directory", error)

    def test_minaris_images_are_resized_and_its_text_is_left_out(self):
        self.set_variables(MINARI_DATASETS_PATH=self.source)
        self.enterContext(warnings.catch_warnings(action="ignore"))
        seen = {"view": np.full((3, 16, 16, 3), 9, np.uint8), "mission": ["go"] * 3}
        buffer = EpisodeBuffer(
            observations=seen,
            actions=np.zeros(2, int),
            rewards=[0, 1],
            terminations=[False, True],
            truncations=[False, False],
        )
        view = gymnasium.spaces.Box(0, 255, (16, 16, 3), np.uint8)
        minari.create_dataset_from_buffers(
            "toy/view-v0",
            [buffer],
            observation_space=gymnasium.spaces.Dict(view=view, mission=gymnasium.spaces.Text(9)),
            action_space=gymnasium.spaces.Discrete(2),
        )
        self.call(
            "dataset",
            "import",
            "toy/view-v0",
            self.dataset,
            "env.image_size=[4,4]",
            "--format=minari",
        )
        (episode,) = dreamweir.read_episodes(self.dataset)
        np.testing.assert_equal(episode["observation/view"], np.full((3, 4, 4, 3), 9))

    def test_dreamer_v3s_chunks_are_joined_by_their_names(self):
        parts = [steps(7), steps(11, 50, terminal=False), steps(9)]
        rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        # The last is filled only in part, and sorts first.
        for name, first in (("2-A-B-10", 0), ("3-B-C-10", 10), ("1-C-0000-4", 20)):
            np.savez(
                self.source / f"{name}.npz",
                **{key: one[first : first + 10] for key, one in rows.items()},
            )
        wrong = self.refusal("dataset", "import", self.source, self.dataset, "--format=dreamer_v2")
        self.assertIn("use --format dreamer_v3", wrong)
        self.assertEqual(self.check_imported()["rows_left_out"], 4)

    def test_minari(self):
        self.enterContext(
            unittest.mock.patch.dict(os.environ, MINARI_DATASETS_PATH=str(self.source))
        )
        self.enterContext(warnings.catch_warnings(action="ignore"))
        buffers = [
            EpisodeBuffer(
                observations=one["vector"].astype(np.float32),
                actions=one["action"].argmax(-1)[:-1],
                rewards=list(one["reward"][1:]),
                terminations=list(one["is_terminal"][1:]),
                truncations=list((one["is_last"] & ~one["is_terminal"])[1:]),
            )
            for one in (steps(7), steps(11, 50, terminal=False))
        ]
        minari.create_dataset_from_buffers("toy/two-v0", buffers, env=gymnasium.make("CartPole-v1"))
        self.assertIn(
            "toy/none-v0",
            self.refusal("dataset", "import", "toy/none-v0", self.dataset, "--format=minari"),
        )
        self.check_imported("--format", "minari", observation="state", source="toy/two-v0")

    def test_normalized_actions_are_scaled_to_the_environments_range(self):
        episode = steps(9) | {"vector": np.zeros((10, 3)), "action": np.full((10, 1), 0.25)}
        np.savez(self.source / "0-A-B-10.npz", **episode)
        self.report("dataset", "import", self.source, self.dataset)
        self.train(
            "env.id=Pendulum-v1",
            f"replay.preload={self.dataset}",
            "actors.count=0",
            "stop.updates=1",
        )
        self.report("dataset", "export", self.run_dir, self.directory / "stored")
        (stored,) = dreamweir.read_episodes(self.directory / "stored")
        np.testing.assert_equal(stored["action/action"], 0.5)

    def test_a_bad_file_is_named_and_nothing_is_imported(self):
        good, bad = self.source / "a.npz", self.source / "b.npz"
        np.savez_compressed(good, **as_v2(steps(7)))
        whole = good.read_bytes()
        spoilers = {
            "truncated": lambda: bad.write_bytes(whole[:-30]),
            "no .npz file": lambda: bad.write_text("words"),
            "vector: it is damaged": lambda: bad.write_bytes(whole[:90] + bytes(20) + whole[110:]),
            "pickled": lambda: np.savez(bad, **as_v2(steps(7)), info=np.array([{}] * 8)),
            "no file of Dreamer's": lambda: np.savez(bad, weights=np.ones(3)),
            "but there are 8 rows": lambda: np.savez(bad, **as_v2(steps(7)), image=np.ones(3)),
            "nan in row 0": lambda: np.savez(bad, **as_v2(steps(7, np.nan))),
            "its first row has an action": lambda: np.savez(bad, **steps(7)),
        }
        for words, spoil in spoilers.items():
            with self.subTest(words):
                spoil()
                error = self.refusal(
                    "dataset", "import", self.source, self.dataset, "--format=dreamer_v2"
                )
                self.assertIn(str(bad), error)
                self.assertIn(words, error)
                self.assertEqual(list(self.directory.iterdir()), [self.source])

    def test_preloading_refuses_what_does_not_fit_before_it_starts(self):
        rows = {"observation/x": np.zeros((3, 4)), "reward": [0, 1, 1], "is_terminal": [0, 0, 1]}
        dreamweir.write_episodes(
            self.dataset, [rows | {"action/a": [0, 1, 0]}, rows | {"action/a": [0, 2, 0]}]
        )
        train = ("train", TINY, f"replay.preload={self.dataset}", "--run-dir", self.run_dir)
        self.assertIn(
            "episode-00000001.npz: action/action: it must be from 0 to 1, not 2",
            self.refusal(*train),
        )
        self.assertIn("needs observation/state F32[6]", self.refusal(*train, "env.id=Acrobot-v1"))
        self.assertFalse(self.run_dir.exists())
        (self.dataset / "episode-00000001.npz").unlink()
        self.assertIn(
            "has 3 rows, but a sequence needs 7", self.call(*train, "actors.count=0", code=1).stderr
        )

    def test_preloaded_rows_count_as_prefill_and_are_stored_once_over_a_resume(self):
        self.train("stop.updates=1")
        recorded = self.report(
            "evaluate", self.run_dir, "--random", "--episodes", 30, "--record", self.dataset
        )
        self.run_dir = self.directory / "second"
        for updates in (3, 6):
            summary = self.train(
                f"replay.preload={self.dataset}", "learners.count=2", f"stop.updates={updates}"
            )
        self.assertLess(summary["env_steps"], 200)
        stored = self.report("dataset", "export", self.run_dir, self.directory / "all", "--partial")
        self.assertAlmostEqual(
            stored["steps"] - sum(recorded["lengths"]), summary["env_steps"], delta=100
        )

    def test_a_dataset_is_sent_once_to_shards_that_live(self):
        self.train("stop.updates=1")
        self.report("evaluate", self.run_dir, "--random", "--episodes", 2, "--record", self.dataset)
        self.run_dir = self.directory / "offline"
        replay = f"replay={{preload: {self.dataset}, durable: false, shards: 3}}"
        self.train(replay, "actors.count=0", "stop={seconds: 4, updates: null}")
        self.assertNotIn("preloading again", (self.run_dir / "logs/learner-0.log").read_text())

    def test_an_agent_learns_offline_from_random_play(self):
        config = ROOT / "configs/cartpole_r2d2.yaml"
        self.train("stop.updates=1", config=config)
        self.report(
            "evaluate", self.run_dir, "--random", "--episodes", 1000, "--record", self.dataset
        )
        self.run_dir = self.directory / "offline"
        offline = (
            f"replay.preload={self.dataset}",
            "actors.count=0",
            "evaluation.every_updates=100",
        )
        summary = self.train(*offline, "stop={eval_return: 80, updates: 5000}", config=config)
        self.assertEqual((summary["stop_reason"], summary["env_steps"]), ("eval_return", 0))
