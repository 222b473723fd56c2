"""DreamerV3's update beside SheepRL's. docs/performance.md has the method."""

import statistics
from pathlib import Path
from typing import Any

from peer import bench, torch_peer

REPEATS = 3
# SheepRL has the network of 2023, which at the preset's sizes is twice as large as today's.
SHEEPRL_NETWORK = (
    'agent.dreamer_v3={recipe: "2023", width: 64, deter: 512, latents: 32, classes: 4, layers:'
    " {encoder: 3, decoder: 3, reward: 3, continuation: 3, actor: 3, critic: 3}}"
)
TARGET = 4


def run(python: Path) -> dict[str, Any]:
    rounds = [
        {
            "1m": bench("learner", "dreamer_1m"),
            "same_network": bench("learner", "dreamer_1m", SHEEPRL_NETWORK),
            "sheeprl": torch_peer(python, "sheeprl_speed.py"),
        }
        for _ in range(REPEATS)
    ]
    report: dict[str, Any] = {
        figure: {name: [one[name][figure] for one in rounds] for name in rounds[0]}
        for figure in ("seconds_per_update", "parameters", "peak_resident_bytes")
    }
    times = {name: statistics.median(all) for name, all in report["seconds_per_update"].items()}
    ratios = {name: times["sheeprl"] / times[name] for name in ("1m", "same_network")}
    missed = [] if ratios["1m"] >= TARGET else [f"{TARGET} times SheepRL's speed"]
    return report | {"ratios": ratios, "missed": missed}
