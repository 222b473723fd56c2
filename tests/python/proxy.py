"""A TCP proxy on loopback, for faults of the network."""

import contextlib
import socket
import threading


class Proxy:
    def __init__(self, port):
        self._port, self._sockets = port, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._links = []
        self._cut = None
        self.cuts = self.connections = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        for one in (self._listener, *self._sockets):
            self._end(one)
            one.close()

    def black_hole(self, directions=("requests", "replies")):
        """The connections so far swallow everything in these directions from now on."""
        for state in self._links:
            state["holes"] = directions

    def cut_reply(self, when):
        """Cuts connections in place of a piece of the server's, while `when(piece, request)`.

        `request` counts the bytes that the client has sent since the last piece.
        """
        self._cut = when

    @staticmethod
    def _end(one):
        with contextlib.suppress(OSError):
            one.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._sockets.append(client)
                try:
                    server = socket.create_connection(("127.0.0.1", self._port))
                except OSError:
                    self._end(client)
                    continue
                self._sockets.append(server)
                self.connections += 1
                self._links.append(state := {"holes": (), "request": 0})
                for source, target in ((client, server), (server, client)):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    arguments = (source, target, source is server, state)
                    threading.Thread(target=self._pump, args=arguments, daemon=True).start()

    def _pump(self, source, target, is_reply, state):
        with contextlib.suppress(OSError):
            while piece := source.recv(1 << 16):
                if ("replies" if is_reply else "requests") in state["holes"]:
                    continue
                if is_reply and (cut := self._cut) and cut(piece, state["request"]):
                    self.cuts += 1
                    break
                state["request"] = 0 if is_reply else state["request"] + len(piece)
                target.sendall(piece)
        if not state["holes"]:
            self._end(source)
            self._end(target)
