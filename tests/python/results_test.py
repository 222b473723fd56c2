"""Evaluation, videos and curves, as other programs read them."""

import json
import shutil
import statistics
import subprocess
import unittest

import gymnasium
import numpy as np
from PIL import Image, ImageSequence
from support import ProgramTest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

import dreamweir
from dreamweir._envs import suites
from dreamweir._envs.frame_rate import frame_rate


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

    def test_each_dimension_of_a_vector_has_its_errors_and_trajectories(self):
        self.train("env.id=Pendulum-v1", "env.max_episode_steps=20", "stop.updates=3")
        played = self.directory / "played"
        result = self.report("evaluate", self.run_dir, "--episodes=1", "--record", played)
        truth = next(iter(dreamweir.read_episodes(played)))["observation/state"][:-1]
        dimensions = result["predictions"]
        for real, one in zip(truth.T, dimensions, strict=True):
            np.testing.assert_allclose(one["real"], real, rtol=1e-6)
            errors = (
                np.abs(real[5:] - one["open_loop"]).mean(),
                np.abs(real - one["reconstruction"]).mean(),
            )
            found = [one[name] for name in ("open_loop_error", "reconstruction_error", "deviation")]
            np.testing.assert_allclose(found, [*errors, real.std()], rtol=1e-4)
            self.assertEqual(one["open_loop_start"], 5)
        total = sum(one["open_loop_error"] for one in dimensions)
        self.assertAlmostEqual(total, result["mean_open_loop_loss"], 3)
        stored = json.loads((self.run_dir / "predictions.json").read_text())
        last = [row for row in dreamweir.read_metrics(self.run_dir) if "eval_return" in row][-1]
        self.assertEqual(last["open_loop_error/state/2"], stored[2]["open_loop_error"])

    def test_a_model_without_a_decoder_has_videos_only_with_a_probe(self):
        for probe in (False, True):
            self.setUp()
            agent = f"agent.dreamer_v3={{representation: barlow, barlow: {{probe: {probe}}}}}"
            env = "env={id: Catch-v0, kwargs: {background: 100}}"
            self.train(env, agent, "stop.updates=2", "evaluation.videos=1")
            names = {name for row in dreamweir.read_metrics(self.run_dir) for name in row}
            self.assertLessEqual({"loss/barlow", "eval/reward_pred_loss"}, names)
            self.assertEqual("eval/reconstruction_loss" in names, probe)
            self.assertEqual(any(self.run_dir.glob("videos/*open-loop*")), probe)
        frames = frames_of(max(self.run_dir.glob("videos/*episode-0.gif")))[:, :96]
        shifted = (np.roll(frames[-2], shift, axis=1) for shift in (16, -16))
        self.assertGreater(frames[-1].std(), 10)
        self.assertTrue(any((one == frames[-1]).all() for one in shifted))

    def test_sac_starts_from_demonstrations(self):
        sac = "train", "env.id=Pendulum-v1", "agent=sac", "evaluation.episodes=1"
        self.call(*sac, "stop.updates=1", "--run-dir", self.run_dir)
        played = self.directory / "played"
        self.call("evaluate", self.run_dir, "--episodes=6", "--record", played)
        more = f"replay.preload={played}", "actors.count=0", "stop.updates=5"
        result = self.report(*sac, *more, "--run-dir", self.directory / "second")
        self.assertEqual((result["updates"], result["env_steps"]), (5, 0))

    def test_videos_follow_the_environments_frame_rate(self):
        for id, repeat, rate in (("Pendulum-v1", 1, 30), ("gymnasium:Pendulum-v1", 4, 7.5)):
            with self.subTest(id):
                self.setUp()
                limits = f"env={{id: '{id}', action_repeat: {repeat}, max_episode_steps: 29}}"
                self.train(limits, "stop.updates=1", "evaluation={videos: 1, episodes: 1}")
                with Image.open(max(self.run_dir.glob("videos/*.gif"))) as video:
                    times = [frame.info["duration"] for frame in ImageSequence.Iterator(video)]
                self.assertAlmostEqual(sum(times), 30_000 / rate, delta=10)
        for id, rate in (("ALE/Pong-v5", 15), ("dm_control/cartpole-swingup-v0", 100)):
            with gymnasium.make(suites.find(id)) as env:
                self.assertAlmostEqual(frame_rate(env), rate)

    def test_tensorboard_reads_what_metrics_jsonl_has(self):
        summary = self.train("stop.env_steps=1200", "evaluation.videos=1")
        events = EventAccumulator(str(self.run_dir / "tensorboard")).Reload()
        rows = dreamweir.read_metrics(self.run_dir)
        tags = {
            "eval_return": "eval/episode_reward",
            "kl": "learner/kl",
            "loss/total": "loss/total",
        }
        for name, tag in tags.items():
            expected = [(row["env_steps"], row[name]) for row in rows if name in row]
            self.assertTrue(expected)
            np.testing.assert_allclose(
                [(e.step, e.value) for e in events.Scalars(tag)], expected, rtol=1e-6
            )
        series = {
            tag: tuple(e.value for e in events.Scalars(tag)) for tag in events.Tags()["scalars"]
        }
        self.assertTrue(all("/" in tag for tag in series))
        self.assertEqual(
            list(series.values()).count(series["eval/episode_reward"]), 2
        )  # And length.
        self.assertNotIn("loss/representation", series)
        video = events.Images("video/episode")[-1]
        newest = max(self.run_dir.glob("videos/*-episode-0.gif"))
        self.assertEqual((video.encoded_image_string, video.width), (newest.read_bytes(), 160))
        (content,) = events.PluginTagToContent("hparams").values()
        settings = parse_session_start_info_plugin_data(content).hparams
        self.assertEqual(settings["agent.dreamer_v3.optimizer.learning_rate"].number_value, 1e-3)
        self.assertEqual(settings["env.id"].string_value, "CartPole-v1")
        self.assertRegex(summary["revision"], "^([0-9a-f]{40}(-dirty)?|unknown)$")
        self.assertGreater(summary["hardware"]["cores"], 0)
        self.assertIn("CPU", summary["hardware"]["learner"])
