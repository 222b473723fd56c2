"""Environments that give themselves away, or misbehave."""

import os
import signal
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Counting(gymnasium.Env):
    """Shows (id, episode, frame, last action). Odd episodes terminate, and even ones are cut.

    An episode has 3 to 6 frames. A frame's reward is its number. `fault` strikes in episode 9.
    """

    observation_space = spaces.Box(0, 1e7, (4,))
    action_space = spaces.Discrete(3, start=5)

    def __init__(self, fault=None):
        signal.signal(signal.SIGUSR2, signal.SIG_IGN) if fault else None  # Main thread only.
        self.fault, self.episode, self.state = fault, -1, np.zeros(4, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.id, self.episode = seed % 1_000_000, -1
        self.episode += 1
        self.frame = 0
        self.state[:] = self.id, self.episode, 0, 0  # The same array each time.
        return self.state, {}

    def step(self, action):
        assert action in self.action_space
        self.frame += 1
        self.state[2:] = self.frame, action
        observation, reward = self.state, self.frame
        fault = self.fault if (self.episode, self.frame) == (9, 2) else None
        if fault == "raise":
            raise RuntimeError("the gearbox broke")
        if fault == "hang":
            time.sleep(1000)
        if fault == "die":
            os.kill(os.getpid(), signal.SIGSEGV)
        if fault == "print":
            os.write(1, b"chatter \xff" * 20_000)
        if fault == "nan":
            observation = observation * [1, 1, np.nan, 1]
        if fault == "shape":
            observation = observation[:3]
        if fault == "reward":
            reward = np.inf
        ends = self.frame == 3 + self.episode % 4
        odd = self.episode % 2 == 1
        return observation, reward, ends and odd, ends and not odd, {}


class Rich(gymnasium.Env):
    """Every kind of space. Its episodes depend only on the seed."""

    observation_space = spaces.Dict(
        cameras=spaces.Tuple(
            (spaces.Box(0, 255, (3, 10, 14), np.uint8), spaces.Box(0, 255, (9, 8), np.uint8))
        ),
        body=spaces.Dict(
            depth=spaces.Box(0, 60_000, (8, 10), np.uint16),
            joints=spaces.Box(-np.inf, np.inf, (2, 3), np.float64),
            lives=spaces.Discrete(3, start=-1),
            slots=spaces.MultiDiscrete([2, 4], start=[1, 0]),
            lamps=spaces.MultiBinary((2, 2)),
        ),
    )

    def __init__(self, continuous=True):
        actions = {
            "gear": spaces.Discrete(3, start=-1),
            "hands": spaces.Tuple((spaces.MultiDiscrete([[2], [4]]), spaces.MultiBinary(3))),
        }
        if continuous:
            low, high = np.array([[-1, 2, -np.inf], [3, np.inf, np.inf]], np.float32)
            actions["turn"] = spaces.Box(low, high)
        self.action_space = spaces.Dict(actions)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
        self.time = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space, action
        self.time += 1
        return self.observation_space.sample(), self.np_random.normal(), self.time == 12, False, {}


class Pictures(gymnasium.Env):
    """Shows one image of noise, with its channels first."""

    observation_space = spaces.Box(0, 255, (3, 16, 16), np.uint8)

    def __init__(self, continuous=False):
        self.action_space = spaces.Box(-2, 3, (2,)) if continuous else spaces.Discrete(4, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.show(), {}

    def step(self, action):
        assert action in self.action_space, action
        self.time += 1
        return self.show(), self.np_random.normal(), self.time == 9, False, {}

    def show(self):
        brightest = self.np_random.integers(2, 256, (3, 1, 1))
        return self.np_random.integers(0, brightest, (3, 16, 16)).astype(np.uint8)


class Wordy(Counting):
    observation_space = spaces.Dict(
        mission=spaces.Text(5), path=spaces.Sequence(spaces.Discrete(2))
    )


class Endless(Counting):
    def step(self, action):
        return self.state, 0.0, False, False, {}


class Meeting(Counting):
    """Its third step ends only once four processes are in theirs."""

    def __init__(self, place, **kwargs):
        super().__init__(**kwargs)
        self.place, self.calls = Path(place), 0

    def step(self, action):
        self.calls += 1
        if self.calls == 3:
            (self.place / str(os.getpid())).touch()
            deadline = time.monotonic() + 30
            while len(list(self.place.iterdir())) < 4:
                assert time.monotonic() < deadline, "the others are not stepping"
                time.sleep(0.01)
        return super().step(action)


class Gauge(gymnasium.Env):
    """A cue in physical units, which each of ten actions must name. Chance earns half of them."""

    action_space = spaces.Discrete(2)

    def __init__(self, low=0, high=1, reward=1):
        self.readings, self.reward = (float(low), float(high)), float(reward)
        self.observation_space = spaces.Box(*self.readings, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.read(), {}

    def step(self, action):
        reward = self.reward * (action == self.cue)
        self.time += 1
        return self.read(), reward, self.time == 10, False, {}

    def read(self):
        self.cue = int(self.np_random.integers(2))
        return np.array([self.readings[self.cue]])


class Normalized(gymnasium.Wrapper):
    metadata = Gauge.metadata

    def __init__(self, wrapper, frozen=False):
        super().__init__(getattr(gymnasium.wrappers, wrapper)(Gauge()))
        self.env.update_running_mean = not frozen


for one in (Counting, Rich, Wordy, Endless, Meeting, Gauge, Normalized):
    gymnasium.register(f"{one.__name__}-v0", one)
