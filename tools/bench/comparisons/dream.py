"""The Atari dream beside its denoiser in plain PyTorch. docs/performance.md has the method."""

from pathlib import Path
from typing import Any

from peer import bench, torch_peer

TARGET = 1.4


def run(python: Path) -> dict[str, Any]:
    ours = bench("dream", "diamond_atari")
    theirs = torch_peer(python, "torch_denoiser.py")
    ratio = ours["frames_per_second"] / theirs["frames_per_second"]
    targets = {
        f"{TARGET} times PyTorch's frames per second": ratio >= TARGET,
        "the same number of parameters": ours["parameters"] == theirs["parameters"],
    }
    return {
        "dreamweir": ours,
        "pytorch": theirs,
        "ratios": {"frames_per_second": ratio},
        "missed": [target for target, met in targets.items() if not met],
    }
