"""Prints the frames per second of the Atari denoiser in plain PyTorch, on one thread.

PyPI has no DIAMOND. This is a network of its shapes, with random weights, run three times a frame,
without the sampler's few operations around it. The best of several batches and layouts counts.
"""

import json
from collections.abc import Callable
from functools import partial

import torch
from timing import seconds
from torch import Tensor, nn
from torch.nn.functional import group_norm, interpolate, scaled_dot_product_attention, silu

SIDE, WIDTH, CONDITION, LEVELS, DEPTH = 64, 64, 256, 4, 2
FRAMES, ACTIONS, STEPS = 4, 3, 3
Block = Callable[[Tensor, Tensor], Tensor]


class Denoiser:
    def __init__(self) -> None:
        self.parts = nn.ModuleList()
        self.embed = self.own(nn.Embedding(ACTIONS, CONDITION // FRAMES))
        self.frequencies = torch.randn(CONDITION // 2)
        self.condition = [self.own(nn.Linear(CONDITION, CONDITION)) for _ in range(2)]
        self.first = self.conv(3 * FRAMES + 3, WIDTH)
        self.shrink = [self.conv(WIDTH, WIDTH, stride=2) for _ in range(LEVELS - 1)]
        self.down = [[self.block(WIDTH) for _ in range(DEPTH)] for _ in range(LEVELS)]
        self.middle = [(self.block(WIDTH), self.attention()) for _ in range(2)]
        self.enlarge = [self.conv(WIDTH, WIDTH) for _ in range(LEVELS - 1)]
        self.up = [[self.block(2 * WIDTH) for _ in range(DEPTH + 1)] for _ in range(LEVELS)]
        self.norm = self.own(nn.GroupNorm(WIDTH // 32, WIDTH))
        self.last = self.conv(WIDTH, 3)

    def own(self, part: nn.Module) -> nn.Module:
        self.parts.append(part)
        return part

    def conv(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
        return self.own(nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2))

    def stage(self, inputs: int) -> Block:
        modulate, conv = self.own(nn.Linear(CONDITION, 2 * inputs)), self.conv(inputs, WIDTH)

        def run(x: Tensor, condition: Tensor) -> Tensor:
            scale, shift = modulate(condition)[..., None, None].chunk(2, 1)
            return conv(silu(group_norm(x, inputs // 32).mul_(1 + scale).add_(shift), inplace=True))

        return run

    def block(self, inputs: int) -> Block:
        first, second = self.stage(inputs), self.stage(WIDTH)
        around = nn.Identity() if inputs == WIDTH else self.conv(inputs, WIDTH, 1)
        return lambda x, condition: second(first(x, condition), condition).add_(around(x))

    def attention(self) -> Callable[[Tensor], Tensor]:
        norm = self.own(nn.GroupNorm(WIDTH // 32, WIDTH))
        split, join = self.conv(WIDTH, 3 * WIDTH, 1), self.conv(WIDTH, WIDTH, 1)

        def run(x: Tensor) -> Tensor:
            x = norm(x)
            heads = split(x).reshape(len(x), 3, WIDTH // 8, 8, -1).mT.contiguous().unbind(1)
            return x + join(scaled_dot_product_attention(*heads).mT.reshape(x.shape))

        return run

    def __call__(self, x: Tensor, level: Tensor, actions: Tensor) -> Tensor:
        angles = level[:, None] * self.frequencies
        condition = torch.cat([angles.cos(), angles.sin()], 1) + self.embed(actions).flatten(1)
        condition = self.condition[1](silu(self.condition[0](condition)))
        skips = []
        for resample, blocks in zip([self.first, *self.shrink], self.down, strict=True):
            skips.append(x := resample(x))
            for block in blocks:
                skips.append(x := block(x, condition))
        for block, attend in self.middle:
            x = attend(block(x, condition))
        for index, blocks in enumerate(self.up):
            if index > 0:
                x = self.enlarge[index - 1](interpolate(x, scale_factor=2))
            for block in blocks:
                x = block(torch.cat([x, skips.pop()], 1), condition)
        return self.last(silu(self.norm(x)))


def main() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    model = Denoiser()
    rates = {}
    for layout in (torch.contiguous_format, torch.channels_last):
        model.parts.to(memory_format=layout)
        for batch in (1, 4, 32):
            x = torch.randn(batch, 3 * FRAMES + 3, SIDE, SIDE).contiguous(memory_format=layout)
            step = partial(model, x, torch.randn(batch), torch.randint(ACTIONS, (batch, FRAMES)))
            with torch.inference_mode():
                rates[f"{layout}, batch of {batch}"] = batch / (STEPS * seconds(step))
    parameters = sum(weight.numel() for weight in model.parts.parameters()) + len(model.frequencies)
    best = max(rates.values())
    print(json.dumps({"frames_per_second": best, "parameters": parameters, "settings": rates}))


if __name__ == "__main__":
    main()
