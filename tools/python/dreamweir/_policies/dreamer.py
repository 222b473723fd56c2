"""The acting halves of common/agents/dreamer, in NumPy."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from dreamweir._arrays import Array, Arrays
from dreamweir._envs.layout import Action
from dreamweir._policies.networks import (
    Network,
    Step,
    block_product,
    draw_normal,
    gru,
    is_image,
    layer_norm,
    nearest_action,
    one_hot,
    only_legal,
    sigmoid,
    softplus,
)


class Dreamer:
    """What the family shares. The weights tell its core. Without classes, latents are Gaussian."""

    draw = staticmethod(draw_normal)

    def __init__(self, net: Network, model: dict[str, Any], actions: list[Action]) -> None:
        self._net, self._model, self._actions = net, model, actions

    def __call__(self, step: Step) -> Array:
        deter, stoch = (step.state["deter"], step.state["stoch"]) if step.state else self._start()
        deter = self._advance(deter, stoch, step.previous_action)
        size = 256 >> self._model.get("image_bits", 8)
        seen = {
            name: one // size * size + size // 2
            if size > 1 and is_image(one) and one.dtype == np.uint8
            else one
            for name, one in step.observations.items()
        }
        tokens = self._net.encode("encoder", seen)
        stoch = self._latents(
            self._net.mlp("rssm/posterior", np.concatenate([deter, tokens])), step
        )
        step.state.update(deter=deter, stoch=stoch)
        return self._choose(deter, stoch, step)

    def sample(self, logits: Array, step: Step) -> Array:
        """The latents are drawn even for a greedy action: the model has only ever seen samples."""
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        unimix = self._model.get("unimix", 1e-30)
        chances = (1 - unimix) * odds / odds.sum(-1, keepdims=True) + unimix / logits.shape[-1]
        return np.asarray((np.log(chances) + step.random.gumbel(size=logits.shape)).argmax(-1))

    def _latents(self, parameters: Array, step: Step) -> Array:
        if classes := self._model.get("classes"):
            return one_hot(self.sample(parameters.reshape(-1, classes), step), classes)
        mean, spread = np.split(parameters, 2, -1)
        return np.asarray(mean + (softplus(spread) + 0.1) * step.random.normal(size=mean.shape))

    def _choose(self, deter: Array, stoch: Array, step: Step) -> Array:
        hidden = self._net.mlp("actor", np.concatenate([deter, stoch]))
        return self._net.choose("actor/output", hidden, self._actions, step, draw=self.draw)

    def _start(self) -> tuple[Array, Array]:
        classes = self._model.get("classes", 1)
        if "rssm/start" not in self._net.weights:
            sizes = self._model["deter"], self._model["latents"] * classes
            return np.zeros(sizes[0], np.float32), np.zeros(sizes[1], np.float32)
        deter = np.tanh(self._net.weights["rssm/start"])
        logits = self._net.mlp("rssm/prior", deter).reshape(-1, classes)
        return deter, one_hot(logits.argmax(-1), classes)

    def _advance(self, deter: Array, stoch: Array, action: Array) -> Array:
        net = self._net
        if "rssm/embed_deter/weight" in net.weights:
            return self._advance_in_blocks(deter, stoch, action)
        x = net.mlp("rssm/embed", np.concatenate([action, stoch], -1))
        if "rssm/gates/scale" in net.weights:
            gates = layer_norm(
                np.concatenate([deter, x]) @ net.weights["rssm/gates/weight"], net.eps
            )
            gates = gates * net.weights["rssm/gates/scale"] + net.weights["rssm/gates/bias"]
            return gru(gates.reshape(3, -1), deter)
        outer = np.split(net.layer("rssm/gates", x), 3, -1)
        own = np.split(net.layer("rssm/own_gates", deter), 3, -1)
        candidate = np.tanh(outer[1] + sigmoid(outer[0] + own[0]) * own[1])
        return np.asarray(deter + sigmoid(outer[2] + own[2]) * (candidate - deter))

    def _advance_in_blocks(self, deter: Array, stoch: Array, action: Array) -> Array:
        net, blocks = self._net, self._model["blocks"]
        embedded = [
            net.layer("rssm/embed_deter", deter),
            net.layer("rssm/embed_stoch", stoch),
            net.layer("rssm/embed_action", action),
        ]
        first, *deeper = net.numbered("rssm/recurrent")
        own, shared = np.split(net.weights[f"{first}/weight"], [len(deter) // blocks])
        hidden = net.activate(first, block_product(deter, own) + np.concatenate(embedded) @ shared)
        for layer in deeper:
            hidden = net.layer(layer, hidden)
        return gru(net.layer("rssm/gates", hidden).reshape(blocks, 3, -1), deter)


class DreamerV3(Dreamer):
    def __init__(self, spec: dict[str, Any], weights: Arrays, actions: list[Action]) -> None:
        if spec.get("recipe") == "2023":
            super().__init__(
                Network(weights, spec["norm_eps"], "layer_norm", "strided", spec["unimix"]),
                spec,
                actions,
            )
        else:
            super().__init__(Network(weights, spec["norm_eps"]), spec, actions)
        if spec["categorical_observations"]:
            self._net = replace(self._net, categorical=spec["discrete"])


class DreamerV2(Dreamer):
    def __init__(self, spec: dict[str, Any], weights: Arrays, actions: list[Action]) -> None:
        model = spec["model"] | {"classes": spec["classes"]}
        super().__init__(Network(weights, 1e-5, "elu", "unpadded"), model, actions)

    @staticmethod
    def draw(mean: Array, spread: Array, random: np.random.Generator | None) -> Array:
        """A truncated normal. More than a quarter of all draws lie within its bounds."""
        action: Array = np.tanh(mean)
        missing = np.full(len(mean), random is not None)
        while random and missing.any():
            drawn = random.normal(np.tanh(mean), 0.1 + 2 * sigmoid(spread / 2))
            action = np.where(missing, drawn, action)
            missing = np.abs(action) > 1
        return action


class DreamerV1(Dreamer):
    def __init__(self, spec: dict[str, Any], weights: Arrays, actions: list[Action]) -> None:
        super().__init__(Network(weights, 0, "elu", "unpadded"), spec["model"], actions)

    @staticmethod
    def draw(mean: Array, spread: Array, random: np.random.Generator | None) -> Array:
        deviation = softplus(spread + math.log(math.expm1(5))) + 1e-4
        noise = random.normal(size=len(mean)) if random else 0
        return np.asarray(np.tanh(5 * np.tanh(mean / 5) + deviation * noise))


class Planet(Dreamer):
    def __init__(self, spec: dict[str, Any], weights: Arrays, actions: list[Action]) -> None:
        super().__init__(Network(weights, 0, "relu", "unpadded"), spec["model"], actions)
        self._planner = spec["planner"]
        widths = [sum(action.choices) + len(action.low) for action in actions]
        self._is_choice = np.repeat([bool(action.choices) for action in actions], widths)

    def _choose(self, deter: Array, stoch: Array, step: Step) -> Array:
        shape = self._planner["horizon"], self._planner["candidates"], len(self._is_choice)
        mean: Array = self._is_choice.astype(np.float32)
        deviation: Array = np.ones(shape[2])
        for _ in range(self._planner["iterations"]):
            choices = np.log(np.maximum(mean, 1e-30)) + step.random.gumbel(size=shape)
            choices[0] = only_legal(choices[0], self._actions, step.legal)
            values = step.random.normal(mean, deviation, shape)
            plans = nearest_action(np.where(self._is_choice, choices, values), self._actions)
            best = np.argsort(-self._score(deter, stoch, plans, step))[: self._planner["elites"]]
            mean, deviation = (
                plans[:, best].mean(1, keepdims=True),
                plans[:, best].std(1, keepdims=True),
            )
        return nearest_action(mean[0, 0], self._actions)

    def _score(self, deter: Array, stoch: Array, plans: Array, step: Step) -> Array:
        count = plans.shape[1]
        deter, stoch = np.tile(deter, (count, 1)), np.tile(stoch, (count, 1))
        total, alive = np.zeros(count), np.ones(count)
        for actions in plans:
            deter = self._advance(deter, stoch, actions)
            stoch = self._latents(self._net.mlp("rssm/prior", deter), step)
            features = np.concatenate([deter, stoch], -1)
            total += alive * self._net.mlp("reward", features)[:, 0]
            if self._model["continuation"]:
                alive *= sigmoid(self._net.mlp("continuation", features)[:, 0])
        return total
