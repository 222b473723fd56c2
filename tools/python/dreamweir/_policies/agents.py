"""The acting halves of the agents in common/agents, in NumPy."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dreamweir._arrays import Array, Arrays
from dreamweir._envs.layout import Action
from dreamweir._policies.dreamer import DreamerV1, DreamerV2, DreamerV3, Planet
from dreamweir._policies.networks import (
    Network,
    Step,
    convolve,
    gru,
    nearest_action,
    one_hot,
    only_legal,
    shrink,
    sigmoid,
    symlog,
)
from dreamweir._policies.retrieval import Retrieval


class ActorCritic:
    """PPO and IMPALA, and the torso of the others."""

    name = "actor"

    def __init__(self, spec: dict[str, Any], weights: Arrays, actions: list[Action]) -> None:
        self._spec, self._actions = spec, actions
        self._net = Network(weights, spec["network"]["norm_eps"], spec["network"]["activation"])

    def __call__(self, step: Step) -> Array:
        return self._policy(f"{self.name}/policy", self._torso(step), step)

    def _policy(self, name: str, hidden: Array, step: Step, variant: int = 0) -> Array:
        hidden = self._net.mlp(name, hidden)
        return self._net.choose(f"{name}/output", hidden, self._actions, step, variant)

    def _torso(self, step: Step, *extra: Array) -> Array:
        network, net = self._spec["network"], self._net
        stacked = {name: self._stack(name, step) for name in step.observations}
        parts = [net.encode(f"{self.name}/encoder", stacked)]
        if network.get("previous_inputs", network["memory"] != "none"):
            parts += [step.previous_action, symlog(self._reward_input(step.previous_reward))]
        inputs = np.concatenate([*parts, *extra])
        if network["memory"] == "none":
            return inputs

        zeros = np.zeros(network["memory_size"], np.float32)
        hidden = step.state.get("hidden", zeros)
        gates = net.layer(f"{self.name}/memory/input", inputs)
        gates = (gates + hidden @ net.weights[f"{self.name}/memory/recurrent"]).reshape(
            -1, len(zeros)
        )
        if network["memory"] == "gru":
            step.state["hidden"] = gru(gates, hidden)
        else:
            kept = sigmoid(gates[1] + 1) * step.state.get("cell", zeros)
            step.state["cell"] = kept + sigmoid(gates[0]) * np.tanh(gates[2])
            step.state["hidden"] = sigmoid(gates[3]) * np.tanh(step.state["cell"])
        return step.state["hidden"]

    def _reward_input(self, reward: float) -> Array:
        rewards, weights = self._spec["rewards"], self._net.weights
        if rewards["normalize"]:
            limit = rewards.get("clip", math.inf)
            scaled = (np.sign(reward) if rewards["sign"] else reward) * rewards["scale"]
            moments = (weights[f"normalizer/return/{name}"][0] for name in ("mean", "deviation"))
            reward = np.clip(np.clip(scaled, -limit, limit) / math.hypot(*moments), -100, 100)
        return np.array([reward], np.float32)

    def _stack(self, name: str, step: Step) -> Array:
        newest = step.observations[name]
        key, count = f"frames/{name}", self._spec["network"]["frame_stack"]
        older = step.state.get(key, np.zeros((count, *newest.shape), newest.dtype))
        step.state[key] = np.concatenate([older[1:], newest[None]])
        return np.concatenate(list(step.state[key]), -1)


class DualPolicy(ActorCritic):
    name = "task"


class OptionCritic(ActorCritic):
    def __call__(self, step: Step) -> Array:
        count = self._spec["options"]
        option = int(step.state.get("option", -1))
        hidden = self._torso(step, one_hot(option, count))
        if (
            option < 0
            or step.random.random() < sigmoid(self._net.mlp("termination", hidden))[option]
        ):
            noise = 0 if step.greedy else step.random.gumbel(size=count)
            option = int((self._net.mlp("choice", hidden) + noise).argmax())
        step.state["option"] = np.array(option)
        return self._policy("policy", hidden, step, option)


class R2d2(ActorCritic):
    def __call__(self, step: Step) -> Array:
        choices = [count for action in self._actions for count in action.choices]
        allowed = only_legal(np.zeros(sum(choices)), self._actions, step.legal) == 0
        # In a joint action's number, the first element changes fastest.
        elements = reversed(np.split(allowed, np.cumsum(choices)[:-1]))
        legal = np.flatnonzero(functools.reduce(np.logical_and.outer, elements))
        joint = legal[self._net.mlp("advantage", self._torso(step))[legal].argmax()]
        if not step.greedy and step.random.random() < self._spec["evaluation_epsilon"]:
            joint = legal[step.random.integers(len(legal))]
        indices = np.unravel_index(joint, choices, order="F")
        return np.concatenate([one_hot(int(i), n) for i, n in zip(indices, choices, strict=True)])


class Diamond:
    def __init__(self, spec: dict[str, Any], weights: Arrays, actions: list[Action]) -> None:
        self._spec, self._actions = spec, actions
        self._weights = {name.removeprefix("actor_critic."): one for name, one in weights.items()}

    def __call__(self, step: Step) -> Array:
        weights, zeros = self._weights, np.zeros(self._spec["memory_size"], np.float32)
        (image,) = step.observations.values()
        gates = weights["lstm.weight_ih"] @ self._see(image) + weights["lstm.bias_ih"]
        gates += (
            weights["lstm.weight_hh"] @ step.state.get("hidden", zeros) + weights["lstm.bias_hh"]
        )
        write, keep, candidate, show = gates.reshape(4, -1)
        cell = sigmoid(keep) * step.state.get("cell", zeros) + sigmoid(write) * np.tanh(candidate)
        step.state.update(cell=cell, hidden=sigmoid(show) * np.tanh(cell))
        scores = (
            weights["actor_linear.weight"] @ step.state["hidden"] + weights["actor_linear.bias"]
        )
        widths = [sum(action.choices) + len(action.low) for action in self._actions]
        for action, own in zip(
            self._actions, np.split(scores, np.cumsum(widths)[:-1]), strict=True
        ):
            if not step.greedy and action.choices:
                own += step.random.gumbel(size=len(own))
            elif not step.greedy:
                own += step.random.normal(0, np.exp(weights[f"log_deviation.{action.name}"]))
        return nearest_action(only_legal(scores, self._actions, step.legal), self._actions)

    def _convolve(self, name: str, x: Array) -> Array:
        kernel = self._weights[f"{name}.weight"].transpose(0, 2, 3, 1)
        return np.asarray(convolve(x, kernel) + self._weights[f"{name}.bias"])

    def _see(self, image: Array) -> Array:
        x = self._convolve("encoder.encoder.0", image.astype(np.float32) / 127.5 - 1)
        for index, width in enumerate(self._spec["widths"]):
            name = f"encoder.encoder.{2 * index + 1}"
            groups = x.reshape(x.shape[0] * x.shape[1], max(1, x.shape[2] // 32), -1)
            groups = groups - groups.mean((0, 2), keepdims=True)
            y = (groups / np.sqrt(groups.var((0, 2), keepdims=True) + 1e-5)).reshape(x.shape)
            y = (
                y * self._weights[f"{name}.f.0.norm.weight"]
                + self._weights[f"{name}.f.0.norm.bias"]
            )
            skip = x if width == x.shape[2] else self._convolve(f"{name}.skip_projection", x)
            x = shrink(skip + self._convolve(f"{name}.f.2", y * sigmoid(y)))
        return x.transpose(2, 0, 1).ravel()


AGENTS: dict[str, Callable[[dict[str, Any], Arrays, list[Action]], Callable[[Step], Array]]] = {
    "diamond": Diamond,
    "dreamer_v1": DreamerV1,
    "dreamer_v2": DreamerV2,
    "dreamer_v3": DreamerV3,
    "dual_policy": DualPolicy,
    "impala": ActorCritic,
    "option_critic": OptionCritic,
    "planet": Planet,
    "ppo": ActorCritic,
    "r2d2": R2d2,
    "retrieval": Retrieval,
}
