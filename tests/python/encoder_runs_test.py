"""Whole runs with a user's encoder."""

import contextlib
import io
import os
from functools import partial

import numpy as np
from own_encoders import Entities, EntityAttention, Mlp, Quadrant, ResidualCnn
from support import ONE_ACTOR, TINY, ProgramTest

import dreamweir

SMALL = {
    "learners": {"batch_size": 8, "sequence_length": 32},
    "actors": {"envs": 8, "chunk_length": 32},
}
AUXILIARY = "loss/encoder/reconstruction"


def series(run, name):
    return [
        value
        for row in dreamweir.read_metrics(run)
        for key, value in row.items()
        if key.endswith(name)
    ]


class EncoderRunsTest(ProgramTest):
    def learn(self, env, encoder, goal, most_steps):
        evaluation = {"every_env_steps": 2000, "episodes": 50}
        overrides = SMALL | {"stop.eval_return": goal, "evaluation": evaluation}
        with contextlib.redirect_stderr(io.StringIO()):
            run = dreamweir.train(env, "ppo", most_steps, self.run_dir, overrides, encoder=encoder)
        self.assertEqual(self.report("status", self.run_dir)["stop_reason"], "eval_return")
        return run

    def hide_the_users_code(self):
        self.set_variables(PYTHONPATH="", DREAMWEIR_PYTHON="/bin/false")

    def test_an_mlp_learns_and_its_run_needs_neither_its_class_nor_python(self):
        class Local(Mlp):
            """No process but this one could import it."""

        run = self.learn("CartPole-v1", Local, goal=150, most_steps=200_000)
        more = {"stop": {"eval_return": None, "updates": len(run.metrics()) + 1000}}
        with self.assertRaisesRegex(
            dreamweir.DreamweirError, "not the one that .* was trained with"
        ):
            dreamweir.train("CartPole-v1", "ppo", None, run, more, encoder=partial(Mlp, width=31))

        self.hide_the_users_code()
        before = self.report("status", self.run_dir)["updates"]
        (self.run_dir / "encoder.safetensors").write_bytes(b"damaged")
        after = self.report(
            "train", self.run_dir, f"stop={{eval_return: null, updates: {before + 3}}}"
        )
        self.assertEqual((after["updates"], after["starts"]), (before + 3, 2))
        self.assertTrue(series(run, AUXILIARY))
        self.assertIn("gives 32 features", self.call("check", self.run_dir / "config.yaml").stdout)
        returns = run.evaluate(20)["returns"]
        self.assertGreater(np.mean(returns), 50)  # At random, it is about 22.
        self.assertEqual(
            self.report("evaluate", run.export(), "--episodes", 20)["returns"], returns
        )
        self.assertEqual(
            [run.policy().act([0, 0, 0.1 * side, side])[0] for side in (-1, 1)], [0, 1]
        )

    def test_a_residual_cnn_learns(self):
        self.learn(Quadrant, ResidualCnn, goal=0.95, most_steps=60_000)  # Chance gives 0.25.

    def test_attention_over_entities_learns(self):
        self.learn(Entities, EntityAttention, goal=0.97, most_steps=100_000)  # Chance gives 0.5.

    def test_a_dreamer_trains_it_on_two_gpus_in_bfloat16_under_graphs(self):
        self.set_variables(DREAMWEIR_FAKE_GPUS=2)
        devices = "learners={count: 2, device: cuda, precision: bfloat16}", "actors.device=cuda"
        attention = (
            "env.id=python:own_encoders:Entities",
            "agent.dreamer_v3.encoder=own_encoders:EntityAttention",
        )
        summary = self.train(*ONE_ACTOR, *devices, *attention, "stop.updates=5")
        self.assertEqual((summary["updates"], summary["restarts"], summary["warnings"]), (5, 0, []))
        for rank in range(2):
            log = (self.run_dir / f"logs/learner-{rank}.log").read_text()
            self.assertIn("bfloat16, fused kernels, graphs", log)

    def test_submit_brings_a_large_encoder_to_a_coordinator_that_lacks_the_code(self):
        self.serve(prefix=("env", "-C", self.directory, "PYTHONPATH="))
        setting = "agent.dreamer_v3.encoder=own_encoders:with_large_layer"
        id = self.submit(*ONE_ACTOR, setting, "stop.updates=2", "learners.count=2")
        client = dreamweir.Client()
        status = client.wait(id)
        self.assertEqual(status.state, "succeeded")
        self.assertGreater(os.path.getsize(f"{status.run_dir}/encoder.safetensors"), 16 << 20)
        with self.assertRaisesRegex(dreamweir.DreamweirError, "needs the module own_encoders"):
            client.submit(TINY, dict([setting.split("=")]))

    def test_check_describes_an_encoder_or_refuses_it(self):
        printed = self.call("check", TINY, "agent.dreamer_v3.encoder=own_encoders:Mlp").stdout
        self.assertIn(
            "gives 32 features, from 356 trained and 0 frozen weights; its losses", printed
        )
        message = self.refusal("check", TINY, "agent.dreamer_v3.encoder=own_encoders:ResidualCnn")
        self.assertRegex(
            message, "agent.dreamer_v3.encoder: .*\n.*own_encoders.py.*in forward\n.*self.stem"
        )
        self.hide_the_users_code()
        message = self.refusal("check", TINY, "agent.dreamer_v3.encoder=own_encoders:Mlp")
        self.assertIn("must have the packages dreamweir and torch", message)
