"""The other world models in the real programs: their evaluations, retrieval, and predict."""

import numpy as np
from support import ONE_ACTOR, ROOT, TINY_DREAM, ProgramTest

import dreamweir

MODEL = "model: {width: 8, deter: 10, latents: 3, conv_depth: 2, conv_stages: 2}"
VAE = "{latents: 8, conv_depth: 4, conv_stages: 2, capacity: 500}"
CATCH = "env={id: Catch-v0, kwargs: {size: 16}}"


def expert_episode(column):
    """Catch, played by moving straight under the ball."""
    paddles = 4 + np.sign(column - 4) * np.minimum(np.arange(8), abs(column - 4))
    cells = np.zeros((8, 8, 8, 3), np.uint8)
    cells[np.arange(8), np.arange(8), column, 0] = cells[np.arange(8), 7, paddles, 1] = 255
    last = np.arange(8) == 7
    return {
        "observation/observation": cells.repeat(2, 1).repeat(2, 2),
        "action/action": 1 + np.sign(column - paddles),
        "reward": last.astype(np.float32),
        "is_first": last[::-1],
        "is_last": last,
        "is_terminal": last,
    }


class WorldModelTest(ProgramTest):
    def test_each_has_reconstruction_metrics_and_videos_on_two_ranks_and_resumes(self):
        for agent in (
            "dreamer_v3={recipe: 2023, size: xs, width: 8, deter: 8, latents: 2, conv_depth: 2}",
            f"dreamer_v2={{{MODEL}, classes: 4, harmony: true}}",
            f"dreamer_v1={{{MODEL}}}",
            f"planet={{{MODEL}, planner: {{horizon: 2, iterations: 1, candidates: 4, elites: 2}}}}",
            f"retrieval.model={VAE}",
        ):
            with self.subTest(agent):
                self.setUp()
                own = (
                    CATCH,
                    *ONE_ACTOR,
                    "agent=null",
                    f"agent.{agent}",
                    "evaluation.open_loop_context=2",
                )
                self.train(*own, "learners.count=2", "stop.updates=3")
                self.assertEqual(self.train(*own, "stop.updates=5")["updates"], 5)
                videos = self.directory / "videos"
                scores = self.report("evaluate", self.run_dir, "--episodes", 1, "--video", videos)
                series = ("reconstruction_loss", "reward_pred_loss", "open_loop_loss")
                self.assertEqual([len(scores[name][0]) for name in series], [7, 6, 5])
                self.assertLessEqual(
                    {"reconstruction-0", "open-loop-0"}, {one.stem for one in videos.iterdir()}
                )

    def test_retrieval_plays_and_predicts_catch_from_imported_episodes(self):
        data = self.directory / "data"
        dreamweir.write_episodes(data, [expert_episode(column) for column in list(range(8)) * 4])
        config = ROOT / "configs/catch_retrieval.yaml"
        short = "agent.retrieval.model={capacity: 1500, optimizer: {anneal_updates: 300}}"
        self.train(f"replay.preload={data}", short, "stop.updates=320", config=config)
        for setting in (
            "seed=0",
            "agent.retrieval.model.distance=kl",
            "agent.retrieval.sample_votes=true",
        ):
            scores = self.report("evaluate", self.run_dir, "--episodes", 50, setting)
            self.assertGreater(scores["mean_return"], 0.8, setting)

        predicted = self.report("predict", self.run_dir, data, "--context", 2)
        self.assertEqual(predicted["episodes"], [32] * 6)
        self.assertEqual(predicted["errors_if_nothing_moved"][0], 8 + 8 * 5 / 8)
        self.assertLess(np.mean(predicted["errors"]), np.mean(predicted["errors_if_nothing_moved"]))
        self.assertIn("--context, 8", self.refusal("predict", self.run_dir, data, "--context", 8))

        policy = dreamweir.Policy(self.report("export", self.run_dir)["path"])
        for column in range(8):
            episode, state = expert_episode(column), None
            for frame, expected in zip(
                episode["observation/observation"][:-1], episode["action/action"], strict=False
            ):
                action, state = policy.act(frame, state)
                self.assertEqual(action, expected)

    def test_an_agent_trains_in_a_retrieved_dream(self):
        dream = ("dream.diffusion=null", f"dream.retrieval={VAE}", "stop.updates=5")
        self.assertGreater(self.train(*dream, config=TINY_DREAM)["dream_steps"], 100)
        self.assertTrue(list(self.run_dir.glob("videos/dream-update-*")))
        self.report("dataset", "export", self.run_dir, self.directory / "data")
        self.assertEqual(
            len(self.report("predict", self.run_dir, self.directory / "data")["errors"]), 7
        )

    def test_what_cannot_work_is_refused_by_name(self):
        for config, setting, message in (
            ("cartpole_dreamer_v3_2023", "agent.dreamer_v3.optimizer.warmup=5", "is not used by"),
            ("cartpole", "agent.dreamer_v3.optimizers={}", "optimizers is for recipe 2023"),
            ("pendulum_planet", "agent.planet.planner.elites=101", "at most candidates (100)"),
            ("catch_retrieval", "agent.retrieval.model.capacity=100", "the 128 rows of a batch"),
            ("catch_retrieval", "env={id: Pendulum-v1, kwargs: null}", "shows one image"),
        ):
            self.assertIn(message, self.refusal("check", ROOT / f"configs/{config}.yaml", setting))
