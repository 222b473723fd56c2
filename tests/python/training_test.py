"""dreamweir.train and Run."""

import contextlib
import io
import os
import pty
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
from support import PROGRAMS, ProgramTest, until

import dreamweir
from dreamweir._envs.pickled import load_factory, save_factory
from dreamweir._envs.settings import EnvError
from dreamweir._overrides import assignments, flatten, to_json
from dreamweir._programs import find_program
from dreamweir._training.interrupted import Call
from dreamweir._training.sources import qualify_id, resolve_env
from dreamweir._training.wrappers import absorb_wrappers

SMALL = {"actors": {"count": 1, "envs": 2}, "evaluation.episodes": 0, "learners.batch_size": 2}

SIMULATOR = """
import gymnasium

class Coin(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, mark=1, shape=(), lifetime=-1):
        assert isinstance(shape, tuple)
        self.mark, self.lifetime = mark, lifetime

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        self.lifetime -= 1
        if self.lifetime == 0:
            raise RuntimeError("the coin rolled away")
        return 0, float(action), True, False, {"is_success": True, "mark": self.mark}
"""

# Trains until it is interrupted, and then again.
SCRIPT = f"""
import dreamweir, numpy, beside
{SIMULATOR}
table = numpy.arange(1_000_000)
for call in range(2):
    try:
        make = lambda: Coin(int(table[beside.INDEX]))
        dreamweir.train(make, steps=10**9, overrides={SMALL})
    except KeyboardInterrupt:
        input("interrupted")
"""


def define(source=SIMULATOR, name="Coin"):
    """Defines a class as a notebook's cell does, where no other process can import it."""
    scope = {"__name__": "__main__"}
    exec(source, scope)
    return scope[name]


def processes_with(variable):
    """The processes that have inherited this environment variable, NAME=VALUE."""
    found = set()
    for file in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if variable.encode() in file.read_bytes().split(b"\0"):
                found.add(int(file.parent.name))
    return found


def end_processes_with(variable):
    for pid in processes_with(variable):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Terminal:
    """A script at a terminal of its own, which does not know its size, as some do not."""

    def __init__(self, test, script, variables):
        self._screen, inner = pty.openpty()
        os.set_blocking(self._screen, False)
        self.process = subprocess.Popen(
            # Tests that run in the background of a shell inherit an ignored SIGINT.
            ["env", "--default-signal=INT", sys.executable, script],
            stdin=inner,
            stdout=inner,
            stderr=inner,
            env=os.environ | variables | {"TERM": "xterm"},
            start_new_session=True,
        )
        os.close(inner)
        self._test, self._unread = test, ""
        test.addCleanup(os.close, self._screen)
        test.addCleanup(self.process.wait)
        test.addCleanup(self.process.kill)

    def read_past(self, text):
        def look():
            with contextlib.suppress(OSError):
                self._unread += os.read(self._screen, 1 << 16).decode(errors="replace")
            self._test.assertIsNone(self.process.poll(), self._unread)
            return text in self._unread

        until(look, 60)
        before, _, self._unread = self._unread.partition(text)
        return before

    def press_enter(self):
        os.write(self._screen, b"\n")


class TrainTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.enterContext(contextlib.chdir(self.directory))
        self.printed = self.enterContext(contextlib.redirect_stderr(io.StringIO()))

    def register(self, id, *arguments, **keywords):
        gymnasium.register(id, *arguments, **keywords)
        self.addCleanup(gymnasium.registry.pop, id)

    def test_a_run_moves_trains_on_and_is_not_harmed_by_a_refused_call(self):
        coin = define()
        settings = SMALL | {"env.kwargs": {"shape": (1, 2)}, "agent": {"ppo": {"discount": 0.5}}}
        settings["evaluation.episodes"] = 1
        first = dreamweir.train(coin, steps=500, run_dir="first", overrides=settings)
        self.assertIn("The agent sees and does", self.printed.getvalue())
        evaluations = [line for line in first.metrics() if "eval_return" in line]
        self.assertEqual(evaluations[-1]["eval/success_rate"], 1)
        run = dreamweir.Run(shutil.move(first.directory, self.run_dir))

        pickled, files = (self.run_dir / "env.pickle").read_bytes(), os.listdir(self.run_dir)
        with self.assertRaisesRegex(dreamweir.DreamweirError, "seed cannot change"):
            dreamweir.train(lambda shape: coin(2), "ppo", 1500, run, {"seed": 1})
        with self.assertRaisesRegex(dreamweir.DreamweirError, "pass agent='ppo'"):
            dreamweir.train(lambda shape: coin(2), "r2d2", 1500, run)
        self.assertEqual((self.run_dir / "env.pickle").read_bytes(), pickled)

        dreamweir.train(lambda shape: coin(3), "ppo", 1500, run, {"evaluation.episodes": 0})
        self.assertCountEqual(os.listdir(self.run_dir), files)
        self.assertIn("discount: 0.5\n", (self.run_dir / "config.yaml").read_text())
        self.assertEqual(self.report("status", self.run_dir)["starts"], 2)
        result = run.evaluate(episodes=3)
        self.assertEqual((len(result["returns"]), result["info"]["mark"]), (3, 3))
        self.assertGreaterEqual(result["env_steps"], 1500)
        self.assertEqual(run.export(best=True), run.directory / "policy-best.safetensors")

    def test_ctrl_c_and_a_kill_leave_a_checkpoint_and_no_process(self):
        project = self.directory / "project"
        project.mkdir()
        (project / "beside.py").write_text("INDEX = 7")
        (project / "script.py").write_text(SCRIPT)
        mark = f"TEST_MARK={self.directory}"
        self.addCleanup(end_processes_with, mark)
        terminal = Terminal(self, project / "script.py", {"TEST_MARK": str(self.directory)})
        self.assertIn("0%|", terminal.read_past("success 100%"))
        (run,) = (self.directory / "runs").iterdir()

        pickled = (run / "env.pickle").read_bytes()
        with self.assertRaisesRegex(dreamweir.DreamweirError, "in use"):
            dreamweir.train(define(), steps=10**9, run_dir=run)
        self.assertEqual((run / "env.pickle").read_bytes(), pickled)

        os.killpg(terminal.process.pid, signal.SIGINT)
        self.assertIn("The same call resumes it", terminal.read_past("interrupted"))
        self.assertEqual(processes_with(mark), {terminal.process.pid})
        self.assertEqual(self.report("status", run)["state"], "stopped")
        checkpoint = max(run.glob("checkpoints/update-*"))

        terminal.press_enter()
        terminal.read_past(f"Resuming experiment in {run}")
        stopped_at = int(checkpoint.stem.removeprefix("update-"))
        until(lambda: self.report("status", run)["updates"] > stopped_at)
        terminal.process.kill()
        until(lambda: not processes_with(mark), 30)
        self.assertEqual(self.report("status", run)["state"], "stopped")
        self.assertGreater(max(run.glob("checkpoints/update-*")), checkpoint)
        self.assertEqual(dreamweir.Run(run).evaluate(1)["info"]["mark"], 7)

    def test_a_failure_has_the_simulators_traceback(self):
        self.register("Coin-v0", define(), kwargs={"lifetime": 1})
        traceback = r"(?s)Traceback.* in step.*the coin rolled away"
        with self.assertRaisesRegex(dreamweir.DreamweirError, traceback):
            dreamweir.train("Coin-v0", steps=500)
        self.assertEqual(os.listdir(), [])
        later = SMALL | {"env.kwargs.lifetime": 20, "supervision.max_restarts": 0}
        with self.assertRaisesRegex(dreamweir.DreamweirError, traceback):
            dreamweir.train("Coin-v0", steps=500, overrides=later)

    def test_a_bad_call_says_what_to_pass(self):
        coin, lock = define(), threading.Lock()
        for message, env, keywords in (
            ("instance of Coin.*lambda: Coin", coin(), {}),
            ("one function or class", [coin], {}),
            ("lock.*function that itself creates", lambda: coin(lock), {}),
            ("never end", coin, {"steps": None}),
            ("give only one", coin, {"overrides": {"stop": {"env_steps": 1}}}),
            ("the argument env", coin, {"overrides": {"env.id": "Catch-v0"}}),
            ("with a factory", coin, {"overrides": {"env.kwargs.goal": np.ones(2)}}),
        ):
            with self.subTest(message), self.assertRaisesRegex((TypeError, ValueError), message):
                dreamweir.train(env, **({"steps": 1} | keywords))
        self.assertRaisesRegex(dreamweir.DreamweirError, "is no run", dreamweir.Run, ".")
        self.assertEqual(os.listdir(), [])

    def test_an_id_stays_an_id_unless_only_this_process_knows_it(self):
        self.assertEqual(resolve_env("LunarLander-v3"), "LunarLander-v3")
        for id, settings, before, prefix in (
            ("CartPole-v1", {}, None, ""),
            ("python:sim:Maze", {}, None, ""),
            ("ALE/Pong-v5", {}, None, "gymnasium:"),
            ("CartPole-v1", {"env.wrappers": ["m:W"]}, None, "gymnasium:"),
            ("CartPole-v1", {}, "gymnasium:CartPole-v1", "gymnasium:"),
        ):
            self.assertEqual(qualify_id(id, settings, before), prefix + id)
        self.register("Catch-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=7)
        self.assertEqual(resolve_env("Catch-v0")().spec.max_episode_steps, 7)

    def test_a_factory_can_make_an_id_that_its_process_registered(self):
        gymnasium.register("Coin-v1", define(), kwargs={"mark": 5})
        save_factory(lambda: gymnasium.make("Coin-v1"), "env.pickle")
        del gymnasium.registry["Coin-v1"]
        self.addCleanup(gymnasium.registry.pop, "Coin-v1", None)
        self.assertEqual(load_factory("env.pickle")().unwrapped.mark, 5)
        os.truncate("env.pickle", os.path.getsize("env.pickle") - 9)
        self.assertRaisesRegex(EnvError, "is damaged", load_factory, "env.pickle")

    def test_wrappers_go_by_name_or_else_into_the_factory(self):
        limit = {gymnasium.wrappers.TimeLimit: {"max_episode_steps": 3}}
        env, settings = absorb_wrappers("gymnasium:Taxi-v3", {"env.wrappers": [limit]})
        named = [{"gymnasium.wrappers.common:TimeLimit": {"max_episode_steps": 3}}]
        self.assertEqual((env, settings), ("gymnasium:Taxi-v3", {"env.wrappers": named}))

        own = define("import gymnasium\nclass Own(gymnasium.Wrapper): pass", "Own")
        env, settings = absorb_wrappers(define(), {"env.wrappers": [limit, own]})
        self.assertEqual((str(env()), settings), ("<Own<TimeLimit<Coin instance>>>", {}))
        save_factory(env, "env.pickle")
        with self.assertRaisesRegex(ValueError, "Give env.wrappers again"):
            dreamweir.train(define(), steps=1, run_dir=".")

    def test_only_arguments_of_the_environment_keep_their_tuples(self):
        env = {
            "image_size": (8, 8),
            "kwargs": {"a.b": (1, (2,))},
            "wrappers": ({"m:W": {"s": ()}},),
        }
        expected = [
            "env.image_size=[8, 8]",
            'env.kwargs={"a.b": {"$tuple": [1, {"$tuple": [2]}]}}',
            'env.wrappers=[{"m:W": {"s": {"$tuple": []}}}]',
        ]
        self.assertEqual(assignments(flatten({"env": env})), expected)
        self.assertIn('"s": {"$tuple": []}', to_json({"env": env}))

    def test_an_interrupted_run_is_resumed_only_with_the_same_simulator(self):
        (self.directory / "summary.json").touch()
        call = Call(define(), {"seed": 1})
        call.remember(self.directory)
        self.addCleanup(call.forget)
        self.assertEqual(Call(define(), {"seed": 1}).find_interrupted_run(), self.directory)
        self.assertIsNone(Call(define(), {"seed": 2}).find_interrupted_run())
        mended = define(SIMULATOR.replace("float(action)", "-float(action)"))
        self.assertIsNone(Call(mended, {"seed": 1}).find_interrupted_run())

    def test_the_launcher_script_is_not_taken_for_the_program(self):
        launcher = self.directory / "dreamweir"
        launcher.write_text(f"#!{sys.executable}\nfrom dreamweir._programs import main\nmain()\n")
        launcher.chmod(0o755)
        self.set_variables(DREAMWEIR_PROGRAMS="", PATH=self.directory)
        with mock.patch.object(sys, "executable", str(self.directory / "python")):
            self.assertRaisesRegex(dreamweir.DreamweirError, "pip install dreamweir", find_program)
        self.set_variables(PATH=f"{self.directory}:{PROGRAMS}")
        printed = subprocess.check_output([launcher, "--version"], text=True, timeout=30)
        self.assertEqual(printed, self.call("--version").stdout)
