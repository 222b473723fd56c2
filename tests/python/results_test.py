"""Evaluation, videos and curves, as other programs read them."""

import shutil
import statistics
import subprocess
import unittest

import numpy as np
from PIL import Image, ImageSequence
from support import ProgramTest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dreamweir


def frames_of(path):
    with Image.open(path) as video:
        return np.stack([frame.convert("RGB") for frame in ImageSequence.Iterator(video)])


class ResultsTest(ProgramTest):
    def test_a_world_models_evaluation_has_its_series_videos_and_latents(self):
        self.train("env.id=Catch-v0", "stop.updates=3", "evaluation={videos: 1, latents: true}")
        self.assertTrue((self.run_dir / "videos/update-000000000003-reconstruction-0.gif").exists())
        self.assertEqual(np.load(self.run_dir / "latents/latents-1.npy").shape, (7, 51))

        videos, played = self.directory / "videos", self.directory / "played"
        result = self.report(
            *("evaluate", self.run_dir, "evaluation={open_loop_context: 3, envs: 2, videos: 2}"),
            *("--episodes", 5, "--video", videos, "--record", played),
        )
        for name, count in (("reconstruction", 7), ("reward_pred", 6), ("open_loop", 4)):
            self.assertEqual(np.shape(result[f"{name}_loss"]), (5, count))
            self.assertAlmostEqual(result[f"mean_{name}_loss"], np.mean(result[f"{name}_loss"]), 3)
        margin = 2.776 * statistics.stdev(result["returns"]) / 5**0.5
        np.testing.assert_allclose(
            result["confidence_interval"], result["mean_return"] + np.array([-margin, margin])
        )

        truth = list(dreamweir.read_episodes(played))[1]["observation/image"]
        np.testing.assert_equal(frames_of(videos / "episode-1.gif")[:, ::4, ::4], truth)
        self.assertFalse((videos / "episode-2.gif").exists())
        both = frames_of(videos / "reconstruction-1.gif").astype(int)
        self.assertEqual(both.shape, (7, 32 + 4, 2 * 32 + 6, 3))
        self.assertLessEqual(np.abs(both[:, 2:-2, 2:34] - truth[:7]).max(), 8)
        shown = np.abs(both[:, 2:-2, 36:-2] - truth[:7]).sum((1, 2, 3)) / 255
        np.testing.assert_allclose(shown, result["reconstruction_loss"][1], rtol=0.02)
        self.assertEqual(len(frames_of(videos / "open-loop-0.gif")), 7)

    def test_every_built_in_environment_is_drawn_and_moves(self):
        for id in (
            "Acrobot-v1",
            "CartPole-v1",
            "DeepSea-v0",
            "MountainCar-v0",
            "Pendulum-v1",
            "Recall-v0",
        ):
            with self.subTest(id):
                self.setUp()
                self.train(f"env.id={id}", "env.max_episode_steps=30", "stop.updates=1")
                result = self.report(
                    "evaluate", self.run_dir, "--random", "--video", self.directory
                )
                frames = frames_of(self.directory / "episode-0.gif")
                self.assertEqual(frames.shape, (result["lengths"][0] + 1, 160, 160, 3))
                self.assertTrue((frames != frames[0]).any())

    @unittest.skipUnless(shutil.which("ffmpeg"), "there is no ffmpeg")
    def test_ffmpeg_writes_an_mp4_of_the_same_frames(self):
        self.train("stop.updates=1")
        self.report("evaluate", self.run_dir, "--video", self.directory)
        decode = ["ffmpeg", "-i", self.directory / "episode-0.mp4", "-f", "rawvideo", "-pix_fmt"]
        raw = subprocess.run([*decode, "rgb24", "-"], capture_output=True, check=True).stdout
        expected = frames_of(self.directory / "episode-0.gif").astype(int)
        self.assertLess(
            np.abs(np.frombuffer(raw, np.uint8).reshape(expected.shape) - expected).mean(), 4
        )

    def test_tensorboard_reads_what_metrics_jsonl_has(self):
        summary = self.train("stop.env_steps=1200")
        events = EventAccumulator(str(self.run_dir / "tensorboard")).Reload()
        rows = dreamweir.read_metrics(self.run_dir)
        for name in ("eval_return", "eval/reconstruction_loss", "loss/total"):
            expected = [(row["env_steps"], row[name]) for row in rows if name in row]
            self.assertTrue(expected)
            np.testing.assert_allclose(
                [(e.step, e.value) for e in events.Scalars(name)], expected, rtol=1e-6
            )
        self.assertRegex(summary["revision"], "^([0-9a-f]{40}(-dirty)?|unknown)$")
        self.assertGreater(summary["hardware"]["cores"], 0)
        self.assertIn("CPU", summary["hardware"]["learner"])
