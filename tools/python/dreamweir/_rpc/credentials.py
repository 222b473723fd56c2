"""Who may call: TLS and the token, or else the server's own user, as common/rpc has it."""

import hmac
import ipaddress
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import grpc

VARIABLE = "DREAMWEIR_CREDENTIALS"
_SOCKETS = Path("/proc/self/net/tcp")
Directory = str | os.PathLike[str] | None


def find_credentials(directory: Directory) -> Path | None:
    directory = directory or os.environ.get(VARIABLE)
    return Path(directory) if directory else None


def read_token(directory: Path) -> str:
    token = (directory / "token").read_text().strip()
    if len(token) < 16:
        raise ValueError(f"{directory / 'token'} must have at least 16 characters")
    return token


def open_channel(
    address: str, options: Sequence[tuple[str, Any]], directory: Directory, token: str | None = None
) -> Any:
    """`token` takes the place of the one in the directory."""
    if (found := find_credentials(directory)) is None:
        return grpc.insecure_channel(address, options)
    credentials = grpc.composite_channel_credentials(
        grpc.ssl_channel_credentials((found / "ca.crt").read_bytes()),
        grpc.access_token_call_credentials(token or read_token(found)),
    )
    own_name = found / "server_name"
    name = own_name.read_text().strip() if own_name.exists() else "dreamweir"
    return grpc.secure_channel(
        address, credentials, [*options, ("grpc.ssl_target_name_override", name)]
    )


def _accepts(token: str, header: str) -> bool:
    """Takes the token itself, and those that a coordinator has signed with it for its workers."""
    claim = header.removeprefix("Bearer ").rpartition(".")[0]
    signed = f"{claim}.{hmac.new(token.encode(), claim.encode(), 'sha256').hexdigest()}"
    return any(
        hmac.compare_digest(header.encode(), f"Bearer {one}".encode()) for one in (token, signed)
    )


def is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _plain(host: str | bytes) -> str:
    """An IPv4 address equals its IPv6 form."""
    address = ipaddress.ip_address(host)
    return str(getattr(address, "ipv4_mapped", None) or address)


def _own_connections() -> set[tuple[str, int, int]]:
    """The host, the port and the far port of each socket that this user holds open."""

    def parse(end: str) -> tuple[str, int]:
        digits, port = end.split(":")
        words = (int(digits[at : at + 8], 16) for at in range(0, len(digits), 8))
        return _plain(b"".join(word.to_bytes(4, sys.byteorder) for word in words)), int(port, 16)

    tables = [path for path in (_SOCKETS, _SOCKETS.with_name("tcp6")) if path.exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    # A socket that its process has closed has no inode, and is listed as root's.
    own = (row for row in rows if row[7] == str(os.geteuid()) and row[9] != "0")
    return {(*parse(row[1]), parse(row[2])[1]) for row in own}


def is_own_connection(host: str, port: int, server_port: int) -> bool:
    """Returns whether the caller at `host` and `port` is a process of this user."""
    # The kernel may pass over a socket while others come and go.
    return any((_plain(host), port, server_port) in _own_connections() for _ in range(3))


class Guard:
    """A server's side. ValueError if it may not listen on `address`."""

    def __init__(self, address: str, insecure: bool) -> None:
        self.address, self._directory = address, find_credentials(None)
        self._token = self._directory and read_token(self._directory)
        self._only_owner, self._port = not (self._directory or insecure), 0
        if self._only_owner and not _SOCKETS.exists():
            raise ValueError(
                f"this system does not tell whose a call is; set {VARIABLE}, or give --insecure"
            )
        if self._only_owner and not is_loopback(address):
            raise ValueError(
                f"listening on {address} reaches beyond loopback; "
                f"set {VARIABLE} for TLS and a token, or give --insecure"
            )

    def listen(self, server: Any) -> int:
        if self._directory is None:
            self._port = int(server.add_insecure_port(self.address))
            return self._port
        key, certificate = (
            (self._directory / name).read_bytes() for name in ("tls.key", "tls.crt")
        )
        credentials = grpc.ssl_server_credentials([(key, certificate)])
        return int(server.add_secure_port(self.address, credentials))

    def check(self, context: Any) -> None:
        """Ends a call without the token, or another user's."""
        if self._only_owner:
            host, _, port = unquote(context.peer()).partition(":")[2].rpartition(":")
            if not is_own_connection(host.strip("[]"), int(port), self._port):
                context.abort(
                    grpc.StatusCode.PERMISSION_DENIED,
                    "this server belongs to another user; to share one, both need the same "
                    + VARIABLE,
                )
        given = dict(context.invocation_metadata()).get("authorization", "")
        if self._token and not _accepts(self._token, given):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "the bearer token is missing or wrong")
