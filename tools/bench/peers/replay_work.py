"""The work of `dreamweir bench replay`, for clients in Python."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

ENVS = 8
CHUNK = 16
BATCH = 16
LENGTH = 64
WARM_UP_SECONDS = 2.0
SECONDS = 2.0

# A generator that yields the steps of each round of its work, and its arguments.
Work = tuple[Callable[..., Iterator[int]], tuple[Any, ...]]


def load_rows(frames: str) -> dict[str, Any]:
    random = np.random.default_rng(0)
    if frames:
        images = np.fromfile(frames, np.uint8).reshape(-1, 64, 64, 3)
    else:
        images = random.integers(256, size=(4096, 64, 64, 3), dtype=np.uint8)
    flags = random.integers(256, size=len(images), dtype=np.uint8)
    return {
        "image": images,
        "reward": random.random(len(images), np.float32),
        "action": random.integers(3, size=len(images)),
        "is_first": flags,
        "is_last": flags,
        "is_terminal": flags,
    }


def _rate(work: Work, barrier: Any) -> float:
    rounds = work[0](*work[1])
    next(rounds)
    barrier.wait(timeout=300)
    for seconds in (WARM_UP_SECONDS, SECONDS):
        start, steps = time.monotonic(), 0
        while time.monotonic() - start < seconds:
            steps += next(rounds)
    return steps / (time.monotonic() - start)


def measure(write: Work, read: Work) -> dict[str, float]:
    """The steps per second of each work, with the better of one client process and two."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(2) as pool:

        def total(work: Work, clients: int) -> float:
            jobs = [(work, manager.Barrier(clients))] * clients
            return sum(pool.starmap(_rate, jobs, chunksize=1))

        return {
            f"{name}_steps_per_second": max(total(work, 1), total(work, 2))
            for name, work in (("inserted", write), ("sampled", read))
        }
