"""PPO on CartPole beside Stable-Baselines3's. docs/performance.md has the method."""

import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from peer import PEERS, ROOT, cpu_seconds, dreamweir, output_of

FIRST_STEPS, LAST_STEPS = 10_240, 99_840
REPEATS = 3
TARGET = 3


def cost_of(steps: int) -> tuple[int, float]:
    """The steps that a run trained on, and the CPU seconds of all its processes."""
    settings = (
        f"stop.updates={steps // 256}",
        "evaluation={every_env_steps: 1000000, episodes: 1}",
        "learners.device=cpu",
        "learners.threads=1",
    )
    with tempfile.TemporaryDirectory() as directory:
        before = cpu_seconds()
        config = ROOT / "configs/bench/ppo_cartpole.yaml"
        summary = dreamweir("train", config, *settings, "--run-dir", directory)
        return summary["env_steps"], cpu_seconds() - before


def ours() -> float:
    """The difference of two runs leaves out starting and stopping."""
    (few, short), (many, long) = cost_of(FIRST_STEPS), cost_of(LAST_STEPS)
    return (many - few) / (long - short)


def run(python: Path) -> dict[str, Any]:
    rates: dict[str, list[float]] = {"dreamweir": [], "stable_baselines3": []}
    for repeat in range(REPEATS):
        print(f"round {repeat + 1} of {REPEATS}", file=sys.stderr)
        rates["dreamweir"].append(ours())
        peer = output_of(python, PEERS / "sb3_speed.py", str(FIRST_STEPS), str(LAST_STEPS))
        rates["stable_baselines3"].append(float(peer))
    ratio = statistics.median(rates["dreamweir"]) / statistics.median(rates["stable_baselines3"])
    return {
        "steps_per_cpu_second": rates,
        "ratios": {"steps_per_cpu_second": ratio},
        "missed": [] if ratio >= TARGET else [f"{TARGET} times the steps per CPU second"],
    }
