"""The Atari dream beside its denoiser in plain PyTorch. docs/performance.md has the method."""

from pathlib import Path
from typing import Any

from peer import alternate, bench, median_ratio, torch_peer

ROUNDS = 2
TARGET = 1.4


def run(python: Path) -> dict[str, Any]:
    rounds = alternate(
        ROUNDS,
        {
            "dreamweir": lambda: bench("dream", "diamond_atari", "--seconds=1"),
            "pytorch": lambda: torch_peer(python, "torch_denoiser.py"),
        },
    )
    ours, theirs = rounds.values()
    ratio = median_ratio(*([one["frames_per_second"] for one in side] for side in (ours, theirs)))
    targets = {
        f"{TARGET} times PyTorch's frames per second": ratio >= TARGET,
        "the same number of parameters": ours[0]["parameters"] == theirs[0]["parameters"],
    }
    return {
        "dreamweir": ours,
        "pytorch": theirs,
        "ratios": {"frames_per_second": ratio},
        "missed": [target for target, met in targets.items() if not met],
    }
