"""Reads the tensors in a file of torch.save, without PyTorch and without running its code."""

import collections
import functools
import io
import pickle
import pickletools
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from dreamweir._arrays import Array, Arrays

_TYPES = {"FloatStorage": "<f4", "HalfStorage": "<f2", "DoubleStorage": "<f8", "LongStorage": "<i8"}
_LARGEST_PICKLE = 2 << 20
# torch.save does not compress, and few tensors share their storage.
_MOST_GROWTH = 8


def _tensor(
    storage: Array, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *_: Any
) -> Array:
    """NumPy refuses a view that reaches beyond the storage."""
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, offset * size, [s * size for s in strides])


def _read_pickle(archive: zipfile.ZipFile, name: str) -> bytes:
    """The unpickler would take as much memory as any length or index in it claims."""
    if archive.getinfo(name).file_size > _LARGEST_PICKLE:
        raise ValueError("its pickle is larger than 2MiB")
    data = archive.read(name)
    for operation, argument, _ in pickletools.genops(data):
        if operation.name.endswith(("PUT", "FRAME")) and int(argument or 0) > len(data):
            raise ValueError("its pickle claims more than it holds")
    return data


class _TensorsOnly(pickle.Unpickler):
    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        super().__init__(io.BytesIO(_read_pickle(archive, name)))
        self._read, self._folder = functools.cache(archive.read), name.removesuffix(".pkl")

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return collections.OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: _tensor(*arguments)
        if module == "torch" and name in _TYPES:
            return _TYPES[name]
        raise pickle.UnpicklingError(f"it holds {module}.{name}, and only weights are read")

    def persistent_load(self, pid: Any) -> Array:
        _, dtype, key, *_ = pid
        return np.frombuffer(self._read(f"{self._folder}/{key}"), dtype)


def read_tensors(path: Path) -> Arrays:
    """ValueError unless the file holds a flat dictionary of tensors."""
    most = _MOST_GROWTH * path.stat().st_size + _LARGEST_PICKLE
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > most:
                raise ValueError(f"it unpacks to more than {_MOST_GROWTH} times its size")
            names = [name for name in archive.namelist() if name.endswith("/data.pkl")]
            content = _TensorsOnly(archive, names[0]).load()
    except (zipfile.BadZipFile, IndexError):
        raise ValueError("it is no whole file of torch.save") from None
    except (
        pickle.UnpicklingError,
        EOFError,
        KeyError,
        TypeError,
        AttributeError,
        OverflowError,
    ) as error:
        raise ValueError(str(error)) from None
    if not isinstance(content, dict) or not all(
        isinstance(name, str) and isinstance(value, np.ndarray) for name, value in content.items()
    ):
        raise ValueError("it holds something else than a flat dictionary of tensors")
    if sum(tensor.nbytes for tensor in content.values()) > most:
        raise ValueError(f"its tensors are more than {_MOST_GROWTH} times its size")
    return dict(content)
