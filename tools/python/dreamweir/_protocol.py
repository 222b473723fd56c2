"""The messages and calls of proto/dreamweir/v1, and arrays within them."""

import functools
from collections.abc import Iterator, Mapping
from importlib import resources
from typing import Any

import grpc
import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, struct_pb2
from numpy.typing import ArrayLike, NDArray

from dreamweir._credentials import Directory, open_channel

Array = NDArray[Any]
Arrays = dict[str, Array]

# Numbered from 1, as DataType is.
DTYPES = [np.dtype(name) for name in ("u1", "<i4", "<i8", "<f2", "<f4", "<f8")]
LARGE_MESSAGES = [("grpc.max_receive_message_length", -1)]


class DreamweirError(Exception):
    """A call was refused or failed, or an experiment failed."""


class UnreachableError(DreamweirError):
    """The call may or may not have arrived."""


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


class Peer:
    """One service at one address."""

    def __init__(self, service: str, address: str, credentials: Directory = None) -> None:
        self._service = service
        self._address = address
        # Pings end a stream whose server has vanished. Servers allow one in 10 seconds.
        options = [
            ("grpc.enable_http_proxy", 0),
            ("grpc.keepalive_time_ms", 20_000),
            ("grpc.http2.max_pings_without_data", 0),
        ]
        self._channel = open_channel(address, options + LARGE_MESSAGES, credentials)

    def call(self, method: str, request: Any, timeout: float) -> Any:
        try:
            return self._bind(self._channel.unary_unary, method)(request, timeout=timeout)
        except grpc.RpcError as error:
            raise self._translate(error) from None

    def stream(self, method: str, request: Any, timeout: float | None) -> Iterator[Any]:
        responses = self._bind(self._channel.unary_stream, method)(request, timeout=timeout)
        try:
            yield from responses
        except grpc.RpcError as error:
            raise self._translate(error) from None
        finally:
            responses.cancel()

    def close(self) -> None:
        self._channel.close()

    def _bind(self, kind: Any, method: str) -> Any:
        return kind(
            f"/dreamweir.v1.{self._service}/{method}",
            message(f"{method}Request").SerializeToString,
            message(f"{method}Response").FromString,
        )

    def _translate(self, error: Any) -> Exception:
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            return TimeoutError(f"the call to {self._address} did not end in time")
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            return UnreachableError(f"cannot reach {self._address}: {error.details()}")
        return DreamweirError(error.details())
