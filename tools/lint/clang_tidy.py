"""Runs clang-tidy in parallel, skipping files that have passed before with the same inputs."""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
DATABASE = BUILD / "compile_commands.json"
CLANG_TIDY = (
    "clang-tidy",
    "--quiet",
    # Anchored, unlike the filter in .clang-tidy, so that nothing generated in build/ matches.
    rf"--header-filter=^{re.escape(str(ROOT))}/(\./)?(common|services|tests|tools)/",
)


# It reads all of a precompiled header, which takes longer than all other checks together.
NAMING = "readability-identifier-naming"


@dataclass(frozen=True)
class Unit:
    """What the build compiles: a source file, or a generated one that includes several."""

    source: Path
    command: str
    inputs: frozenset[Path]  # The project's files that it reads; empty if it has not been built.

    def key(self) -> str:
        """Hashes everything that the result depends on, alike in every clone.

        The command names the conda environment, which stands for clang-tidy and the libraries.
        """
        parts = [self.command.replace(str(ROOT), "")]
        for path in sorted({*self.inputs, ROOT / ".clang-tidy", Path(__file__)}):
            parts += [os.path.relpath(path, ROOT), digest(path)]
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else "missing"


@functools.cache
def project_file(dependency: str) -> Path | None:
    """Resolves a path from Ninja's log; None for a library's header or a precompiled one."""
    path = (BUILD / dependency).resolve()
    is_ours = path.is_relative_to(ROOT) and not path.is_relative_to(os.environ["CONDA_PREFIX"])
    return path if is_ours and "CMakeFiles" not in path.parts else None


def read_units() -> dict[Path, Unit]:
    """Finds each source's unit, in the compilation database and Ninja's record of dependencies."""
    log = subprocess.check_output(["ninja", "-C", BUILD, "-t", "deps"], text=True)
    inputs = {}
    for record in log.strip().split("\n\n"):
        heading, *lines = record.split("\n")
        files = (project_file(line.strip()) for line in lines)
        inputs[BUILD / heading.partition(": #deps")[0]] = frozenset(filter(None, files))

    units: dict[Path, Unit] = {}
    for entry in json.loads(DATABASE.read_text()):
        source = Path(entry["file"])
        built_from = inputs.get(BUILD / entry["output"], frozenset())
        unit = Unit(source, entry["command"], built_from)
        is_joined = source.parent.name == "Unity"
        members = re.findall(r'#include "(.*)"', source.read_text()) if is_joined else [source]
        units.update((Path(member), unit) for member in members)
    return units


def check_unit(unit: Unit) -> bool:
    command = [*CLANG_TIDY, f"-p={BUILD}", f"--checks=-{NAMING}", str(unit.source)]
    result = subprocess.run(command, capture_output=True, text=True)
    findings = "" if result.returncode == 0 else result.stdout + result.stderr
    print(f"  {unit.source.relative_to(ROOT)}\n{findings}", end="", flush=True)
    return result.returncode == 0


def precompiled_header(unit: Unit) -> str:
    return "".join(re.findall(r"precompiled_(\w+)\.dir/cmake_pch\.hxx\.pch", unit.command))


def check_names(units: list[Unit]) -> bool:
    """Checks files with the same precompiled header as one. Names that clash there do no harm."""
    flags = shlex.split(units[0].command)[1:-4]  # Without the compiler, its output and its input.
    commands = (unit.command.replace("-isystem ", "-isystem") for unit in units)
    own = {flag for command in commands for flag in shlex.split(command)} - set(flags)
    flags += sorted(flag for flag in own if flag.startswith(("-I", "-isystem", "-DDREAMWEIR")))
    joined = BUILD / f"names_{precompiled_header(units[0])}.cc"
    joined.write_text("".join(f'#include "{unit.source}"\n' for unit in units))
    command = [*CLANG_TIDY, f"--checks=-*,{NAMING}", str(joined), "--", *flags, "-ferror-limit=0"]
    result = subprocess.run(command, capture_output=True, text=True)
    findings = re.findall(rf".*(?:\[{NAMING}|file not found).*\n", result.stdout)
    print(f"  the names in {len(units)} files\n{''.join(findings)}", end="", flush=True)
    return not findings and result.returncode >= 0


def check(sources: list[Path]) -> bool:
    """Prints the findings in `sources`, and says whether there were none."""
    if not sources:
        return True
    if not DATABASE.exists():
        print("clang-tidy needs the build; run `make lint`")
        return False

    units = read_units()
    cache = Path(os.environ["DREAMWEIR_CACHE_DIR"]) / "clang-tidy"
    cache.mkdir(exist_ok=True)
    stamps = {units[source]: cache / units[source].key() for source in sources if source in units}
    pending = {unit: stamp for unit, stamp in stamps.items() if not stamp.exists()}

    print(f"clang-tidy ({len(pending)} to check, {len(stamps) - len(pending)} cached)", flush=True)
    for source in sources:
        if source not in units:
            print(f"  {source.relative_to(ROOT)} is not part of this build; skipped", flush=True)
    groups: dict[str, list[Unit]] = {}
    for unit in pending:
        groups.setdefault(precompiled_header(unit), []).append(unit)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        named = dict(zip(groups, pool.map(check_names, groups.values()), strict=True))
        passed = True
        for unit, is_clean in zip(pending, pool.map(check_unit, pending), strict=True):
            if not (is_clean and named[precompiled_header(unit)]):
                passed = False
            elif unit.inputs:
                pending[unit].touch()
    return passed
