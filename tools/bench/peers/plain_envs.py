"""Prints the steps per second of an experiment's environments in a plain Python loop."""

import json
import sys
import time

import numpy as np

from dreamweir._envs.layout import Layout
from dreamweir._envs.make import make_env
from dreamweir._envs.settings import Settings


def main() -> None:
    experiment, seconds = json.loads(sys.argv[1]), float(sys.argv[2])
    settings = Settings.parse(experiment["env"])
    envs = [make_env(settings) for _ in range(experiment["actors"]["envs"])]
    layout = Layout.of(envs[0].observation_space, envs[0].action_space, settings)
    for seed, env in enumerate(envs):
        env.reset(seed=seed)
    random = np.random.default_rng(0)
    steps, start = 0, time.perf_counter()
    while time.perf_counter() - start < seconds:
        actions = random.integers(layout.actions[0].choices[0], size=len(envs))
        for env, action in zip(envs, actions, strict=True):
            observation, _, terminated, truncated, _ = env.step(action)
            layout.observe(observation)  # Resizes it.
            if terminated or truncated:
                env.reset()
        steps += len(envs)
    print(steps / (time.perf_counter() - start))


if __name__ == "__main__":
    main()
