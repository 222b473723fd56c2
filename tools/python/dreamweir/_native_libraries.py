"""Finds torch's libraries for the programs of the wheel, without importing torch.

The programs find the wheel's own libraries by their run path, and also those of a torch that is
installed beside this package. A torch anywhere else has to be named in LD_LIBRARY_PATH.
"""

import importlib.util
import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from dreamweir._errors import DreamweirError

_NATIVE = Path(__file__).resolve().parent / "_native"


class _TorchBuild(NamedTuple):
    version: str
    cuda: str | None

    def series(self) -> str:
        """Returns what must be equal for a program to run with another build's libraries."""
        minor = ".".join(self.version.split(".")[:2])
        device = f"for CUDA {self.cuda.split('.')[0]}" if self.cuda else "without CUDA"
        return f"torch {minor} {device}"


def library_variables(native: Path = _NATIVE) -> dict[str, str]:
    """Returns the environment variables with which the programs in `native` find torch.

    Raises DreamweirError, with the command that mends it, if this Python has no suitable torch.
    """
    needed = _TorchBuild(**json.loads((native / "torch.json").read_text()))
    beside = native.parents[1]
    torch = _find_torch(beside)
    if torch is None:
        raise _unsuitable(needed, "has no torch")
    found = _read_build(torch)
    if found.series() != needed.series():
        raise _unsuitable(needed, f"has {found.series()} in {torch}")
    if not (torch / "lib" / "libtorch_cuda.so").exists():
        raise _unsuitable(needed, f"has a torch without pip's CUDA libraries in {torch}")

    roots = [beside, torch.parent, *map(Path, sys.path)]
    nvidia = [directory for root in roots for directory in sorted(root.glob("nvidia/*/lib"))]
    if not any(any(directory.glob("libcudart.so.*")) for directory in nvidia):
        raise _unsuitable(needed, "lacks the NVIDIA packages that torch depends on")

    directories = [torch / "lib", *nvidia]
    if all(directory.is_relative_to(beside) for directory in directories):
        return {}
    entries = [_for_programs_only(directory, native) for directory in directories]
    if inherited := os.environ.get("LD_LIBRARY_PATH"):
        entries.append(inherited)
    return {"LD_LIBRARY_PATH": ":".join(dict.fromkeys(entries))}


def _find_torch(beside: Path) -> Path | None:
    """Returns torch's directory. One in `beside` comes first, as it does in the run path."""
    if (beside / "torch" / "version.py").exists():
        return beside / "torch"
    spec = importlib.util.find_spec("torch")
    return Path(spec.origin).parent if spec and spec.origin else None


def _read_build(torch: Path) -> _TorchBuild:
    file = torch / "version.py"
    text = file.read_text() if file.exists() else ""
    values = dict(re.findall(r"""^(\w+)[^=\n]*= *['"](.*)['"]""", text, re.MULTILINE))
    return _TorchBuild(values.get("__version__", "of an unknown version"), values.get("cuda"))


def _for_programs_only(directory: Path, native: Path) -> str:
    """Returns an entry of LD_LIBRARY_PATH that leads to `directory` only for the programs.

    A simulator's process inherits the variable, and may have a torch or a CUDA of its own. The
    loader replaces $ORIGIN by the directory of the running executable, and this path goes through
    `native`, so for any other executable it does not exist.
    """
    return f"$ORIGIN/../../{native.name}/{os.path.relpath(directory.resolve(), native.resolve())}"


def _unsuitable(needed: _TorchBuild, state: str) -> DreamweirError:
    # Without the option, pip would accept the CPU build of the same version.
    install = f"-m pip install --force-reinstall torch=={needed.version}"
    return DreamweirError(
        f"Dreamweir's programs need {needed.series()}, even on a machine without a GPU, and this "
        f"Python {state}. Install it with: {shlex.quote(sys.executable)} {install}"
    )
