"""16 Atari environments through the bridge, beside the same in plain Python."""

import json
import statistics
from pathlib import Path
from typing import Any

from peer import PEERS, ROOT, dreamweir, output_of

REPEATS = 7
SECONDS = "4"
TARGET = 0.8


def run(python: Path) -> dict[str, Any]:
    experiment = (ROOT / "configs/suites/atari100k.yaml", "actors.envs=16", f"env.python={python}")
    resolved = json.dumps(dreamweir("check", *experiment))
    ours, plain = [], []
    for _ in range(REPEATS):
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
