"""R2-Dreamer's update beside that with a decoder. docs/performance.md has the method."""

import functools
from typing import Any

from peer import alternate, bench, median_ratio

ROUNDS = 3
LEAST_RATIO = 1.4


def run() -> dict[str, Any]:
    update = functools.partial(bench, "learner", "dreamer_12m_image")
    works = {
        name: functools.partial(update, f"agent.dreamer_v3.representation={name}")
        for name in ("decoder", "barlow")
    }
    times = {
        name: [one["seconds_per_update"] for one in results]
        for name, results in alternate(ROUNDS, works).items()
    }
    ratio = median_ratio(times["decoder"], times["barlow"])
    missed = [] if ratio >= LEAST_RATIO else [f"{LEAST_RATIO} times the speed with a decoder"]
    return {"seconds_per_update": times, "ratios": {"update": ratio}, "missed": missed}
