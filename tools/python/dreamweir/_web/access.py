"""Decides who may see the page, by the rules that hold for the RPCs."""

import functools
import hmac
import re
from pathlib import Path

from flask import Request, Response

from dreamweir._errors import DreamweirError
from dreamweir._protocol import v1
from dreamweir._rpc import credentials
from dreamweir._rpc.peer import DeniedError, NotFoundError, Peer

_TOKEN = re.compile(r"[!-~]{16,4096}")
_TIMEOUT_SECONDS = 20


class Access:
    """A page serves its own user, or whoever has a token, or with `insecure` anybody.

    On loopback, a page that is not `is_shared` serves only its user, who lends it their token.
    """

    def __init__(
        self, listen: str, coordinator: str | None, insecure: bool, is_shared: bool
    ) -> None:
        self._coordinator = coordinator
        is_loopback = credentials.is_loopback(listen)
        is_shared = is_shared or insecure or not is_loopback
        self._directory = credentials.find_credentials(None) if is_shared else None
        self.only_owner = self._directory is None and not insecure
        if self.only_owner and not is_loopback:
            raise DreamweirError(
                f"listening on {listen} reaches beyond loopback; "
                f"set {credentials.VARIABLE} for TLS and a token, or give --insecure"
            )
        self.tls_files: tuple[Path, Path] | None = None
        if self._directory and not is_loopback:
            self.tls_files = self._directory / "tls.crt", self._directory / "tls.key"
            if not all(file.exists() for file in self.tls_files):
                raise DreamweirError(f"{listen} needs tls.crt and tls.key in {self._directory}")

    def refusal(self, request: Request) -> Response | None:
        if self.only_owner and not _is_from_owner(request):
            return _plain("This page is only for the user who started it.", 403)
        if self._directory is None:
            return None
        given = request.authorization
        token = ((given.token or given.password or given.username or "") if given else "").strip()
        if _TOKEN.fullmatch(token) and self._accepts(token, self._directory):
            return None
        response = _plain("Give your token as the password, with any name.", 401)
        response.headers["WWW-Authenticate"] = 'Basic realm="Dreamweir: your token is the password"'
        return response

    def _accepts(self, token: str, directory: Path) -> bool:
        if self._coordinator is None:
            return hmac.compare_digest(token, credentials.read_token(directory))
        peer = _peer(self._coordinator, token)
        # The coordinator checks the right to read before it finds that no experiment has this id.
        try:
            peer.call(v1.GetStatusRequest(id=""), v1.GetStatusResponse, _TIMEOUT_SECONDS)
        except DeniedError:
            return False
        except NotFoundError:
            pass
        return True


@functools.lru_cache(maxsize=64)
def _peer(coordinator: str, token: str) -> Peer:
    return Peer("ExperimentService", coordinator, token=token)


def _is_from_owner(request: Request) -> bool:
    """Another site could pose as this one under its own name. The port may be that of a tunnel."""
    host = request.host if re.search(r":\d+$", request.host) else f"{request.host}:80"
    port, own_port = (int(request.environ[name]) for name in ("REMOTE_PORT", "SERVER_PORT"))
    return credentials.is_loopback(host) and credentials.is_own_connection(
        request.remote_addr or "", port, own_port
    )


def _plain(text: str, status: int) -> Response:
    return Response(f"{text}\n", status, mimetype="text/plain")
