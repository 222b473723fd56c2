"""TLS and the token."""

import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import grpc
from support import ONE_ACTOR, PROGRAMS, TINY, ProgramTest, make_credentials, worker

import dreamweir
from dreamweir._protocol import v1

BUILT_IN = [
    "/grpc.health.v1.Health/Check",
    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
]


def methods_of(*files):
    for file in files:
        for service in v1.Array.DESCRIPTOR.file.pool.FindFileByName(
            f"dreamweir/v1/{file}.proto"
        ).services_by_name.values():
            yield from (f"/{service.full_name}/{method.name}" for method in service.methods)


def can_make_namespaces():
    return (
        shutil.which("ip")
        and subprocess.run(["unshare", "--map-root-user", "--net", "true"]).returncode == 0
    )


class SecurityTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.credentials = make_credentials(self.directory / "credentials")
        self.token = (self.credentials / "token").read_text().strip()

    def answer(self, address, method, token):
        """Any kind of call is a stream on the wire."""
        tls = grpc.ssl_channel_credentials((self.credentials / "ca.crt").read_bytes())
        options = [("grpc.ssl_target_name_override", "dreamweir"), ("grpc.enable_http_proxy", 0)]
        with grpc.secure_channel(address, tls, options) as channel:
            metadata = [("authorization", f"Bearer {token}")] if token else []
            try:
                next(
                    channel.stream_stream(method)(iter([b""]), timeout=30, metadata=metadata), None
                )
            except grpc.RpcError as error:
                return error.code()
        return grpc.StatusCode.OK

    def test_every_rpc_needs_the_token_and_none_gives_it_away(self):
        self.set_variables(DREAMWEIR_CREDENTIALS=self.credentials)
        server = self.serve()
        queue = ("agent=null", "agent.impala={}", "replay.selector=queue")
        id = self.submit(*ONE_ACTOR, *queue, "env.id=gymnasium:CartPole-v1")
        status = self.progress(id)
        games = self.start(
            sys.executable, "-m", "dreamweir.serve", "CartPole-v1", "--listen=127.0.0.1:0"
        )
        served = {
            server.address: [*methods_of("coordinator"), *BUILT_IN],
            worker(status, "replay")["address"]: [*methods_of("replay"), *BUILT_IN],
            worker(status, "learner")["address"]: [*methods_of("weights"), *BUILT_IN],
            worker(status, "actor")["address"]: BUILT_IN,
            worker(status, "evaluator")["address"]: BUILT_IN,
            games: list(methods_of("environment")),
        }
        protos = (path.stem for path in (TINY.parents[2] / "proto/dreamweir/v1").iterdir())
        self.assertLessEqual(
            set(methods_of(*protos)), {one for all in served.values() for one in all}
        )
        refused = grpc.StatusCode.UNAUTHENTICATED
        for address, methods in served.items():
            for method in methods:
                for token in ("", self.token[:-1] + "x", self.token + "0"):
                    self.assertEqual(self.answer(address, method, token), refused, method)
                self.assertNotIn(
                    self.answer(address, method, self.token),
                    (refused, grpc.StatusCode.UNIMPLEMENTED),
                    method,
                )

        with dreamweir.Client() as client:
            self.assertEqual(client.status(id).state, "running")
        commands = [Path(f"/proc/{one['pid']}/cmdline").read_bytes() for one in status["workers"]]
        stopped = self.call("stop", id, "--json").stdout.encode()
        files = [
            path.read_bytes() for path in (server.log, *self.state.rglob("*")) if path.is_file()
        ]
        for secret in (self.token, (self.credentials / "tls.key").read_text().splitlines()[1]):
            self.assertFalse(any(secret.encode() in text for text in (*commands, stopped, *files)))

    def test_a_client_with_other_credentials_is_told_so(self):
        self.set_variables(DREAMWEIR_CREDENTIALS=self.credentials)
        self.serve()
        other = make_credentials(self.directory / "other")
        (other / "tls.key").unlink()
        self.set_variables(DREAMWEIR_CREDENTIALS=other)
        self.assertIn("the same DREAMWEIR_CREDENTIALS", self.call("list", code=1).stderr)
        shutil.copy(self.credentials / "ca.crt", other)
        self.assertIn("refuses the token", self.refusal("list"))
        self.assertEqual(self.train("stop.updates=1")["state"], "succeeded")
        (other / "token").write_text("short")
        self.assertIn("at least 16", self.refusal("list"))
        self.set_variables(DREAMWEIR_CREDENTIALS="")
        self.assertIn("the same DREAMWEIR_CREDENTIALS", self.call("list", code=1).stderr)

    @unittest.skipUnless(can_make_namespaces(), "network namespaces cannot be made")
    def test_across_network_namespaces(self):
        def host(*enter):
            """The prefix of a command that runs in a new network namespace."""
            process = self.spawn(*enter, "sh", "-c", "echo ready; exec sleep 900")
            while "ready" not in process.log.read_text():
                self.assertIsNone(process.poll())
            prefix = [
                "nsenter",
                f"--target={process.pid}",
                "--user",
                "--net",
                "--preserve-credentials",
            ]
            subprocess.run([*prefix, "ip", "link", "set", "lo", "up"], check=True)
            return process.pid, prefix

        _, first = host("unshare", "--map-root-user", "--net")
        pid, second = host(*first, "unshare", "--net")
        for prefix, command in (
            (first, f"link add one type veth peer name two netns {pid}"),
            (first, "address add 10.77.0.1/24 dev one"),
            (second, "address add 10.77.0.2/24 dev two"),
            (first, "link set one up"),
            (second, "link set two up"),
        ):
            subprocess.run([*prefix, "ip", *command.split()], check=True)

        for command in (
            [
                PROGRAMS / "dreamweir",
                "serve",
                "--listen=10.77.0.1:7340",
                f"--state-dir={self.directory / 'no'}",
            ],
            [PROGRAMS / "dreamweir-replay", "--listen=0.0.0.0:7350"],
            [
                PROGRAMS / "dreamweir-actor",
                "--host=10.77.0.1",
                "--coordinator=127.0.0.1:1",
                "--experiment=x",
            ],
            [sys.executable, "-m", "dreamweir.serve", "CartPole-v1", "--listen=10.77.0.1:7360"],
        ):
            result = subprocess.run([*first, *command], capture_output=True, text=True, timeout=60)
            self.assertEqual(result.returncode, 2)
            self.assertIn("or give --insecure", result.stderr)
        self.start(*first, PROGRAMS / "dreamweir-replay", "--listen=10.77.0.1:7350", "--insecure")

        self.set_variables(DREAMWEIR_CREDENTIALS=self.credentials)
        self.serve("--launcher=manual", listen="10.77.0.1:7340", prefix=first)
        client = [*second, PROGRAMS / "dreamweir"]
        subprocess.run(
            [*client, "submit", TINY, *ONE_ACTOR, "learners.count=2", "stop.updates=50"],
            check=True,
            capture_output=True,
        )
        for number, role, index in (
            (1, "learner", 0),
            (2, "learner", 1),
            (2, "replay", 0),
            (1, "actor", 0),
            (2, "evaluator", 0),
        ):
            flags = ("--experiment=tiny-1", f"--index={index}", f"--host=10.77.0.{number}")
            self.spawn(*(first, second)[number - 1], PROGRAMS / f"dreamweir-{role}", *flags)
        result = subprocess.run(
            [*client, "watch", "tiny-1"], capture_output=True, text=True, timeout=300
        )
        self.assertIn("succeeded: reached stop.updates", result.stdout, result.stderr)
