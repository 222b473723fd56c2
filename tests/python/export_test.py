"""Exported policies, in `dreamweir evaluate` and in `dreamweir.Policy`."""

import contextlib
import copy
from dataclasses import replace

import numpy as np
import onnx
import safetensors.numpy
import toy_envs
from support import ROOT, TINY, ProgramTest, env

import dreamweir
from dreamweir._arrays import Arrays

NETWORK = "{width: 12, memory: lstm, memory_size: 9, frame_stack: 2, image_network: nature}"


def raw_observation(episode: Arrays, t):
    seen = {name.removeprefix("observation/"): rows[t] for name, rows in episode.items()}
    slots = seen["body.slots"].nonzero()[0] + [1, -2]
    return {
        "cameras": (seen["cameras.0"].transpose(2, 0, 1), seen["cameras.1"][..., 0]),
        "body": {
            "depth": seen["body.depth"][..., 0],
            "joints": seen["body.joints"],
            "lives": seen["body.lives"].argmax() - 1,
            "slots": slots,
            "lamps": seen["body.lamps"].reshape(2, 2),
        },
    }


def as_recorded(layout):
    """Takes images at the size that an episode has them in."""

    def resized(leaf):
        shape = [leaf.picture[2], *leaf.picture[:2]] if leaf.axes[:1] == [1] else leaf.picture[:2]
        return replace(leaf, raw_shape=shape) if leaf.picture else leaf

    return replace(layout, observations=[resized(leaf) for leaf in layout.observations])


class ExportTest(ProgramTest):
    def test_python_repeats_an_episode_that_was_evaluated(self):
        small = "learners={batch_size: 4, sequence_length: 4}", "actors.envs=2", "stop.updates=3"
        settings = *env("Rich"), "env.image_size=[37, 44]", f"agent.ppo.network={NETWORK}"
        self.report("train", *settings, *small, "--run-dir", self.run_dir)
        played = self.directory / "played"
        self.report("evaluate", self.run_dir, "--episodes", 1, "--record", played)
        (episode,) = dreamweir.read_episodes(played)
        export = self.report("export", self.run_dir)["path"]
        self.set_variables(DREAMWEIR_PROGRAMS=self.directory)  # As with dreamweir-lite.
        policy = dreamweir.Policy(export, seed=0)
        policy._layout = as_recorded(policy._layout)
        state, actions = None, []
        for t in range(12):
            action, state = policy.act(raw_observation(episode, t), state, episode["reward"][t])
            self.assertIn(action, toy_envs.Rich().action_space)
            for leaf in policy._layout.actions:
                expected = episode[f"action/{leaf.name}"][t]
                np.testing.assert_allclose(leaf.recover(action), expected, atol=1e-4)
            actions.append(str(action))
        self.assertGreater(len(set(actions)), 1)

        seen, twin = raw_observation(episode, 0), copy.deepcopy(policy)
        samples = [str(one.act(seen, greedy=False)[0]) for one in (policy, twin, policy)]
        self.assertEqual(samples[0], samples[1])
        self.assertNotEqual(samples[0], samples[2])
        # It was trained without masks, and still keeps to one.
        for gear in range(3):
            mask = {"gear": np.arange(3) == gear, "hands": None}
            self.assertEqual(policy.act(seen, action_mask=mask)[0]["gear"], gear - 1)

    def test_an_export_of_the_first_release_needs_the_programs_and_says_so(self):
        self.set_variables(DREAMWEIR_PROGRAMS=self.directory)
        with self.assertRaisesRegex(ValueError, "earlier release, and `dreamweir export"):
            dreamweir.Policy(ROOT / "tests/data/state_v1/policy.safetensors")

    def test_a_graph_in_an_export_cannot_read_a_file(self):
        file = self.directory / "policy.safetensors"
        self.call("export", ROOT / "tests/data/runs_v1/ppo/policy.safetensors", "-o", file)
        with safetensors.safe_open(file, "np") as opened:
            arrays, metadata = safetensors.numpy.load_file(file), opened.metadata()
        model = onnx.load_from_string(arrays["graphs/greedy"].tobytes())
        (weight, *_) = (one for one in model.graph.initializer if one.name in arrays)
        (self.directory / "secret").write_bytes(np.full_like(arrays[weight.name], np.nan).tobytes())
        weight.data_location = onnx.TensorProto.EXTERNAL
        weight.external_data.add(key="location", value="secret")
        expected = dreamweir.Policy(file).act(np.ones(3))[0]
        arrays["graphs/greedy"] = np.frombuffer(model.SerializeToString(), np.uint8)
        safetensors.numpy.save_file(arrays, file, metadata)
        with contextlib.chdir(self.directory):
            self.assertEqual(dreamweir.Policy(file).act(np.ones(3))[0], expected)

    def test_an_export_scores_as_its_run_does_and_can_start_another(self):
        self.train("stop.updates=20")
        file = self.directory / "policy.safetensors"
        self.call("export", self.run_dir, "--output", file)
        returns = self.report("evaluate", self.run_dir, "--episodes", 9)["returns"]
        self.assertEqual(self.report("evaluate", file, "--episodes", 9)["returns"], returns)
        self.assertIn(dreamweir.Policy(file).act(np.zeros(4))[0], (0, 1))

        for source in (self.run_dir, file):
            self.run_dir = self.directory / f"from {source.name}"
            still = "agent.dreamer_v3.optimizer.learning_rate=0"
            self.assertEqual(
                self.train(f"init_from={source}", still, "seed=5", "stop.updates=1")["updates"], 1
            )
            self.assertEqual(
                self.report("evaluate", self.run_dir, "--episodes", 9)["returns"], returns
            )

        other = ("train", TINY, f"init_from={file}", "--run-dir", self.directory / "other")
        self.assertIn(
            "init_from: actor/0/bias is F32[20]",
            self.call(*other, "agent.dreamer_v3.width=8", code=1).stderr,
        )
        self.assertIn("the environment has", self.refusal("evaluate", file, "env.id=Acrobot-v1"))
        file.write_bytes(file.read_bytes()[:-9])
        self.assertIn(str(file), self.refusal("evaluate", file))
        self.assertIn(str(file), self.refusal(*other))
        with self.assertRaisesRegex(ValueError, "damaged"):
            dreamweir.Policy(file)
