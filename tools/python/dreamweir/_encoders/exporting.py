"""Makes a user's module, exports it, and checks that the graph computes what the module does."""

import random
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from dreamweir._arrays import Arrays
from dreamweir._encoders.capture import capture
from dreamweir._encoders.graph import Graph
from dreamweir._encoders.observations import Column, columns_of, observation_space
from dreamweir._encoders.refusal import RefusalError
from dreamweir._encoders.verification import check_rows_are_separate, verify
from dreamweir._envs.layout import nest
from dreamweir._protocol import put_array, v1

_LOSS_NAME = re.compile(r"[A-Za-z0-9_./-]{1,100}")
_MANY_ROWS = 4099  # A size such as min(len(x), 256) shows only with that many.
_RETURNS = "forward must return features, or features and a dictionary of losses"


class OnColumns(torch.nn.Module):  # type: ignore[misc]
    """Takes the columns, and returns the features and then each row's losses, sorted by name."""

    def __init__(self, module: Any, columns: list[Column]) -> None:
        super().__init__()
        self.module = module
        self._columns = columns
        self.loss_names: list[str] = []

    def examples(self, rows: int) -> tuple[Any, ...]:
        return tuple(column.example(rows) for column in self._columns)

    def vary(self, inputs: tuple[Any, ...]) -> list[Any]:
        return [column.vary(one) for column, one in zip(self._columns, inputs, strict=True)]

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        features, losses = self.ask_module(inputs)
        rows = inputs[0].shape[0]
        return (
            features.reshape(rows, -1).float(),
            *(_for_each_row(name, losses[name], rows) for name in sorted(losses)),
        )

    def ask_module(self, inputs: tuple[Any, ...]) -> tuple[Any, Mapping[str, Any]]:
        pairs = zip(self._columns, inputs, strict=True)
        result = self.module(nest([(own.leaf.path, own.restore(one)) for own, one in pairs]))
        has_losses = isinstance(result, tuple) and len(result) == 2
        features, losses = result if has_losses else (result, {})
        if not torch.is_tensor(features) or not isinstance(losses, Mapping):
            parts = map(type, result if isinstance(result, tuple) else [result])
            raise RefusalError(f"{_RETURNS}, not {', '.join(part.__name__ for part in parts)}")
        rows = inputs[0].shape[0]
        if features.shape[:1] != (rows,) or not features.numel():
            raise RefusalError(
                f"the features of {rows} observations must have the shape ({rows}, count), not "
                f"{tuple(features.shape)}"
            )
        return features, losses


def _for_each_row(name: Any, loss: Any, rows: int) -> Any:
    if not isinstance(name, str) or not _LOSS_NAME.fullmatch(name):
        raise RefusalError(f"a loss's name may have letters, digits and _./-, so not {name!r}")
    if not torch.is_tensor(loss) or (loss.numel() != 1 and loss.shape[:1] != (rows,)):
        raise RefusalError(
            f"the loss {name} must be a tensor: one number, or a row for each observation"
        )
    return loss.float().reshape(rows if loss.numel() > 1 else 1, -1).mean(1).expand(rows)


def _make_module(factory: Callable[..., Any], columns: list[Column], seed: int) -> OnColumns:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.manual_seed(seed)
    module = factory(observation_space(columns))
    if not isinstance(module, torch.nn.Module):
        raise RefusalError(f"it must make a torch.nn.Module, but made {type(module).__name__}")
    wrapped = OnColumns(module.cpu(), columns)
    # This also gives lazy layers their weights, and shows the module's own errors as they are.
    wrapped.loss_names = sorted(wrapped.ask_module(wrapped.examples(2))[1], key=str)
    return wrapped


@torch.enable_grad()  # type: ignore[untyped-decorator]
def export_encoder(factory: Callable[..., Any], request: "v1.EncoderRequest") -> Arrays:
    """Returns the arrays of an encoder.safetensors: the graph, and its weights by name."""
    columns = columns_of(request)
    module = _make_module(factory, columns, request.seed)
    operators = set(request.operators)
    # Two exports with fixed sizes, unlike a symbolic one, allow len(x) and int(x.size(0)).
    graph, larger = (
        Graph(capture(module, module.examples(rows), operators), operators) for rows in (2, 3)
    )
    graph.generalize(larger, rows=2)
    many = tuple(one.expand(_MANY_ROWS, *one.shape[1:]) for one in module.examples(1))
    graph.check_predicts(Graph(capture(module, many, operators), operators), _MANY_ROWS)
    message = graph.message
    for column in columns:
        put_array(column.examples[0], message.inputs.add(name=column.leaf.name).example)
    message.losses.update(zip(module.loss_names, graph.outputs[1:], strict=True))
    check_rows_are_separate(module)
    learning = verify(graph, module)
    arrays = {}
    for weight, tensor in zip(message.weights, graph.weights, strict=True):
        weight.trainable = weight.name in learning
        arrays[weight.name] = tensor.detach().contiguous().numpy()
    message.bytes_per_row = graph.estimate_bytes(learning) // 2
    return arrays | {"graphs/encoder": np.frombuffer(message.SerializeToString(), np.uint8)}
