"""Runs Dreamweir and its peers, for the benchmarks."""

import json
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / "tools/bench/peers"


def install(name: str | None) -> Path:
    """Returns the interpreter of the peer's own environment, or for none that of `make python`."""
    if name is None:
        output_of(ROOT / "tools/setup/run", ROOT / "tools/setup/python", quiet=False)
        return ROOT / "build/venv/bin/python"
    command = [ROOT / "tools/setup/environment", PEERS / f"{name}.yml"]
    return Path(output_of(*command, quiet=False).strip()) / "bin/python"


def output_of(*command: str | Path, quiet: bool = True) -> str:
    """Ends the program if the command fails, showing what it had to say."""
    errors = subprocess.PIPE if quiet else None
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=errors, text=True, check=False)
    if result.returncode != 0:
        sys.exit(
            f"{result.stderr or ''}{' '.join(map(str, command))} exited with {result.returncode}"
        )
    return result.stdout


def dreamweir(*arguments: str | Path) -> dict[str, Any]:
    """Runs a command, and returns its JSON."""
    program = ROOT / "build/bin/dreamweir"
    if not program.exists():
        sys.exit(f"there is no {program}; run make first")
    result: dict[str, Any] = json.loads(output_of(program, *arguments, "--json"))
    return result


def cpu_seconds() -> float:
    """The user and system time of all descendants that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
