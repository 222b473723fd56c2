"""The messages of proto/dreamweir/v1, and arrays within them.

`v1` has every message and enum as an attribute, as in `v1.PlayRequest`. At run time they are made
from the descriptors in the wheel. mypy reads the stubs that tools/setup/stubs generates instead.
"""

from collections.abc import Mapping
from importlib import resources
from types import SimpleNamespace
from typing import TYPE_CHECKING

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, struct_pb2
from google.protobuf.descriptor import FileDescriptor
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper
from numpy.typing import ArrayLike, DTypeLike

from dreamweir._arrays import Arrays

# Numbered from 1, as DataType is.
_DTYPES = [np.dtype(name) for name in ("u1", "<i4", "<i8", "<f2", "<f4", "<f8")]


def _load_files() -> list[FileDescriptor]:
    pool = descriptor_pool.DescriptorPool()
    for module in (descriptor_pb2, struct_pb2):
        pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
    described = resources.files("dreamweir") / "protocol.binpb"
    if not described.is_file():
        raise ImportError("the dreamweir package must be installed: pip install dreamweir")
    files = descriptor_pb2.FileDescriptorSet.FromString(described.read_bytes()).file
    return [pool.AddSerializedFile(file.SerializeToString()) for file in files]


def _load_definitions() -> SimpleNamespace:
    definitions: dict[str, object] = {}
    for file in _load_files():
        for name, message in file.message_types_by_name.items():
            definitions[name] = message_factory.GetMessageClass(message)
        for name, enum in file.enum_types_by_name.items():
            definitions[name] = EnumTypeWrapper(enum)
            definitions.update((value.name, value.number) for value in enum.values)
    return SimpleNamespace(**definitions)


if TYPE_CHECKING:
    from dreamweir import v1 as v1
else:
    v1 = _load_definitions()

_ArrayMessage = v1.Array | v1.Column


def data_type_of(dtype: DTypeLike) -> "v1.DataType.ValueType":
    return v1.DataType.ValueType(_DTYPES.index(np.dtype(dtype)) + 1)


def put_array(value: ArrayLike, target: _ArrayMessage) -> None:
    """Fills `target` with `value`. Booleans become bytes."""
    array = np.asarray(value)
    if array.dtype == np.bool_:
        array = array.astype(np.uint8)
    if array.dtype not in _DTYPES:
        raise TypeError(f"an array must be bool or {', '.join(map(str, _DTYPES))}: {array.dtype}")
    target.data_type = data_type_of(array.dtype)
    target.shape.extend(array.shape)
    target.data = array.tobytes()


def put_arrays(arrays: Mapping[str, ArrayLike], targets: Mapping[str, _ArrayMessage]) -> None:
    """Adds `arrays` to `targets`, a map field, which makes an entry when it is looked up."""
    for name, array in arrays.items():
        try:
            put_array(array, targets[name])
        except TypeError as error:
            raise TypeError(f"{name}: {error}") from None


def get_arrays(sources: Mapping[str, _ArrayMessage]) -> Arrays:
    """Returns read-only views of the messages' data."""
    return {
        name: np.frombuffer(one.data, _DTYPES[one.data_type - 1]).reshape(tuple(one.shape))
        for name, one in sources.items()
    }
