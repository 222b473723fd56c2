"""Runs the real programs, as a user does."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from pathlib import Path
from unittest import mock

import numpy as np

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PROGRAMS = ROOT / os.environ.get("DREAMWEIR_PROGRAMS", "build/bin")
TINY = ROOT / "tests/data/tiny.yaml"
TINY_DREAM = ROOT / "tests/data/tiny_dream.yaml"
ONE_ACTOR = ("actors.count=1", "replay.shards=1")

os.environ["DREAMWEIR_PROGRAMS"] = str(PROGRAMS)
os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
os.environ["PYTHONPATH"] = str(HERE)


def env(name, **kwargs):
    """The overrides for an environment of toy_envs.py."""
    return f"env.id=gymnasium:toy_envs:{name}-v0", f"env.kwargs={json.dumps(kwargs)}"


def odd_env(name, **kwargs):
    """The same for one of odd_envs.py."""
    return f"env.id=gymnasium:odd_envs:{name}-v0", f"env.kwargs={json.dumps(kwargs, default=str)}"


def with_faults(**variables):
    """The prefix of a command that runs with tests/support/file_faults.cc."""
    settings = (f"DREAMWEIR_TEST_{name.upper()}={value}" for name, value in variables.items())
    return "env", f"LD_PRELOAD={PROGRAMS.parent}/tests/libfile_faults.so", *settings


def resident_mib(pid, field="VmRSS"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def write_spawn(directory, small, full=None, actions=(0, 1, 2), later=(0, 2)):
    """One entry, of square frames with these sides."""
    (directory / "0").mkdir(parents=True)
    arrays = {"act": actions, "next_act": later}
    for name, side in {"low_res": small, "full_res": full}.items():
        if side:
            arrays[name] = np.random.default_rng(0).integers(
                256, size=(len(actions), 3, side, side)
            )
    for name, array in arrays.items():
        np.save(directory / "0" / name, array)
    (directory / "0/info.json").write_text("{}")  # As DIAMOND's entries have.
    return directory


def until(condition, seconds=120):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} did not come true"
        time.sleep(0.1)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def make_credentials(directory):
    """As docs/security.md does."""
    command = [ROOT / "tools/setup/run", ROOT / "deploy/make-credentials", directory]
    subprocess.run(command, check=True, capture_output=True)
    return directory


def post(url, content_type="application/json", host=None, **request):
    headers = {"Content-Type": content_type} | ({"Host": host} if host else {})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(
            urllib.request.Request(url + "play", json.dumps(request).encode(), headers)
        ) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


def worker(status, role, index=0):
    return next(
        (one for one in status["workers"] if (one["role"], one["index"]) == (role, index)), {}
    )


def is_alive(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


class ProgramTest(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.run_dir = self.directory / "a run"

    def call(self, *arguments, code=0, prefix=()):
        command = [*prefix, PROGRAMS / "dreamweir", *map(str, arguments)]
        result = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=600
        )
        self.assertEqual(result.returncode, code, result.stderr)
        return result

    def report(self, *arguments):
        return json.loads(self.call(*arguments, "--json").stdout)

    def train(self, *overrides, config=TINY):
        return self.report("train", config, *overrides, "--run-dir", self.run_dir)

    def refusal(self, *arguments):
        return self.call(*arguments, code=2).stderr

    def start(self, *command, announcement="listening on "):
        """Starts a server for this test, and returns the address that it announces."""
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.terminate)
        for line in process.stdout:
            if announcement in line:
                return line.split(announcement)[1].split(";")[0].strip()
        self.fail(f"{command} did not start")

    def spawn(self, *command, **options):
        """Starts a process for this test, with its output in `.log`."""
        with tempfile.NamedTemporaryFile(dir=self.directory, suffix=".log", delete=False) as log:
            process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)
        process.log = Path(log.name)
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)
        return process

    def set_variables(self, **variables):
        self.enterContext(
            mock.patch.dict(os.environ, {name: str(one) for name, one in variables.items()})
        )

    def serve(self, *flags, listen="127.0.0.1:0", prefix=()):
        """Starts a coordinator, which the test's commands then call."""
        self.state = self.directory / "state"
        flags = ("--listen", listen, "--state-dir", self.state, *flags)
        if "--web-listen" not in flags:  # The page would cost each test a second.
            flags += ("--web-listen", "off")
        server = self.spawn(*prefix, PROGRAMS / "dreamweir", "serve", *flags)
        found = until(
            lambda: re.search(
                r"listening on (\S+); metrics on (\S+)|error: ", server.log.read_text()
            )
        )
        self.assertTrue(found[1], server.log.read_text())
        server.address, server.metrics = found.groups()
        self.set_variables(DREAMWEIR_COORDINATOR=server.address)
        return server

    def submit(self, *overrides, config=TINY):
        return self.report("submit", config, *overrides)["id"]

    def progress(self, id, updates=1):
        """The status, once all workers serve and that many more updates have been made."""
        first = None

        def look():
            nonlocal first
            status = self.report("status", id)
            self.assertIn(status["state"], ("pending", "running"), status["error"])
            first = status["updates"] if first is None else min(first, status["updates"])
            serving = all(one["address"] for one in status["workers"])
            return serving and status["updates"] >= first + updates and status

        return until(look)
