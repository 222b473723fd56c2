"""Writes an exported program as an EncoderGraph."""

import copy
import operator
from typing import Any

import torch

from dreamweir._encoders.capture import DETACH, READS_VALUES, arguments_of, name_of
from dreamweir._encoders.refusal import RefusalError, refuse_call
from dreamweir._protocol import data_type_of, v1

# No call changes a value, so a copy is as good as the original.
_COPIES = {"alias", "clone", "lift_fresh_copy"}
# `view` depends on strides, which differ between devices, and `squeeze` on the number of rows.
_RESHAPES = {
    "_unsafe_view",
    "reshape",
    "squeeze",
    "squeeze.dim",
    "squeeze.dims",
    "unsqueeze",
    "view",
}
_UNWRITTEN = {"empty.memory_format", "empty_like", "empty_permuted", "empty_strided"}
# Each of these becomes an operator with only its first result, and with some more arguments.
_SIMPLER: dict[str, tuple[str, dict[str, Any]]] = {
    "_native_batch_norm_legit_no_training": (
        "batch_norm",
        {"training": False, "cudnn_enabled": True},
    ),
    "max_pool2d_with_indices": ("max_pool2d", {}),
    "max_pool3d_with_indices": ("max_pool3d", {}),
}
_PLACEMENT = {"device", "layout", "memory_format", "non_blocking", "pin_memory"}
_STORED_TYPES = torch.uint8, torch.int32, torch.int64, torch.float32, torch.float64
_FIXED_CALLS = "A graph makes the same calls for any batch, with sizes in proportion to its rows"


def overload_named(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


class Graph:
    """Has the calls that a program's outputs depend on. `message` lacks inputs and losses."""

    def __init__(self, program: Any, operators: set[str]) -> None:
        self.message = v1.EncoderGraph()
        self.weights: list[Any] = []
        self._operators = operators
        self._nodes: list[Any] = []  # The origin of each call.
        self._values: list[Any] = []  # Tensors without data, for their shapes and types.
        self._results: dict[Any, list[int]] = {}

        nodes = list(program.graph.nodes)
        outputs = _users_outputs(program)
        needed = _ancestors(outputs)
        for node in nodes:
            if node.name in program.graph_signature.user_inputs:
                self._results[node] = self._number([node.meta["val"]])
        self._add_weights(program, [node for node in nodes if node in needed])
        for node in nodes:
            if node in needed and node.op == "call_function":
                self._results[node] = self._translate(node)
        self.outputs = [self._results[node][0] for node in outputs]
        self.message.features = self.outputs[0]
        self.message.feature_count = self._values[self.outputs[0]].shape[1]

    def generalize(self, larger: "Graph", rows: int) -> None:
        """Makes this graph of so many `rows` fit any number, given the graph of one more."""
        pairs = zip(self.message.calls, larger.message.calls, self._nodes, strict=False)
        for call, other, node in pairs:
            for name, argument in call.arguments.items():
                grown = _integers(other.arguments[name])
                for own, more in zip(_integers(argument), grown, strict=False):
                    own.per_row = more.constant - own.constant
                    own.constant -= rows * own.per_row
                    more.CopyFrom(own)
            if call != other:
                raise refuse_call(node, "depends on the size of the batch", _FIXED_CALLS)
        if self.message != larger.message:
            raise RefusalError(
                f"its calls or its constants depend on the size of the batch. {_FIXED_CALLS}"
            )
        self._check_features_keep_their_rows(larger)

    def check_predicts(self, actual: "Graph", rows: int) -> None:
        """Refuses this generalized graph unless, for so many `rows`, it is the `actual` one."""
        pairs = zip(self.message.calls, actual.message.calls, self._nodes, strict=False)
        for call, other, node in pairs:
            predicted = copy.deepcopy(call)
            for argument in predicted.arguments.values():
                for integer in _integers(argument):
                    integer.constant += rows * integer.per_row
                    integer.per_row = 0
            if predicted != other:
                raise refuse_call(node, "depends on the size of the batch", _FIXED_CALLS)

    def estimate_bytes(self, learning: set[str]) -> int:
        """Returns the size of what a backward pass needs, plus that of a few more values."""
        first = self._first_result() - len(self.weights)
        kept = {first + i for i, one in enumerate(self.message.weights) if one.name in learning}
        total = largest = 0
        for call, _, results in self._steps():
            size = sum(self._values[one].numel() * self._values[one].itemsize for one in results)
            largest = max(largest, size)
            if call.name != "detach" and kept & reads_of(call):
                kept.update(results)
                total += size * (call.name not in ("reshape", "permute", "expand"))
        return total + 3 * largest

    def _first_result(self) -> int:
        return len(self._values) - sum(call.results for call in self.message.calls)

    def _steps(self) -> list[tuple["v1.AtenCall", Any, range]]:
        steps, first = [], self._first_result()
        for call, node in zip(self.message.calls, self._nodes, strict=True):
            steps.append((call, node, range(first, first + call.results)))
            first += call.results
        return steps

    def _check_features_keep_their_rows(self, larger: "Graph") -> None:
        growing_axes = [
            sum(one != other for one, other in zip(own.shape, more.shape, strict=True))
            for own, more in zip(self._values, larger._values, strict=True)
        ]
        needed, mixing = {self.message.features}, None
        for call, node, results in reversed(self._steps()):
            if needed.intersection(results):
                needed |= reads_of(call)
                reads_rows = any(growing_axes[value] for value in reads_of(call))
                if reads_rows and growing_axes[results[0]] != 1:
                    mixing = node
        if mixing is not None:
            raise refuse_call(
                mixing,
                "mixes the observations of a batch, which differs between actors and learners",
                "Each row's features must depend on that row alone",
            )

    def _number(self, values: list[Any]) -> list[int]:
        self._values += values
        return list(range(len(self._values) - len(values), len(self._values)))

    def _add_weights(self, program: Any, nodes: list[Any]) -> None:
        signature = program.graph_signature
        named = {**signature.inputs_to_parameters, **signature.inputs_to_buffers}
        constants = signature.inputs_to_lifted_tensor_constants
        places: dict[Any, list[int]] = {}  # Layers may share a parameter.
        own = [node for node in nodes if node.name in named or node.name in constants]
        for node in own:
            key = named.get(node.name) or constants[node.name]
            tensor = program.state_dict.get(key, program.constants.get(key))
            place = tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype
            if place not in places:
                is_named = key in program.state_dict
                name = key.removeprefix("module.") if is_named else f"constant-{len(places)}"
                places[place] = self._add_weight(name, tensor)
            self._results[node] = places[place]
        for node in own:
            (value,) = self._results[node]
            if self._values[value].dtype != (dtype := node.meta["val"].dtype):
                arguments = {"self": node, "dtype": dtype}
                self._results[node] = self._add_call(node, "_to_copy", arguments)

    def _add_weight(self, name: str, tensor: Any) -> list[int]:
        if tensor.requires_grad and tensor.dtype != torch.float32:
            raise RefusalError(
                f"its parameter {name} is {tensor.dtype}, and must be float32. For less precision, "
                "set learners.precision"
            )
        stored = tensor.detach()
        if stored.dtype not in _STORED_TYPES:
            stored = stored.to(torch.float32 if stored.is_floating_point() else torch.int32)
        if stored.isnan().any():
            raise RefusalError(f"its weight {name} has NaN")
        # A run takes an infinite weight for divergence, and a mask works as well without.
        self.weights.append(stored.nan_to_num())
        weight = self.message.weights.add(name=name)
        weight.type.data_type = data_type_of(stored.numpy().dtype)
        weight.type.shape.extend(stored.shape)
        return self._number([stored])

    def _translate(self, node: Any) -> list[int]:
        if node.target is operator.getitem:
            source, index = node.args
            if index >= len(self._results[source]):
                raise refuse_call(source, "is supported only for its first result", "")
            return [self._results[source][index]]
        name = "detach" if node.target is DETACH else name_of(node.target)
        values = _values_of(node)
        if not all(
            torch.is_tensor(one) and all(type(n) is int for n in one.shape) for one in values
        ):
            raise refuse_call(node, "gives a number or a shape that depends on data", READS_VALUES)
        if name in _COPIES:
            return self._results[node.args[0]]
        shape = list(values[0].shape)
        if name in _RESHAPES:
            return self._add_call(node, "reshape", {"self": node.args[0], "shape": shape})
        if name in _UNWRITTEN:
            arguments = {"size": shape, "fill_value": 0, "dtype": values[0].dtype}
            return self._add_call(node, "full", arguments)
        if name in _SIMPLER:
            simpler, more = _SIMPLER[name]
            return self._add_call(node, simpler, arguments_of(node) | more, results=1)
        if name not in self._operators:
            if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
                raise refuse_call(node, "is random", "An encoder's features must be repeatable")
            raise refuse_call(
                node,
                "is not among the operators that an encoder may call",
                "Write it with others; docs/encoders.md lists them",
            )
        return self._add_call(node, name, arguments_of(node))

    def _add_call(
        self, node: Any, name: str, arguments: dict[str, Any], results: int | None = None
    ) -> list[int]:
        values = _values_of(node)[:results]
        call = self.message.calls.add(name=name, results=len(values))
        for parameter in overload_named(name)._schema.arguments:
            if parameter.name in arguments and parameter.name not in _PLACEMENT:
                given = arguments[parameter.name]
                self._put(given, str(parameter.type), call.arguments[parameter.name])
        self._nodes.append(node)
        return self._number(values)

    def _put(self, given: Any, kind: str, argument: "v1.AtenArgument") -> None:
        """`kind` is the parameter's type, such as Optional[List[int]]."""
        if given is None:
            return
        items = given if isinstance(given, list | tuple) else [given]
        if "List" in kind and "Tensor" in kind:
            argument.values.items.extend(
                -1 if one is None else self._results[one][0] for one in items
            )
        elif "List" in kind and "float" in kind:
            argument.reals.items.extend(items)
        elif "List" in kind:
            argument.integers.SetInParent()
            for item in items:
                argument.integers.items.add(constant=item)
        elif isinstance(given, torch.fx.Node):
            argument.value = self._results[given][0]
        elif isinstance(given, torch.dtype):
            argument.dtype = str(given).removeprefix("torch.")
        elif isinstance(given, str):
            argument.text = given
        elif isinstance(given, bool) or "bool" in kind:
            argument.flag = bool(given)
        elif isinstance(given, float) or "float" in kind:
            argument.real = given
        else:
            argument.integer.constant = given


def reads_of(call: "v1.AtenCall") -> set[int]:
    single = {one.value for one in call.arguments.values() if one.HasField("value")}
    return single.union(*(one.values.items for one in call.arguments.values())) - {-1}


def _integers(argument: "v1.AtenArgument") -> list[Any]:
    return [argument.integer] if argument.HasField("integer") else list(argument.integers.items)


def _values_of(node: Any) -> list[Any]:
    value = node.meta.get("val")
    return list(value) if isinstance(value, list | tuple) else [value]


def _users_outputs(program: Any) -> list[Any]:
    outputs = list(program.graph.output_node().args[0])
    for node, spec in zip(outputs, program.graph_signature.output_specs, strict=True):
        if spec.kind.name != "USER_OUTPUT":
            raise refuse_call(
                node,
                f"changes {str(spec.target).removeprefix('module.')}",
                "Only the optimizer may change an encoder, since every process has its own copy",
            )
    return outputs


def _ancestors(outputs: list[Any]) -> set[Any]:
    found, waiting = set(outputs), list(outputs)
    while waiting:
        new = set(waiting.pop().all_input_nodes) - found
        found |= new
        waiting += new
    return found
