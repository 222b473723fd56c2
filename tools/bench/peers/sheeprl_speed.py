"""Prints the seconds of an update of SheepRL's DreamerV3 at its 1M size, on one thread.

It calls SheepRL's own training step, on a batch that is already in memory, without metrics. With
the argument `compiled`, it is compiled first, and the results are kept for the next time.
"""

import json
import os
import resource
import sys

os.environ.update(CXX=f"{sys.prefix}/bin/g++", TORCHINDUCTOR_CACHE_DIR=f"{sys.prefix}/inductor")

import gymnasium
import hydra
import torch
from lightning import Fabric
from omegaconf import OmegaConf
from sheeprl.algos.dreamer_v3_5.agent import build_agent
from sheeprl.algos.dreamer_v3_5.dreamer_v3_5 import train, update_target_critic
from sheeprl.algos.dreamer_v3_5.utils import Moments
from sheeprl.utils.utils import dotdict
from timing import seconds

ROWS, SEQUENCES, OBSERVED, ACTIONS = 65, 16, 4, 2  # The first row only gives the state.
SETTINGS = [
    "exp=dreamer_v3_5",
    "algo=dreamer_v3_5_1M",
    "algo.cnn_keys={encoder: [], decoder: []}",
    "algo.mlp_keys={encoder: [state], decoder: [state]}",
    "algo.compile.mode=default",
    f"algo.compile.enabled={sys.argv[1:] == ['compiled']}",
]


def make_batch() -> dict[str, torch.Tensor]:
    shape = (ROWS, SEQUENCES)
    return {
        **{name: torch.zeros(*shape, 1) for name in ("terminated", "truncated", "is_first")},
        "state": torch.randn(*shape, OBSERVED),
        "rewards": torch.randn(*shape, 1),
        "actions": torch.eye(ACTIONS)[torch.randint(ACTIONS, shape)],
        "deter": torch.zeros(*shape, 512, dtype=torch.float16),
        "stoch": torch.zeros(*shape, 32, dtype=torch.uint8),
    }


def main() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)
    with hydra.initialize_config_module("sheeprl.configs", version_base="1.3"):
        composed = hydra.compose("config", SETTINGS)
    wanted = ("algo", "distribution", "env", "fabric")
    config = dotdict({key: OmegaConf.to_container(composed[key], resolve=True) for key in wanted})
    fabric = Fabric(accelerator="cpu", devices=1)
    space = gymnasium.spaces.Dict({"state": gymnasium.spaces.Box(-1, 1, (OBSERVED,))})
    *trained, target, _ = build_agent(fabric, (ACTIONS,), False, config, space)
    weights = [weight for part in trained for weight in part.parameters()]
    optimizer = fabric.setup_optimizers(
        hydra.utils.instantiate(config.algo.optimizer, params=weights, _convert_="all")
    )
    rest = (optimizer, Moments(), make_batch(), None, (ACTIONS,))

    def update() -> None:
        train(fabric, config, *trained, target, *rest)
        update_target_critic(trained[-1], target, config.algo.critic.tau)

    update()
    report = {
        "seconds_per_update": seconds(update, least=5),
        "parameters": sum(weight.numel() for weight in weights),
        "peak_resident_bytes": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
