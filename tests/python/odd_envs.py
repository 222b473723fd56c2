"""Environments as people really write them."""

import argparse
import fcntl
import multiprocessing
import os
import random
import subprocess
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Cue(gymnasium.Env):
    """Each of ten actions must name the cue that is shown. Chance earns half of them."""

    observation_space = action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.draw(), {}

    def step(self, action):
        reward = self.pay(action)
        self.time += 1
        return self.draw(), reward, self.time == 10, False, {}

    def pay(self, action):
        return float(action == self.cue)

    def draw(self):
        self.cue = int(self.np_random.integers(2))
        return self.see()

    def see(self):
        return self.cue


class Picture(Cue):
    """The cue is which half is the brighter."""

    def __init__(self, high=1, dark=0, bright=1, dtype="float32", side=20):
        self.shades = dark, bright
        self.observation_space = spaces.Box(0, high, (side, side, 1), np.dtype(dtype))

    def see(self):
        picture = np.full(
            self.observation_space.shape, self.shades[0], self.observation_space.dtype
        )
        np.split(picture, 2, axis=1)[self.cue][:] = self.shades[1]
        return picture


class Lever(Picture):
    """A push towards the bright half costs 2 on average, and one away from it 12.

    One side costs more than the other. If the reward were only a product of side and push, a small
    model could stay on a plateau for thousands of updates before it noticed the side.
    """

    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self):
        super().__init__(255, 0, 255, "uint8", side=8)

    def pay(self, action):
        return -7 + (1.5 + 5 * float(action[0])) * (2 * self.cue - 1)


class Grid(Cue):
    """Small whole numbers under wide bounds, beside a sentence, as MiniGrid has them."""

    observation_space = spaces.Dict(
        view=spaces.Box(0, 255, (7, 7, 3), np.uint8), mission=spaces.Text(9)
    )

    def see(self):
        view = np.ones((7, 7, 3), np.uint8)
        view[3, 6 * self.cue, 0] = 2
        return {"view": view, "mission": "go"}


def echo(pipe):
    while pipe.poll(600):
        pipe.send(pipe.recv())


class Parent(Cue):
    """Has a forked child and a daemon, whose ids it notes. It closes only the first."""

    def __init__(self, notes):
        argparse.ArgumentParser().parse_args()  # Which ends the process if it has arguments.
        self.notes = notes
        self.pipe, far = multiprocessing.Pipe()
        self.child = multiprocessing.get_context("fork").Process(target=echo, args=(far,))
        self.child.start()
        self.daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
        self.note(f"open {self.child.pid} {self.daemon.pid}")

    def note(self, line):
        with open(self.notes, "a") as notes:
            print(line, file=notes)

    def see(self):
        self.pipe.send(self.cue)
        return self.pipe.recv()

    def close(self):
        self.child.kill()
        self.note("close")


class Robot(Picture):
    """Only one can be open at a time."""

    def __init__(self, port):
        super().__init__(255, 0, 255, "uint8", side=8)
        self.port = os.open(port, os.O_CREAT)
        fcntl.flock(self.port, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def close(self):
        os.close(self.port)


AT_IMPORT = random.random()


class Careless(Cue):
    observation_space = spaces.Box(0, 1, (3,))

    def __init__(self):
        self.layout = np.random.rand()

    def see(self):
        return np.float32([AT_IMPORT, self.layout, random.random()])


class Telltale(Cue):
    def __init__(self, **kwargs):
        raise RuntimeError(f"{kwargs} {os.environ['SDL_VIDEODRIVER']}")


class Verbose(Cue):
    def __init__(self):
        raise RuntimeError("\u00e9t\u00e9 " * 9000 + "and the cause")


class Slow(Cue):
    def step(self, action):
        time.sleep(0.001)
        return 0, 0.0, False, False, {}


class Heavy(Cue):
    def __init__(self):
        self.ballast = np.ones(20 << 20, np.uint8)


class OldReset(Cue):
    def reset(self, *, seed=None, options=None):
        return np.zeros(2)


class OldSeed(Cue):
    def reset(self):
        return 0, {}


class OldStep(Cue):
    def step(self, action):
        return 0, 1.0, True, {}


class Adapted(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(OldStep())

    def step(self, action):
        observation, reward, done, info = self.env.step(action)
        return observation, reward, done, False, info


class OldClass:
    observation_space = action_space = spaces.Discrete(2)


for one in (
    *(Cue, Picture, Lever, Grid, Parent, Robot, Careless, Telltale, Verbose, Slow, Heavy),
    *(OldReset, OldSeed, OldStep, OldClass),
):
    gymnasium.register(f"{one.__name__}-v0", one, max_episode_steps=None if one is Slow else 100)
gymnasium.register("Adapted-v0", lambda: Adapted())
