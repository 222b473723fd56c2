"""Dreams in the real programs."""

import json
import shutil

import numpy as np
import safetensors.numpy
from support import TINY_DREAM, ProgramTest, write_spawn

import dreamweir

SMALL_PPO = "agent.ppo={minibatches: 1, network: {width: 8, memory_size: 6, conv_depths: [4]}}"
SMALL_DREAMER = (
    "agent.dreamer_v3={size: 1m, deter: 16, width: 8, latents: 2, conv_multipliers: [2]}"
)


def newest_model(run):
    return safetensors.numpy.load_file(max(run.glob("dream/checkpoints/*.safetensors")))


class DreamTest(ProgramTest):
    def dream(self, *overrides):
        return self.train(*overrides, config=TINY_DREAM)

    def test_the_opening_and_the_final_phase_set_the_dream_steps_and_the_rate_follows_them(self):
        phases = "dream={prefill_worth: 20, final_phase: 300}", "stop.env_steps=100"
        agent = "agent=impala", "learners.batch_size=4", "dream.actors.chunk_length=6"
        summary = self.train(*agent, *phases, config=TINY_DREAM)
        self.assertEqual(summary["env_steps"], 100)
        self.assertAlmostEqual(summary["dream_steps"], 3 * (20 + 300), delta=30)
        self.assertGreater(summary["model_updates"], 300 / 8)
        lines = map(json.loads, (self.run_dir / "metrics.jsonl").read_text().splitlines())
        rates = [line["learning_rate"] for line in lines if "learning_rate" in line]
        self.assertTrue(0 < max(rates) <= 1e-3 and min(rates) < 8e-4, rates)

    def test_both_loops_keep_their_ratios_on_two_ranks_and_resume(self):
        many = "{count: 2}"
        summary = self.dream(
            "stop.env_steps=400",
            f"learners={many}",
            f"dream={{learners: {many}, actors: {many}, replay: {{shards: 2}}}}",
        )
        self.assertEqual(summary["stop_reason"], "env_steps")
        self.assertAlmostEqual(summary["env_steps"], 400, delta=4)
        # A lease that began just before the end is a whole one.
        self.assertAlmostEqual(summary["dream_steps"], 3 * summary["env_steps"], delta=28)
        self.assertAlmostEqual(summary["model_updates"], 3 + 300 / 8, delta=3)
        self.assertEqual(summary["env_frames"], summary["env_steps"])
        self.assertGreater(summary["updates"], 20)
        self.assertTrue(list(self.run_dir.glob("videos/dream-update-*.gif")))
        logged = {name for line in dreamweir.read_metrics(self.run_dir) for name in line}
        self.assertLessEqual({"dream/loss/denoiser", "dream/rollout_error", "dream_return"}, logged)
        self.assertLessEqual({"eval/dream/rollout_error", "eval/dream/reward_error"}, logged)

        # The real table holds whole real episodes, and nothing else.
        data = self.directory / "data"
        self.report("dataset", "export", self.run_dir, data)
        for episode in dreamweir.read_episodes(data):
            self.assertEqual(len(episode["reward"]), 8)
            self.assertLessEqual(set(np.unique(episode["observation/image"])), {0, 255})

        resumed = self.dream("stop.dream_steps=1500")
        self.assertEqual(resumed["stop_reason"], "dream_steps")
        self.assertAlmostEqual(resumed["env_steps"], 500, delta=25)
        self.assertAlmostEqual(resumed["model_updates"], summary["model_updates"] + 12, delta=5)
        scores = self.report("evaluate", self.run_dir)
        self.assertEqual(len(scores["returns"]), 2)
        # So short a training leaves the model worse than a picture that never moves.
        self.assertGreater(scores["dream"]["step_error"], scores["dream"]["step_error_if_still"])
        unscored = self.report("evaluate", self.run_dir, "evaluation.world_model=false")
        self.assertNotIn("dream", unscored)
        self.assertIn(
            "cannot change on resume",
            self.refusal(
                "train", TINY_DREAM, "dream=null", "replay=null", "--run-dir", self.run_dir
            ),
        )

    def test_the_exported_agent_acts_alike_in_python(self):
        self.dream(
            "stop.updates=10", "agent.diamond={widths: [64, 4], optimizer: {learning_rate: 1e-2}}"
        )
        played = self.directory / "played"
        self.report("evaluate", self.run_dir, "--episodes", 4, "--record", played)
        exported = self.report("export", self.run_dir)["path"]
        policy = dreamweir.Policy(exported)
        for episode in dreamweir.read_episodes(played):
            state = None
            for image, expected in zip(
                episode["observation/image"], episode["action/action"][:-1], strict=False
            ):
                action, state = policy.act(image, state)
                self.assertEqual(action, expected)
        self.assertIn("has no dream", self.refusal("play", exported))

    def test_a_model_from_a_dataset_serves_other_agents_frozen(self):
        data, model = self.directory / "data", self.directory / "model"
        self.dream("stop.updates=1")
        self.report("evaluate", self.run_dir, "--random", "--episodes", 10, "--record", data)
        shutil.rmtree(self.run_dir)
        upsampled = (
            "dream.diffusion={upsampling: 2, upsampler: {sampler: {steps: 1},"
            " network: {widths: [4], depths: [1], attention: [0], condition: 4}}}"
        )
        summary = self.dream(
            upsampled, "agent=null", "actors.count=0", f"replay.preload={data}", "stop.updates=5"
        )
        self.assertEqual((summary["updates"], summary["model_updates"]), (5, 5))
        self.assertIn("a dream, but no agent", self.refusal("evaluate", self.run_dir))
        self.run_dir.rename(model)

        frozen = (f"dream={{init_from: {model}, frozen: true}}", "agent=null", "stop.updates=3")
        spawn = write_spawn(self.directory / "spawn", small=4, full=8)
        for own in (
            (SMALL_PPO, f"dream.spawn={spawn}", "actors.count=0"),
            (SMALL_DREAMER, "dream.replay.prefill=60"),
        ):
            summary = self.dream(upsampled, *frozen, *own)
            self.assertEqual((summary["updates"], summary["model_updates"]), (3, 0))
            self.assertEqual(summary["env_steps"] == 0, "actors.count=0" in own)
            original = newest_model(model)
            for name, weight in newest_model(self.run_dir).items():
                np.testing.assert_array_equal(weight, original[name])
            shutil.rmtree(self.run_dir)

        wider = "dream.diffusion.denoiser.network.widths=[4, 8]"
        failed = self.call(
            "train",
            TINY_DREAM,
            upsampled,
            *frozen,
            SMALL_PPO,
            wider,
            "--run-dir",
            self.run_dir,
            "--json",
            code=1,
        )
        self.assertRegex(
            json.loads(failed.stdout)["error"], f"{model} does not fit .* denoiser.inner_model.unet"
        )

    def test_a_bad_spawn_directory_is_named_with_the_cause(self):
        spawn = self.directory / "spawn"
        entry = spawn / "0"
        for spoil, message in (
            (lambda: shutil.rmtree(entry), f"{spawn} is empty"),
            (lambda: (spawn / "notes.txt").touch(), "notes.txt is a stray file"),
            (lambda: (entry / "acts.npy").touch(), "acts.npy is a stray file"),
            (lambda: (entry / "act.npy").unlink(), "act.npy: No such file"),
            (lambda: (entry / "act.npy").write_text("1 2"), "act.npy: "),
            (
                lambda: np.save(entry / "act.npy", [0, 1]),
                "act.npy has 2 frames, but low_res.npy has 3",
            ),
            (lambda: np.save(entry / "next_act.npy", [3]), "next_act.npy has the action 3"),
            (
                lambda: np.save(entry / "low_res.npy", np.zeros((3, 8, 8, 3))),
                "low_res.npy has the shape [3, 8, 8, 3], not [frames, 3, 8, 8]",
            ),
            (
                lambda: np.save(entry / "low_res.npy", np.zeros((1, 3, 8, 8))),
                "has 1 frames, but the model's context_frames is 2",
            ),
            (
                lambda: np.save(entry / "low_res.npy", np.full((3, 3, 8, 8), -1.0)),
                "low_res.npy has the value -1",
            ),
        ):
            with self.subTest(message):
                shutil.rmtree(spawn, ignore_errors=True)
                write_spawn(spawn, small=8)
                spoil()
                error = self.refusal(
                    "train", TINY_DREAM, f"dream.spawn={spawn}", "--run-dir", self.run_dir
                )
                self.assertIn(message, error)
                self.assertFalse((self.run_dir / "summary.json").exists())

    def test_the_quick_preset_needs_no_other_setting_and_yields_to_each(self):
        quick = ("env.id=Catch-v0", "agent=ppo", "dream.preset=quick")
        spec = self.report("check", *quick, "dream.diffusion.context_frames=4")
        self.assertEqual(spec["dream"]["diffusion"]["context_frames"], 4)
        self.assertEqual(spec["dream"]["diffusion"]["denoiser"]["network"]["depths"], [1])
        self.assertIn(
            "dream.preset is for the diffusion model",
            self.refusal("check", *quick, "dream.retrieval={}"),
        )

    def test_settings_that_cannot_work_are_refused_by_name(self):
        for setting, message in (
            (
                "env={id: CartPole-v1, kwargs: null}",
                "dream.diffusion needs an environment that shows one image",
            ),
            (
                "dream.learners.count=3",
                "dream.learners.count must divide dream.learners.batch_size",
            ),
            ("dream.replay.selector=uniform", "dream.replay.selector must be queue for diamond"),
            (
                "replay.selector=prioritized",
                "must be uniform, recency or newest_quarter for a dream's model",
            ),
            ("dream.frozen=true", "dream.frozen needs dream.init_from"),
            ("dream.diffusion=null", "dream needs a model"),
            ("agent=null", "agent is required, unless only the dream's model is trained"),
            ("dream.diffusion.context_frames=3", "condition must be even, and a multiple of 3"),
            ("dream.diffusion.upsampler={}", "needs an upsampling of at least 2"),
        ):
            with self.subTest(setting):
                self.assertIn(message, self.refusal("check", TINY_DREAM, setting))
