"""Gymnasium's spaces as Dreamweir's arrays."""

import copy
import json
import unittest

import gymnasium
import numpy as np
from gymnasium import spaces
from toy_envs import Rich

from dreamweir._envs.layout import Layout
from dreamweir._envs.make import Stepping, make_env
from dreamweir._envs.settings import EnvError, Settings
from dreamweir._host.batch import Batch


def convert(space, value, **settings):
    (array,) = Layout.of(space, spaces.Discrete(2), Settings(**settings)).observe(value).values()
    return array


class LayoutTest(unittest.TestCase):
    def test_nested_actions_go_there_and_back(self):
        env = Rich()
        layout = Layout.of(env.observation_space, env.action_space, Settings(action_range=3))
        self.assertIn("turn is unbounded", layout.notes[-1])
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
        np.testing.assert_equal(
            convert(spaces.Box(0, 1, image.shape), image / 255, images="bytes"), image
        )
        np.testing.assert_equal(convert(box((8, 12)), image[..., 0]), image[..., :1])
        self.assertEqual(convert(box(image.shape), image, channels="first").shape, (12, 3, 8))
        small = convert(box(image.shape), image, image_size=[2, 1], grey=True)
        self.assertEqual(small.tolist(), [[[38]], [[0]]])

    def test_any_ordinary_picture_has_its_plane_first_and_keeps_its_values(self):
        random = np.random.default_rng(0)
        for shape, plane, dtype in (
            ((4, 20, 24, 3), 1, np.uint8),
            ((4, 3, 20, 24), 2, np.uint8),
            ((12, 84, 84), 1, np.uint8),
            ((84, 84, 12), 0, np.float32),
            ((12, 8, 8), 1, np.float32),
            ((2, 6, 7), 1, np.uint8),
            ((48, 64), 0, np.uint16),
            ((48, 64), 0, np.float64),
            ((1, 9, 16), 1, np.int32),
        ):
            with self.subTest(shape):
                space = spaces.Box(0, 255 if dtype == np.uint8 else 60_000, shape, dtype)
                picture = random.integers(space.high + 1.0).astype(dtype)
                expected = np.moveaxis(picture, (plane, plane + 1), (0, 1))
                expected = expected.reshape(*shape[plane : plane + 2], -1)
                np.testing.assert_equal(convert(space, picture), expected)
                self.assertEqual(convert(space, picture, image_size=[5]).shape[:2], (5, 5))

    def test_each_frame_of_a_stack_turns_grey(self):
        frames = np.zeros((2, 8, 8, 3), np.uint8)
        frames[1] = 200
        grey = convert(spaces.Box(0, 255, frames.shape, np.uint8), frames, grey=True)
        self.assertEqual((grey.shape, grey[0, 0].tolist()), ((8, 8, 2), [0, 200]))

    def test_tables_stay_vectors_and_an_ambiguous_shape_names_the_setting(self):
        for shape in ((5, 5), (50, 12), (4, 5, 5)):
            self.assertEqual(convert(spaces.Box(-1, 1, shape), np.zeros(shape)).shape, shape)
        cube, zeros = spaces.Box(0, 1, (8, 8, 8)), np.zeros((8, 8, 8))
        self.assertRaisesRegex(EnvError, "env.channels", convert, cube, zeros)
        self.assertEqual(convert(cube, zeros, flatten=True).shape, (512,))
        stack = spaces.Box(0, 255, (4, 84, 84, 3), np.uint8)
        self.assertRaisesRegex(EnvError, "not first", convert, stack, stack.low, channels="first")

    def test_an_old_core_under_an_adapter_is_accepted(self):
        env = make_env(Settings("odd_envs:Adapted-v0"))
        env.reset()
        self.assertEqual(env.step(0)[:4], (0, 1, True, False))

    def test_a_copy_of_an_environment_steps_alone(self):
        env = make_env(Settings("CartPole-v1"))
        start = env.reset()[0]
        copy.deepcopy(env).step(0)
        np.testing.assert_allclose(env.unwrapped.state, start, rtol=1e-6)

    def test_a_board_is_the_same_of_any_whole_type(self):
        board = np.eye(8)[..., None] * np.ones(12)
        for space in (
            *(spaces.Box(0, 1, board.shape, dtype) for dtype in (bool, np.uint8, np.int64)),
            spaces.MultiBinary(board.shape),
        ):
            np.testing.assert_equal(convert(space, board.astype(space.dtype)), 255 * board)

    def test_what_bytes_would_lose_is_refused(self):
        def watch(**kwargs):
            batch = Batch(Settings("odd_envs:Picture-v0", kwargs, images="bytes"), 2)
            batch.reset([0, 1])
            for _ in range(110):
                batch.step({"action/action": np.zeros(2, np.int64)})

        for high, dark, bright in ((255, 0.1, 0.9), (1, 40, 200), (1, 0.999, 0.9998)):
            with self.assertRaisesRegex(EnvError, "would be lost"):
                watch(high=high, dark=dark, bright=bright)
        watch(dark=0.4, bright=0.5)
        picture = np.zeros((16, 16, 1))
        picture[0, 0] = 0.001
        self.assertFalse(convert(spaces.Box(0, 1, picture.shape), picture, images="bytes").any())
        space = spaces.Box(0, 255, picture.shape, np.uint8)
        self.assertRaisesRegex(EnvError, "declared as bytes", convert, space, picture)

    def test_a_layout_of_the_first_release_converts_as_it_did(self):
        leaf = {"name": "image", "path": [], "raw_shape": [1, 8, 9], "shape": [8, 9, 1]}
        leaf |= {"dtype": "uint8", "picture": [8, 9, 1], "scale": 255, "channels_first": True}
        stored = Layout.from_json(json.dumps({"observations": [leaf], "actions": []}))
        for picture, level in ((np.ones((1, 8, 9), np.uint8), 1), (np.full((1, 8, 9), 0.4), 102)):
            space = spaces.Box(0, 1, picture.shape, picture.dtype)
            for seen in (
                stored.observe(picture)["image"],
                convert(space, picture, images="version_1"),
            ):
                np.testing.assert_equal(seen, np.full((8, 9, 1), level))

    def test_text_is_left_out_and_keys_are_chosen(self):
        whole = spaces.Dict(Rich.observation_space.spaces | {"mission": spaces.Text(9)})
        layout = Layout.of(whole, spaces.Discrete(2), Settings())
        self.assertIn("observation mission is text, and is left out", layout.notes)
        layout = Layout.of(
            whole, spaces.Discrete(2), Settings(observations=["cameras", "body.lives"])
        )
        self.assertEqual(
            {leaf.name for leaf in layout.observations}, {"cameras.0", "cameras.1", "body.lives"}
        )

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
