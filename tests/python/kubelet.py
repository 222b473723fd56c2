"""A real Kubernetes control plane on loopback, and a stand-in for its nodes' kubelets."""

import base64
import contextlib
import functools
import http.client
import json
import os
import re
import signal
import ssl
import subprocess
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

from support import PROGRAMS, ROOT, free_port, make_credentials, until

IMAGE = "dreamweir:test"
CONTROLLERS = "deployment,replicaset,garbagecollector,serviceaccount,root-ca-cert-publisher"


def tools():
    specification = ROOT / "tests/data/cluster/environment.yml"
    prefix = subprocess.check_output([ROOT / "tools/setup/environment", specification], text=True)
    return prefix.strip() + "/bin"


class Cluster:
    def __init__(self, directory):
        self.directory, self.tools, self.processes = directory, tools(), []
        keys = make_credentials(directory / "keys")
        self.token = (keys / "token").read_text().strip()
        (keys / "users").write_text(f"{self.token},admin,admin,system:masters")
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.port = free_port()
        self.run(
            "etcd",
            data_dir=directory / "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peer,
        )
        self.start_api_server = functools.partial(
            self.run,
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=self.port,
            cert_dir=directory / "served",
            endpoint_reconciler_type="none",
            token_auth_file=keys / "users",
            authorization_mode="RBAC",
            service_cluster_ip_range="10.0.0.0/24",
            service_account_issuer="https://kubernetes.default.svc",
            service_account_key_file=keys / "tls.crt",
            service_account_signing_key_file=keys / "tls.key",
            disable_admission_plugins="TaintNodesByCondition",
            enable_admission_plugins="OwnerReferencesPermissionEnforcement,MutatingAdmissionPolicy",
            feature_gates="MutatingAdmissionPolicy=true",
            runtime_config="admissionregistration.k8s.io/v1beta1=true",
        )
        self.start_api_server()
        self.api_server = self.processes[-1]
        self.authority = directory / "served/apiserver.crt"
        until(self.is_ready)
        self.config = directory / "kubeconfig"
        server = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority": str(self.authority),
        }
        self.config.write_text(
            json.dumps(
                {
                    "apiVersion": "v1",
                    "kind": "Config",
                    "current-context": "test",
                    "clusters": [{"name": "test", "cluster": server}],
                    "users": [{"name": "test", "user": {"token": self.token}}],
                    "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                }
            )
        )
        self.config.chmod(0o600)
        shared = {"kubeconfig": self.config, "leader_elect": "false", "secure_port": 0}
        self.run("kube-controller-manager", controllers=CONTROLLERS, **shared)
        # It can miss that a pod's claim has been bound, and would look again only after 5 minutes.
        self.run("kube-scheduler", pod_max_in_unschedulable_pods_duration="1s", **shared)

    def run(self, program, **flags):
        words = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        with (self.directory / f"{program}.log").open("w") as log:
            self.processes.append(
                subprocess.Popen([f"{self.tools}/{program}", *words], stdout=log, stderr=log)
            )

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def restart_api_server(self):
        self.api_server.kill()
        self.api_server.wait()
        self.start_api_server()
        self.api_server = self.processes[-1]
        until(self.is_ready)

    def is_ready(self):
        with contextlib.suppress(OSError):
            return self.call("GET", "/api/v1/namespaces/default")

    def call(self, method, path, body=None):
        """A path without a slash before it is within the namespace "lab"."""
        if not path.startswith("/"):
            group = "/apis/kueue.x-k8s.io/v1beta2" if path.startswith("workloads") else "/api/v1"
            path = f"{group}/namespaces/lab/{path}"
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": f"application/{kind}"}
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(
            f"https://127.0.0.1:{self.port}{path}", data, headers, method=method
        )
        secure = urllib.request.HTTPSHandler(
            context=ssl.create_default_context(cafile=self.authority)
        )
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({}), secure).open(
                request, timeout=30
            ) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            with error:
                raise OSError(error.read().decode()) from None

    def mutate_pods(self, name, label, *patches):
        """Changes each new pod that has the label, as a webhook would. Patches are in CEL."""
        path = "/apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolic"
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
        adds = ", ".join(f'JSONPatch{{op: "add", path: "{at}", value: {it}}}' for at, it in patches)
        policy = {
            "matchConstraints": {
                "resourceRules": [rule | {"operations": ["CREATE"]}],
                "objectSelector": {"matchExpressions": [label]},
            },
            "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": f"[{adds}]"}}],
        }
        self.call("POST", f"{path}ies", {"metadata": {"name": name}, "spec": policy})
        binding = {"metadata": {"name": name}, "spec": {"policyName": name}}
        self.call("POST", f"{path}ybindings", binding)

    def list(self, kind):
        return self.call("GET", kind)["items"]

    def helm(self, *arguments):
        command = [
            f"{self.tools}/helm",
            f"--kubeconfig={self.config}",
            "--namespace=lab",
            *map(str, arguments),
        ]
        result = subprocess.run(
            command, capture_output=True, text=True, env={"HOME": str(self.directory)}
        )
        assert result.returncode == 0, result.stderr
        return result


class Container:
    def __init__(self, address, directory):
        self.address, self.directory = address, directory
        self.process, self.ended, self.restarts, self.due, self.told = None, None, -1, 0, None

    def signal(self, number):
        """SIGKILL reaches all of its processes, and any other signal the first."""
        if not self.process or self.process.poll() is not None:
            return
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children")
        with contextlib.suppress(OSError):
            for child in children.read_text().split() if number == signal.SIGKILL else ():
                os.kill(int(child), number)
        self.process.send_signal(number)


class Kubelet(threading.Thread):
    """Runs each pod's command on a loopback address of its own.

    In place of mounts and the Service's name, it rewrites those words in commands and variables.
    Of a node in `lost`, it says nothing more: no status, and no end of a deleted pod.
    """

    # Its pods listen on fixed ports, so each test process has addresses of its own.
    NETWORK = f"127.{os.getpid() // 256 % 250 + 1}.{os.getpid() % 256}"
    COORDINATOR = f"{NETWORK}.1"

    def __init__(self, cluster):
        super().__init__()
        self.cluster, self.containers, self.count = cluster, {}, 1
        self.done, self.lost = threading.Event(), set()
        self.add_node("node", pool="big")

    def add_node(self, name, **labels):
        room = {
            "cpu": "64",
            "memory": "256Gi",
            "pods": "100",
            "nvidia.com/gpu": "2",
            "ephemeral-storage": "1Ti",
        }
        self.cluster.call(
            "POST",
            "/api/v1/nodes",
            {
                "metadata": {"name": name, "labels": labels},
                "status": {"capacity": room, "allocatable": room},
            },
        )

    def close(self):
        self.done.set()
        self.join()
        for container in self.containers.values():
            container.signal(signal.SIGKILL)
            container.process and container.process.wait()

    def run(self):
        while not self.done.wait(0.3):
            # An object has changed meanwhile, or the API server is away.
            with contextlib.suppress(OSError, http.client.HTTPException):
                self.bind_claims()
                pods = {pod["metadata"]["uid"]: pod for pod in self.cluster.list("pods")}
                for uid in self.containers.keys() - pods.keys():
                    self.containers[uid].signal(signal.SIGKILL)
                for pod in pods.values():
                    if pod["spec"].get("nodeName") not in {None, *self.lost}:
                        self.tend(pod)

    def bind_claims(self):
        for claim in self.cluster.list("persistentvolumeclaims"):
            if "volumeName" not in claim["spec"]:
                name = claim["metadata"]["name"]
                self.cluster.call(
                    "POST",
                    "/api/v1/persistentvolumes",
                    {
                        "metadata": {"name": name},
                        "spec": {
                            "accessModes": ["ReadWriteMany"],
                            "capacity": {"storage": "1Ti"},
                            "hostPath": {"path": "/unused"},
                        },
                    },
                )
                self.cluster.call(
                    "PATCH",
                    f"persistentvolumeclaims/{name}",
                    {
                        "metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
                        "spec": {"volumeName": name},
                    },
                )

    def pod(self, worker):
        (pod,) = (
            pod
            for pod in self.cluster.list("pods")
            if pod["metadata"]["labels"].get("dreamweir/worker") == worker
            and "deletionTimestamp" not in pod["metadata"]
        )
        return pod

    def container(self, worker):
        return self.containers[self.pod(worker)["metadata"]["uid"]]

    def lose(self, node):
        self.lost.add(node)
        for pod in self.cluster.list("pods"):
            if pod["spec"].get("nodeName") == node:
                self.containers[pod["metadata"]["uid"]].signal(signal.SIGKILL)

    def tend(self, pod):
        metadata, (spec, *sidecars) = pod["metadata"], pod["spec"]["containers"]
        if metadata["uid"] not in self.containers:
            self.count += 1
            address = f"{self.NETWORK}.{1 if spec['name'] == 'coordinator' else self.count}"
            self.containers[metadata["uid"]] = Container(
                address, self.cluster.directory / metadata["uid"]
            )
        own = self.containers[metadata["uid"]]
        if own.process and (code := own.process.poll()) is not None:
            own.ended = {
                "exitCode": code if code >= 0 else 128 - code,
                "reason": "Error" if code else "Completed",
                "message": (own.directory / "log").read_text()[-2000:] if code else "",
            }
            own.process, own.due = None, time.monotonic() + 1
        if "deletionTimestamp" in metadata:
            grace = metadata["deletionGracePeriodSeconds"]
            own.signal(signal.SIGTERM if grace else signal.SIGKILL)
            if not own.process and grace:
                self.cluster.call(
                    "DELETE",
                    f"pods/{metadata['name']}",
                    {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}},
                )
            return
        pullable = spec["image"].startswith("dreamweir:")
        if not own.process and pullable and time.monotonic() > own.due:
            self.launch(pod, spec, own)
        waiting = {
            "reason": "CrashLoopBackOff" if pullable else "ImagePullBackOff",
            "message": spec["image"],
        }
        status = {
            "name": spec["name"],
            "image": spec["image"],
            "imageID": "",
            "ready": bool(own.process),
            "restartCount": max(0, own.restarts),
            "state": {"running": {}} if own.process else {"waiting": waiting},
            "lastState": {"terminated": own.ended} if own.ended else {},
        }
        if status != own.told:
            # A sidecar here keeps crashing. A kubelet lists containers by name.
            crashing = {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "restartCount": 9}
            statuses = [status | crashing | {"name": one["name"]} for one in sidecars] + [status]
            whole = {"phase": "Running" if pullable else "Pending", "containerStatuses": statuses}
            self.cluster.call("PATCH", f"pods/{metadata['name']}/status", {"status": whole})
            own.told = status

    def secret(self, name):
        return {
            key: base64.b64decode(one)
            for key, one in self.cluster.call("GET", f"secrets/{name}")["data"].items()
        }

    def materialize(self, pod, volume, own):
        claim = volume.get("persistentVolumeClaim")
        directory = (
            self.cluster.directory / claim["claimName"] if claim else own.directory / volume["name"]
        )
        directory.mkdir(parents=True, exist_ok=True)
        files = self.secret(volume["secret"]["secretName"]) if "secret" in volume else {}
        if "projected" in volume:
            path = f"serviceaccounts/{pod['spec']['serviceAccountName']}/token"
            token = self.cluster.call("POST", path, {"spec": {}})["status"]["token"]
            files = {
                "token": token.encode(),
                "namespace": b"lab",
                "ca.crt": self.cluster.authority.read_bytes(),
            }
        for name, content in files.items():
            (directory / name).write_bytes(content)
        return directory

    def launch(self, pod, spec, own):
        volumes = {one["name"]: self.materialize(pod, one, own) for one in pod["spec"]["volumes"]}
        words = {
            mount["mountPath"]: str(volumes[mount["name"]])
            for mount in spec["volumeMounts"]
            if mount["mountPath"].startswith(("/var/", "/etc/")) and "subPath" not in mount
        }
        words |= {"0.0.0.0": own.address, "dw.lab.svc": self.COORDINATOR, "$$": "$"}
        fields = {"status.podIP": own.address}

        def rewrite(text):
            return re.sub("|".join(map(re.escape, words)), lambda match: words[match[0]], text)

        env = {
            "PATH": f"{PROGRAMS}:{os.environ['PATH']}",
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": str(self.cluster.port),
        }
        if gpus := spec["resources"].get("limits", {}).get("nvidia.com/gpu"):
            env["DREAMWEIR_FAKE_GPUS"] = gpus
        for source in spec.get("envFrom", ()):
            env |= {k: v.decode() for k, v in self.secret(source["secretRef"]["name"]).items()}
        for variable in spec["env"]:
            source = variable.get("valueFrom", {})
            if "fieldRef" in source:
                value = fields[source["fieldRef"]["fieldPath"]]
            elif key := source.get("secretKeyRef"):
                value = self.secret(key["name"])[key["key"]].decode()
            else:
                value = rewrite(variable["value"])
            env[variable["name"]] = words[f"$({variable['name']})"] = value
        command = [rewrite(word) for word in spec["command"]]
        if spec["image"] == "dreamweir:broken":
            command = ["sh", "-c", "echo no such library; exit 3"]
        with (own.directory / "log").open("w") as log:
            own.process = subprocess.Popen(
                command, env=env, stdout=log, stderr=log, start_new_session=True
            )
        own.env, own.restarts = env, own.restarts + 1
