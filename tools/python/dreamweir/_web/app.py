"""The page's routes. None of them changes an experiment."""

import importlib.util
import io
from pathlib import Path, PurePosixPath
from typing import Any

import orjson
from flask import Flask, Response, abort, request, send_file

from dreamweir._errors import DreamweirError
from dreamweir._results.curves import AXES
from dreamweir._results.sources import Status
from dreamweir._web.access import Access
from dreamweir._web.dreams import DreamPlayer
from dreamweir._web.experiments import Experiments

_LOG_TAIL = 64 << 10
_LARGEST_REQUEST = 4 << 20
_VIDEO_TYPES = {".gif": "image/gif", ".mp4": "video/mp4"}
_IN_THE_LIST = (
    *("id", "state", "queue_position", "owner", "seed", "settings"),
    *("env_steps", "progress", "eval_return", "wall_seconds"),
)
_HEADERS = {
    # The charts set styles of their own. Scripts come only from this server.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def make_app(experiments: Experiments, access: Access, player: DreamPlayer | None) -> Flask:
    """Without a `player`, the page says how to play a dream, and has no link to it."""
    app, source = Flask(__name__), experiments.source
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST
    app.before_request(lambda: access.refusal(request))
    for kind in (DreamweirError, OSError):
        app.register_error_handler(kind, lambda error: _text(str(error).encode(), 503))

    def find(id: object) -> Status:
        statuses = experiments.statuses()
        if not isinstance(id, str) or id not in statuses:
            abort(_text(b"There is no such experiment.", 404))
        return statuses[id]

    def can_play(status: Status) -> bool:
        return player is not None and "dream" in status["settings"] and not status["url"]

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/plotly.js")
    def plotly() -> Response:
        package = importlib.util.find_spec("plotly")
        if package is None or package.origin is None:
            raise DreamweirError("the charts need plotly: pip install plotly")
        return send_file(Path(package.origin).parent / "package_data" / "plotly.min.js")

    @app.get("/api/experiments")
    def listing() -> Response:
        rows = [{key: one[key] for key in _IN_THE_LIST} for one in experiments.statuses().values()]
        return _json({"title": source.title, "experiments": rows})

    # It is a POST only because a thousand ids do not fit in an address.
    @app.post("/api/curves")
    def curves() -> Response:
        match request.get_json():
            case {"ids": [*ids], "metric": str(metric), "x": str(axis)} if axis in AXES:
                return _json(experiments.curves(list(map(str, ids)), metric, axis))
        return _text(b"The request needs ids, metric and x.", 400)

    @app.get("/api/experiment")
    def experiment() -> Response:
        status = find(request.args["id"])
        files = {folder: source.files(status, folder) for folder in ("logs", "videos")}
        return _json(status | files | {"can_play": can_play(status)})

    @app.get("/api/file")
    def file() -> Response:
        status, name = find(request.args["id"]), request.args["path"]
        path = PurePosixPath(name)
        folder = str(path.parent) if "\0" not in name else None
        is_video = folder == "videos" and path.suffix in _VIDEO_TYPES
        if is_video and (video := source.read(status, name)):
            return send_file(io.BytesIO(video), _VIDEO_TYPES[path.suffix])
        if folder == "logs" and path.suffix == ".log":
            text = source.read(status, name, -_LOG_TAIL)
            return _text(text.partition(b"\n")[2] if len(text) >= _LOG_TAIL else text)
        if name in ("config.yaml", "predictions.json"):
            return _text(source.read(status, name))
        return _text(b"The page shows no such file.", 404)

    # Another site cannot send JSON here, so it cannot start a process.
    @app.post("/api/play")
    def play() -> Response:
        body = request.get_json()
        status = find(body.get("id") if isinstance(body, dict) else None)
        if player is None or not can_play(status):
            return _text(b"This page cannot play that experiment.", 403)
        return _json({"url": player.play(status["run_dir"])})

    return app


def _json(value: Any) -> Response:
    return Response(orjson.dumps(value), mimetype="application/json")


def _text(text: bytes, status: int = 200) -> Response:
    return Response(text, status, mimetype="text/plain")
