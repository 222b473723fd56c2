"""Retrieval beside PyTorch's direct expressions. docs/performance.md has the method."""

from pathlib import Path
from typing import Any

from peer import dreamweir, torch_peer

ENTRIES, DIMENSIONS = "100000", "128"
BATCHES = ("1", "32")
TARGETS = {"l2": 1, "kl": 10}


def run(python: Path) -> dict[str, Any]:
    rates: dict[str, dict[str, float]] = {}
    missed = []
    for batch in BATCHES:
        work = ("--entries", ENTRIES, "--dimensions", DIMENSIONS, "--queries", batch)
        ours = dreamweir("bench", "retrieval", *work, "--threads", "1")["queries_per_second"]
        theirs = torch_peer(python, "torch_retrieval.py", ENTRIES, DIMENSIONS, batch)
        for distance, target in TARGETS.items():
            case = f"{distance}, batch of {batch}"
            rates[case] = {"dreamweir": ours[distance], "pytorch": theirs[distance]}
            if ours[distance] < target * theirs[distance]:
                missed.append(f"{target} times PyTorch for {case}")
    ratios = {case: both["dreamweir"] / both["pytorch"] for case, both in rates.items()}
    return {"queries_per_second": rates, "ratios": ratios, "missed": missed}
