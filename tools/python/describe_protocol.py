"""Puts the descriptors of the repository's .proto files into the wheel.

Unlike generated classes, descriptors work with any version of protobuf that a user has.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class DescribeProtocol(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, _version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root).resolve().parents[1] / "proto"
        sources = sorted(root.glob("dreamweir/v1/*.proto"))
        if not sources:
            raise FileNotFoundError(f"{root} has no .proto files; install from a whole checkout")
        self.scratch = tempfile.TemporaryDirectory()
        output = Path(self.scratch.name) / "protocol.binpb"
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{root}", f"-o{output}"]
        subprocess.run([*protoc, *map(str, sources)], check=True)
        build_data["force_include"][str(output)] = "dreamweir/protocol.binpb"
