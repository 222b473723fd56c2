"""Runs Dreamweir and its peers, for the benchmarks."""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / "tools/bench/peers"
PROGRAM = Path(os.environ.get("DREAMWEIR_PROGRAMS", ROOT / "build/bin")) / "dreamweir"
# Otherwise PyTorch would get each of its large temporaries afresh from the system.
KEEP_MEMORY = ("MALLOC_MMAP_MAX_=0", "MALLOC_TRIM_THRESHOLD_=4000000000")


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


def torch_peer(python: Path, script: str, *arguments: str) -> dict[str, Any]:
    """Runs one of the peers' scripts, and returns the JSON on its last line."""
    output = output_of("env", *KEEP_MEMORY, python, PEERS / script, *arguments)
    result: dict[str, Any] = json.loads(output.splitlines()[-1])
    return result


def dreamweir(*arguments: str | Path) -> dict[str, Any]:
    """Runs a command, and returns its JSON."""
    if not PROGRAM.exists():
        sys.exit(f"there is no {PROGRAM}; run make first")
    result: dict[str, Any] = json.loads(output_of(PROGRAM, *arguments, "--json"))
    return result


def bench(work: str, name: str, *overrides: str, threads: int = 1) -> dict[str, Any]:
    """Times the learner or the dream of a file in configs/bench, on the CPU."""
    device = "dream.actors.device=cpu" if work == "dream" else "learners.device=cpu"
    config = ROOT / f"configs/bench/{name}.yaml"
    return dreamweir("bench", work, config, device, *overrides, f"--threads={threads}")


def alternate(rounds: int, works: Mapping[str, Callable[[], T]]) -> dict[str, list[T]]:
    """Measures each work once in each round, so that a slow spell of the machine hits them all."""
    results: dict[str, list[T]] = {name: [] for name in works}
    for index in range(rounds):
        print(f"round {index + 1} of {rounds}: {', '.join(works)}", file=sys.stderr)
        for name, work in works.items():
            results[name].append(work())
    return results


def median_ratio(numerators: list[float], denominators: list[float]) -> float:
    """The median over rounds of the ratio within a round."""
    return statistics.median(a / b for a, b in zip(numerators, denominators, strict=True))


def training_rate(updates: tuple[int, int], *experiment: str | Path) -> float:
    """Steps per CPU second of all processes, between two counts of updates and without evaluation.

    The difference of two runs leaves out starting and stopping.
    """
    costs = []
    for count in updates:
        settings = (f"stop.updates={count}", "evaluation.episodes=0", "learners.device=cpu")
        with tempfile.TemporaryDirectory() as directory:
            before = cpu_seconds()
            summary = dreamweir("train", *experiment, *settings, "--run-dir", directory)
            costs.append((summary["env_steps"], cpu_seconds() - before))
    (few, short), (many, long) = costs
    return float(many - few) / (long - short)


def finish(figures: dict[str, float], targets: dict[str, bool]) -> int:
    """Prints a benchmark's result, and returns its exit status."""
    missed = [target for target, met in targets.items() if not met]
    print(json.dumps({"figures": figures, "missed": missed}, indent=2))
    return int(bool(missed))


def cpu_seconds() -> float:
    """The user and system time of all descendants that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
