"""Prints the seconds of an update of Stable-Baselines3's PPO on a GPU, as in ppo_nature.yaml."""

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from timing import seconds


class Pictures(gymnasium.Env[np.ndarray, np.int64]):
    observation_space = gymnasium.spaces.Box(0, 255, (84, 84, 3), np.uint8)
    action_space = gymnasium.spaces.Discrete(3)


def main() -> None:
    torch.distributions.Distribution.set_default_validate_args(False)
    agent = PPO("CnnPolicy", Pictures(), n_steps=1024, batch_size=256, n_epochs=4, device="cuda")
    agent.set_logger(Logger(None, []))
    rows = agent.rollout_buffer
    rows.observations[:] = np.random.default_rng(0).integers(256, size=(84, 84, 3)).T
    rows.full = True

    def update() -> None:
        agent.train()
        torch.cuda.synchronize()

    update()
    parameters = sum(weight.numel() for weight in agent.policy.parameters())
    print(f"{seconds(update, least=1):.4f} seconds per update, {parameters:,} parameters")


if __name__ == "__main__":
    main()
