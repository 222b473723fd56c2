"""16 Atari environments through the bridge, beside the same in plain Python."""

import json
import os
import statistics
from pathlib import Path
from typing import Any

from peer import PEERS, ROOT, dreamweir, output_of

REPEATS = 8
SECONDS = "4"
TARGET = 0.8


def run(python: Path) -> dict[str, Any]:
    experiment = (ROOT / "configs/suites/atari100k.yaml", "actors.envs=16", f"env.python={python}")
    resolved = json.dumps(dreamweir("check", *experiment))
    ours, plain = [], []
    cores = sorted(os.sched_getaffinity(0))
    for repeat in range(REPEATS):
        # Virtual cores differ in speed, so a round's two sides get the same one, and no other.
        os.sched_setaffinity(0, {cores[repeat % len(cores)]})
        ours.append(
            dreamweir("bench", "env", *experiment, "--seconds", SECONDS)["steps_per_second"]
        )
        plain.append(float(output_of(python, PEERS / "plain_envs.py", resolved, SECONDS)))
    ratio = statistics.median(a / b for a, b in zip(ours, plain, strict=True))
    return {
        "steps_per_second": {"dreamweir": ours, "plain_python": plain},
        "ratios": {"steps_per_second": ratio},
        "missed": [] if ratio >= TARGET else [f"{TARGET:.0%} of plain Python's steps per second"],
    }
