"""Retrieval beside PyTorch's `cdist`. docs/performance.md has the method."""

import functools
from pathlib import Path
from typing import Any

from peer import alternate, dreamweir, median_ratio, torch_peer

ENTRIES, DIMENSIONS = "100000", "128"
ROUNDS = 2


def ours(batch: str) -> float:
    work = ("--entries", ENTRIES, "--dimensions", DIMENSIONS, "--queries", batch, "--seconds=1")
    return float(dreamweir("bench", "retrieval", *work, "--threads=1")["queries_per_second"]["l2"])


def theirs(python: Path, batch: str) -> float:
    return float(torch_peer(python, "torch_retrieval.py", ENTRIES, DIMENSIONS, batch)["l2"])


def run(python: Path) -> dict[str, Any]:
    rates = {
        f"l2, batch of {batch}": alternate(
            ROUNDS,
            {
                "dreamweir": functools.partial(ours, batch),
                "pytorch": functools.partial(theirs, python, batch),
            },
        )
        for batch in ("1", "32")
    }
    ratios = {case: median_ratio(*both.values()) for case, both in rates.items()}
    missed = [f"PyTorch's speed for {case}" for case, ratio in ratios.items() if ratio < 1]
    return {"queries_per_second": rates, "ratios": ratios, "missed": missed}
