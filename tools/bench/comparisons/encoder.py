"""A user's copy of an encoder beside the built-in one. docs/encoders.md has the method."""

import functools
import os
from pathlib import Path
from typing import Any

from peer import PEERS, alternate, bench, median_ratio

ROUNDS = 3
MOST_TIME = 1.2
VECTORS = (
    "agent.ppo.network={layers: 2, normalize_observations: false}",
    "env={id: CartPole-v1, kwargs: null}",
)
# A config, its agent, the copy, and further settings.
CASES = {
    "ppo, vectors": ("ppo_nature", "ppo", "two_layers", VECTORS),
    "ppo, images": ("ppo_nature", "ppo", "Nature", ()),
    "dreamer 1m, vectors": ("dreamer_1m", "dreamer_v3", "three_layers", ()),
    "dreamer 12m, images": (
        "dreamer_12m_image",
        "dreamer_v3",
        "DreamerImages",
        ("learners={batch_size: 4, sequence_length: 16}",),
    ),
}


def run(python: Path) -> dict[str, Any]:
    os.environ.update(DREAMWEIR_PYTHON=str(python), PYTHONPATH=str(PEERS))
    times, ratios, missed = {}, {}, []
    for case, (config, agent, copy, settings) in CASES.items():
        built_in = functools.partial(
            bench, "learner", config, *settings, "learners.fused=false", "--seconds=1"
        )
        own = functools.partial(built_in, f"agent.{agent}.encoder=encoder_copies:{copy}")
        rounds = alternate(ROUNDS, {"built_in": built_in, "copy": own})
        times[case] = {
            name: [one["seconds_per_update"] for one in results] for name, results in rounds.items()
        }
        ratios[case] = median_ratio(*times[case].values())
        if ratios[case] < 1 / MOST_TIME:
            missed.append(f"at most {MOST_TIME} times the built-in time for {case}")
        if len({results[0]["parameters"] for results in rounds.values()}) > 1:
            missed.append(f"the same number of parameters for {case}")
    return {"seconds_per_update": times, "ratios": ratios, "missed": missed}
