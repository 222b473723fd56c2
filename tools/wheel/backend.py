"""The build backend of the `dreamweir` distribution.

It builds the programs in the project's conda environment, so the machine needs no compiler.
scikit-build-core then packs them, and auditwheel decides the wheel's platform tag.
"""

import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import manylinux
from scikit_build_core import build as scikit_build

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).resolve().parents[2]
MOST_MIB = 100
# These describe the Python that pip builds with or installs into, and the build has its own.
FRONTEND_VARIABLES = (
    "PIP_BUILD_TRACKER",
    "PIP_CONSTRAINT",
    "PIP_PREFIX",
    "PIP_TARGET",
    "PIP_USER",
    "PYTHONHOME",
    "PYTHONPATH",
)

build_sdist = scikit_build.build_sdist
get_requires_for_build_sdist = scikit_build.get_requires_for_build_sdist
get_requires_for_build_wheel = scikit_build.get_requires_for_build_wheel
prepare_metadata_for_build_wheel = scikit_build.prepare_metadata_for_build_wheel


def dynamic_metadata(_settings: Mapping[str, Any], project: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the light distribution's version and requirements, with torch and `results`."""
    lite = tomllib.loads((ROOT / "tools/python/pyproject.toml").read_text())["project"]
    torch = subprocess.check_output([ROOT / "tools/setup/torch", "--version"], text=True)
    major, minor = torch.strip().split(".")[:2]
    return {
        "version": lite["version"],
        "requires-python": lite["requires-python"],
        "dependencies": [
            *lite["dependencies"],
            *lite["optional-dependencies"]["results"],
            f"torch=={major}.{minor}.*",
        ],
        # An extra may be made of other extras of its own distribution.
        "optional-dependencies": {
            extra: [one.replace(f"{lite['name']}[", f"{project['name']}[") for one in requirements]
            for extra, requirements in lite["optional-dependencies"].items()
        },
    }


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, list[str] | str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        sys.exit(
            "error: Dreamweir's programs run only on Linux x86-64. The Python package alone, "
            "dreamweir-lite, installs anywhere from the directory tools/python"
        )
    stage_programs()
    with tempfile.TemporaryDirectory() as scratch:
        name = scikit_build.build_wheel(scratch, config_settings, metadata_directory)
        wheel = manylinux.verify_and_tag(Path(scratch, name), Path(wheel_directory))
    mib = wheel.stat().st_size / 2**20
    if mib >= MOST_MIB:
        wheel.unlink()
        sys.exit(f"error: {wheel.name} has {mib:.1f} MiB, and must stay under {MOST_MIB}")
    print(f"{wheel.name}: {mib:.1f} MiB")
    return wheel.name


def stage_programs() -> None:
    """Fills build-pip/wheel with what the wheel adds to the Python package."""
    variables = {name: text for name, text in os.environ.items() if name not in FRONTEND_VARIABLES}
    variables.update(DREAMWEIR_CUDA="pip", DREAMWEIR_SANITIZE="")
    for command in (("tools/setup/build", "programs"), ("tools/setup/run", "tools/wheel/stage")):
        if subprocess.run(command, cwd=ROOT, env=variables).returncode != 0:
            sys.exit(f"error: `{' '.join(command)}` failed, for the reason above")
