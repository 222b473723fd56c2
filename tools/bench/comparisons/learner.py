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
    counts = {name: all[0] for name, all in report["parameters"].items()}
    targets = {
        f"{TARGET} times SheepRL's speed with the 1m preset": ratios["1m"] >= TARGET,
        "SheepRL's speed with its own network": ratios["same_network"] >= 1,
        "a network within 1% of SheepRL's size": (
            abs(counts["same_network"] / counts["sheeprl"] - 1) < 0.01
        ),
    }
    return report | {"ratios": ratios, "missed": [name for name, met in targets.items() if not met]}
