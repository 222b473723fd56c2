"""Exporting a user's module: the graph computes what PyTorch does, or the module is refused."""

import contextlib
import inspect
import io
import unittest

import numpy as np
import safetensors.numpy
import torch
from gymnasium import spaces
from onnx_test import DREAMERS, R2D2, VAE
from own_encoders import Echo, Entities, EntityAttention, Everything, Mlp, ResidualCnn
from probing import OnnxTestCase, probe, request_for, save_arrays
from torch import nn
from toy_envs import Pictures, Rich

from dreamweir._encoders.capture import StableTies
from dreamweir._encoders.exporting import export_encoder
from dreamweir._encoders.refusal import RefusalError
from dreamweir._envs.layout import Layout
from dreamweir._envs.settings import Settings
from dreamweir._protocol import v1

VECTORS = "gymnasium.envs.classic_control:CartPoleEnv"
torch.set_num_threads(1)


def export(make, request):
    """Returns the module, and the arrays of its file."""
    made = []
    arrays = export_encoder(lambda space: made.append(make(space)) or made[0], request)
    return made[0], arrays


def graph_of(arrays):
    return v1.EncoderGraph.FromString(arrays["graphs/encoder"].tobytes())


class EqualityTest(OnnxTestCase):
    def check_equals_pytorch(self, module, arrays, space, tolerance=1e-5):
        """Gives the module raw observations, and the interpreter their columns."""
        space.seed(0)
        layout = Layout.of(space, spaces.Discrete(2), Settings())
        for shape in ((3, 4), (1, 1)):
            raw = [space.sample() for _ in range(shape[0] * shape[1])]
            if isinstance(space, spaces.Box) and space.dtype == np.float32:
                raw = [one.clip(-3, 3) for one in raw]
            module.zero_grad()
            with StableTies():
                result = module(torch.utils.data.default_collate(raw))
            features, losses = result if isinstance(result, tuple) else (result, {})
            incoming = torch.randn_like(features) / len(raw)
            ((features * incoming).sum() + sum(one.mean() for one in losses.values())).backward()

            given = {
                f"observation/{leaf.name}": np.array([leaf.convert(one) for one in raw])
                for leaf in layout.observations
            }
            given["incoming"] = incoming.numpy()
            save_arrays(
                {name: one.reshape(*shape, *one.shape[1:]) for name, one in given.items()},
                self.directory / "in",
            )
            save_arrays(arrays, self.directory / "encoder")
            probe("encode", *(self.directory / name for name in ("encoder", "in", "out")))
            found = safetensors.numpy.load_file(self.directory / "out")
            close = {"rtol": tolerance, "atol": tolerance}
            np.testing.assert_allclose(
                found["features"].reshape(len(raw), -1), features.detach(), **close
            )
            for name, loss in losses.items():
                np.testing.assert_allclose(found[name].mean(), loss.detach().mean(), **close)
            parameters = dict(module.named_parameters(remove_duplicate=False))
            gradients = {
                name[9:]: one for name, one in found.items() if name.startswith("gradient/")
            }
            for name, gradient in gradients.items():
                np.testing.assert_allclose(gradient, parameters[name].grad, err_msg=name, **close)
            self.assertEqual(
                len(gradients), sum(one.grad is not None for one in module.parameters())
            )

    def test_an_mlp_a_residual_cnn_and_attention_have_pytorchs_outputs_and_gradients(self):
        for make, env, space in (
            (Mlp, VECTORS, spaces.Box(-3, 3, (4,))),
            (ResidualCnn, "toy_envs:Pictures", Pictures.observation_space),
            (EntityAttention, "own_encoders:Entities", Entities.observation_space),
        ):
            with self.subTest(make.__name__):
                self.check_equals_pytorch(*export(make, request_for(env)), space)

    def test_every_allowed_operator_is_as_in_pytorch_and_becomes_onnx(self):
        request = request_for("toy_envs:Pictures")
        module, arrays = export(Everything, request)
        called = {call.name for call in graph_of(arrays).calls}
        self.assertEqual(set(request.operators) - called, set())
        self.check_equals_pytorch(module, arrays, Pictures.observation_space)
        agent = "agent.ppo={encoder: a:b, network: {memory: gru, memory_size: 32}}"
        model = self.make_model("toy_envs:Pictures", {}, agent, encoder=arrays)
        file = self.export_onnx(model, "sample")
        for envs in (1, 4):
            self.check_same(model, Pictures, "sample", file, envs)

    def test_every_agent_trains_the_module_and_exports_it(self):
        _, arrays = export(ResidualCnn, request_for("toy_envs:Pictures"))
        own = {"r2d2": R2D2, "retrieval": VAE, "diamond": "memory_size: 6"}
        others = "ppo", "impala", "a2c", "option_critic", "dual_policy", *own
        for agent in (*(f"{name}={{{own.get(name, '')}}}" for name in others), *DREAMERS[1:]):
            with self.subTest(agent):
                name = agent.partition("=")[0]
                settings = f"agent.{agent}", f"agent.{name}.encoder=a:b"
                model = self.make_model("toy_envs:Pictures", {}, *settings, encoder=arrays)
                self.check_same(model, Pictures, "sample")
                weights = safetensors.numpy.load_file(model)
                theirs = {key.partition("encoder/user/")[2]: one for key, one in weights.items()}
                for key in arrays.keys() - {"graphs/encoder"}:
                    self.assertEqual(
                        (theirs[key] == arrays[key]).all(), key.startswith("stem"), key
                    )

    def test_sac_does_too(self):
        _, arrays = export(ResidualCnn, request_for("toy_envs:Pictures"))
        kwargs = {"continuous": True}
        model = self.make_model(
            "toy_envs:Pictures", kwargs, "agent.sac.encoder=a:b", encoder=arrays
        )
        self.check_same(model, lambda: Pictures(**kwargs), "sample")

    def test_the_module_gets_observations_as_the_environment_gives_them(self):
        module, arrays = export(Echo, request_for("toy_envs:Rich"))
        space = Rich.observation_space
        for part, key in (("cameras", 0), ("cameras", 1), ("body", "lives"), ("body", "slots")):
            self.assertEqual(module.space[part][key], space[part][key])
        self.assertEqual(module.space["body"]["depth"], spaces.Box(0, 60_000, (8, 10), np.int64))
        self.assertEqual(module.space["body"]["joints"], spaces.Box(-np.inf, np.inf, (2, 3)))
        first = torch.utils._pytree.tree_map(lambda one: one[0].numpy(), module.seen)
        expected = Rich().reset(seed=0)[0]
        np.testing.assert_allclose(
            first["body"].pop("joints"), expected["body"].pop("joints"), 1e-6
        )
        np.testing.assert_equal(first, expected)
        model = self.make_model("toy_envs:Rich", {}, "agent.ppo.encoder=a:b", encoder=arrays)
        self.check_same(model, Rich)

    def test_stacked_frames_have_an_axis_and_a_changed_image_keeps_the_order_of_its_own(self):
        module, arrays = export(Echo, request_for("toy_envs:Rich", frame_stack=2, normalized=True))
        self.assertEqual(module.space["cameras"][0].shape, (2, 3, 10, 14))
        self.assertEqual(module.space["body"]["joints"], spaces.Box(-10, 10, (2, 2, 3)))
        np.testing.assert_equal(
            module.seen["cameras"][0][0, 1].numpy(), Rich().reset(seed=1)[0]["cameras"][0]
        )
        agent = "agent.ppo={encoder: a:b, network: {frame_stack: 2, normalize_observations: true}}"
        self.check_same(self.make_model("toy_envs:Rich", {}, agent, encoder=arrays), Rich)
        small = {"image_size": [6, 8], "grey": True}
        module, _ = export(Echo, request_for("toy_envs:Pictures", settings=small))
        self.assertEqual(module.space, spaces.Box(0, 255, (1, 6, 8), np.uint8))

    def test_a_built_in_environment_has_its_bounds(self):
        request = request_for("gymnasium.envs.classic_control:PendulumEnv", built_in="Pendulum-v1")
        request.spaces.layout = ""
        np.testing.assert_equal(export(Echo, request)[0].space.high, [1, 1, 8])

    def test_a_stored_graph_can_only_do_arithmetic(self):
        _, arrays = export(Mlp, request_for(VECTORS))

        def read_a_file(graph):
            graph.calls[1].name = "from_file"
            graph.calls[1].arguments["filename"].text = __file__

        for words, change in {
            "from_file, which is not among the allowed": read_a_file,
            "add_.Tensor, which is not among": lambda graph: setattr(
                graph.calls[1], "name", "add_.Tensor"
            ),
            "with training": lambda graph: setattr(
                graph.calls[1].arguments["training"], "flag", True
            ),
            "has not been computed": lambda graph: setattr(
                graph.calls[0].arguments["self"], "value", 99
            ),
        }.items():
            change(graph := graph_of(arrays))
            changed = arrays | {
                "graphs/encoder": np.frombuffer(graph.SerializeToString(), np.uint8)
            }
            with self.subTest(words), self.assertRaisesRegex(AssertionError, words):
                self.make_model(VECTORS, {}, "agent.ppo.encoder=a:b", encoder=changed)


class Reversed(torch.autograd.Function):
    forward = staticmethod(lambda _, x: x.clone())
    backward = staticmethod(lambda _, gradient: -gradient)


class After(nn.Module):
    """Applies a function to the output of a layer."""

    def __init__(self, function):
        super().__init__()
        self.layer, self.function = nn.Linear(4, 6), function
        self.register_buffer("seen", torch.zeros(()))

    def forward(self, x):
        return self.function(self, self.layer(x * 20))


class RefusalTest(unittest.TestCase):
    def refusal(self, make):
        with self.assertRaises(RefusalError) as caught, contextlib.redirect_stderr(io.StringIO()):
            export_encoder(make, request_for(VECTORS))
        return str(caught.exception)

    def test_the_operator_and_the_users_line_are_named(self):
        for words, function in (
            ("aten.item", lambda _, x: x if x.sum() > 0 else -x),
            ("aten._?local_scalar_dense|aten.item", lambda _, x: x / x.detach().max().item()),
            ("aten.(nonzero|index).* depends on data", lambda _, x: x + x[x > 0].sum()),
            ("aten._?fft.* is not among", lambda _, x: torch.fft.rfft(x).abs()),
            ("aten.randn_like.* is random", lambda _, x: x + torch.randn_like(x)),
            ("aten.dropout.* is dropout", lambda _, x: nn.functional.dropout(x)),
            ("aten.mean.* mixes the observations", lambda _, x: x - x.mean(0)),
            ("aten.add.* changes seen", lambda own, x: x + own.seen.add_(1)),
            ("aten.mul.* size of the batch", lambda _, x: x * min(len(x), 256)),
            ("aten.mul.* size of the batch", lambda _, x: x * (1 / len(x))),
        ):
            with self.subTest(words):
                message = self.refusal(lambda _, function=function: After(function))
                self.assertRegex(message, words)
                self.assertIn(f"{__file__}:{function.__code__.co_firstlineno}:", message)
                self.assertIn(inspect.getsource(function).strip(), message)

    def test_a_layer_without_a_line_is_named(self):
        for words, layer in (
            ("batch_norm.* layer 1 .BatchNorm1d. uses the statistics", nn.BatchNorm1d(4)),
            ("dropout.* layer 1 .Dropout.", nn.Dropout(0.1)),
        ):
            self.assertRegex(
                self.refusal(lambda _, layer=layer: nn.Sequential(nn.Linear(4, 4), layer)), words
            )

    def test_what_an_export_would_lose_or_cannot_see_is_refused(self):
        for words, function in (
            ("gives layer.weight another gradient", lambda _, x: Reversed.apply(x)),
            ("depend on the others in its batch", lambda _, x: x.softmax(0)),
            ("other results than the module", lambda _, x: x + 1 if len(x) == 5 else x),
            ("not finite", lambda _, x: x / 0),
            ("must return features", lambda _, x: {"features": x}),
            (r"must have the shape \(2, count\)", lambda _, x: x.T),
            ("a loss's name", lambda _, x: (x, {"a\nb": x.sum()})),
            ("the loss size must be a tensor", lambda _, x: (x, {"size": 3.0})),
        ):
            with self.subTest(words):
                self.assertRegex(self.refusal(lambda _, function=function: After(function)), words)
        still = request_for(VECTORS)
        still.examples["state"].data = bytes(len(still.examples["state"].data))
        with self.assertRaisesRegex(RefusalError, "depend on the others"):
            export_encoder(lambda _: After(lambda _, x: x.softmax(0)), still)
        self.assertIn("must make a torch.nn.Module", self.refusal(lambda _: torch.relu))
