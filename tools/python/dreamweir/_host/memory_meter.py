"""Measures the memory of a batch of environments, with the processes that they start."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from dreamweir._host.process_tree import descendants


def _held() -> int:
    """Pages that several processes share count once."""
    total = 0
    for pid in (os.getpid(), *descendants(os.getpid())):
        with contextlib.suppress(OSError):  # It has ended meanwhile.
            pages = Path(f"/proc/{pid}/smaps_rollup").read_text()
            total += sum(map(int, re.findall(r"^Pss_(?:Anon|Shmem): *(\d+)", pages, re.MULTILINE)))
    return 1024 * total


class Meter:
    """The last environment stands for any further one, since the first also pays for imports."""

    def __init__(self, count: int) -> None:
        self._count, self._last = count, 0

    @contextlib.contextmanager
    def charging(self, index: int) -> Iterator[None]:
        before = _held()
        yield
        if index == self._count - 1:
            self._last += _held() - before

    def read(self) -> tuple[int, int]:
        """The bytes that any batch takes, and those for each environment."""
        each = max(0, self._last)
        return max(0, _held() - self._count * each), each
