"""Checks a wheel against auditwheel's manylinux policy, and only then gives it that tag.

`auditwheel repair` cannot do this. It never bundles libstdc++, and it holds a wheel to the system's
version of that library even when the wheel carries a newer one, as this one must. So auditwheel
analyses the wheel here, and its policy is applied to the libraries that are not in the wheel.
"""

import sys
import zipfile
from pathlib import Path

from auditwheel.architecture import Architecture
from auditwheel.libc import Libc
from auditwheel.wheel_abi import analyze_wheel_abi
from auditwheel.wheeltools import InWheelCtx, add_platforms

TAG = "manylinux_2_28_x86_64"
# pip installs these with torch.
TORCH_LIBRARIES = frozenset({"libc10*.so", "libtorch*.so", "libcudart.so.*"})


def find_violations(wheel: Path) -> list[str]:
    """Returns what the wheel asks of a system that the policy of TAG does not promise."""
    found = analyze_wheel_abi(
        Libc.GLIBC,
        Architecture.x86_64,
        wheel,
        TORCH_LIBRARIES,
        disable_isa_ext_check=False,
        allow_graft=False,
    )
    policy = found.policies.get_policy_by_name(TAG)
    with zipfile.ZipFile(wheel) as archive:
        bundled = {Path(name).name for name in archive.namelist()}

    violations = [f"it needs {name}, and lacks it" for name in found.external_refs[TAG].libs]
    for library, versions in found.versioned_symbols.items():
        if library not in bundled:
            violations += [
                f"it needs {version} of {library}"
                for version in sorted(versions)
                if found.policies.versioned_symbols_policy({library: {version}}) < policy
            ]
    for library, symbols in found.external_refs[TAG].blacklist.items():
        if library not in bundled:
            violations.append(f"it needs {', '.join(symbols)} of {library}")
    if found.machine_policy < policy:
        violations.append("it needs instructions that not every x86-64 processor has")
    return violations


def verify_and_tag(wheel: Path, directory: Path) -> Path:
    """Writes the wheel into `directory` under TAG, and returns its path. Exits if TAG is untrue."""
    if violations := find_violations(wheel):
        sys.exit("\n  ".join([f"error: the wheel does not meet {TAG}:", *violations]))
    directory.mkdir(parents=True, exist_ok=True)
    with InWheelCtx(wheel, directory.resolve() / wheel.name) as context:
        return Path(add_platforms(context, [TAG], ["linux_x86_64"]))
