"""Prints the seconds of an update of SheepRL's DreamerV3, at the 1m preset's sizes, on one thread.

It calls SheepRL's own training step, on a batch that is already in memory, without metrics.
"""

import json
import resource

import gymnasium
import hydra
import torch
from lightning import Fabric
from omegaconf import OmegaConf
from sheeprl.algos.dreamer_v3.agent import build_agent
from sheeprl.algos.dreamer_v3.dreamer_v3 import train
from sheeprl.algos.dreamer_v3.utils import Moments
from sheeprl.utils.utils import dotdict
from timing import seconds

STEPS, SEQUENCES, OBSERVED, ACTIONS = 64, 16, 4, 2
MODEL = {
    "recurrent_model.recurrent_state_size": 512,
    "transition_model.hidden_size": 64,
    "representation_model.hidden_size": 64,
    "discrete_size": 4,
}
SETTINGS = [
    "exp=dreamer_v3",
    "algo.dense_units=64",
    "algo.mlp_layers=3",
    "algo.cnn_keys={encoder: [], decoder: []}",
    "algo.mlp_keys={encoder: [state], decoder: [state]}",
    *(f"algo.world_model.{key}={value}" for key, value in MODEL.items()),
]


def main() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)
    with hydra.initialize_config_module("sheeprl.configs", version_base="1.3"):
        composed = hydra.compose("config", SETTINGS)
    wanted = ("algo", "distribution", "env")
    config = dotdict({key: OmegaConf.to_container(composed[key], resolve=True) for key in wanted})
    fabric = Fabric(accelerator="cpu", devices=1)
    space = gymnasium.spaces.Dict({"state": gymnasium.spaces.Box(-1, 1, (OBSERVED,))})
    *trained, target, _ = build_agent(fabric, (ACTIONS,), False, config, space)
    optimizers = [
        fabric.setup_optimizers(torch.optim.Adam(part.parameters(), 1e-4, fused=True))
        for part in trained
    ]
    batch = {
        name: torch.zeros(STEPS, SEQUENCES, 1) for name in ("terminated", "truncated", "is_first")
    }
    batch["state"] = torch.randn(STEPS, SEQUENCES, OBSERVED)
    batch["rewards"] = torch.randn(STEPS, SEQUENCES, 1)
    batch["actions"] = torch.eye(ACTIONS)[torch.randint(ACTIONS, (STEPS, SEQUENCES))]
    rest = (batch, None, config, False, (ACTIONS,), Moments())
    report = {
        "seconds_per_update": seconds(
            lambda: train(fabric, *trained, target, *optimizers, *rest), least=10
        ),
        "parameters": sum(weight.numel() for part in trained for weight in part.parameters()),
        "peak_resident_bytes": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
