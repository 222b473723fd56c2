"""The built-in encoders, as a user would write them in PyTorch. Their inputs have channels last."""

import itertools
from typing import Any

import torch
from torch import nn

EPS = 1e-4


class Vectors(nn.Module):  # type: ignore[misc]
    def __init__(self, space: Any, layers: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for inputs in (*space.shape, *[64] * (layers - 1)):
            self.layers.extend([nn.Linear(inputs, 64), nn.RMSNorm(64, EPS), nn.SiLU()])

    def forward(self, vectors: Any) -> Any:
        return self.layers(vectors.sign() * vectors.abs().log1p())


class Nature(nn.Module):  # type: ignore[misc]
    def __init__(self, space: Any) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for stage in ((space.shape[2], 32, 8, 4), (32, 64, 4, 2), (64, 64, 3, 1)):
            self.layers.extend([nn.Conv2d(*stage), nn.ReLU()])
        self.layers.extend([nn.Flatten(), nn.LazyLinear(512), nn.ReLU()])

    def forward(self, images: Any) -> Any:
        return self.layers(images.permute(0, 3, 1, 2) / 255)


class DreamerImages(nn.Module):  # type: ignore[misc]
    def __init__(self, space: Any) -> None:
        super().__init__()
        depths = space.shape[2], 32, 48, 64, 64
        self.convolutions = nn.ModuleList(
            nn.Conv2d(*pair, 5, padding=2) for pair in itertools.pairwise(depths)
        )
        self.norms = nn.ModuleList(nn.RMSNorm(depth, EPS) for depth in depths[1:])

    def forward(self, images: Any) -> Any:
        x = images / 255 - 0.5
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            x = torch.max_pool2d(convolution(x.permute(0, 3, 1, 2)), 2).permute(0, 2, 3, 1)
            x = nn.functional.silu(norm(x))
        return x.flatten(1)


def two_layers(space: Any) -> Any:
    return Vectors(space, 2)


def three_layers(space: Any) -> Any:
    return Vectors(space, 3)
