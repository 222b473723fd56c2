"""Environments from python: ids, with wrappers, info and a critic's own observations."""

import contextlib
import io
import json
import sys
import unittest
from unittest import mock

import numpy as np
import own_envs
from support import ProgramTest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dreamweir
from dreamweir._envs.make import make_env
from dreamweir._envs.pickled import save_factory
from dreamweir._envs.settings import EnvError, Settings
from dreamweir._envs.trust import why_untrusted
from dreamweir._host.batch import Batch
from dreamweir._host.episode_info import InfoReader
from dreamweir._host.session import Session
from dreamweir._protocol import v1

REACH = "python:own_envs:Reach"
EXPLAINED = "explained_variance"
PPO = ("agent=ppo", "learners={batch_size: 4, sequence_length: 8, threads: 1}", "actors.envs=4")


class FactoriesTest(ProgramTest):
    def test_a_factory_gets_the_time_limit_and_draws(self):
        settings = Settings("python:own_envs:cart_pole", max_episode_steps=5)
        batch = Batch(settings, 2, drawn=1)
        batch.reset([0, 1])
        ends = [batch.step({"action/action": np.array([t % 2] * 2)})["is_last"] for t in range(5)]
        self.assertEqual(np.sum(ends, 1).tolist(), [0, 0, 0, 0, 2])
        self.assertEqual((batch.draw(0).shape, batch.draw(1)), ((400, 600, 3), None))
        seen = Batch(Settings(settings.id, pixels=True, image_size=[8]), 1).reset([0])
        self.assertEqual(seen["observation/image"].shape, (1, 8, 8, 3))

    def test_a_pickled_factory_gets_the_kwargs(self):
        file = self.directory / "env.pickle"
        save_factory(lambda x: own_envs.Reach((x, 0)), file)
        env = make_env(Settings("python:pickled", {"x": 3}, pickle=str(file)))
        self.assertEqual(env.unwrapped.goal, (3, 0))

    def test_mistakes_are_named(self):
        for words, env in {
            "must name a module and something in it": {"id": "python:own_envs"},
            "needs the module absent": {"id": "python:absent:make"},
            "names Absent": {"id": "python:own_envs:Absent"},
            "names __main__": {"id": "python:__main__:make"},
            "must return a gymnasium.Env": {"id": "python:builtins:dict"},
            "the old Gym interface": {"id": "python:odd_envs:OldStep", "noops": 1},
            "needs env.pickle": {"id": "python:pickled"},
            "env.kwargs do not fit": {"kwargs": {"size": 1}},
            "env.pixels needs the render mode": {"pixels": True},
            "each of env.wrappers is": {"wrappers": [["own_envs:Tag"]]},
            "kwargs of own_envs:Tag in env.wrappers": {"wrappers": [{"own_envs:Tag": {"x": 1}}]},
            "wrapped in NormalizeReward": {"wrappers": ["gymnasium.wrappers:NormalizeReward"]},
            "env.critic_observations has hidden": {"critic_observations": ["hidden"]},
            "no observation for the policy": {"critic_observations": ["seen", "secret"]},
        }.items():
            with self.subTest(words), self.assertRaisesRegex(EnvError, words):
                Batch(Settings.parse({"id": REACH} | env), 1).reset([0])

    def test_a_critics_observations_are_apart_whatever_is_listed(self):
        for listed in ([], ["seen"], ["seen", "secret"]):
            env = v1.EnvSpec(id=REACH, observations=listed, critic_observations=["secret"])
            request = v1.PlayRequest(open=v1.PlayRequest.Open(env=env, count=1, kwargs_json="{}"))
            spaces = v1.PlayResponse.FromString(
                Session().answer(request.SerializeToString())
            ).spaces
            self.assertEqual(
                [*spaces.observations, *spaces.critic_observations], ["seen", "secret"]
            )
            self.assertNotIn("secret", spaces.layout)

    def test_only_what_the_user_has_imported_for_this_is_trusted(self):
        for id, wrappers, is_trusted in (
            (REACH, ["own_envs:Tag", {"gymnasium.wrappers:TimeLimit": {}}], True),
            ("python:own_envs:cart_pole", [], True),
            ("python:unheard_of:make", [], False),
            ("CartPole-v1", ["unheard_of:Wrapper"], False),
            ("python:pickled", [], False),
            ("python:json:loads", [], False),
            ("python:gymnasium.envs.registration:make", [], False),
            ("python:own_envs:gymnasium.make", [], False),
            ("CartPole-v1", ["builtins:print"], False),
        ):
            self.assertEqual(why_untrusted(Settings(id, wrappers=wrappers)) is None, is_trusted, id)


class InfoTest(unittest.TestCase):
    def test_numbers_of_any_kind_are_kept_and_all_else_is_not(self):
        numbers = {"a": True, "b": np.bool_(1), "c": np.float32(1), "d": np.ones((1, 1)), 5: 1}
        others = {"e": "1", "f": np.ones(2), "g": None, "h": np.array(["1"]), "i": 1j}
        kept = InfoReader().read({"x": {"y": numbers}, **others})
        self.assertEqual(kept, {f"x/y/{name}": 1 for name in numbers})

    def test_too_many_are_cut_alike_with_one_warning(self):
        info = {f"a{i}": i for i in range(99)} | {"success": 1, "is_success": 0}
        info |= {"A": np.nan, "AA": 10**400, "A" + "\u00e9" * 64: 1}
        reader = InfoReader()
        with contextlib.redirect_stderr(io.StringIO()) as printed:
            kept, backwards = reader.read(info), reader.read(dict(reversed(info.items())))
        self.assertEqual((kept, len(kept), min(kept)), (backwards, 64, "a0"))
        self.assertLess({"success", "is_success"}, kept.keys())
        self.assertEqual(printed.getvalue().count("warning"), 1)

    def test_crafter_reports_whether_each_achievement_was_unlocked(self):
        batch = Batch(Settings("CrafterReward-v1", {"area": (16, 16)}, max_episode_steps=1), 1)
        batch.reset([0])
        batch._runners[0]._env.unwrapped._game._player.achievements["collect_wood"] = 3
        batch.step({"action/action": np.zeros(1, np.int64)})
        found = {name: one for name, one in batch.infos[0].items() if name.startswith("achieve")}
        self.assertEqual((len(found), sum(found.values())), (22, 1))
        self.assertEqual(found["achievement/collect_wood"], 1)


class RunsTest(ProgramTest):
    def run_with(self, *settings):
        return self.report("train", *PPO, *settings, "--run-dir", self.run_dir)

    def test_info_wrappers_tuples_and_overrides_reach_every_report(self):
        wrappers = "[{own_envs:Tag: {digits: !tuple [1, 2]}}, own_envs:Tag]"
        self.run_with(
            *(f"env.id={REACH}", "env.kwargs.goal=(3, 4)", f"env.wrappers={wrappers}"),
            "evaluation={episodes: 2, env: {kwargs: {easy: false}}}",
            "stop.updates=400",  # An actor's episodes arrive only with its next heartbeat.
        )
        logged = {
            key: one for row in dreamweir.read_metrics(self.run_dir) for key, one in row.items()
        }
        (events,) = self.run_dir.rglob("events.out.tfevents*")
        board = EventAccumulator(str(events)).Reload()
        for source, rate in (("train", 1), ("eval", 0)):
            for name, value in {"success_rate": rate, "info/goal/x": 3, "info/tags": 19}.items():
                self.assertEqual(logged[f"{source}/{name}"], value)
                self.assertEqual(board.Scalars(f"{source}/{name}")[-1].value, value)

        file, played = self.report("export", self.run_dir)["path"], self.directory / "played"
        self.assertIn("--trust-env", self.refusal("evaluate", file))
        self.assertIn("env.wrappers", self.refusal("evaluate", file, f"env.id={REACH}"))
        result = self.report("evaluate", file, "--trust-env", "--episodes", 1, "--record", played)
        info = {"is_success": 0, "goal/x": 3, "tags": 19}
        self.assertEqual((result["success_rate"], result["info"]), (0, info))
        (episode,) = dreamweir.read_episodes(played)
        self.assertEqual(episode["info/tags"].tolist(), [0, 19])

        policy = dreamweir.Policy(file)
        with mock.patch.dict(sys.modules):
            del sys.modules["own_envs"]
            self.assertRaisesRegex(ValueError, "module own_envs", policy.make_env)
            env = policy.make_env(trust=True)
        env.reset()
        self.assertEqual((env.unwrapped.goal, env.step(0)[-1]["tags"]), ((3, 4), 19))

    def test_a_critics_observations_help_the_value_and_do_not_reach_the_policy(self):
        budget = "stop.env_steps=600", "evaluation.episodes=0"
        self.run_with(f"env.id={REACH}", "env.critic_observations=secret", *budget)
        # Nothing but the secret explains any of the reward.
        rows = dreamweir.read_metrics(self.run_dir)
        self.assertGreater([row[EXPLAINED] for row in rows if EXPLAINED in row][-1], 0.5)
        policy = dreamweir.Policy(self.run_dir)
        self.assertIn(policy.act({"seen": np.zeros(2)})[0], (0, 1))
        self.assertNotIn("secret", str(list(policy._export.weights)))

    def test_a_batch_acts_as_its_episodes_do_alone_and_a_run_is_exported_as_needed(self):
        recurrent = "agent.ppo.network={memory: gru, memory_size: 8}", "evaluation.episodes=0"
        self.run_with("env.id=Pendulum-v1", *recurrent, "stop.updates=1")
        earlier = dreamweir.Policy(self.run_dir).act(np.ones(3))[0]
        self.report("train", self.run_dir, "stop.updates=3")
        policy, random = dreamweir.Policy(self.run_dir), np.random.default_rng(0)
        self.assertNotEqual(policy.act(np.ones(3))[0], earlier)

        states, alone = None, [None] * 4
        for is_first in random.random((9, 4)) < 0.3:
            seen, rewards = random.normal(size=(4, 3)), random.normal(size=4)
            actions, states = policy.act_batch(seen, states, rewards, is_first)
            for i in range(4):
                action, alone[i] = policy.act(
                    seen[i], None if is_first[i] else alone[i], rewards[i]
                )
                # A product rounds differently for another number of rows.
                np.testing.assert_allclose(actions[i], action, atol=1e-5, strict=True)
        self.assertRaisesRegex(ValueError, "must be a batch", policy.act_batch, seen[0])
        self.assertRaisesRegex(ValueError, "list of 2", policy.act_batch, seen[:2], states)

    def test_a_server_applies_only_the_wrappers_that_it_allows(self):
        server = "-m", "dreamweir.serve", REACH, "--allow-wrapper", "own_envs:Tag"
        address = self.start(sys.executable, *server, "--listen=127.0.0.1:0")
        check = "check", "agent=ppo", "stop.updates=1", f"env.id=grpc://{address}"
        self.call(*check, "env.wrappers=[{own_envs:Tag: {digits: !tuple [1]}}]")
        refusal = self.refusal(*check, f"env.wrappers={json.dumps(['own_envs:Shifted'])}")
        self.assertIn("--allow-wrapper own_envs:Shifted", refusal)
