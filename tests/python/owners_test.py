"""Named tokens, their roles, and the workers' own tokens."""

import contextlib
import shutil

import grpc
from support import ONE_ACTOR, TINY, ProgramTest, make_credentials, until, worker

from dreamweir._protocol import v1
from dreamweir._rpc.credentials import _accepts, open_channel

ROLES = {"owner": "submit", "other": "submit", "reader": "read", "operator": "admin"}
ADMINS = {"admin", "operator"}
READERS = {"admin", *ROLES}
SUBMITTERS = READERS - {"reader"}
OWNERS = ADMINS | {"owner"}
ALLOWED = {
    "ExperimentService": dict.fromkeys(("List", "GetStatus", "Watch", "ReadLogs", "Fetch"), READERS)
    | dict.fromkeys(("Submit", "SubmitWithEncoder"), SUBMITTERS)
    | dict.fromkeys(("Resume", "Scale", "Delete", "Stop"), OWNERS),
    "MembershipService": dict.fromkeys(
        ("Register", "Heartbeat", "FindWorkers", "Rendezvous"), OWNERS | {"own worker"}
    ),
}


class OwnersTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.keys = {"admin": make_credentials(self.directory / "admin")}
        for name in (*ROLES, "stranger"):
            self.keys[name] = self.directory / name
            self.keys[name].mkdir()
            shutil.copy(self.keys["admin"] / "ca.crt", self.keys[name])
            (self.keys[name] / "token").write_text(f"{name}-0123456789abcdef")
        self.users = self.directory / "users"
        lines = [f"{name}\t{role}  {name}-0123456789abcdef" for name, role in ROLES.items()]
        self.users.write_text("\r\n".join(["\ufeff# The team", "", *lines]))
        self.act_as("admin")

    def act_as(self, name):
        self.set_variables(DREAMWEIR_CREDENTIALS=self.keys[name])

    def is_allowed(self, name, address, path, request=b""):
        with open_channel(address, [("grpc.enable_http_proxy", 0)], self.keys[name]) as channel:
            try:
                with contextlib.suppress(StopIteration):
                    next(channel.unary_stream(f"/dreamweir.v1.{path}")(request, timeout=60))
            except grpc.RpcError as error:
                codes = grpc.StatusCode
                self.assertNotIn(error.code(), (codes.UNIMPLEMENTED, codes.UNAVAILABLE))
                return error.code() not in (codes.PERMISSION_DENIED, codes.UNAUTHENTICATED)
        return True

    def test_every_rpc_against_every_role_and_another_experiments_token(self):
        server = self.serve("--users", self.users)
        ids = {}
        for name, workers in (("other", "other worker"), ("owner", "own worker")):
            self.act_as(name)
            ids[name] = self.submit(*ONE_ACTOR, "evaluation.episodes=0")
            status = self.progress(ids[name])
            self.assertEqual(status["owner"], name)
            self.keys[workers] = self.directory / workers
            shutil.copytree(self.state / "workers" / ids[name], self.keys[workers])
        token, own = ((self.keys[one] / "token").read_text() for one in ("admin", "own worker"))
        self.assertTrue(_accepts(token.strip(), f"Bearer {own}"))
        self.assertFalse(_accepts("another token", f"Bearer {own}"))
        self.keys["forger"] = shutil.copytree(self.keys["other worker"], self.directory / "forger")
        signature = (self.keys["forger"] / "token").read_text().rpartition(".")[2]
        (self.keys["forger"] / "token").write_text(f"{own.rpartition('.')[0]}.{signature}")

        shard = worker(status, "replay")["address"], "ReplayService/Describe"
        callers = {name for name in self.keys if self.is_allowed(name, *shard)}
        self.assertEqual(callers, {"admin", "own worker"})
        self.assertIn("belongs to other", self.refusal("stop", ids["other"]))
        self.call("stop", ids["owner"])
        self.act_as("admin")
        self.call("stop", ids["other"])

        # No call below succeeds in changing anything but Delete, which therefore comes last.
        services = v1.SubmitRequest.DESCRIPTOR.file.services_by_name
        methods = [method for service in services.values() for method in service.methods]
        self.assertEqual(len(methods), sum(map(len, ALLOWED.values())))
        for method in sorted(methods, key=lambda one: one.name == "Delete"):
            request = getattr(v1, method.input_type.name)()
            if hasattr(request, "id"):
                request.id = ids["owner"]
            if method.containing_service.name == "MembershipService":
                request.worker.experiment = ids["owner"]
            if hasattr(request, "overrides"):
                request.overrides.append("no_such=setting")
            service = method.containing_service.name
            call = server.address, f"{service}/{method.name}", request.SerializeToString()
            expected = ALLOWED[service][method.name]
            for name in sorted(self.keys, key=expected.__contains__):
                self.assertEqual(self.is_allowed(name, *call), name in expected, (name, call))
        self.assertEqual([one["id"] for one in self.report("list")], [ids["other"]])

    def test_an_owner_outlives_the_database_and_a_token_can_be_withdrawn(self):
        server = self.serve("--users", self.users)
        self.act_as("owner")
        id = self.submit(*ONE_ACTOR, "stop.updates=1")
        self.call("watch", id)
        server.terminate()
        server.wait()
        (self.state / "coordinator.sqlite").unlink()
        self.act_as("admin")
        self.serve("--users", self.users)
        self.act_as("other")
        self.assertIn("belongs to owner", self.refusal("delete", id))
        self.users.write_text("")
        until(lambda: "refuses the token" in self.refusal("submit", TINY))

    def test_a_bad_line_is_named_without_its_token(self):
        for text in ("a boss secret-0123456789", "a read secret", "admin read secret-0123456789"):
            self.users.write_text(f"\n{text}")
            flags = "--listen=127.0.0.1:0", "--state-dir", self.run_dir, "--users", self.users
            error = self.refusal("serve", *flags)
            self.assertIn("users:2: ", error)
            self.assertNotIn("secret", error)
