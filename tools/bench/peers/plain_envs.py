"""Prints the steps per second of an experiment's environments in a plain Python loop.

Images get Dreamweir's preprocessing. Any other environment is stepped as Gymnasium makes it.
"""

import json
import sys
import time

import gymnasium
import numpy as np

from dreamweir._envs.layout import Layout
from dreamweir._envs.make import make_env
from dreamweir._envs.settings import Settings


def main() -> None:
    experiment, seconds = json.loads(sys.argv[1]), float(sys.argv[2])
    settings = Settings.parse(experiment["env"])
    has_images, name = bool(settings.image_size), experiment["env"]["id"].removeprefix("gymnasium:")
    count = experiment["actors"]["envs"]
    envs = [make_env(settings) if has_images else gymnasium.make(name) for _ in range(count)]
    layout = Layout.of(envs[0].observation_space, envs[0].action_space, settings)
    for seed, env in enumerate(envs):
        env.reset(seed=seed)
    random = np.random.default_rng(0)
    steps, start = 0, time.perf_counter()
    while time.perf_counter() - start < seconds:
        actions = random.integers(layout.actions[0].choices[0], size=count).tolist()
        for env, action in zip(envs, actions, strict=True):
            observation, _, terminated, truncated, _ = env.step(action)
            if has_images:
                layout.observe(observation)  # Resizes it.
            if terminated or truncated:
                env.reset()
        steps += count
    print(steps / (time.perf_counter() - start))


if __name__ == "__main__":
    main()
