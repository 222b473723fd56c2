"""A real Prometheus, on the shipped configuration."""

import json
import re
import shutil
import subprocess
import unittest
import urllib.parse
import urllib.request

from support import ONE_ACTOR, ROOT, ProgramTest, env, free_port, until

DEPLOY = ROOT / "deploy"


def get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        url, timeout=30
    ) as reply:
        return reply.read()


def answers(url):
    try:
        return get(url)
    except OSError:
        return None


@unittest.skipUnless(
    shutil.which("promtool") and shutil.which("prometheus"), "there is no Prometheus"
)
class MonitoringTest(ProgramTest):
    def promtool(self, *arguments, page=b""):
        result = subprocess.run(["promtool", *arguments], input=page, capture_output=True)
        self.assertEqual(result.returncode, 0, (result.stdout + result.stderr).decode())

    def test_the_alerts_fire_when_they_should(self):
        self.promtool("check", "config", DEPLOY / "prometheus/prometheus.yml")
        self.promtool("test", "rules", ROOT / "tests/data/alerts_test.yml")

    def test_it_discovers_a_run_and_every_query_has_data(self):
        server = self.serve()
        shutil.copy(DEPLOY / "prometheus/alerts.yml", self.directory)
        config = (DEPLOY / "prometheus/prometheus.yml").read_text()
        (self.directory / "prometheus.yml").write_text(
            config.replace("127.0.0.1:9400", server.metrics).replace(" 5s", " 1s")
        )
        address = f"127.0.0.1:{free_port()}"
        self.spawn(
            "prometheus",
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={address}",
            cwd=self.directory,
        )
        id = self.submit("learners.count=2")
        status = self.progress(id, 20)
        until(lambda: answers(f"http://{address}/-/ready"))

        def values(query):
            query = query.replace("$experiment", id).replace("$__rate_interval", "20s")
            found = json.loads(
                get(f"http://{address}/api/v1/query?query={urllib.parse.quote(query)}")
            )
            return [
                float(one["value"][1])
                for one in found["data"]["result"]
                if one["value"][1] != "NaN"
            ]

        until(lambda: values("sum(up)") == [len(status["workers"])])
        dashboards = [
            json.loads(path.read_text()) for path in DEPLOY.glob("grafana/dashboards/*.json")
        ]
        panels = {
            panel["title"]: panel for dashboard in dashboards for panel in dashboard["panels"]
        }
        missing = [
            target["expr"]
            for dashboard in dashboards
            for panel in dashboard["panels"]
            for target in panel["targets"]
        ]
        self.assertGreater(len(missing), 20)
        for query in missing:
            with self.subTest(query):
                until(lambda query=query: values(query), 30)
        ratio = panels["Achieved replay ratio"]["targets"][0]["expr"]
        until(lambda: abs(values(ratio)[0] - 4) < 0.4)

        rules = json.loads(get(f"http://{address}/api/v1/rules"))["data"]["groups"][0]["rules"]
        # One alert is about a run that has failed.
        self.submit(*env("Counting", fault="raise"), *ONE_ACTOR, "supervision.max_restarts=0")
        for name in re.findall(r"dreamweir_\w+", " ".join(rule["query"] for rule in rules)):
            with self.subTest(name):
                until(lambda name=name: values(name))
        for one in status["workers"]:
            self.promtool("check", "metrics", page=get(f"http://{one['metrics_address']}/metrics"))
        self.report("stop", id)
        self.assertEqual(json.loads(get(f"http://{server.metrics}/targets")), [])
