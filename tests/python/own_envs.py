"""Environments and wrappers that are named by python: ids and env.wrappers."""

import itertools

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorWrapper

SOURCES = ("method", "info", "observation")
MODES = ("NEXT_STEP", "SAME_STEP", "DISABLED")


class Doors(gymnasium.Env):
    """Two of four doors are closed, and trying one is an error. `source` tells which, alone.

    The observation does not show the doors, so that no agent can learn its way around the mask.
    """

    action_space = spaces.Discrete(4, start=1)

    def __init__(self, source="method", length=5):
        self.source, self.length, self.moves = source, length, 0
        parts = {"time": spaces.Box(0, 99, (1,))}
        if source == "observation":
            parts["action_mask"] = spaces.MultiBinary(4)
        self.observation_space = spaces.Dict(parts)
        if source == "method":
            self.action_masks = lambda: self.open

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.show()

    def step(self, action):
        if not self.open[action - 1]:
            raise ValueError(f"door {action} is closed")
        self.time += 1
        self.moves += 1
        observation, info = self.show()
        return observation, float(action), False, self.time == self.length, info

    def show(self):
        self.open = self.np_random.permutation(4) < 2
        observation, mask = {"time": np.float32([self.time])}, self.open.astype(np.int8)
        if self.source == "observation":
            observation["action_mask"] = mask
        return observation, {"action_mask": mask} if self.source == "info" else {}


_made = itertools.count()


def any_doors(first):
    """The environments of a batch have the three sources in turn."""
    return Doors(SOURCES[(first + next(_made)) % 3])


class Levers(gymnasium.Env):
    """Has several actions, whose space's order is not that of their names."""

    observation_space = spaces.Box(0, 1, (2,))

    def __init__(self, continuous=True):
        parts = [("z", spaces.MultiDiscrete([2, 3])), ("a", spaces.Discrete(4, start=-1))]
        self.action_space = spaces.Dict(parts + [("m", spaces.Box(-1, 1, (1,)))] * continuous)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.show()

    def step(self, action):
        assert all(part[one] for part, one in zip(self.mask["z"], action["z"], strict=True))
        assert self.mask["a"][action["a"] + 1]
        self.time += 1
        observation, info = self.show()
        return observation, 1.0, self.time == 12, False, info

    def show(self):
        def some(count):
            return (self.np_random.permutation(count) <= count // 3).astype(np.int8)

        self.mask = {"z": (some(2), some(3)), "a": some(4)}
        return self.np_random.random(2, np.float32), {"action_mask": self.mask}


class Tally(Doors):
    """Shows (episode, step, last action). Episodes of 1 to 4 steps terminate or are cut in turn."""

    def __init__(self, source="info", offset=0):
        super().__init__(source)
        self.episode = offset
        self.observation_space["time"] = spaces.Box(0, 1e6, (3,))

    def reset(self, *, seed=None, options=None):
        self.episode += 1
        self.length, self.action = 1 + self.episode * 7 // 3 % 4, 0
        return super().reset(seed=seed)

    def step(self, action):
        self.action = action
        observation, _, _, ends, info = super().step(action)
        info |= {"steps": self.time, "of": {"episode": self.episode}}
        odd = self.episode % 2 == 1
        return observation, float(self.time), ends and odd, ends and not odd, info

    def show(self):
        observation, info = super().show()
        return observation | {"time": np.float32([self.episode, self.time, self.action])}, info


class Native(gymnasium.vector.VectorEnv):
    """A simulator of its own kind, whose reset always resets all its environments."""

    def __init__(self, inner, declared):
        self.inner, self.num_envs = inner, inner.num_envs
        self.single_observation_space = inner.single_observation_space
        self.single_action_space = inner.single_action_space
        self.metadata = {"autoreset_mode": AutoresetMode[declared]} if declared else {}

    def reset(self, *, seed=None, options=None):
        return self.inner.reset(seed=seed)

    def step(self, actions):
        return self.inner.step(actions)

    def action_masks(self):
        return np.array([one.open for one in self.inner.envs])


def tallies(num_envs, mode="NEXT_STEP", kind="wrapped", source="info", declared=None):
    makers = [lambda i=i: Tally(source, 1000 * i + i) for i in range(num_envs)]
    if kind in ("async", "piped"):
        shared = kind == "async"
        return AsyncVectorEnv(makers, shared_memory=shared, autoreset_mode=AutoresetMode[mode])
    envs = SyncVectorEnv(makers, copy=False, autoreset_mode=AutoresetMode[mode])
    if kind == "native":
        return Native(envs, mode if declared is None else declared)
    return envs if kind == "bare" else VectorWrapper(envs)


def three_tallies(**kwargs):
    return tallies(3, **kwargs)


def any_tallies():
    """The VectorEnvs of a batch have the three modes in turn."""
    return tallies(2, MODES[next(_made) % 3])


class Reach(gymnasium.Env):
    """One step, whose reward is a secret that no action changes. Its info tells its arguments."""

    observation_space = spaces.Dict(seen=spaces.Box(-1, 1, (2,)), secret=spaces.Box(-1, 1, (1,)))
    action_space = spaces.Discrete(2)

    def __init__(self, goal=(0, 0), easy=True):
        assert isinstance(goal, tuple), goal
        self.goal, self.easy = goal, easy

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        seen, secret = np.split(self.np_random.uniform(-1, 1, 3).astype(np.float32), [2])
        self.observation = {"seen": seen, "secret": secret}
        return self.observation, {"is_success": False}

    def step(self, action):
        info = {"is_success": self.easy, "goal": {"x": self.goal[0]}, "words": "none"}
        return self.observation, self.observation["secret"][0], True, False, info


class Tag(gymnasium.Wrapper):
    """Appends a digit to info's `tags`."""

    def __init__(self, env, digits=(9,)):
        super().__init__(env)
        assert isinstance(digits, tuple), digits
        self.digit = digits[0]

    def step(self, action):
        *outcome, info = self.env.step(action)
        return *outcome, info | {"tags": 10 * info.get("tags", 0) + self.digit}


class Shifted(gymnasium.ActionWrapper):
    """Counts the doors backwards, from 0."""

    def __init__(self, env):
        super().__init__(env)
        self.action_space = spaces.Discrete(4)

    def action(self, action):
        return 4 - action


class ShiftedWithMask(Shifted):
    def action_masks(self):
        return self.unwrapped.open[::-1]


def cart_pole(render_mode=None):
    return gymnasium.make("CartPole-v1", max_episode_steps=3, render_mode=render_mode)


def normalized_workers(num_envs):
    return AsyncVectorEnv([lambda: gymnasium.wrappers.NormalizeReward(cart_pole())] * num_envs)
