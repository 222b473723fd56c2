"""The layers of common/nn in NumPy, for one observation at a time."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dreamweir._layout import Action
from dreamweir._protocol import Array, Arrays


def sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))


def symlog(x: Array) -> Array:
    return np.asarray(np.sign(x) * np.log1p(np.abs(x)))


def one_hot(index: int | Array, count: int) -> Array:
    """Several indices give their vectors end to end."""
    return np.asarray(np.expand_dims(index, -1) == np.arange(count), np.float32).ravel()


def block_product(x: Array, weight: Array) -> Array:
    """Each slice of `x` meets its own group of columns; with one slice, a plain product."""
    rows = len(weight)
    groups = weight.reshape(rows, len(x) // rows, -1).swapaxes(0, 1)
    return np.asarray(x.reshape(-1, 1, rows) @ groups).ravel()


def gru(gates: Array, before: Array) -> Array:
    """`gates` are [..., 3, units]."""
    reset, candidate, update = (gates[..., i, :].ravel() for i in range(3))
    return np.asarray(before + sigmoid(update - 1) * (np.tanh(sigmoid(reset) * candidate) - before))


def convolve(image: Array, kernel: Array) -> Array:
    """`kernel` is [out, side, side, in]. The size stays."""
    side = kernel.shape[1]
    padded = np.pad(image, ((side // 2,) * 2, (side // 2,) * 2, (0, 0)))
    windows = sliding_window_view(padded, (side, side), (0, 1))
    return np.tensordot(windows, kernel, ((3, 4, 2), (1, 2, 3)))


def shrink(image: Array) -> Array:
    """The maximum of each whole 2x2 window."""
    height, width = image.shape[0] // 2, image.shape[1] // 2
    return np.asarray(image[: 2 * height, : 2 * width].reshape(height, 2, width, 2, -1).max((1, 3)))


@dataclass(frozen=True)
class Network:
    """Applies the layers that lie under a name."""

    weights: Arrays
    eps: float

    def activate(self, name: str, projected: Array) -> Array:
        x: Array = projected + self.weights[f"{name}/bias"]
        if f"{name}/scale" not in self.weights:
            return x
        x = x / np.sqrt(np.square(x).mean(-1, keepdims=True) + self.eps)
        x = x * self.weights[f"{name}/scale"]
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
        ordered = [observations[key] for key in sorted(observations)]
        images = [one for one in ordered if is_image(one)]
        vectors = [one.ravel().astype(np.float32) for one in ordered if not is_image(one)]
        tokens = [self.mlp(f"{name}/vectors", symlog(np.concatenate(vectors)))] if vectors else []
        if images:
            tokens.append(self._see(list(self.numbered(f"{name}/images")), images))
        return np.concatenate(tokens)

    def choose(
        self,
        name: str,
        hidden: Array,
        actions: list[Action],
        random: np.random.Generator | None,
        variant: int = 0,
    ) -> Array:
        """An encoded action; without `random`, the most likely."""
        pieces = []
        for action in actions:
            width = sum(action.choices) + len(action.low)
            own = slice(variant * width, (variant + 1) * width)
            if action.choices:
                logits = self.layer(f"{name}/{action.name}/logits", hidden)[own]
                scores = logits + (random.gumbel(size=width) if random else 0)
                parts = np.split(scores, np.cumsum(action.choices)[:-1])
                pieces += [one_hot(int(part.argmax()), len(part)) for part in parts]
            else:
                mean = np.tanh(self.layer(f"{name}/{action.name}/mean", hidden)[own])
                spread = sigmoid(self.layer(f"{name}/{action.name}/stddev", hidden)[own] + 2)
                noise = random.normal(size=width) if random else 0
                pieces.append((mean + (0.1 + 0.9 * spread) * noise).clip(-1, 1))
        return np.concatenate(pieces, dtype=np.float32)

    def _see(self, stages: list[str], images: list[Array]) -> Array:
        cell = 2 ** len(stages)
        height, width = (-(-max(one.shape[i] for one in images) // cell) * cell for i in (0, 1))
        padded = [
            np.pad(one, ((0, height - one.shape[0]), (0, width - one.shape[1]), (0, 0)))
            for one in images
        ]
        x = np.concatenate(padded, -1).astype(np.float32) / 255 - 0.5
        for stage in stages:
            x = self.activate(stage, shrink(convolve(x, self.weights[f"{stage}/weight"])))
        return x.ravel()


def is_image(observation: Array) -> bool:
    return bool(observation.dtype == np.uint8 and observation.ndim == 3)
