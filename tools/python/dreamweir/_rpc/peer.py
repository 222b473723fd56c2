"""Calls the services of proto/dreamweir/v1."""

from collections.abc import Iterator
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from dreamweir._errors import DreamweirError, UnreachableError
from dreamweir._rpc.credentials import Directory, open_channel

LARGE_MESSAGES = [("grpc.max_receive_message_length", -1)]

Response = TypeVar("Response", bound=Message)


class DeniedError(DreamweirError):
    """The caller's token or user does not allow the call."""


class NotFoundError(DreamweirError):
    """What the call names does not exist."""


class Peer:
    """One service at one address. A `FooRequest` goes to its method `Foo`."""

    def __init__(
        self, service: str, address: str, credentials: Directory = None, token: str | None = None
    ) -> None:
        self._service = service
        self._address = address
        # Pings end a stream whose server has vanished. Servers allow one in 5 seconds.
        options = [
            ("grpc.enable_http_proxy", 0),
            ("grpc.keepalive_time_ms", 10_000),
            ("grpc.http2.ping_timeout_ms", 20_000),
            ("grpc.http2.max_pings_without_data", 0),
            ("grpc.max_reconnect_backoff_ms", 1000),
        ]
        self._channel = open_channel(address, options + LARGE_MESSAGES, credentials, token)

    def call(self, request: Message, returns: type[Response], timeout: float) -> Response:
        method = self._bind(self._channel.unary_unary, request, returns)
        try:
            response: Response = method(request, timeout=timeout)
        except grpc.RpcError as error:
            raise self._translate(error) from None
        return response

    def stream(
        self, request: Message, returns: type[Response], timeout: float | None
    ) -> Iterator[Response]:
        responses = self._bind(self._channel.unary_stream, request, returns)(
            request, timeout=timeout
        )
        try:
            yield from responses
        except grpc.RpcError as error:
            raise self._translate(error) from None
        finally:
            responses.cancel()

    def close(self) -> None:
        self._channel.close()

    def _bind(self, kind: Any, request: Message, returns: type[Message]) -> Any:
        method = request.DESCRIPTOR.name.removesuffix("Request")
        if returns.DESCRIPTOR.name != f"{method}Response":
            raise TypeError(f"{method} does not return a {returns.DESCRIPTOR.name}")
        return kind(
            f"/dreamweir.v1.{self._service}/{method}",
            type(request).SerializeToString,
            returns.FromString,
        )

    def _translate(self, error: Any) -> Exception:
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            return TimeoutError(f"the call to {self._address} did not end in time")
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            return UnreachableError(f"cannot reach {self._address}: {error.details()}")
        if error.code() in (grpc.StatusCode.PERMISSION_DENIED, grpc.StatusCode.UNAUTHENTICATED):
            return DeniedError(error.details())
        if error.code() == grpc.StatusCode.NOT_FOUND:
            return NotFoundError(error.details())
        return DreamweirError(error.details())
