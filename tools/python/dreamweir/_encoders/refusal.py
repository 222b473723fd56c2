"""Says what is wrong with a module, and at which of its author's lines."""

import functools
import itertools
import linecache
import re
import sys
import traceback
from pathlib import Path
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import get_proxy_mode

_LIBRARIES = Path(torch.__file__).parent, Path(__file__).parents[1]
_FRAME = re.compile(r'File "(.*)", line (\d+)')


class RefusalError(Exception):
    """A module that cannot work as an encoder."""


class LineRecorder(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Notes the user's line on each exported call. PyTorch notes only those in `forward`."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        tracing = get_proxy_mode()
        nodes = tracing.tracer.graph.nodes if tracing else []
        before = len(nodes)
        result = function(*args, **(kwargs or {}))
        if len(nodes) > before:
            file, line = _users_line()
            for node in itertools.islice(reversed(nodes), len(nodes) - before):
                node.meta["stack_trace"] = f'File "{file}", line {line}, in forward\n'
        return result


def users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    return [one for one in traceback.extract_tb(error.__traceback__) if _is_users(one.filename)]


def refuse_error(error: BaseException, fault: str, remedy: str) -> RefusalError:
    frames = [(one.filename, one.lineno or 0) for one in users_frames(error)]
    return RefusalError(f"{fault}{_place(frames)}{remedy}")


def refuse_call(node: Any, fault: str, remedy: str) -> RefusalError:
    """`node` is a call of an exported program, and `fault` goes on from its operator's name."""
    found = _FRAME.findall(node.meta.get("stack_trace") or "")
    frames = [(file, int(line)) for file, line in found if _is_users(file)]
    # A module that is only a list of PyTorch's layers has no line of its own.
    path, kind = [("", ""), *node.meta.get("nn_module_stack", {}).values()][-1]
    path = path.removeprefix("module").lstrip(".")
    layer = f" in the layer {path} ({kind.rpartition('.')[2]})" if path else ""
    return RefusalError(f"{node.target}{layer} {fault}{_place(frames)}{remedy}")


def _users_line() -> tuple[str, int]:
    for frame, line in traceback.walk_stack(sys._getframe()):
        if frame.f_code.co_name == "ask_module":  # The module's own frames are within this one.
            break
        if _is_users(frame.f_code.co_filename):
            return frame.f_code.co_filename, line
    return "<string>", 0


@functools.cache
def _is_users(file: str) -> bool:
    is_generated = file.startswith(("<eval_with_key", "<frozen", "<string>"))
    return not is_generated and not any(Path(file).is_relative_to(one) for one in _LIBRARIES)


def _place(frames: list[tuple[str, int]]) -> str:
    if not frames:
        return ". "
    file, line = frames[-1]
    return f", at {file}:{line}:\n    {linecache.getline(file, line).strip()}\n"
