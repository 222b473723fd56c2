"""Prints the updates per CPU second of Stable-Baselines3's SAC, at its defaults, as JSON."""

import json
import time

import torch
from stable_baselines3 import SAC
from stable_baselines3.common.logger import Logger

STEPS, UPDATES = 1000, 400


def main() -> None:
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    agent = SAC("MlpPolicy", "Pendulum-v1", learning_starts=STEPS, device="cpu", seed=0)
    agent.set_logger(Logger(None, []))
    agent.learn(STEPS)
    agent.train(50, batch_size=256)
    began = time.process_time()
    agent.train(UPDATES, batch_size=256)
    trained = time.process_time()
    agent.learn(UPDATES, reset_num_timesteps=False)
    seconds = {"update": trained - began, "whole_run": time.process_time() - trained}
    print(json.dumps({name: UPDATES / spent for name, spent in seconds.items()}))


if __name__ == "__main__":
    main()
