"""Gymnasium's spaces as Dreamweir's arrays."""

import contextlib
import io
import unittest

import gymnasium
import numpy as np
from gymnasium import spaces
from toy_envs import Rich

from dreamweir._layout import Layout
from dreamweir._making import Stepping
from dreamweir._settings import EnvError, Settings


def convert(space, value, **settings):
    (array,) = Layout.of(space, spaces.Discrete(2), Settings(**settings)).observe(value).values()
    return array


class LayoutTest(unittest.TestCase):
    def test_nested_actions_go_there_and_back(self):
        env = Rich()
        with contextlib.redirect_stderr(io.StringIO()) as errors:
            layout = Layout.of(env.observation_space, env.action_space, Settings(action_range=3))
        self.assertIn("turn is unbounded", errors.getvalue())
        layout = Layout.from_json(layout.to_json())
        turn = layout.actions[-1]
        self.assertEqual((turn.low, turn.high), ([-1, 2, -3], [3, 8, 3]))
        action = env.action_space.sample() | {"turn": np.array([0, 5, -2], np.float32)}
        flat = {leaf.name: leaf.recover(action) for leaf in layout.actions}
        self.assertEqual(flat["gear"], action["gear"] + 1)
        np.testing.assert_equal(layout.act(flat), action)

    def test_discrete_observations_are_one_hot_from_their_start(self):
        self.assertEqual(convert(spaces.Discrete(3, start=-1), -1).tolist(), [1, 0, 0])
        space = spaces.MultiDiscrete([2, 3], start=[1, 0])
        self.assertEqual(convert(space, [2, 1]).tolist(), [0, 1, 0, 1, 0])
        with self.assertRaisesRegex(EnvError, "must be from 1 to 2, but is 3"):
            convert(space, [3, 1])

    def test_images_end_up_as_bytes_with_channels_last(self):
        image = np.zeros((8, 12, 3), np.uint8)
        image[:4, :6, 0] = 255
        box = lambda shape: spaces.Box(0, 255, shape, np.uint8)  # noqa: E731
        np.testing.assert_equal(convert(box((3, 8, 12)), image.transpose(2, 0, 1)), image)
        np.testing.assert_equal(convert(spaces.Box(0, 1, image.shape), image / 255), image)
        np.testing.assert_equal(convert(box((8, 12)), image[..., 0]), image[..., :1])
        self.assertEqual(convert(box(image.shape), image, channels="first").shape, (12, 3, 8))
        small = convert(box(image.shape), image, image_size=[2, 1], grey=True)
        self.assertEqual(small.tolist(), [[[38]], [[0]]])

    def test_boards_of_booleans_are_bright_as_images_and_one_as_vectors(self):
        space, board = spaces.Box(0, 1, (5, 5, 6), bool), np.ones((5, 5, 6), bool)
        np.testing.assert_equal(convert(space, board, image_size=[10]), np.full((10, 10, 6), 255))
        np.testing.assert_equal(convert(space, board, flatten=True), np.ones(150))

    def test_booleans_are_marked_as_such(self):
        def marked(space, **settings):
            layout = Layout.of(space, spaces.Discrete(2), Settings(**settings))
            return layout.observations[0].boolean

        board = spaces.Box(0, 1, (5, 5, 6), bool)
        for space in (spaces.MultiBinary(2), spaces.Box(0, 1, (3,), bool), board):
            self.assertTrue(marked(space))
        self.assertFalse(marked(spaces.Box(0, 1, (3,))))
        self.assertFalse(marked(board, image_size=[4]))

    def test_area_weighs_each_pixel_by_the_part_of_it_that_is_covered(self):
        image = np.zeros((9, 12, 1), np.uint8)
        image[4] = 180  # Half of it lies in each of two rows.
        space = spaces.Box(0, 255, image.shape, np.uint8)
        self.assertEqual(convert(space, image, image_size=[2, 1]).ravel().tolist(), [20, 20])
        self.assertIn(0, convert(space, image, image_size=[2, 1], resize="box"))

    def test_max_pool_joins_the_last_two_frames_and_noops_are_not_counted(self):
        class Blinking(gymnasium.Env):
            observation_space, action_space = spaces.Box(0, 1, (64,)), spaces.Discrete(2)

            def reset(self, *, seed=None, options=None):
                super().reset(seed=seed)
                self.frame = 0
                return np.eye(64)[0], {}

            def step(self, action):
                self.frame += 1
                return np.eye(64)[self.frame], 1, False, False, {}

        env = Stepping(Blinking(), Settings(action_repeat=4, max_pool=True, noops=3))
        self.assertEqual({env.reset(seed=seed)[0].argmax() for seed in range(30)}, {1, 2, 3})
        start = env.reset()[0].argmax()
        observation, reward, *_ = env.step(1)
        self.assertEqual(observation.nonzero()[0].tolist(), [start + 3, start + 4])
        self.assertEqual((reward, env.frames), (4, 4))
