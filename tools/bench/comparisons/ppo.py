"""PPO beside Rejax's, RLtools' and Stable-Baselines3's. docs/performance.md has the method."""

from pathlib import Path
from typing import Any

from peer import PEERS, ROOT, alternate, median_ratio, output_of, training_rate

CONFIG = ROOT / "configs/bench/ppo_cartpole.yaml"
ROUNDS = 3
# Each ratio's two sides, and its target if it has one.
RATIOS = {
    "rejax": ("built_in", "rejax", 1),
    "rltools": ("built_in", "rltools", None),
    "sb3_same_environment": ("gymnasium", "sb3", 5),
    "sb3_hopper_defaults": ("hopper", "sb3_hopper", 3),
}


def run(rejax: Path, rltools: Path, sb3: Path, own: Path) -> dict[str, Any]:
    def theirs(python: Path, script: str, *arguments: object) -> float:
        return float(output_of(python, PEERS / script, *map(str, arguments)).splitlines()[-1])

    def gymnasium(name: str) -> tuple[str, str]:
        return f"env.id=gymnasium:{name}", f"env.python={own}"

    rates = alternate(
        ROUNDS,
        {
            "built_in": lambda: training_rate((40, 800), CONFIG),
            "rejax": lambda: theirs(rejax, "rejax_speed.py", 40, 800),
            "rltools": lambda: theirs(rltools, "rltools_speed.py", 40, 800),
            "gymnasium": lambda: training_rate((40, 400), CONFIG, *gymnasium("CartPole-v1")),
            "sb3": lambda: theirs(sb3, "sb3_speed.py", "cartpole", 10 * 256, 60 * 256),
            "hopper": lambda: training_rate((2, 26), "agent=ppo", *gymnasium("Hopper-v5")),
            "sb3_hopper": lambda: theirs(sb3, "sb3_speed.py", "hopper", 2048, 4 * 2048),
        },
    )
    ratios = {
        name: median_ratio(rates[ours], rates[peer]) for name, (ours, peer, _) in RATIOS.items()
    }
    missed = [
        f"a ratio of {target} for {name}"
        for name, (_, _, target) in RATIOS.items()
        if target is not None and ratios[name] < target
    ]
    return {"steps_per_cpu_second": rates, "ratios": ratios, "missed": missed}
