"""The layers of common/nn in NumPy, for one observation at a time."""

import itertools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dreamweir._arrays import Array, Arrays
from dreamweir._envs.layout import Action


@dataclass(frozen=True)
class Step:
    """What an agent has to act on. It may change `state`, which is empty at an episode's start."""

    observations: Arrays
    previous_action: Array  # Encoded, as the result is.
    previous_reward: float
    state: Arrays
    random: np.random.Generator
    greedy: bool
    legal: Arrays = field(default_factory=dict)  # A boolean for each choice, by action's name.


def sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))


def symlog(x: Array) -> Array:
    return np.asarray(np.sign(x) * np.log1p(np.abs(x)))


def softplus(x: Array) -> Array:
    return np.asarray(np.logaddexp(x, 0))


def layer_norm(x: Array, eps: float) -> Array:
    return np.asarray((x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps))


def nearest_action(vector: Array, actions: list[Action]) -> Array:
    """Each choice's largest entry as a one-hot vector, and values clipped; along the last axis."""
    pieces = []
    for action in actions:
        for width in action.choices or [len(action.low)]:
            own, vector = np.split(vector, [width], -1)
            chosen = own.argmax(-1, keepdims=True) == np.arange(width)
            pieces.append(chosen if action.choices else own.clip(-1, 1))
    return np.concatenate(pieces, -1, dtype=np.float32)


def only_legal(scores: Array, actions: list[Action], legal: Arrays) -> Array:
    """Makes the illegal choices in encoded actions -inf, along the last axis."""
    if not legal:
        return scores
    allowed = [legal.get(action.name, np.ones(len(action.low), bool)) for action in actions]
    return np.where(np.concatenate(allowed), scores, -np.inf)


def one_hot(index: int | Array, count: int) -> Array:
    """Several indices give their vectors end to end."""
    return np.asarray(np.expand_dims(index, -1) == np.arange(count), np.float32).ravel()


def block_product(x: Array, weight: Array) -> Array:
    """Each slice of `x` meets its own group of columns; with one slice, a plain product."""
    rows = len(weight)
    if x.shape[-1] == rows:
        return np.asarray(x @ weight)
    groups = weight.reshape(rows, len(x) // rows, -1).swapaxes(0, 1)
    return np.asarray(x.reshape(-1, 1, rows) @ groups).ravel()


def gru(gates: Array, before: Array) -> Array:
    """`gates` are [..., 3, units]."""
    reset, candidate, update = (gates[..., i, :].ravel() for i in range(3))
    return np.asarray(before + sigmoid(update - 1) * (np.tanh(sigmoid(reset) * candidate) - before))


def convolve(image: Array, kernel: Array, stride: int = 1, padding: int | None = None) -> Array:
    """`kernel` is [out, side, side, in]. By default the size stays."""
    side = kernel.shape[1]
    margin = side // 2 if padding is None else padding
    padded = np.pad(image, ((margin, margin), (margin, margin), (0, 0)))
    windows = sliding_window_view(padded, (side, side), (0, 1))[::stride, ::stride]
    return np.tensordot(windows, kernel, ((3, 4, 2), (1, 2, 3)))


def shrink(image: Array) -> Array:
    """The maximum of each whole 2x2 window."""
    height, width = image.shape[0] // 2, image.shape[1] // 2
    return np.asarray(image[: 2 * height, : 2 * width].reshape(height, 2, width, 2, -1).max((1, 3)))


def canvas(images: list[Array], height: int = 0, width: int = 0) -> Array:
    """Joined along their channels, from 0 to 1, and padded to the largest or the given size."""
    height = height or max(one.shape[0] for one in images)
    width = width or max(one.shape[1] for one in images)
    padded = [
        np.pad(one, ((0, height - one.shape[0]), (0, width - one.shape[1]), (0, 0)))
        for one in images
    ]
    return np.asarray(np.concatenate(padded, -1).astype(np.float32) / 255)


def normalize(observations: Arrays, weights: Arrays) -> Arrays:
    """Standardizes those for which the weights have running statistics."""
    normalized = dict(observations)
    for name, value in observations.items():
        key = f"normalizer/observation/{name}"
        if f"{key}/mean" in weights:
            scores = (value - weights[f"{key}/mean"]) / weights[f"{key}/deviation"]
            squashed = 127.5 * (1 + scores / (1 + np.abs(scores)))
            kept = squashed if is_image(value) else scores.clip(-10, 10)
            normalized[name] = kept.astype(np.float32)
    return normalized


def draw_normal(mean: Array, spread: Array, random: np.random.Generator | None) -> Array:
    noise = random.normal(size=len(mean)) if random else 0
    return np.asarray(np.tanh(mean) + (0.1 + 0.9 * sigmoid(spread + 2)) * noise).clip(-1, 1)


@dataclass(frozen=True)
class Network:
    """Applies the layers that lie under a name."""

    weights: Arrays
    eps: float
    activation: Literal["rms_silu", "layer_norm", "elu", "relu", "tanh"] = "rms_silu"
    halving: Literal["pooled", "strided", "unpadded"] = "pooled"
    action_unimix: float = 0
    categorical: Collection[str] = ()  # The observations that enter without symlog.

    def activate(self, name: str, projected: Array) -> Array:
        bias, scale = self.weights[f"{name}/bias"], self.weights.get(f"{name}/scale")
        x: Array = projected + bias
        if scale is None and name.rpartition("/")[2].isdigit():
            if self.activation == "tanh":
                return np.tanh(x)
            below = np.expm1(np.minimum(x, 0)) if self.activation == "elu" else 0
            return np.asarray(np.maximum(x, 0) + below)
        if scale is None:
            return x
        if self.activation == "layer_norm":
            x = layer_norm(projected, self.eps) * scale + bias
        else:
            x = x / np.sqrt(np.square(x).mean(-1, keepdims=True) + self.eps) * scale
        return np.asarray(x * sigmoid(x))

    def layer(self, name: str, x: Array) -> Array:
        return self.activate(name, block_product(x, self.weights[f"{name}/weight"]))

    def numbered(self, name: str) -> Iterator[str]:
        names = (f"{name}/{index}" for index in itertools.count())
        return itertools.takewhile(lambda one: f"{one}/weight" in self.weights, names)

    def mlp(self, name: str, x: Array) -> Array:
        for layer in self.numbered(name):
            x = self.layer(layer, x)
        return self.layer(f"{name}/output", x) if f"{name}/output/weight" in self.weights else x

    def encode(self, name: str, observations: Arrays) -> Array:
        see = self._image_network(name)
        images: list[Array] = []
        vectors: list[Array] = []
        for key, value in sorted(observations.items()):
            flat = value.ravel().astype(np.float32)
            if is_image(value) and see:
                images.append(value)
            elif is_image(value):
                vectors.append(flat / 255 if value.dtype == np.uint8 else flat / 127.5 - 1)
            else:
                # The encoders with PlaNet's stages are those that have no symlog.
                as_it_is = self.halving == "unpadded" or key in self.categorical
                vectors.append(flat if as_it_is else symlog(flat))
        tokens = [self.mlp(f"{name}/vectors", np.concatenate(vectors))] if vectors else []
        return np.concatenate([*tokens, see(images)] if see else tokens)

    def choose(
        self,
        name: str,
        hidden: Array,
        actions: list[Action],
        step: Step,
        variant: int = 0,
        draw: Callable[[Array, Array, np.random.Generator | None], Array] = draw_normal,
    ) -> Array:
        """An encoded action; if greedy, the most likely. `draw` makes a continuous one."""
        random = None if step.greedy else step.random
        pieces = []
        for action in actions:
            width = sum(action.choices) + len(action.low)
            own = slice(variant * width, (variant + 1) * width)
            if action.choices:
                logits = self.layer(f"{name}/{action.name}/logits", hidden)[own]
                ends = np.cumsum(action.choices)[:-1]
                if random and self.action_unimix:
                    logits = np.concatenate([self._mixed(one) for one in np.split(logits, ends)])
                scores = logits + (random.gumbel(size=width) if random else 0)
                parts = np.split(only_legal(scores, [action], step.legal), ends)
                pieces += [one_hot(int(part.argmax()), len(part)) for part in parts]
            else:
                mean = self.layer(f"{name}/{action.name}/mean", hidden)[own]
                if (free := self.weights.get(f"{name}/{action.name}/log_deviation")) is not None:
                    noise = random.normal(size=width) if random else 0
                    pieces.append((mean + np.exp(free[own]) * noise).clip(-1, 1))
                else:
                    spread = self.layer(f"{name}/{action.name}/stddev", hidden)[own]
                    pieces.append(draw(mean, spread, random))
        return np.concatenate(pieces, dtype=np.float32)

    def _mixed(self, logits: Array) -> Array:
        odds, share = np.exp(logits - logits.max()), self.action_unimix
        return np.asarray(np.log((1 - share) * odds / odds.sum() + share / len(odds)))

    def _image_network(self, name: str) -> Callable[[list[Array]], Array] | None:
        """The weights tell which it is. Without one, images join the vectors."""
        if stages := list(self.numbered(f"{name}/images")):
            return lambda images: self._see(stages, images)
        relu = replace(self, activation="relu")
        if f"{name}/nature/0/weight" in self.weights:
            return lambda images: relu._nature(f"{name}/nature", canvas(images))
        if f"{name}/impala/output/weight" in self.weights:
            return lambda images: self._impala(f"{name}/impala", canvas(images))
        return None

    def _nature(self, name: str, x: Array) -> Array:
        for index, stride in enumerate((4, 2, 1)):
            kernel = self.weights[f"{name}/{index}/weight"]
            x = self.activate(f"{name}/{index}", convolve(x, kernel, stride, 0))
        return self.layer(f"{name}/3", x.ravel())

    def _impala(self, name: str, x: Array) -> Array:
        def biased(layer: str, x: Array) -> Array:
            projected = convolve(x, self.weights[f"{layer}/weight"])
            return np.asarray(projected + self.weights[f"{layer}/bias"])

        for stage in itertools.count():
            if not (layers := list(self.numbered(f"{name}/{stage}"))):
                break
            padded = np.pad(biased(layers[0], x), ((1, 1), (1, 1), (0, 0)), mode="edge")
            x = sliding_window_view(padded, (3, 3), (0, 1))[::2, ::2].max((3, 4))
            for first, second in zip(layers[1::2], layers[2::2], strict=True):
                x = x + biased(second, biased(first, x.clip(0)).clip(0))
        return self.layer(f"{name}/output", x.clip(0).ravel()).clip(0)

    def _see(self, stages: list[str], images: list[Array]) -> Array:
        cell = 2 ** len(stages)
        lost = min(2, len(stages)) if self.halving == "unpadded" else 0
        sides = (max(one.shape[i] for one in images) for i in (0, 1))
        needed = (side + 2 * (lost == 2 and side < 64) for side in sides)
        height, width = (max(lost + 1, -(-side // cell)) * cell for side in needed)
        x = canvas(images, height, width) - 0.5
        for stage in stages:
            kernel = self.weights[f"{stage}/weight"]
            if self.halving == "pooled":
                x = self.activate(stage, shrink(convolve(x, kernel)))
            else:
                x = self.activate(stage, convolve(x, kernel, 2, int(self.halving == "strided")))
        return x.ravel()


def is_image(observation: Array) -> bool:
    """A policy flattens all others."""
    return observation.ndim == 3
