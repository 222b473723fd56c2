"""Runs a graph beside its module, so that whatever the export has lost is refused."""

from collections.abc import Sequence
from typing import Any

import torch

from dreamweir._encoders.capture import StableTies
from dreamweir._encoders.graph import Graph, overload_named
from dreamweir._encoders.refusal import RefusalError

_MORE_ROWS = 5  # Than either export has seen.
# As a share of the largest value. Rounding stays far below it, and a lost term seldom does.
_TOLERANCE = 1e-3


def check_rows_are_separate(module: Any) -> None:
    """Finds what shapes do not show, such as a softmax over the batch."""
    inputs = module.examples(_MORE_ROWS)
    with torch.no_grad():
        together = module(*inputs)[0]
        others = zip(inputs, module.vary(inputs), strict=True)
        apart = module(*(torch.cat([one[:1], other[1:]]) for one, other in others))[0]
    if _differ(together[:1], apart[:1]):
        raise RefusalError(
            "the features of an observation depend on the others in its batch, which differs "
            "between actors and learners. Look for an operation along axis 0, or for an attention "
            "layer without batch_first=True"
        )


def verify(graph: Graph, module: Any) -> set[str]:
    """Returns the names of the weights that get a gradient."""
    inputs = module.examples(_MORE_ROWS)
    known = dict(module.module.named_parameters(remove_duplicate=False))
    names = [weight.name for weight in graph.message.weights]
    trained = [name for name in names if name in known and known[name].requires_grad]
    weights = {
        name: weight.clone().requires_grad_(name in trained)
        for name, weight in zip(names, graph.weights, strict=True)
    }
    with StableTies():
        expected = module(*inputs)
    if not all(output.isfinite().all() for output in expected):
        raise RefusalError(
            "its features or its losses are not finite for the environment's first observations"
        )
    try:
        found = _run(graph, [*inputs, *weights.values()])
        with torch.no_grad():
            alone = _run(graph, [*(one[:1] for one in inputs), *weights.values()])
    except (RuntimeError, IndexError) as error:
        raise RefusalError(f"its graph does not fit every size of batch: {error}") from None
    if any(map(_differ, [*expected, expected[0][:1]], [*found, alone[0]])):
        raise RefusalError(
            "its graph gives other results than the module. That happens if forward keeps a state, "
            "or branches on the size of the batch"
        )

    directions = [torch.randn_like(output) for output in expected]
    wanted = _gradients(expected, directions, [known[name] for name in trained])
    got = _gradients(found, directions, [weights[name] for name in trained])
    # A gradient that is zero but for rounding, like a key bias's, has no scale of its own.
    floor = _TOLERANCE * max((_largest(one) for one in wanted if one is not None), default=0)
    for name, one, other in zip(trained, wanted, got, strict=True):
        zeros = torch.zeros_like(weights[name])
        if _differ(zeros if one is None else one, zeros if other is None else other, floor):
            raise RefusalError(
                f"its graph gives {name} another gradient than the module does. A graph cannot "
                "keep the backward pass of an autograd.Function, or a hook; write it with detach()"
            )
    return {name for name, gradient in zip(trained, got, strict=True) if gradient is not None}


def _gradients(outputs: Sequence[Any], directions: list[Any], weights: list[Any]) -> Sequence[Any]:
    total: Any = sum((one * own).sum() for one, own in zip(outputs, directions, strict=True))
    if not weights or not total.requires_grad:
        return [None] * len(weights)
    return list(torch.autograd.grad(total, weights, allow_unused=True))


def _largest(tensor: Any) -> float:
    return float(tensor.detach().nan_to_num(0, 0, 0).abs().max()) if tensor.numel() else 0.0


def _differ(expected: Any, found: Any, floor: float = 1e-3) -> bool:
    tolerance = _TOLERANCE * max(_largest(expected), floor)
    is_alike = expected.shape == found.shape
    return not (is_alike and torch.allclose(expected, found, 0, tolerance, equal_nan=True))


def _run(graph: Graph, values: list[Any]) -> list[Any]:
    rows = len(values[0])

    def read(argument: Any) -> Any:
        kind = argument.WhichOneof("kind")
        given: Any = kind and getattr(argument, kind)
        match kind:
            case "value":
                return values[given]
            case "values":
                return [None if one < 0 else values[one] for one in given.items]
            case "integer":
                return given.constant + given.per_row * rows
            case "integers":
                return [one.constant + one.per_row * rows for one in given.items]
            case "reals":
                return list(given.items)
            case "dtype":
                return getattr(torch, given)
        return given

    for call in graph.message.calls:
        arguments = {name: read(argument) for name, argument in call.arguments.items()}
        results = overload_named(call.name)(**arguments)
        values += results if isinstance(results, list | tuple) else [results]
    return [values[output] for output in graph.outputs]
