"""Runs torch.export on a module, and rewrites its calls as the allowed operators."""

import logging
import operator
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.utils._python_dispatch import TorchDispatchMode

from dreamweir._encoders.refusal import LineRecorder, RefusalError, refuse_call, refuse_error

aten = torch.ops.aten

READS_VALUES = (
    "A graph makes the same calls for all data; choose with torch.where or a mask instead"
)


# Rewriting would drop `detach` and torch.no_grad(), so this takes their place until it is done.
@torch.library.custom_op("dreamweir::detach", mutates_args=(), schema="(Tensor self) -> Tensor")  # type: ignore[untyped-decorator]
def _detach(self: Any) -> Any:
    return self.clone()


_detach.register_fake(torch.empty_like)
DETACH = torch.ops.dreamweir.detach.default


def arguments_of(node: Any) -> dict[str, Any]:
    names = [parameter.name for parameter in node.target._schema.arguments]
    return dict(zip(names, node.args, strict=False)) | dict(node.kwargs)


def name_of(overload: Any) -> str:
    """Returns a name such as add.Tensor, or the whole of one that is not of ATen."""
    return str(overload).removeprefix("aten.").removesuffix(".default")


def capture(module: Any, inputs: tuple[Any, ...], operators: set[str]) -> Any:
    """Returns an ExportedProgram without any call in place."""
    logging.getLogger("torch").setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with LineRecorder():
                program = torch.export.export(module, inputs, strict=False)
            for node in _calls(program.graph_module):
                _check_has_no_training_mode(node)
            _mark_detached(program.graph_module)
            return program.run_decompositions(_rewritings(operators))
    except GuardOnDataDependentSymNode as error:
        fault = "its control flow or a shape depends on a tensor's value, through aten.item"
        raise refuse_error(error, fault, READS_VALUES) from None
    except RefusalError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise refuse_error(error, "torch.export cannot follow it", reason) from None


def _calls(root: Any) -> Iterator[Any]:
    for part in root.modules():
        if isinstance(part, torch.fx.GraphModule):
            yield from (node for node in list(part.graph.nodes) if node.op == "call_function")


def _check_has_no_training_mode(node: Any) -> None:
    if not isinstance(node.target, torch._ops.OpOverload):
        return
    name, given = name_of(node.target), arguments_of(node)
    if "batch_norm" in name and given.get("training"):
        raise refuse_call(
            node,
            "uses the statistics of the batch, which differ between actors and learners",
            "Use GroupNorm or LayerNorm, or for a pretrained network call .eval() on it",
        )
    drops = "dropout" in name and given.get("train") and given.get("p")
    if drops or given.get("dropout_p") or (given.get("train") and given.get("dropout")):
        raise refuse_call(
            node,
            "is dropout, with which actors and learners would compute different policies",
            "Set its rate to 0, or call .eval() on the module",
        )


def _mark_detached(root: Any) -> None:
    for node in _calls(root):
        if node.target is aten.detach.default:
            node.target = DETACH
        elif node.target is torch.ops.higher_order.wrap_with_set_grad_enabled and not node.args[0]:
            for result in list(node.users):
                if result.target is operator.getitem and torch.is_tensor(result.meta.get("val")):
                    with node.graph.inserting_after(result):
                        detached = node.graph.call_function(DETACH, (result,))
                    detached.meta = dict(result.meta)
                    result.replace_all_uses_with(detached)
                    detached.args = (result,)
    for part in root.modules():
        if isinstance(part, torch.fx.GraphModule):
            part.recompile()


def _rewritings(operators: set[str]) -> dict[Any, Callable[..., Any]]:
    usual = torch.export.default_decompositions().materialize()
    kept = operators | {"_native_batch_norm_legit_no_training"}
    # Graph does its own reshaping, and a call that may return its argument cannot be kept.
    kept -= {"reshape", "detach", "batch_norm"}
    return {op: rewrite for op, rewrite in usual.items() if name_of(op) not in kept} | {
        aten.adaptive_max_pool2d.default: _adaptive_max_pool,
        aten.copy.default: _copy,
        aten.index_put.default: _put_where,
        aten.instance_norm.default: _instance_norm,
        aten.select_scatter.default: _select_scatter,
        aten.sort.default: _stable_sort,
        aten.topk.default: _top_k,
    }


def _adaptive_max_pool(images: Any, size: list[int]) -> Any:
    (height, spare_rows), (width, spare_columns) = map(divmod, images.shape[-2:], size)
    if spare_rows or spare_columns:
        return NotImplemented
    return aten.max_pool2d_with_indices(images, [height, width])


def _copy(self: Any, src: Any, non_blocking: bool = False) -> Any:
    return src.to(self.dtype).expand_as(self).clone(memory_format=torch.contiguous_format)


def _put_where(self: Any, indices: list[Any], values: Any, accumulate: bool = False) -> Any:
    """Rewrites x[mask] = number."""
    mask = indices[0]
    if len(indices) > 1 or mask.dtype != torch.bool or values.numel() > 1 or accumulate:
        return NotImplemented
    mask = mask.reshape(*mask.shape, *[1] * (self.dim() - mask.dim()))
    return torch.where(mask, values.reshape(()).to(self.dtype), self)


def _instance_norm(images: Any, weight: Any, bias: Any, mean: Any, *rest: Any) -> Any:
    if mean is not None:
        return NotImplemented
    return aten.group_norm(images, images.shape[1], weight, bias, eps=rest[3])


def _stable_sort(self: Any, dim: int = -1, descending: bool = False) -> Any:
    """Ties are broken in the same way on every device, and in ONNX."""
    return aten.sort.stable(self, stable=True, dim=dim, descending=descending)


def _top_k(self: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    return tuple(one.narrow(dim, 0, k) for one in _stable_sort(self, dim, largest))


class StableTies(TorchDispatchMode):  # type: ignore[misc]
    """Makes a module's `topk` break ties as its graph does. PyTorch leaves their order open."""

    def __torch_dispatch__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (_top_k if function is aten.topk.default else function)(*args, **kwargs or {})


def _select_scatter(self: Any, src: Any, dim: int, index: int) -> Any:
    index %= self.shape[dim]
    return aten.slice_scatter(self, src.unsqueeze(dim), dim, index, index + 1)
