"""The acting half of common/agents/retrieval, in NumPy."""

from typing import Any

import numpy as np

from dreamweir._arrays import Array, Arrays
from dreamweir._envs.layout import Action
from dreamweir._policies.networks import Network, Step, nearest_action, one_hot, only_legal


class Retrieval:
    def __init__(self, spec: dict[str, Any], weights: Arrays, actions: list[Action]) -> None:
        self._spec, self._actions = spec, actions
        self._net = Network(weights, 0, "relu", "unpadded")
        count, capacity = int(weights["memory/count"]), spec["model"]["capacity"]
        oldest_first = np.arange(max(0, count - capacity), count) % capacity
        self._memory = {
            name: weights[f"memory/{name}"][oldest_first]
            for name in ("mean", "log_variance", "action", "is_transition", "is_end")
        }

    def __call__(self, step: Step) -> Array:
        plan = step.state.get("plan")
        if plan is None or len(plan) == 0:
            plan = self._plan(self._neighbours(step), step)
        if len(plan) == 0:
            return self._at_random(step)
        step.state["plan"] = plan[1:]
        planned = encode_action(plan[0], self._actions)
        is_illegal = np.isinf(only_legal(planned, self._actions, step.legal)) & (planned == 1)
        return self._at_random(step) if is_illegal.any() else planned

    def _at_random(self, step: Step) -> Array:
        scores = step.random.uniform(-1, 1, len(step.previous_action))
        return nearest_action(only_legal(scores, self._actions, step.legal), self._actions)

    def _neighbours(self, step: Step) -> Array:
        code = self._net.layer("code", self._net.encode("encoder", step.observations))
        mean, log_variance = np.split(code, 2)
        entries = self._memory["is_transition"].nonzero()[0]
        squares = np.square(self._memory["mean"][entries] - mean)
        if self._spec["model"]["distance"] == "l2":
            return np.asarray(
                entries[squares.sum(-1).argsort()[: self._spec["model"]["neighbours"]]]
            )
        log_ratio = self._memory["log_variance"][entries] - log_variance
        kl = np.exp(log_ratio) - log_ratio + squares / np.exp(log_variance)
        return np.asarray(entries[kl.sum(-1).argsort()[:1]])

    def _plan(self, voters: Array, step: Step) -> Array:
        plan: list[Array] = []
        while len(voters) > 0 and len(plan) < self._spec["plan_horizon"]:
            votes = self._memory["action"][voters]
            actions, counts = np.unique(votes, axis=0, return_counts=True)
            sampled = self._spec["sample_votes"]
            plan.append(step.random.choice(votes) if sampled else actions[counts.argmax()])
            voters = voters[self._memory["is_end"][voters] == 0] + 1
        return np.array(plan)


def encode_action(numbers: Array, actions: list[Action]) -> Array:
    """From an action's own numbers, as the memory has them, to its vector."""
    pieces = []
    for action in actions:
        own, numbers = np.split(numbers, [len(action.choices) + len(action.low)])
        if action.choices:
            pieces += [
                one_hot(int(one), size) for one, size in zip(own, action.choices, strict=True)
            ]
        else:
            low, high = np.array(action.low), np.array(action.high)
            pieces.append((2 * own - low - high) / np.maximum(high - low, 1e-30))
    return np.concatenate(pieces, dtype=np.float32)
