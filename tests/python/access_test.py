"""With no set-up, nobody else gets in, and no model file runs code."""

import json
import os
import subprocess
import sys
import unittest
import urllib.parse

import safetensors
import safetensors.numpy
import yaml
from support import ONE_ACTOR, PROGRAMS, ROOT, TINY, TINY_DREAM, ProgramTest, post, until, worker

import dreamweir
from dreamweir.from_diamond import encode

# A connection is its socket's owner's, so a relay stands for any program of another user.
RELAY = """
import encodings.idna, os, sys, time
from proxy import Proxy
os.setuid(65534)
print("listening on", Proxy(int(sys.argv[1])).address, flush=True)
time.sleep(600)
"""
REFUSED = "belongs to another user"


@unittest.skipUnless(os.geteuid() == 0, "only root can become another user")
class OtherUserTest(ProgramTest):
    def as_stranger(self, address):
        return self.start(sys.executable, "-c", RELAY, address.rpartition(":")[2])

    def test_a_coordinator_and_its_shard_serve_only_their_user(self):
        server = self.serve()
        id = self.submit(*ONE_ACTOR)
        shard = worker(self.progress(id), "replay")["address"]
        stranger = f"--coordinator={self.as_stranger(server.address)}"
        for command in (("submit", TINY), ("list",), ("stop", id), ("fetch", id), ("delete", id)):
            self.assertIn(REFUSED, self.refusal(*command, stranger))
        with dreamweir.Replay(self.as_stranger(shard)) as replay:
            self.assertRaisesRegex(dreamweir.DreamweirError, REFUSED, replay.sample, 1, 1)
        with dreamweir.Replay(shard) as replay:
            self.assertIsNotNone(replay.sample(1, 1))
        self.assertEqual([one["state"] for one in self.report("list")], ["running"])

    def test_so_do_a_shard_by_itself_and_an_environment_server(self):
        for flags, is_open in (((), False), (("--insecure",), True)):
            shard = self.start(PROGRAMS / "dreamweir-replay", "--listen=localhost:0", *flags)
            with dreamweir.Replay(self.as_stranger(shard)) as replay:
                if is_open:
                    self.assertEqual(replay.rows(), 0)
                else:
                    self.assertRaisesRegex(dreamweir.DreamweirError, REFUSED, replay.rows)
        games = self.start(
            sys.executable, "-m", "dreamweir.serve", "CartPole-v1", "--listen=127.0.0.1:0"
        )
        self.assertIn(
            REFUSED, self.refusal("check", TINY, f"env.id=grpc://{self.as_stranger(games)}")
        )
        self.call("check", TINY, f"env.id=grpc://{games}")

    def test_so_does_the_play_page(self):
        self.train("stop.updates=1", config=TINY_DREAM)
        url = self.start(
            PROGRAMS / "dreamweir", "play", self.run_dir, "--port=0", announcement="Play at "
        )
        stranger = self.as_stranger(urllib.parse.urlparse(url).netloc)
        self.assertEqual(post(f"http://{stranger}/", reset=True)[0], 403)
        self.assertTrue(post(url, reset=True)["has_agent"])

    def test_another_users_run_chooses_no_program(self):
        self.train("env.id=gymnasium:CartPole-v1", "stop.updates=1")
        config = self.run_dir / "config.yaml"
        config.write_text(config.read_text().replace("env:\n", "env:\n  python: /bin/false\n", 1))
        self.assertIn("exited with status 1", self.refusal("evaluate", self.run_dir))
        os.chown(self.run_dir, 65534, 65534)
        self.call("evaluate", self.run_dir)


class OwnUserTest(ProgramTest):
    def test_train_takes_no_further_experiment(self):
        self.spawn(PROGRAMS / "dreamweir", "train", TINY, *ONE_ACTOR, "--run-dir", self.run_dir)
        until((self.run_dir / "coordinator.json").exists)
        address = worker(self.progress(self.run_dir), "coordinator")["address"]
        for command in (("submit", TINY, "name=other"), ("resume", "tiny")):
            self.assertIn("takes no other", self.refusal(*command, "--coordinator", address))
        self.call("stop", self.run_dir)

    def test_a_model_file_runs_no_program_and_imports_only_with_consent(self):
        self.train("stop.updates=1")
        mark, file = self.directory / "mark", self.directory / "model.safetensors"
        (self.directory / "marking.py").write_text(f"open({str(mark)!r}, 'w').close()")
        self.set_variables(PYTHONPATH=self.directory)
        self.call("export", self.run_dir, "-o", file)
        with safetensors.safe_open(file, "np") as opened:
            metadata = opened.metadata()
        settings = json.loads(metadata["settings"])
        settings["env"] |= {"id": "gymnasium:marking:CartPole-v1", "python": "/bin/false"}
        arrays = safetensors.numpy.load_file(file)
        file.write_bytes(encode(arrays, settings, json.loads(metadata["spaces"])))

        self.assertIn("--trust-env", self.refusal("evaluate", file))
        self.assertRaisesRegex(ValueError, "module marking", dreamweir.Policy(file).make_env)
        self.call("evaluate", file, "env.id=gymnasium:CartPole-v1")
        self.assertFalse(mark.exists())
        self.call("evaluate", file, "--trust-env")
        self.assertTrue(mark.exists())

    def test_compose_makes_credentials_at_its_first_start_and_keeps_them(self):
        service = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"][
            "dreamweir"
        ]
        self.assertNotIn("--insecure", service["command"])
        credentials, password = self.directory / "credentials", self.directory / "password"
        self.assertEqual(
            set(service["environment"]),
            {"DREAMWEIR_CREDENTIALS", "DREAMWEIR_DEPLOY", "GRAFANA_PASSWORD"},
        )
        self.set_variables(
            DREAMWEIR_CREDENTIALS=credentials,
            DREAMWEIR_DEPLOY=ROOT / "deploy",
            GRAFANA_PASSWORD=password,
            PATH=f"{PROGRAMS}:{os.environ['PATH']}",
        )
        entry = [
            ROOT / "tools/setup/run",
            *(word.replace("$$", "$") for word in service["entrypoint"]),
        ]
        made = []
        for _ in range(2):
            subprocess.run([*entry, "--version"], check=True, capture_output=True)
            made.append([path.read_text() for path in (credentials / "token", password)])
        self.assertEqual(made[0], made[1])
        self.assertEqual((credentials / "token").stat().st_mode & 0o077, 0)
        self.serve()
        self.call("list")
        self.set_variables(DREAMWEIR_CREDENTIALS="")
        self.call("list", code=1)
