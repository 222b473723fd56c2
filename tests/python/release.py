"""A test case with the Helm chart installed in a control plane of its own."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from kubelet import IMAGE, Cluster, Kubelet
from support import PROGRAMS, ROOT, ProgramTest, until

CHART = ROOT / "deploy/helm/dreamweir"


class ClusterTest(ProgramTest):
    @classmethod
    def setUpClass(cls):
        cls.cluster = cluster = Cluster(Path(cls.enterClassContext(tempfile.TemporaryDirectory())))
        cls.addClassCleanup(cluster.close)
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        cluster.call("POST", "/api/v1/namespaces", {"metadata": {"name": "lab", "labels": labels}})
        cls.kubelet = Kubelet(cluster)
        cls.kubelet.start()
        cls.addClassCleanup(cls.kubelet.close)
        cluster.helm("install", "dw", CHART, f"--set=image={IMAGE}", *cls.prepare())

    @classmethod
    def prepare(cls):
        """Returns further arguments for helm."""
        return ()

    def setUp(self):
        super().setUp()
        secret = self.kubelet.secret("dw-credentials")
        for name in ("ca.crt", "token"):
            (self.directory / name).write_bytes(secret[name])
        self.set_variables(
            DREAMWEIR_CREDENTIALS=self.directory,
            DREAMWEIR_COORDINATOR=f"{Kubelet.COORDINATOR}:7340",
        )
        self.await_coordinator()
        for left in self.report("list"):
            if left["workers"]:
                self.call("stop", left["id"])

    def await_coordinator(self):
        until(
            lambda: (
                subprocess.run([PROGRAMS / "dreamweir", "list"], capture_output=True).returncode
                == 0
            )
        )

    def pods(self):
        return [
            one for one in self.cluster.list("pods") if "dreamweir/run" in one["metadata"]["labels"]
        ]

    def assert_nothing_is_left(self):
        until(lambda: not self.pods())
        names = [one["metadata"]["name"] for one in self.cluster.list("secrets")]
        self.assertEqual([name for name in names if re.fullmatch("dw-.*-[0-9a-f]{8}", name)], [])

    def failure(self, id):
        error = json.loads(self.call("watch", id, "--json", code=1).stdout)["error"]
        self.assert_nothing_is_left()
        return error
