"""Decides whether an agent that this package has no name for acts as IMPALA and PPO do.

Such an agent differs from them only in how it learns. The test is strict, because a setting or a
weight that NumPy passed over could silently change the actions.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from google.protobuf.descriptor import Descriptor

from dreamweir._arrays import Array, Arrays
from dreamweir._envs.layout import Action
from dreamweir._policies.agents import ActorCritic
from dreamweir._policies.networks import Step, normalize
from dreamweir._protocol import v1

_SECTIONS = ("network", "rewards", "acting")
_CHOICES = {
    "activation": ("rms_silu", "tanh", "relu", "elu"),
    "deviation": ("free", "state"),
    "image_network": ("auto", "dense", "pooled", "nature", "impala"),
    "memory": ("none", "gru", "lstm"),
}


def check_actor_critic(
    spec: dict[str, Any], weights: Arrays, observations: Arrays, actions: list[Action]
) -> None:
    """Raises a ValueError with the reason, unless `ActorCritic` accounts for the whole export.

    `observations` may have any values, in the shapes that the agent is given.
    """
    _check_settings(spec)
    try:
        read = _weights_read_by_a_step(spec, weights, observations, actions)
    except KeyError as error:
        raise ValueError(f"it lacks {error.args[0]}") from None
    except (ValueError, IndexError):
        raise ValueError("its weights do not fit its settings and spaces") from None
    # Only training needs the counts, and the statistics of rewards that are not an input.
    unused = {
        *(f"normalizer/return/{part}" for part in ("count", "mean", "deviation")),
        *(f"normalizer/observation/{name}/count" for name in observations),
    }
    if unknown := sorted(weights.keys() - read - unused):
        raise ValueError(f"it has the unknown weight {unknown[0]}")
    _check_head(spec["network"], weights, actions)


def _check_settings(spec: dict[str, Any]) -> None:
    for section in _SECTIONS:
        if section not in spec:
            raise ValueError(f"it has no {section} section")
    if unknown := list(_unknown_settings(spec, [v1.ImpalaSpec.DESCRIPTOR, v1.PpoSpec.DESCRIPTOR])):
        raise ValueError(f"it has the unknown setting {unknown[0]}")
    for name, choices in _CHOICES.items():
        if (value := spec["network"].get(name)) not in choices:
            raise ValueError(f"its network.{name} is {value}")


def _unknown_settings(section: Mapping[str, Any], known: Sequence[Descriptor]) -> Iterator[str]:
    fields = {field.name: field for message in known for field in message.fields}
    for name, value in section.items():
        inner = fields[name].message_type if name in fields else None
        if name not in fields or isinstance(value, dict) != (inner is not None):
            yield name
        elif inner is not None:
            yield from (f"{name}.{one}" for one in _unknown_settings(value, [inner]))


class _WatchedWeights(dict[str, Array]):
    """Keeps the names of the weights that have been looked up."""

    def __init__(self, weights: Arrays) -> None:
        super().__init__(weights)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Array:
        self.read.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def _weights_read_by_a_step(
    spec: dict[str, Any], weights: Arrays, observations: Arrays, actions: list[Action]
) -> set[str]:
    watched = _WatchedWeights(weights)
    previous = np.zeros(sum(_width(action) for action in actions), np.float32)
    step = Step(normalize(observations, watched), previous, 0, {}, np.random.default_rng(0), False)
    ActorCritic(spec, watched, actions)(step)
    return watched.read


def _check_head(network: dict[str, Any], weights: Arrays, actions: list[Action]) -> None:
    """`Network` takes a head's form from its weights, so a step would accept other forms too."""
    expected: dict[str, int] = {}
    parts = ["weight", "bias"] + ["scale"] * (network["activation"] == "rms_silu")
    widths = network.get("head_widths") or [network["width"]] * network["head_layers"]
    for index, width in enumerate(widths):
        expected |= {f"{index}/{part}": width for part in parts}
    spread = {"free": ["log_deviation"], "state": ["stddev/weight", "stddev/bias"]}
    for action in actions:
        continuous = ["mean/weight", "mean/bias", *spread[network["deviation"]]]
        outputs = ["logits/weight", "logits/bias"] if action.choices else continuous
        expected |= {f"output/{action.name}/{part}": _width(action) for part in outputs}

    prefix = f"{ActorCritic.name}/policy/"
    found = {
        name.removeprefix(prefix): weight.shape[-1]
        for name, weight in weights.items()
        if name.startswith(prefix)
    }
    if differences := sorted(found.items() ^ expected.items()):
        raise ValueError(f"{prefix}{differences[0][0]} is not as its settings and spaces require")


def _width(action: Action) -> int:
    return sum(action.choices) + len(action.low)
