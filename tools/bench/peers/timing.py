"""What the peers' scripts share."""

import statistics
import time
from collections.abc import Callable


def seconds(work: Callable[[], object], least: float = 3) -> float:
    """The median of at least 3 calls, and of `least` seconds."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < least:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
