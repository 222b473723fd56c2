"""The Helm chart and the kubernetes launcher, against a real control plane."""

import json
import signal
import subprocess
from pathlib import Path

from kubelet import tools
from release import CHART, ClusterTest
from support import HERE, ONE_ACTOR, PROGRAMS, ROOT, ProgramTest, env, until, worker


class KubernetesTest(ClusterTest):
    def test_an_experiment_becomes_pods_and_learns(self):
        self.cluster.call(
            "POST", "secrets", {"metadata": {"name": "mine"}, "stringData": {"key": "hush-hush"}}
        )
        low = {"metadata": {"name": "low"}, "value": -1}
        self.cluster.call("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", low)
        id = self.submit(
            "name=Cart_Pole.v1",
            "learners={count: 2, pod: {cpus: 1.5, memory: 2GiB,"
            " resources: {ephemeral-storage: 1Gi}, node_selector: {pool: big},"
            " tolerations: {spot: {}, team: {value: rl, effect: NoSchedule}}}}",
            "replay={shards: 2, capacity: 2GiB}",
            "actors.envs=8",
            "evaluation.pod.gpus=1",
            "cluster={image: 'dreamweir:mine', shared_memory: 64MiB,"
            " labels: {example.org/team: rl}, annotations: {note: 'a $(b)'},"
            " priority_class: low, scheduler: default-scheduler, service_account: default,"
            " volumes: {/data: {claim: dw-runs, read_only: true}},"
            " env: {PLAIN: '$(HOME) 1', NUMBER: 2, HIDDEN: {secret: mine, key: key}}}",
            "stop={eval_return: null, env_steps: null}",
            config=ROOT / "configs/cartpole_ppo.yaml",
        )
        self.assertIn("it trains on the CPU", str(self.progress(id)["warnings"]))
        teams = sorted(one["metadata"]["labels"]["dreamweir/team"] for one in self.pods())
        self.assertEqual(teams, ["actor", "evaluator", "learner", "learner", "replay", "replay"])
        learner = self.kubelet.pod("learner-1")
        metadata, pod = learner["metadata"], learner["spec"]
        self.assertEqual(metadata["ownerReferences"][0]["name"], "dw-workers")
        self.assertEqual(metadata["labels"]["example.org/team"], "rl")
        self.assertEqual((metadata["annotations"]["note"], pod["priority"]), ("a $(b)", -1))
        self.assertIn(
            {"claimName": "dw-runs", "readOnly": True},
            [one.get("persistentVolumeClaim") for one in pod["volumes"]],
        )
        shard = self.kubelet.pod("replay-0")["spec"]["containers"][0]["resources"]
        self.assertGreater(int(shard["requests"]["memory"]), 1 << 30)
        (container,) = pod["containers"]
        self.assertEqual(container["image"], "dreamweir:mine")
        self.assertEqual(
            container["resources"]["requests"],
            {"cpu": "1500m", "memory": "2147483648", "ephemeral-storage": "1073741824"},
        )
        self.assertEqual(pod["nodeSelector"], {"pool": "big"})
        self.assertEqual([one["operator"] for one in pod["tolerations"][:2]], ["Exists", "Equal"])
        self.assertIn(
            {"medium": "Memory", "sizeLimit": "67108864"},
            [one.get("emptyDir") for one in pod["volumes"]],
        )
        writable = [
            one
            for one in container["volumeMounts"]
            if not one.get("readOnly") and one["name"] in ("runs", "own-0")
        ]
        self.assertEqual([one["subPath"] for one in writable], [id])
        self.assertLessEqual({"startupProbe", "readinessProbe", "livenessProbe"}, container.keys())
        self.assertFalse(pod["automountServiceAccountToken"])
        variables = self.kubelet.container("actor-0").env
        self.assertEqual(
            [variables[name] for name in ("PLAIN", "NUMBER", "HIDDEN")],
            ["$(HOME) 1", "2", "hush-hush"],
        )
        until(lambda: (self.report("status", id)["eval_return"] or 0) > 200)

        self.call("scale", id, "actors=2")
        self.assertTrue(worker(self.progress(id), "actor", 1)["address"])
        self.call("scale", id, "actors=1")
        until(lambda: len(self.cluster.list("pods")) == 7)
        self.assertIn("joined", self.call("logs", id, "--worker", "learner-1").stdout)
        stopped = self.report("stop", id)
        self.assertEqual((stopped["state"], stopped["restarts"]), ("stopped", 0))
        self.assert_nothing_is_left()

    def test_a_run_outlives_its_pods_and_an_upgrade_of_the_coordinator(self):
        own = f"cluster.env.PYTHONPATH={HERE}"  # The coordinator could not import this environment.
        id = self.submit(
            *ONE_ACTOR, *env("Counting"), own, "learners.count=2", "checkpoint.every_seconds=0.5"
        )
        self.progress(id)
        self.kubelet.container("learner-1").signal(signal.SIGKILL)
        until(lambda: self.report("status", id)["restarts"])
        status = self.progress(id, 20)
        self.assertIn("learner-1", str([one["restart_cause"] for one in status["workers"]]))

        before = self.kubelet.secret("dw-credentials")
        coordinator = worker(status, "coordinator")["pid"]
        self.cluster.helm("upgrade", "dw", CHART, "--reuse-values", "--set=maxRunning=3")
        until(lambda: not Path(f"/proc/{coordinator}").exists())
        self.await_coordinator()
        after = self.progress(id, 20)
        self.assertEqual(
            after["workers"][1:],
            [
                one | {"waiting_for": other["waiting_for"]}
                for one, other in zip(status["workers"], after["workers"], strict=True)
            ][1:],
        )
        self.assertEqual(self.kubelet.secret("dw-credentials"), before)

        self.cluster.call("DELETE", f"pods/{self.kubelet.pod('replay-0')['metadata']['name']}")
        until(lambda: self.report("status", id)["preemptions"])
        self.progress(id, 20)
        self.report("stop", id)
        self.assert_nothing_is_left()

    def test_a_half_scheduled_group_says_why_and_frees_its_gpu(self):
        id = self.submit(
            *ONE_ACTOR,
            "learners={count: 2, pod: {gpus: 2, ranks: 1}}",
            "cluster.schedule_seconds=15",
        )
        until(lambda: "Insufficient nvidia.com/gpu" in self.call("status", id).stdout)
        self.assertRegex(
            self.failure(id), "only some learner ranks found nodes .*Insufficient nvidia.com/gpu"
        )

    def test_an_image_that_is_missing_or_crashes_is_the_reason(self):
        id = self.submit(*ONE_ACTOR, "cluster.image=nowhere:1")
        until(lambda: "ImagePullBackOff" in str(worker(self.report("status", id), "actor")))
        self.report("stop", id)
        id = self.submit(*ONE_ACTOR, "cluster.image=dreamweir:broken", "supervision.max_restarts=0")
        self.assertRegex(self.failure(id), "keeps crashing .* status 3 .*no such library")

    def test_what_cannot_be_a_pod_is_refused(self):
        for setting, message in (
            ("cluster.volumes={/etc: {host_path: /etc}}", "host_path is not a setting"),
            ("cluster.env.DREAMWEIR_CREDENTIALS=x", "is the launcher's to set"),
            ("actors.pod.tolerations.spot=yes", "actors.pod.tolerations.spot must be a mapping"),
            ("cluster.volumes={/a: {secret: dw-credentials}}", "the coordinator's own"),
            ("cluster.volumes={/a: {claim: dw-runs}}", "the coordinator's own"),
            ("cluster.service_account=dw", "the coordinator's own"),
            ("cluster.labels={dreamweir/run: a}", "is the launcher's to set"),
            ("replay={capacity: 100GiB, pod: {memory: 110GiB}}", "its pod is limited to"),
            ("learners.pod.ranks=3", "must divide"),
        ):
            self.assertIn(message, self.refusal("submit", ROOT / "configs/cartpole.yaml", setting))
        large = "env.id=CartPole-v1", "agent.dreamer_v3.size=50m"
        self.assertIn("means the CPU in this cluster", self.refusal("submit", *large))
        id = self.submit("actors.pod.node_selector={'not a label': 1}")
        self.assertRegex(self.failure(id), "Kubernetes says: .*not a label")

    def test_the_account_may_do_no_more_than_it_needs(self):
        def may(verb, resource, namespace="lab"):
            attributes = {
                "verb": verb,
                "resource": resource,
                "namespace": namespace,
            }
            spec = {"user": "system:serviceaccount:lab:dw", "resourceAttributes": attributes}
            path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
            return self.cluster.call("POST", path, {"spec": spec})["status"]["allowed"]

        self.assertTrue(may("create", "pods"))
        self.assertFalse(may("create", "pods", "default"))
        for verb, resource in (
            ("get", "secrets"),
            ("list", "secrets"),
            ("list", "configmaps"),
            ("list", "nodes"),
        ):
            self.assertFalse(may(verb, resource), resource)

    def test_z_uninstalling_takes_a_running_experiment_along(self):
        self.submit("cluster.image=nowhere:1")
        until(self.pods)
        self.cluster.helm("uninstall", "dw")
        until(lambda: not self.cluster.list("pods"))
        self.assertEqual(len(self.cluster.list("persistentvolumeclaims")), 2)


class FilesTest(ProgramTest):
    def test_the_chart_renders_with_its_other_options(self):
        options = "image=x,credentials.insecure=true,podMonitor.enabled=true"
        options += ",storage.runs.existingClaim=mine"
        helm = f"{tools()}/helm"
        subprocess.run([helm, "lint", "--quiet", "--strict", CHART, "--set=image=x"], check=True)
        text = subprocess.check_output(
            [helm, "template", "dw", CHART, f"--set={options}"], text=True
        )
        for words in (
            "kind: PodMonitor",
            "alert: DreamweirRunFailed",
            "--insecure",
            'claimName: "mine"',
        ):
            self.assertIn(words, text)
        self.assertNotIn("DREAMWEIR_CREDENTIALS", text)

    def test_the_compose_file_is_valid(self):
        command = [
            f"{tools()}/docker-compose",
            "-f",
            ROOT / "deploy/compose.yaml",
            "config",
            "--format=json",
        ]
        services = json.loads(subprocess.check_output(command))["services"]
        self.assertEqual(
            {port["host_ip"] for port in services["dreamweir"]["ports"]}, {"127.0.0.1"}
        )
        for service in services.values():
            for volume in service["volumes"]:
                self.assertTrue(volume["type"] == "volume" or Path(volume["source"]).exists())

    def test_an_installed_tree_needs_nothing_of_the_build(self):
        prefix = self.directory / "a place"
        install = [
            ROOT / "tools/setup/run",
            "cmake",
            "--install",
            PROGRAMS.parent,
            "--prefix",
            prefix,
        ]
        subprocess.run(install, check=True, capture_output=True)
        config = prefix / "share/dreamweir/configs/catch.yaml"
        command = [
            prefix / "bin/dreamweir",
            "train",
            config,
            "stop.updates=2",
            "evaluation.episodes=2",
        ]
        result = subprocess.run(
            command, cwd=self.directory, env={"LD_DEBUG": "libs"}, capture_output=True, text=True
        )
        self.assertEqual(result.returncode, 0, result.stderr[-2000:])
        log = next(self.directory.glob("runs/*/logs/learner-0.log")).read_text()
        loaded = [
            line.partition("calling init: ")[2]
            for line in log.splitlines()
            if "calling init: " in line
        ]
        self.assertTrue(any("libtorch_cpu" in path for path in loaded))
        self.assertEqual(
            [path for path in loaded if not path.startswith((str(prefix), "/lib", "/usr/lib"))], []
        )
