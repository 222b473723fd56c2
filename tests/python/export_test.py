"""Exported policies, in `dreamweir evaluate` and in NumPy."""

import json
from dataclasses import replace

import numpy as np
import toy_envs
from support import ONE_ACTOR, TINY, ProgramTest, env

import dreamweir
from dreamweir._arrays import Arrays
from dreamweir._policies.retrieval import encode_action

NETWORK = {"width": 12, "memory_size": 9, "conv_depths": [3, 4], "frame_stack": 2}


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
    def check_same_actions(self, *evaluate, prepare=lambda policy, episode, t: None):
        """Shows the Python policy an episode that the C++ one has played."""
        played = self.directory / "played"
        self.report("evaluate", self.run_dir, "--episodes", 1, "--record", played, *evaluate)
        (episode,) = dreamweir.read_episodes(played)
        policy = dreamweir.Policy(self.report("export", self.run_dir)["path"])
        policy._layout = as_recorded(policy._layout)
        space, state, actions = (
            toy_envs.Rich(**policy.settings["env"]["kwargs"]).action_space,
            None,
            [],
        )
        for t in range(12):
            prepare(policy, episode, t)
            action, state = policy.act(raw_observation(episode, t), state, episode["reward"][t])
            self.assertIn(action, space)
            for leaf in policy._layout.actions:
                expected = episode[f"action/{leaf.name}"][t]
                np.testing.assert_allclose(leaf.recover(action), expected, atol=1e-4)
            actions.append(str(action))
        self.assertGreater(len(set(actions)), 1)
        return state

    def test_model_free_agents_act_alike_in_python(self):
        def same_terminations(policy, episode, t):
            class Draws:
                def random(self):
                    return 1.0 - episode["option/ended"][t]

            policy._random = Draws()

        memories = {"ppo": "lstm", "impala": "none", "r2d2": "gru", "dual_policy": "gru"}
        for agent, memory in (memories | {"option_critic": "lstm"}).items():
            with self.subTest(agent):
                self.setUp()
                config = self.directory / "config.json"
                own = {
                    "network": NETWORK | {"memory": memory},
                    "optimizer": {"learning_rate": 3e-3},
                }
                own |= {"burn_in": 2, "state_interval": 2} if agent == "r2d2" else {}
                config.write_text(json.dumps({"agent": {agent: own}, "replay": {"prefill": 50}}))
                rich = env("Rich", continuous=agent != "r2d2")
                small = "learners={batch_size: 4, sequence_length: 4}"
                self.train(*rich, small, "actors.envs=2", "stop.updates=3", config=config)
                self.check_same_actions(prepare=same_terminations)

    def test_each_kind_of_network_acts_alike_in_python(self):
        for network in (
            "{}",
            "{image_network: nature, activation: elu, widths: [5, 4], deviation: state}",
            "{image_network: impala, conv_depths: [2, 3], activation: relu, head_widths: [6, 3]}",
            "{image_network: pooled, activation: tanh}",
            "{image_network: dense, activation: rms_silu, frame_stack: 2}",
        ):
            with self.subTest(network):
                self.setUp()
                size = ["env.image_size=[37, 44]"] * ("nature" in network)
                small = "learners={batch_size: 4, sequence_length: 4}", "actors.envs=2"
                settings = *env("Rich", continuous=True), *size, *small, "stop.updates=2"
                self.report(
                    "train", *settings, f"agent.ppo.network={network}", "--run-dir", self.run_dir
                )
                self.check_same_actions()

    def test_dreamer_acts_alike_in_python_given_the_same_latents(self):
        self.check_dreamer()

    def test_the_quick_recipes_inputs_are_alike_in_python(self):
        self.check_dreamer("agent.dreamer_v3={normalize_observations: true, dense_boards: true}")

    def check_dreamer(self, *overrides):
        self.train(*env("Rich", continuous=True), *ONE_ACTOR, "stop.updates=5", *overrides)
        file, logits = self.directory / "latents/latents-0.npy", []

        def same_samples(policy, episode, t):
            def sample(own_logits, step):
                logits.append(own_logits)
                return np.load(file)[t, 36:].reshape(3, 5).argmax(-1)

            policy._agent.sample = sample

        state = self.check_same_actions("--latents", file.parent, prepare=same_samples)
        self.assertEqual(np.load(file).shape, (12, 36 + 15))
        np.testing.assert_allclose(state["deter"], np.load(file)[-1, :36], atol=1e-4)
        # The classes that C++ drew must be likelier than chance under the posterior in Python.
        chances = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
        self.assertGreater((chances * np.load(file)[:, 36:].reshape(12, 3, 5)).sum(-1).mean(), 0.22)

    def test_the_other_dreamers_act_alike_in_python(self):
        model = (
            "model: {width: 8, deter: 10, latents: 3, conv_depth: 2, conv_stages: 2, image_bits: 4}"
        )
        v3 = "recipe: 2023, width: 8, deter: 10, latents: 3, classes: 5, conv_depth: 2"
        planner = "planner: {horizon: 2, iterations: 2, candidates: 6, elites: 3}"
        for agent in (
            f"dreamer_v3={{{v3}, conv_multipliers: [1, 2]}}",
            f"dreamer_v2={{{model}, classes: 5}}",
            f"dreamer_v1={{{model}}}",
            f"planet={{{model}, {planner}}}",
        ):
            with self.subTest(agent):
                self.setUp()
                rich = env("Rich", continuous=True)
                self.train(*rich, *ONE_ACTOR, "agent=null", f"agent.{agent}", "stop.updates=3")
                self.check_same_beliefs(plans=agent.startswith("planet"))

    def check_same_beliefs(self, plans):
        file, drawn = self.directory / "latents/latents-0.npy", []

        def same_samples(policy, episode, t):
            agent = policy._agent
            if t == 0 and plans:  # Its plans are random, so it only has to make them.
                self.assertEqual(len(policy.act(raw_observation(episode, t))), 2)
            if plans:
                taken = {leaf.name: episode[f"action/{leaf.name}"][t] for leaf in policy._actions}
                numbers = np.concatenate([action.ravel() for action in taken.values()])
                agent._choose = lambda *_: encode_action(numbers, policy._actions)
            agent._latents = lambda parameters, _: drawn.append(parameters) or np.load(file)[t, 10:]

        state = self.check_same_actions("--latents", file.parent, prepare=same_samples)
        np.testing.assert_allclose(state["deter"], np.load(file)[-1, :10], atol=1e-4)
        self.assertEqual(len(drawn), 12)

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
