"""What a shared cluster does to a run, with a real control plane and the runs in object storage."""

import json
import shutil
import time

from release import ClusterTest
from s3 import S3
from support import ONE_ACTOR, TINY, until

GATE = {"name": "kueue.x-k8s.io/admission"}
GROUP = "kueue.x-k8s.io/pod-group-name"
TOKEN = "researcher-0123456789"


class SharedClusterTest(ClusterTest):
    @classmethod
    def prepare(cls):
        cluster = cls.cluster
        cls.s3 = S3(cluster.directory / "s3")
        cls.addClassCleanup(cls.s3.kill)
        users = {"users": f"researcher submit {TOKEN}"}
        for name, data in (("bucket", cls.s3.variables), ("users", users)):
            cluster.call("POST", "secrets", {"metadata": {"name": name}, "stringData": data})
        sidecar = (
            'Object.spec.containers{name: "mesh", image: "mesh:1", securityContext: '
            "Object.spec.containers.securityContext{allowPrivilegeEscalation: false, capabilities: "
            'Object.spec.containers.securityContext.capabilities{drop: ["ALL"]}}}'
        )
        label = {"key": "dreamweir/run", "operator": "Exists"}
        cluster.mutate_pods("mesh", label, ("/spec/containers/-", sidecar))
        # This is what Kueue's webhook does. The tests take the part of its controller.
        cluster.mutate_pods(
            "kueue",
            {"key": "kueue.x-k8s.io/queue-name", "operator": "In", "values": ["team"]},
            ("/spec/schedulingGates", json.dumps([GATE])),
            ("/metadata/labels/kueue.x-k8s.io~1managed", '"true"'),
        )
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        version = {"name": "v1beta2", "served": True, "storage": True}
        definition = {
            "group": "kueue.x-k8s.io",
            "scope": "Namespaced",
            "names": {"plural": "workloads", "kind": "Workload"},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        }
        cluster.call(
            "POST",
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
            {"metadata": {"name": "workloads.kueue.x-k8s.io"}, "spec": definition},
        )
        storage = "objectStorage.url=s3://lab/runs,objectStorage.secret=bucket"
        return (f"--set={storage},credentials.usersSecret=users,workers.gpusPerNode=2",)

    def evict(self, worker):
        name = self.kubelet.pod(worker)["metadata"]["name"]
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        self.cluster.call("POST", f"pods/{name}/eviction", eviction)

    def cordon(self, node, unschedulable):
        spec = {"spec": {"unschedulable": unschedulable}}
        self.cluster.call("PATCH", f"/api/v1/nodes/{node}", spec)

    def assert_lost_no_update(self, id):
        log = self.call("logs", id, "--worker=learner-0").stdout
        self.assertRegex(
            log,
            r"saved a checkpoint at \d+ steps and ([1-9]\d*) updates\n(?s:.*)"
            r"resuming at \d+ steps and \1 updates",
        )
        self.assertNotIn("but goes on from", str(self.report("status", id)["warnings"]))

    def test_a_nodes_ranks_share_a_pod_and_outlive_an_eviction_and_the_api_server(self):
        id = self.submit(
            *ONE_ACTOR, "learners={count: 2, device: auto}", "supervision.max_restarts=0"
        )
        devices = [
            one["device"] for one in self.progress(id)["workers"] if one["role"] == "learner"
        ]
        self.assertEqual([one[:5] for one in devices], ["GPU 0", "GPU 1"])
        ranks, sidecar = self.kubelet.pod("learner-0")["spec"]["containers"]
        self.assertEqual(
            (ranks["resources"]["limits"]["nvidia.com/gpu"], sidecar["name"]), ("2", "mesh")
        )
        self.assertEqual(len(self.pods()), 4)
        self.assertEqual(len(self.cluster.list("persistentvolumeclaims")), 1)

        self.cordon("node", True)
        self.evict("learner-0")
        until(lambda: "unschedulable" in self.call("status", id).stdout)
        waiting = self.report("status", id)
        self.assertEqual((waiting["state"], waiting["preemptions"]), ("pending", 1))
        # The pod's own files go with it.
        shutil.rmtree(f"{waiting['run_dir']}/.workers/learner-0")
        for _ in range(3):
            self.cluster.restart_api_server()
            time.sleep(1)
        self.assertAlmostEqual(
            self.report("status", id)["wall_seconds"], waiting["wall_seconds"], 3
        )
        self.cordon("node", False)
        self.progress(id, 3)
        stopped = self.report("stop", id)
        self.assertEqual((stopped["state"], stopped["restarts"]), ("stopped", 0))
        self.assert_lost_no_update(id)
        self.assert_nothing_is_left()

        self.call("fetch", id, "--run-dir", self.run_dir)
        self.assertTrue(list(self.run_dir.glob(f"checkpoints/update-*0{stopped['updates']}.*")))
        self.assertIn("must stay 1", self.refusal("resume", id, "replay.shards=2"))
        self.call("delete", id)
        self.assertEqual(self.s3.objects(f"runs/{id}/**"), [])

    def test_a_run_outlives_a_node_that_never_answers_again(self):
        self.kubelet.add_node("doomed", spare="yes")
        self.addCleanup(self.cluster.call, "DELETE", "/api/v1/nodes/doomed")
        self.cordon("node", True)
        settings = (
            "learners.device=cpu",
            "checkpoint.every_seconds=1",
            "supervision.timeout_seconds=20",
        )
        id = self.submit(*ONE_ACTOR, *settings)
        self.progress(id)
        until(lambda: self.s3.objects(f"runs/{id}/checkpoints/update-*"))
        self.cordon("node", False)
        self.kubelet.lose("doomed")
        shutil.rmtree(f"{self.report('status', id)['run_dir']}/.workers")
        until(lambda: {one["spec"].get("nodeName") for one in self.pods()} == {"node"})
        self.progress(id, 3)
        self.assertEqual(self.report("stop", id)["state"], "stopped")
        self.assertIn("resuming at", self.call("logs", id, "--worker=learner-0").stdout)
        self.assert_nothing_is_left()

    def gated_group(self, size):
        pods = self.pods()
        if len(pods) != size or any(one["spec"].get("schedulingGates") != [GATE] for one in pods):
            return None
        counts = {
            one["metadata"]["annotations"]["kueue.x-k8s.io/pod-group-total-count"] for one in pods
        }
        self.assertEqual(counts, {str(size)})
        (group,) = {one["metadata"]["labels"][GROUP] for one in pods}
        return group

    def admit(self, group):
        kind = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload"}
        self.cluster.call("POST", "workloads", kind | {"metadata": {"name": group}})
        for pod in self.pods():
            self.cluster.call(
                "PATCH", f"pods/{pod['metadata']['name']}", {"spec": {"schedulingGates": None}}
            )

    def test_a_queue_admits_a_run_whole_and_its_time_counts_against_no_deadline(self):
        settings = "learners.device=cpu", "supervision.max_restarts=0", "cluster.queue=team"
        id = self.submit(*ONE_ACTOR, *settings, "supervision.join_seconds=5")
        until(lambda: self.gated_group(4))
        time.sleep(7)
        self.assertIn("its turn in the queue team", self.call("status", id).stdout)
        self.call("stop", id)
        self.call("resume", id, "supervision.join_seconds=600")
        first = until(lambda: self.gated_group(4))
        self.admit(first)
        self.progress(id)

        self.cluster.call("PATCH", f"workloads/{first}", {"spec": {"active": False}})
        self.evict("actor-0")
        until(lambda: self.call("status", id).stdout.count("Workload to be activated") >= 4)
        self.assertEqual(self.pods(), [])
        self.cluster.call("PATCH", f"workloads/{first}", {"spec": {"active": True}})
        second = until(lambda: self.gated_group(4))
        self.assertEqual(self.cluster.list("workloads"), [])
        self.admit(second)
        self.progress(id, 3)
        stopped = self.report("stop", id)
        self.assertEqual((stopped["state"], stopped["restarts"]), ("stopped", 0))
        self.assert_lost_no_update(id)
        self.assert_nothing_is_left()
        self.assertEqual(self.cluster.list("workloads"), [])

        id = self.submit(*ONE_ACTOR, "cluster.queue=unknown")
        self.assertIn("Kueue does not manage", self.failure(id))

    def test_the_coordinator_imports_no_module_of_a_user(self):
        settings = *ONE_ACTOR, "env.id=python:only_in_pods:make", "learners.device=cpu"
        self.assertIn("only_in_pods", self.refusal("submit", TINY, *settings))
        (self.directory / "token").write_text(TOKEN)
        id = self.submit(*settings)
        self.assertEqual(self.report("stop", id)["owner"], "researcher")
        (self.directory / "token").write_bytes(self.kubelet.secret("dw-credentials")["token"])
        self.call("resume", id)
        self.call("stop", id)
