"""Frames messages on a socket by their length, as common/envs/remote/python_session.cc does."""

import socket
import struct

_LENGTH = struct.Struct("<I")


def send(connection: socket.socket, payload: bytes) -> None:
    connection.sendall(_LENGTH.pack(len(payload)) + payload)


def receive(connection: socket.socket) -> bytes | None:
    """None once the other side has hung up."""
    header = _read(connection, _LENGTH.size)
    return header and _read(connection, *_LENGTH.unpack(header))


def _read(connection: socket.socket, size: int) -> bytes | None:
    data = b""
    while len(data) < size:
        if not (piece := connection.recv(size - len(data), socket.MSG_WAITALL)):
            return None
        data += piece
    return data
