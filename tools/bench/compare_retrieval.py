"""Retrieval beside PyTorch's direct expressions. docs/performance.md has the method."""

import json
from pathlib import Path
from typing import Any

from peer import PEERS, dreamweir, output_of

ENTRIES, DIMENSIONS = "100000", "128"
BATCHES = ("1", "32")
TARGETS = {"l2": 1, "kl": 10}
# Otherwise the peer would get each of its large temporaries afresh from the system.
KEEP_MEMORY = ("MALLOC_MMAP_MAX_=0", "MALLOC_TRIM_THRESHOLD_=4000000000")


def run(python: Path) -> dict[str, Any]:
    rates: dict[str, dict[str, float]] = {}
    missed = []
    for batch in BATCHES:
        work = ("--entries", ENTRIES, "--dimensions", DIMENSIONS, "--queries", batch)
        ours = dreamweir("bench", "retrieval", *work, "--threads", "1")["queries_per_second"]
        peer = (python, PEERS / "torch_retrieval.py", ENTRIES, DIMENSIONS, batch)
        theirs = json.loads(output_of("env", *KEEP_MEMORY, *peer))
        for distance, target in TARGETS.items():
            case = f"{distance}, batch of {batch}"
            rates[case] = {"dreamweir": ours[distance], "pytorch": theirs[distance]}
            if ours[distance] < target * theirs[distance]:
                missed.append(f"{target} times PyTorch for {case}")
    ratios = {case: both["dreamweir"] / both["pytorch"] for case, both in rates.items()}
    return {"queries_per_second": rates, "ratios": ratios, "missed": missed}
