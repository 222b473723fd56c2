"""Holds the includes of the C++ folders to one direction.

The order is that of the `foreach` lists in the top CMakeLists.txt: the folders of common/, then the
services, then the tools. A folder may include only those before it, and no service another one.
"""

import re
from pathlib import Path, PurePath

LIST = re.compile(r"foreach\(\w+ ([^)]*)\)\s*add_subdirectory\((\w+)/")
INCLUDE = re.compile(r'#include "((?:common|services|tools|tests)/[^"]*)"')


def read_order(root: Path) -> list[PurePath]:
    lists = LIST.findall((root / "CMakeLists.txt").read_text())
    return [PurePath(top, name) for names, top in lists for name in names.split()]


def folder_of(path: PurePath, order: list[PurePath]) -> PurePath | None:
    return next((folder for folder in order if path.is_relative_to(folder)), None)


def may_include(own: PurePath, other: PurePath | None, order: list[PurePath]) -> bool:
    if other is None or own == other:
        return own == other
    both_services = own.parts[0] == other.parts[0] == "services"
    return not both_services and order.index(other) < order.index(own)


def find_faults(root: Path, files: list[str]) -> list[str]:
    """Describes each include that points the wrong way. `files` are relative to `root`."""
    order = read_order(root)
    faults = []
    for file in files:
        if file.startswith(("tests/", "tools/bench/peers/")):
            continue
        own = folder_of(PurePath(file), order)
        if own is None:
            faults.append(f"{file}: its folder has no place in the order of CMakeLists.txt")
            continue
        for number, line in enumerate((root / file).read_text().splitlines(), start=1):
            found = INCLUDE.match(line)
            if found and not may_include(own, folder_of(PurePath(found[1]), order), order):
                faults.append(f"{file}:{number}: {own} may not include {found[1]}")
    return faults


def check(root: Path, files: list[str]) -> bool:
    """Prints the faults in `files`, and says whether there were none."""
    faults = find_faults(root, files)
    print("\n".join(["the order of the folders", *faults]), flush=True)
    return not faults
