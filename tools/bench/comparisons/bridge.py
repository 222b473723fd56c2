"""16 environments through the bridge, beside the same in a plain Python loop."""

import json
from pathlib import Path
from typing import Any

from peer import PEERS, ROOT, alternate, dreamweir, median_ratio, output_of

ROUNDS = 5
SECONDS = "2"
# Each case's experiment, and its target.
CASES: dict[str, tuple[list[str | Path], float]] = {
    "cartpole": (["env.id=gymnasium:CartPole-v1", "agent=ppo"], 0.9),
    "atari": ([ROOT / "configs/suites/atari100k.yaml", "agent.dreamer_v3.size=1m"], 0.97),
}


def measure(python: Path, *experiment: str | Path) -> dict[str, list[float]]:
    experiment = (*experiment, "actors.envs=16", f"env.python={python}")
    resolved = json.dumps(dreamweir("check", *experiment))
    ours = ("bench", "env", *experiment, "--seconds", SECONDS)
    plain = (python, PEERS / "plain_envs.py", resolved, SECONDS)
    return alternate(
        ROUNDS,
        {
            "dreamweir": lambda: dreamweir(*ours)["steps_per_second"],
            "plain_python": lambda: float(output_of(*plain)),
        },
    )


def run(python: Path) -> dict[str, Any]:
    rates = {name: measure(python, *experiment) for name, (experiment, _) in CASES.items()}
    ratios = {name: median_ratio(*both.values()) for name, both in rates.items()}
    missed = [
        f"{target:.0%} of plain Python's steps per second for {name}"
        for name, (_, target) in CASES.items()
        if ratios[name] < target
    ]
    return {"steps_per_second": rates, "ratios": ratios, "missed": missed}
