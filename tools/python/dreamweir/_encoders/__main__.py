"""Answers the EncoderRequest in a directory, for common/encoders/exporter.cc."""

import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.numpy

from dreamweir._encoders.exporting import export_encoder
from dreamweir._encoders.refusal import RefusalError, users_frames
from dreamweir._envs.imports import import_callable
from dreamweir._envs.pickled import load_factory
from dreamweir._envs.settings import EnvError
from dreamweir._protocol import v1


def _find_factory(request: "v1.EncoderRequest") -> Callable[..., Any]:
    if request.pickle:
        return load_factory(request.pickle)
    return import_callable(request.factory, request.factory)


def _describe(error: Exception) -> str:
    if isinstance(error, RefusalError | EnvError):
        return str(error)
    frames = users_frames(error) or traceback.extract_tb(error.__traceback__)
    lines = traceback.format_list(frames) + traceback.format_exception_only(error)
    return "it raised an exception:\n" + "".join(lines).rstrip()[:3000]


def main(directory: Path) -> None:
    request = v1.EncoderRequest.FromString((directory / "request").read_bytes())
    try:
        arrays = export_encoder(_find_factory(request), request)
    except Exception as error:
        (directory / "refusal").write_bytes(_describe(error).encode(errors="replace"))
    else:
        safetensors.numpy.save_file(arrays, directory / "encoder")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
