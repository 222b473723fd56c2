"""DreamerV3's update beside SheepRL's. docs/performance.md has the method."""

from pathlib import Path
from typing import Any

from peer import alternate, bench, median_ratio, torch_peer

ROUNDS = 3
TARGET = 3


def run(python: Path) -> dict[str, Any]:
    rounds = alternate(
        ROUNDS,
        {
            "dreamweir": lambda: bench("learner", "dreamer_1m", "--seconds=5"),
            "sheeprl_compiled": lambda: torch_peer(python, "sheeprl_speed.py", "compiled"),
            "sheeprl_eager": lambda: torch_peer(python, "sheeprl_speed.py"),
        },
    )
    report: dict[str, Any] = {
        figure: {name: [one[figure] for one in results] for name, results in rounds.items()}
        for figure in ("seconds_per_update", "parameters", "peak_resident_bytes")
    }
    times, counts = report["seconds_per_update"], report["parameters"]
    fastest = list(map(min, times["sheeprl_compiled"], times["sheeprl_eager"]))
    ratio = median_ratio(fastest, times["dreamweir"])
    targets = {
        f"{TARGET} times SheepRL's speed": ratio >= TARGET,
        "the same number of parameters": counts["dreamweir"] == counts["sheeprl_compiled"],
    }
    missed = [name for name, met in targets.items() if not met]
    return report | {"ratios": {"same_network": ratio}, "missed": missed}
