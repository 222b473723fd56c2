"""The messages of proto/dreamweir/v1, and arrays within them."""

import functools
from collections.abc import Mapping
from importlib import resources
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, struct_pb2
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]

# Numbered from 1, as DataType is.
DTYPES = [np.dtype(name) for name in ("u1", "<i4", "<i8", "<f2", "<f4", "<f8")]


@functools.cache
def _pool() -> Any:
    pool = descriptor_pool.DescriptorPool()
    for module in (descriptor_pb2, struct_pb2):
        pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
    described = resources.files("dreamweir") / "protocol.binpb"
    if not described.is_file():
        raise ImportError("the dreamweir package must be installed: pip install ./tools/python")
    for file in descriptor_pb2.FileDescriptorSet.FromString(described.read_bytes()).file:
        pool.Add(file)
    return pool


@functools.cache
def message(name: str) -> Any:
    """The class of a message."""
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"dreamweir.v1.{name}"))


def put_array(value: ArrayLike, target: Any) -> None:
    """Fills an Array or Column message. Booleans become bytes."""
    array = np.asarray(value)
    if array.dtype == np.bool_:
        array = array.astype(np.uint8)
    if array.dtype not in DTYPES:
        raise TypeError(f"an array must be bool or {', '.join(map(str, DTYPES))}: {array.dtype}")
    target.data_type = DTYPES.index(array.dtype) + 1
    target.shape.extend(array.shape)
    target.data = array.tobytes()


def put_arrays(arrays: Mapping[str, ArrayLike], targets: Any) -> None:
    for name, array in arrays.items():
        try:
            put_array(array, targets[name])
        except TypeError as error:
            raise TypeError(f"{name}: {error}") from None


def get_arrays(sources: Any) -> Arrays:
    """Read-only views of a map of Array or Column messages."""
    return {
        name: np.frombuffer(one.data, DTYPES[one.data_type - 1]).reshape(tuple(one.shape))
        for name, one in sources.items()
    }
