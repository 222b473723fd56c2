"""Prints the steps per CPU second of Stable-Baselines3's PPO: sb3_speed.py TASK FIRST LAST

The rate is that between those two counts of steps.
"""

import sys
import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env


def make_model(task: str) -> PPO:
    if task == "hopper":
        return PPO("MlpPolicy", "Hopper-v5", device="cpu")
    return PPO(
        "MlpPolicy",
        make_vec_env("CartPole-v1", n_envs=8),
        n_steps=32,
        batch_size=256,
        n_epochs=20,
        gamma=0.98,
        gae_lambda=0.8,
        learning_rate=lambda left: 1e-3 * left,
        clip_range=lambda left: 0.2 * left,
        device="cpu",
    )


def main() -> None:
    first, last = map(int, sys.argv[2:])
    torch.set_num_threads(1)  # More threads only spend more CPU time on so small a model.
    torch.distributions.Distribution.set_default_validate_args(False)
    model = make_model(sys.argv[1])
    marks: list[tuple[int, float]] = []

    def mark(_locals: object, _globals: object) -> bool:
        if not marks and model.num_timesteps > first:
            marks.append((model.num_timesteps, time.process_time()))
        return True

    model.learn(last, callback=mark)
    steps, seconds = marks[0]
    print((model.num_timesteps - steps) / (time.process_time() - seconds))


if __name__ == "__main__":
    main()
