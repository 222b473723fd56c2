"""SAC beside Stable-Baselines3's, on the latter's networks. docs/performance.md has the method."""

import json
from pathlib import Path
from typing import Any

from peer import PEERS, ROOT, alternate, bench, median_ratio, output_of, training_rate

ROUNDS = 3
TARGET = 3


def run(sb3: Path) -> dict[str, Any]:
    def theirs() -> dict[str, float]:
        rates: dict[str, float] = json.loads(output_of(sb3, PEERS / "sb3_sac.py").splitlines()[-1])
        return rates

    def ours() -> dict[str, float]:
        update = bench("learner", "sac_plain", "--seconds=3")["seconds_per_update"]
        whole = training_rate((100, 1100), ROOT / "configs/bench/sac_plain.yaml")
        return {"update": 1 / update, "whole_run": whole}

    rates = alternate(ROUNDS, {"dreamweir": ours, "sb3": theirs})
    ratios = {
        name: median_ratio(*([one[name] for one in side] for side in rates.values()))
        for name in ("update", "whole_run")
    }
    missed = [f"a ratio of {TARGET} for {name}" for name, one in ratios.items() if one < TARGET]
    return {"updates_per_cpu_second": rates, "ratios": ratios, "missed": missed}
