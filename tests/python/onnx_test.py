"""Exports as ONNX: ONNX Runtime acts as the C++ policy does."""

import re
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import onnx
import onnxruntime
from own_envs import Doors, Levers
from probing import OnnxTestCase
from support import ROOT
from toy_envs import Pictures, Rich

import dreamweir

NETWORK = "width: 12, memory_size: 9, conv_depths: [3, 4], frame_stack: 2"
MODEL = "model: {width: 8, deter: 10, latents: 3, conv_depth: 2, conv_stages: 2, image_bits: 4}"
V3 = "width: 8, deter: 12, latents: 3, classes: 5, conv_depth: 2, conv_multipliers: [1, 2]"
PLANNER = "planner: {horizon: 2, iterations: 2, candidates: 6, elites: 3}"
DREAMERS = (
    f"dreamer_v3={{{V3}, size: 1m, blocks: 4}}",
    f"dreamer_v3={{{V3}, size: 1m, blocks: 4, normalize_observations: true, dense_boards: true}}",
    f"dreamer_v3={{{V3}, recipe: 2023}}",
    f"dreamer_v2={{{MODEL}, classes: 5}}",
    f"dreamer_v1={{{MODEL}}}",
    f"planet={{{MODEL}, {PLANNER}}}",
)
R2D2 = "burn_in: 2, state_interval: 2, evaluation_epsilon: 0.3"
VAE = "model: {latents: 4, conv_depth: 2, conv_stages: 2, capacity: 100, neighbours: 3}"


class AgentsTest(OnnxTestCase):
    def check(self, env, kwargs, agent, modes=("greedy", "sample")):
        """Returns the names of the states."""
        with self.subTest(agent, env=env.__name__):
            model = self.make_model(f"{env.__module__}:{env.__name__}", kwargs, f"agent.{agent}")
            for mode in modes:
                got = self.check_same(model, partial(env, **kwargs), mode)
            return {name for name in got if name.startswith("state/")}

    def test_model_free_agents(self):
        for agent, memory in {
            "ppo": "lstm",
            "impala": "gru",
            "a2c": "lstm",
            "option_critic": "lstm",
        }.items():
            states = self.check(Rich, {}, f"{agent}.network={{{NETWORK}, memory: {memory}}}")
            self.assertIn("state/memory/actor", states)
        self.check(Rich, {"continuous": False}, f"r2d2={{{R2D2}, network: {{{NETWORK}}}}}")
        states = self.check(Rich, {}, f"dual_policy.network={{{NETWORK}, memory: gru}}")
        self.assertEqual({one for one in states if "memory" in one}, {"state/memory/task"})

    def test_sac(self):
        for settings in ("{blocks: 2, network: {frame_stack: 2}}", "{network: {head_layers: 1}}"):
            self.check(Pictures, {"continuous": True}, f"sac={settings}")

    def test_each_kind_of_network(self):
        for network in (
            "{}",
            "{image_network: impala, conv_depths: [2, 3], activation: relu, head_widths: [6, 3]}",
            "{image_network: pooled, activation: elu, widths: [5, 4], deviation: state}",
        ):
            self.assertEqual(self.check(Rich, {}, f"ppo.network={network}", ["sample"]), set())

    def test_dreamers(self):
        for agent in DREAMERS:
            self.assertEqual(len(self.check(Rich, {}, agent)), 3)

    def test_agents_of_one_image(self):
        for continuous in (False, True):
            kwargs = {"continuous": continuous}
            self.check(Pictures, kwargs, "diamond={widths: [64, 4], memory_size: 6}")
            votes = f"plan_horizon: 3, sample_votes: {continuous}"
            self.check(Pictures, kwargs, f"retrieval={{{VAE}, {votes}}}", ["greedy"])

    def test_masks(self):
        """An illegal move raises in these environments."""
        for agent in ("ppo={}", DREAMERS[0], DREAMERS[-1]):
            self.check(Levers, {}, agent, ["sample"])
        self.check(Levers, {"continuous": False}, f"r2d2={{{R2D2}}}", ["sample"])
        self.check(Doors, {"source": "observation"}, "option_critic={}", ["sample"])

    def test_one_environment_and_a_fault_in_the_encoder(self):
        model = self.make_model("toy_envs:Rich", {}, f"agent.{DREAMERS[0]}")
        file = self.export_onnx(model)
        self.check_same(model, Rich, file=file, envs=1)
        faulty = onnx.load(file)
        (convolution, *_) = (node for node in faulty.graph.node if node.op_type == "Conv")
        (pads,) = (one for one in convolution.attribute if one.name == "pads")
        pads.ints[1], pads.ints[3] = pads.ints[1] + 1, pads.ints[3] - 1  # It shifts by a pixel.
        onnx.save(faulty, file)
        with self.assertRaisesRegex(AssertionError, "Not equal to tolerance"):
            self.check_same(model, Rich, file=file)

    def test_noise_samples_the_policy_and_zeros_take_the_most_likely_action(self):
        model = self.make_model("toy_envs:Pictures", {}, "agent.ppo.network.activation=tanh")
        greedy, sampling = (
            onnxruntime.InferenceSession(self.export_onnx(model, mode))
            for mode in ("greedy", "sample")
        )
        self.assertEqual([port.name for port in greedy.get_inputs()], ["image"])
        image = Pictures().reset(seed=0)[0]
        images, zeros = image[None].repeat(8000, 0), np.zeros((8000, 4), np.float32)
        (usual,) = greedy.run(None, {"image": images})
        np.testing.assert_equal(sampling.run(None, {"image": images, "noise": zeros})[0], usual)

        noise = np.random.default_rng(0).standard_normal(zeros.shape, np.float32)
        (sampled,) = sampling.run(None, {"image": images, "noise": noise})
        row = {
            "observation/image": image.transpose(1, 2, 0),
            "reward": np.float32(0),
            "is_first": np.uint8(1),
        }
        expected = self.act_in_cpp(
            model, "greedy", {name: one[None, None] for name, one in row.items()}
        )
        shares = np.bincount(sampled - 1, minlength=4) / len(sampled)
        np.testing.assert_allclose(shares, expected["behaviour/distribution"][0, 0], atol=0.02)
        self.assertGreater(np.ptp(shares), 0.1)


class CommandTest(OnnxTestCase):
    def test_the_example_of_the_docs_balances_the_pole_without_this_package(self):
        budget = "stop={env_steps: 200000, eval_return: 300}", "evaluation.every_env_steps=5000"
        self.run_dir = self.directory / "runs/first"
        self.report("train", "env.id=CartPole-v1", "agent=ppo", *budget, "--run-dir", self.run_dir)
        self.assertEqual(
            dreamweir.Run(self.run_dir).export(format="onnx"), self.run_dir / "policy.onnx"
        )
        (example,) = re.findall(
            r"```python\n(.*?)```", (ROOT / "docs/results.md").read_text(), re.S
        )
        self.assertLess(len(example.splitlines()), 20)
        program = f"import sys; sys.modules['dreamweir'] = sys.modules['torch'] = None\n{example}"
        printed = subprocess.check_output([sys.executable, "-c", program], cwd=self.directory)
        self.assertGreater(float(printed), 60)  # At random, it is about 22.

    def test_runs_and_exports_of_the_first_release_become_onnx(self):
        for name in ("ppo", "dreamer"):
            run = shutil.copytree(ROOT / "tests/data/runs_v1" / name, self.directory / name)
            old = self.export_onnx(run / "policy.safetensors").read_bytes()
            new = onnx.load(self.report("export", run, "--format", "onnx")["path"])
            self.assertEqual(onnx.load_from_string(old).graph, new.graph)

    def test_a_format_and_a_file_that_disagree_are_refused_and_no_other_file_is_replaced(self):
        run = shutil.copytree(ROOT / "tests/data/runs_v1/ppo", self.run_dir)
        theirs = self.directory / "theirs.onnx"
        onnx.save(onnx.ModelProto(producer_name="another"), theirs)
        for words, *arguments in (
            ("no .safetensors file", "--format", "onnx", "-o", run / "a.safetensors"),
            ("no .onnx file", "--format", "safetensors", "-o", run / "a.onnx"),
            ("no .pt file", "-o", run / "a.pt"),
            ("--sample is for --format onnx", "--sample"),
            ("is no earlier export", "-o", theirs),
        ):
            self.assertIn(words, self.refusal("export", run, *arguments))
        self.assertRaisesRegex(ValueError, "ONNX Runtime", dreamweir.Policy, self.export_onnx(run))
