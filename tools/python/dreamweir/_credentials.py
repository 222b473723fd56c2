"""TLS and the token, as common/rpc has them."""

import hmac
import ipaddress
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import grpc

VARIABLE = "DREAMWEIR_CREDENTIALS"
Directory = str | os.PathLike[str] | None


def _find(directory: Directory) -> Path | None:
    directory = directory or os.environ.get(VARIABLE)
    return Path(directory) if directory else None


def _token(directory: Path) -> str:
    token = (directory / "token").read_text().strip()
    if len(token) < 16:
        raise ValueError(f"{directory / 'token'} must have at least 16 characters")
    return token


def open_channel(address: str, options: Sequence[tuple[str, Any]], directory: Directory) -> Any:
    if (found := _find(directory)) is None:
        return grpc.insecure_channel(address, options)
    credentials = grpc.composite_channel_credentials(
        grpc.ssl_channel_credentials((found / "ca.crt").read_bytes()),
        grpc.access_token_call_credentials(_token(found)),
    )
    name = ("grpc.ssl_target_name_override", "dreamweir")
    return grpc.secure_channel(address, credentials, [*options, name])


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """A server's side. ValueError if it may not listen on `address`."""

    def __init__(self, address: str, insecure: bool) -> None:
        self.address, self._directory = address, _find(None)
        self._expected = self._directory and f"Bearer {_token(self._directory)}".encode()
        if not (self._directory or insecure or _is_loopback(address)):
            raise ValueError(
                f"listening on {address} reaches beyond loopback; "
                f"set {VARIABLE} for TLS and a token, or give --insecure"
            )

    def listen(self, server: Any) -> int:
        if self._directory is None:
            return int(server.add_insecure_port(self.address))
        key, certificate = (
            (self._directory / name).read_bytes() for name in ("tls.key", "tls.crt")
        )
        credentials = grpc.ssl_server_credentials([(key, certificate)])
        return int(server.add_secure_port(self.address, credentials))

    def check(self, context: Any) -> None:
        """Ends a call without the token."""
        given = dict(context.invocation_metadata()).get("authorization", "")
        if self._expected and not hmac.compare_digest(given.encode(), self._expected):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "the bearer token is missing or wrong")
