"""Encoders as users write them, and tasks for them."""

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from torch import nn
from torch.nn import functional

aten = torch.ops.aten


class Mlp(nn.Module):
    """Also learns to reconstruct its input."""

    def __init__(self, space, width=32):
        super().__init__()
        (count,) = space.shape
        self.layers = nn.Sequential(nn.Linear(count, width), nn.LayerNorm(width), nn.GELU())
        self.decoder = nn.Linear(width, count)

    def forward(self, observations):
        features = self.layers(observations)
        return features, {"reconstruction": 0.1 * (self.decoder(features) - observations) ** 2}


def with_large_layer(space):
    """Has more weights than fit into one request."""
    module = Mlp(space)
    module.layers.append(nn.Linear(32, 2100).requires_grad_(False))
    module.layers.append(nn.Linear(2100, 2100).requires_grad_(False))
    module.layers.append(nn.Linear(2100, 32))
    return module


class Block(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.first, self.second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))
        self.norm = nn.GroupNorm(2, channels)

    def forward(self, x):
        return x + self.second(self.norm(self.first(x)).relu_())


class ResidualCnn(nn.Module):
    """Its first layer is frozen, with a batch norm as a pretrained network has."""

    def __init__(self, space):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(space.shape[0], 8, 2, 2), nn.BatchNorm2d(8))
        self.stem[1].running_var.uniform_(0.02, 0.1)
        self.stem.eval().requires_grad_(False)
        self.blocks = nn.Sequential(Block(8), nn.MaxPool2d(2), nn.Flatten(), nn.LazyLinear(32))

    def forward(self, images):
        return self.blocks(self.stem(images / 255)).tanh()


class EntityAttention(nn.Module):
    def __init__(self, space, width=16):
        super().__init__()
        self.embed = nn.Linear(space["entities"].shape[-1], width)
        self.goal = nn.Embedding(space["goal"].n, width)
        self.layer = nn.TransformerEncoderLayer(width, 2, 32, dropout=0, batch_first=True)

    def forward(self, observations):
        tokens = torch.cat(
            [self.goal(observations["goal"])[:, None], self.embed(observations["entities"])], 1
        )
        absent = functional.pad(observations["present"] == 0, (1, 0))
        return self.layer(tokens, src_key_padding_mask=absent)[:, 0].view(len(tokens), -1)


class Guess(gymnasium.Env):
    """Each episode is one question, whose right answer earns 1."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.answer = int(self.np_random.integers(self.action_space.n))
        self.question = self.ask()
        return self.question, {}

    def step(self, action):
        return self.question, float(action == self.answer), True, False, {}


class Quadrant(Guess):
    """Where is the bright square?"""

    observation_space = spaces.Box(0, 255, (3, 8, 8), np.uint8)
    action_space = spaces.Discrete(4)

    def ask(self):
        image = self.np_random.integers(0, 60, (3, 8, 8)).astype(np.uint8)
        y, x = 4 * np.array(divmod(self.answer, 2)) + self.np_random.integers(3, size=2)
        image[:, y : y + 2, x : x + 2] = 255
        return image


class Entities(Guess):
    """On which side is the one present entity of the goal's kind? The absent ones mislead."""

    observation_space = spaces.Dict(
        entities=spaces.Box(-1, 1, (4, 3)), present=spaces.MultiBinary(4), goal=spaces.Discrete(2)
    )
    action_space = spaces.Discrete(2)

    def ask(self):
        goal, side = int(self.np_random.integers(2)), 2 * self.answer - 1
        kinds = np.eye(2)[[goal, goal, 1 - goal, 1 - goal]]
        sides = [side, -side, *self.np_random.choice([-1, 1], 2)]
        present = np.int8([1, 0, 1, self.np_random.integers(2)])
        order = self.np_random.permutation(4)
        return {
            "entities": np.float32(np.c_[kinds, sides])[order],
            "present": present[order],
            "goal": goal,
        }


class Echo(nn.Module):
    """Keeps what it is given, and has a weight for each number of it."""

    def __init__(self, space):
        super().__init__()
        self.space = space
        self.layer = nn.LazyLinear(5)

    def forward(self, observations):
        self.seen = getattr(self, "seen", observations)
        leaves = torch.utils._pytree.tree_leaves(observations)
        flat = torch.cat([one.reshape(len(one), -1).float() for one in leaves], 1)
        return self.layer(flat.sign() * flat.abs().log1p())


class Everything(nn.Module):
    """Calls each operator that a graph may have, on an image, and has features for each result."""

    def __init__(self, space):
        super().__init__()
        self.first = nn.Conv2d(space.shape[0], 4, 3, stride=2, padding=1)
        self.up = nn.ConvTranspose2d(4, 2, 3, stride=2, output_padding=1, groups=2)
        self.same = nn.Conv1d(4, 2, 4, padding="same", dilation=2, padding_mode="reflect")
        self.norms = nn.ModuleList(
            [
                nn.BatchNorm2d(4).eval(),
                nn.GroupNorm(2, 4),
                nn.InstanceNorm2d(4, affine=True),
                nn.LayerNorm([8, 8]),
                nn.RMSNorm(8),
                nn.PReLU(4),
            ]
        )
        self.norms[0].running_mean.normal_()
        self.norms[0].running_var.uniform_(0.5, 2)
        self.table, self.gru = nn.Embedding(8, 3), nn.GRU(8, 3, batch_first=True)
        self.layer, self.tied = nn.Linear(8, 8), nn.Linear(8, 8)
        self.tied.weight = self.layer.weight
        self.gain = nn.Parameter(torch.tensor(0.7))
        self.register_buffer("causal", torch.full((4, 4), -torch.inf).triu(1))
        self.register_buffer("chosen", torch.tensor([True, False] * 4), persistent=False)
        self.readers = nn.ModuleList()

    def forward(self, images):
        maps = self.first(images / 128 - 1)
        x = maps.mean(2) * 3
        results = [*self.elements(x), *self.axes(x), *self.shapes(x, maps), *self.layers(x, maps)]
        while len(self.readers) < len(results):
            self.readers.append(nn.LazyLinear(1))
        flat = (one.reshape(len(x), -1).float() for one in results)
        features = torch.cat([read(one) for read, one in zip(self.readers, flat, strict=True)], 1)
        with torch.no_grad():
            target = self.layer(x)
        losses = {
            "spread": -(x - x.mean(0)).square().sum() / len(x),
            "copy": (self.tied(x * 2) - target).square(),
        }
        return features.tanh() / 4, losses

    def elements(self, x):
        y, small, whole = x.flip(1), x.tanh() * 0.9, (x * 3).long()
        for name in [
            "abs",
            "atan",
            "ceil",
            "cos",
            "erf",
            "floor",
            "neg",
            "relu",
            "round",
            "sigmoid",
            "sign",
            "sin",
            "tanh",
            "trunc",
        ]:
            yield getattr(x, name)()
        for name in ["acos", "asin", "cosh", "exp", "expm1", "log1p", "sinh", "tan"]:
            yield getattr(small, name)()
        for name in ["log", "log10", "log2", "reciprocal", "rsqrt", "sqrt"]:
            yield getattr(small + 1.2, name)()
        for name in [
            "elu",
            "selu",
            "gelu",
            "hardtanh",
            "leaky_relu",
            "silu",
            "softplus",
            "mish",
            "hardswish",
        ]:
            yield getattr(functional, name)(x)
        yield from (functional.gelu(x, approximate="tanh"), functional.softplus(x, 3, 1))
        yield from (x.detach().log().isnan(), (1 / whole).isinf(), x * self.gain + x.detach() * y)
        yield from (x + y, x - y, 2 - x, x * y, x / (y * y + 1), x.add(y, alpha=3), x % 0.7)
        yield from (op.Scalar(x, 1.5) for op in (aten.add, aten.sub, aten.mul, aten.div))
        yield from (
            whole // 2,
            whole % 3,
            whole % (whole.abs() + 2),
            x.detach().div(0.3, rounding_mode="trunc"),
        )
        yield from (
            aten.div.Scalar_mode(whole, -2, rounding_mode="trunc"),
            2**small,
            x**3,
            (small + 1) ** y,
        )
        yield from (
            x.atan2(y),
            x.fmod(small.detach() + 1.5),
            x.maximum(y),
            x.minimum(y),
            x.clamp(-0.2, 0.3),
            x.clamp(min=y),
        )
        yield from (
            (whole * 0.1) // 0.1,
            small.double().atan2(y.double()).erf(),
            (x > 0).float().topk(4)[1],
        )
        yield from (x.where(self.chosen, y), x.masked_fill(y > 0, 2))
        for name in ["eq", "ne", "lt", "le", "gt", "ge"]:
            yield from (getattr(whole, name)(1), getattr(whole, name)(whole.flip(1)))
        yield from (
            (x > 0).logical_and(whole),
            (x > 0).logical_or(whole),
            (x > 0).logical_xor(y > 0),
        )
        yield from (
            whole.logical_not(),
            ~whole,
            ~(x > 0),
            whole & 5,
            (x > 0) & (y > 0),
            whole | whole.flip(1),
            (x > 0) ^ (y > 0),
        )

    def axes(self, x):
        yield from (x.sum((1, 2)), x.mean(1), x.tanh().prod(1), x.var(2), x.std(1, correction=0))
        yield from (
            x.norm(dim=2),
            x.norm(1, 1),
            x.norm(torch.inf, 1),
            functional.normalize(x.relu(), dim=1),
        )
        yield from (
            x.amax((1, 2)),
            x.amin(1),
            *x.max(2),
            *x.min(1, keepdim=True),
            x.argmax(1),
            x.argmin(2),
        )
        weight = self.layer.weight
        yield x * (weight.max() - weight.min() + weight.mean() + (weight > 0).any())
        yield from (
            (x > 1).any(2),
            (x > 1).any((1, 2)),
            (x > -1).all(1),
            x.cumsum(2),
            x.logsumexp(1),
        )
        yield from (
            x.softmax(1),
            x.log_softmax(2),
            *x.topk(3),
            *x.sort(1, descending=True),
            x.sort(stable=True)[0],
        )

    def shapes(self, x, maps):
        best, rows = x.argmax(2), torch.arange(len(x))
        yield from (
            x.permute(0, 2, 1),
            x[:, None].expand(-1, 2, -1, -1),
            x.repeat(1, 2, 1),
            x.roll(3, 2),
        )
        yield from (
            torch.stack([x, -x], 2),
            *x.split([3, 5], 2),
            x[:, 1:, ::3],
            x[:, -1],
            x[:, :1].squeeze(),
        )
        yield from (
            functional.pad(x, (1, -2, 0, 1), value=0.5),
            x.tril(),
            x[:, [2, 0]],
            x[rows, x[:, :, 0].argmax(1)],
        )
        yield from (maps[:, :, [1, 2], [[3], [4]]], maps[:, [0, 3], :, [1, 5]].transpose(0, 1))
        yield from (
            x.index_select(2, torch.tensor([7, 0])),
            x.gather(2, best[..., None]),
            functional.one_hot(best, 8),
        )
        yield from (
            x.index_add(1, torch.tensor([0, 0, 2, 1]), x.sin(), alpha=2),
            x.scatter(2, best[..., None], 3.0),
        )
        yield from (
            x.scatter(2, best[..., None], -x[..., :1]),
            x.scatter_add(2, x.argsort()[..., :8] // 2, x.cos()),
        )
        changed = torch.empty_like(x)
        changed[:] = torch.ones(8)
        changed[:, 1], changed[:, :, 2:7:2] = x[:, 0], x[..., :3]
        changed[x > 0.5] = 2
        yield from (changed, torch.full_like(x, 2), x.int().float(), x + torch.linspace(0, 1, 8))

    def layers(self, x, maps):
        weight = self.layer.weight
        yield from (
            self.layer(x),
            x @ weight,
            x[:, 0].mm(weight),
            x.bmm(x.mT),
            x[:, 0].addmm(x[:, 1], weight, beta=2, alpha=3),
        )
        yield from (
            torch.einsum("bij,bkj->bik", x, x.cos()),
            self.up(maps),
            self.same(x),
            self.table(x.argmax(2)),
            self.gru(x)[0],
        )
        heads, attend = x[:, None], functional.scaled_dot_product_attention
        yield from (
            attend(heads, heads, heads, self.causal),
            attend(heads, heads, heads, is_causal=True),
        )
        yield attend(maps, maps, maps, maps[..., :1] > 0, scale=0.3)
        # For rows that are masked like this, PyTorch's own kernels differ in their gradients.
        yield attend(maps, maps, maps, (maps[..., :1] > 0) * torch.finfo().min).detach()
        yield from (norm(maps) for norm in self.norms)
        yield from (functional.max_pool1d(x, 2), functional.max_pool2d(maps, 3, 2, ceil_mode=True))
        yield from (
            functional.max_pool3d(maps[:, None], 2),
            functional.adaptive_max_pool2d(maps, 2),
        )
        yield from (
            functional.avg_pool2d(maps, 3, 2, 1, True, False),
            functional.adaptive_avg_pool2d(maps, (3, 5)),
        )
        yield functional.interpolate(maps, scale_factor=1.4)
        yield functional.interpolate(maps, (5, 11), mode="bilinear", align_corners=True)
        yield functional.interpolate(maps, (11, 6), mode="bicubic")
        for mode in ("bilinear", "bicubic"):
            yield functional.interpolate(maps, (3, 5), mode=mode, antialias=True)
        yield from (functional.adaptive_avg_pool2d(maps, 1), functional.adaptive_avg_pool1d(x, 1))
