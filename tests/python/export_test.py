"""Exported policies, in `dreamweir evaluate` and in NumPy."""

import json
from collections import defaultdict
from dataclasses import replace

import google_crc32c
import numpy as np
import safetensors.numpy
import toy_envs
from support import ONE_ACTOR, TINY, ProgramTest, env

import dreamweir
from dreamweir._arrays import Arrays
from dreamweir._policies.dreamer import Dreamer
from dreamweir._policies.networks import Step
from dreamweir._policies.retrieval import encode_action

NETWORK = {"width": 12, "memory_size": 9, "conv_depths": [3, 4], "frame_stack": 2}
OTHER_CHOICES = {
    "memory": "lstm",
    "activation": "rms_silu",
    "deviation": "state",
    "image_network": "pooled",
    "widths": [5],
    "head_widths": [6, 3],
}
MODEL = "model: {width: 8, deter: 10, latents: 3, conv_depth: 2, conv_stages: 2, image_bits: 4}"
LEAST_UNIMIX = "unimix=1e-6"
SHARPNESS = 2**27


def read_weights(path):
    with safetensors.safe_open(path, "np") as file:
        return safetensors.numpy.load_file(path), file.metadata()


def write_weights(path, weights, metadata):
    """Writes them with the checksum of common/formats/weights.cc."""
    checksum = 0
    for name, array in sorted(weights.items()):
        header = f"{name}{array.dtype.kind.upper()}{8 * array.itemsize}{list(array.shape)}"
        checksum = google_crc32c.extend(checksum, header.replace(", ", ",").encode())
        checksum = google_crc32c.extend(checksum, array.tobytes())
    rest = "{updates} {env_steps}{settings}{spaces}".format_map(defaultdict(str, metadata))
    checksum = google_crc32c.extend(checksum, rest.encode())
    safetensors.numpy.save_file(weights, path, metadata | {"crc32c": str(checksum)})


def drown_the_noise(weights, is_gaussian):
    """Scales a world model so that C++ and NumPy draw the same latents from different noise.

    Huge logits make the likeliest class certain. A huge mean dwarfs a Gaussian's deviation, and
    the layers that read such latents are scaled down by as much.
    """
    count = len(weights["rssm/posterior/output/bias"]) // (2 if is_gaussian else 1)
    for name, weight in weights.items():
        if name.startswith(("rssm/posterior/output/", "rssm/prior/output/")):
            weight[..., :count] *= SHARPNESS
        if is_gaussian and name in ("rssm/embed/0/weight", "actor/0/weight", "reward/0/weight"):
            weight[-count:] /= SHARPNESS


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
    def play(self, *evaluate, export=None):
        """Returns an episode that the C++ policy has played, and the Python policy."""
        played = self.directory / "played"
        self.report("evaluate", self.run_dir, "--episodes", 1, "--record", played, *evaluate)
        (episode,) = dreamweir.read_episodes(played)
        policy = dreamweir.Policy(export or self.report("export", self.run_dir)["path"], seed=0)
        policy._layout = as_recorded(policy._layout)
        return episode, policy

    def check_same_actions(self, *evaluate, export=None, prepare=lambda policy, episode, t: None):
        """Shows the Python policy an episode that the C++ one has played. Returns its states."""
        episode, policy = self.play(*evaluate, export=export)
        space = toy_envs.Rich(**policy.settings["env"]["kwargs"]).action_space
        state, states, actions = None, [], []
        for t in range(12):
            prepare(policy, episode, t)
            action, state = policy.act(raw_observation(episode, t), state, episode["reward"][t])
            self.assertIn(action, space)
            for leaf in policy._layout.actions:
                expected = episode[f"action/{leaf.name}"][t]
                np.testing.assert_allclose(leaf.recover(action), expected, atol=1e-4)
            states.append(state)
            actions.append(str(action))
        self.assertGreater(len(set(actions)), 1)
        return states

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

    def test_dreamer_acts_alike_in_python(self):
        self.check_dreamer(f"agent.dreamer_v3.{LEAST_UNIMIX}")

    def test_the_quick_recipes_inputs_are_alike_in_python(self):
        inputs = "agent.dreamer_v3={normalize_observations: true, dense_boards: true}"
        self.check_dreamer(f"agent.dreamer_v3.{LEAST_UNIMIX}", inputs)

    def test_the_other_dreamers_act_alike_in_python(self):
        v3 = "recipe: 2023, width: 8, deter: 10, latents: 3, classes: 5, conv_depth: 2"
        for agent, *more in (
            (f"dreamer_v3={{{v3}, conv_multipliers: [1, 2]}}", f"agent.dreamer_v3.{LEAST_UNIMIX}"),
            (f"dreamer_v2={{{MODEL}, classes: 5}}",),
            (f"dreamer_v1={{{MODEL}}}",),
        ):
            with self.subTest(agent):
                self.setUp()
                self.check_dreamer("agent=null", f"agent.{agent}", *more)

    def check_dreamer(self, *overrides):
        """Python computes its own latents from the observations, and they must be those of C++."""
        unit = self.train_without_noise(*overrides)
        states = self.check_same_actions("--latents", self.directory)
        self.check_same_latents(states, unit)

    def train_without_noise(self, *overrides):
        """Trains a world model whose draws are certain, and returns the unit of its latents."""
        self.train(*env("Rich", continuous=True), *ONE_ACTOR, "stop.updates=3", *overrides)
        is_gaussian = any(name in str(overrides) for name in ("dreamer_v1", "planet"))
        for checkpoint in (self.run_dir / "checkpoints").glob("*.safetensors"):
            weights, metadata = read_weights(checkpoint)
            drown_the_noise(weights, is_gaussian)
            write_weights(checkpoint, weights, metadata)
        return SHARPNESS if is_gaussian else 1

    def check_same_latents(self, states, unit):
        deter, stoch = (np.array([state[name] for state in states]) for name in ("deter", "stoch"))
        expected = np.split(np.load(self.directory / "latents-0.npy"), [deter.shape[1]], 1)
        np.testing.assert_allclose(deter, expected[0], atol=1e-4)
        np.testing.assert_allclose(stoch / unit, expected[1] / unit, atol=1e-4)

    def test_planet_finds_the_same_plans_in_python(self):
        planner = "planner: {horizon: 2, iterations: 2, candidates: 6, elites: 3}"
        unit = self.train_without_noise("agent=null", f"agent.planet={{{MODEL}, {planner}}}")
        thorough = {"iterations": 30, "candidates": 3000, "elites": 300}
        episode, policy = self.play(
            f"agent.planet.planner={json.dumps(thorough)}", "--latents", self.directory
        )
        policy.settings["agent"]["planet"]["planner"].update(thorough)
        state, states, same_choices, distances = None, [], [], []
        for t in range(12):
            _, state = policy.act(raw_observation(episode, t), state, episode["reward"][t])
            numbers = [episode[f"action/{leaf.name}"][t].ravel() for leaf in policy._actions]
            taken = encode_action(np.concatenate(numbers), policy._actions)
            choices, values = np.split(np.abs(state["action"] - taken), [-6])
            same_choices.append(1 - choices.sum() / 12)  # Each of six differs in two places.
            distances.append(values.mean())
            state = {**state, "action": taken}  # The episode went on with the action of C++.
            states.append(state)
        self.check_same_latents(states, unit)
        # Both searches are random, and end near the same best plan. Unrelated plans would share
        # 43% of their choices, and values from -1 to 1 would be about 0.7 apart.
        self.assertGreater(np.mean(same_choices), 0.75)
        self.assertLess(np.mean(distances), 0.35)

    def test_latents_are_drawn_from_their_distribution(self):
        step = Step({}, np.zeros(0), 0, {}, np.random.default_rng(0), greedy=True)
        chances = np.array([0.7, 0.25, 0.05])
        categorical = Dreamer(None, {"classes": 3, "unimix": 0.3}, [])
        draws = categorical._latents(np.tile(np.log(chances) + 5, 20_000), step).reshape(-1, 3)
        np.testing.assert_allclose(draws.mean(0), 0.7 * chances + 0.1, atol=0.015)

        draws = Dreamer(None, {}, [])._latents(np.tile([2.0, 0.0], (20_000, 1)), step)
        np.testing.assert_allclose([draws.mean(), draws.std()], [2, np.log(2) + 0.1], atol=0.015)

    def export_as(self, name, source, change=lambda spec, weights: None):
        """Copies an export as that of an agent with another name."""
        weights, metadata = read_weights(source)
        settings = json.loads(metadata["settings"])
        (spec,) = settings["agent"].values()
        change(spec, weights)
        metadata["settings"] = json.dumps(settings | {"agent": {name: spec}})
        write_weights(self.directory / f"{name}.safetensors", weights, metadata)
        return self.directory / f"{name}.safetensors"

    def train_model_free(self, agent, network):
        small = "learners={batch_size: 4, sequence_length: 4}", "actors.envs=2", "stop.updates=2"
        settings = *env("Rich", continuous=True), *small, f"agent.{agent}.network={network}"
        self.report("train", *settings, "--run-dir", self.run_dir)
        return self.report("export", self.run_dir)["path"]

    def test_an_unknown_agent_with_the_structure_of_impala_acts_as_impala_does(self):
        for network in ("{}", json.dumps(NETWORK | OTHER_CHOICES)):
            with self.subTest(network):
                self.setUp()
                export = self.export_as("newcomer", self.train_model_free("impala", network))
                self.check_same_actions(export=export)

    def test_an_unknown_agent_of_any_other_structure_is_refused(self):
        export = self.train_model_free("impala", "{memory: gru, activation: rms_silu}")
        gear = "actor/policy/output/gear/logits"

        def two_policies(spec, weights):
            for name in (f"{gear}/weight", f"{gear}/bias"):
                weights[name] = np.concatenate([weights[name]] * 2, -1)

        def another_input(spec, weights):
            name = "actor/memory/input/weight"
            weights[name] = np.pad(weights[name], ((0, 1), (0, 0)))

        for reason, change in {
            "unknown setting temperature": lambda spec, _: spec.update(temperature=2),
            "unknown setting acting.epsilon": lambda spec, _: spec["acting"].update(epsilon=1),
            "no rewards section": lambda spec, _: spec.pop("rewards"),
            "network.memory is mamba": lambda spec, _: spec["network"].update(memory="mamba"),
            "unknown weight actor/gate": lambda _, own: own.update({"actor/gate": np.ones(3)}),
            "unknown weight actor/memory/": lambda _, own: own.update(
                {"actor/memory/scale": np.ones(3)}
            ),
            f"lacks {gear}/bias": lambda _, own: own.pop(f"{gear}/bias"),
            "actor/policy/0/scale is not as": lambda _, own: own.pop("actor/policy/0/scale"),
            f"{gear}/bias is not as": two_policies,
            "weights do not fit": another_input,
        }.items():
            with self.subTest(reason), self.assertRaisesRegex(ValueError, f"newcomer.*{reason}"):
                dreamweir.Policy(self.export_as("newcomer", export, change))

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
