"""Metrics on their way to a real MLflow server, and to the files of W&B's offline mode."""

import json
import os
import shutil
import socket
import sys

from made_up_runs import write_run
from support import ONE_ACTOR, ProgramTest, free_port, until

import dreamweir

# Neither client may call home.
os.environ.update(
    MLFLOW_DISABLE_TELEMETRY="true", WANDB_ERROR_REPORTING="false", WANDB_MODE="offline"
)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class TrackingTest(ProgramTest):
    def test_mlflow_follows_a_live_run_and_gets_each_point_once(self):
        from mlflow import MlflowClient

        port = free_port()
        store = f"--backend-store-uri=sqlite:///{self.directory}/mlflow.db"
        self.set_variables(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")
        command = (sys.executable, "-m", "mlflow", "server", f"--port={port}", "--workers=1", store)
        server = self.spawn(*command, cwd=self.directory)
        until(lambda: server.poll() is not None or is_listening(port))
        self.assertIsNone(server.poll(), server.log.read_text())
        self.set_variables(MLFLOW_TRACKING_URI=f"http://127.0.0.1:{port}")
        self.serve()
        id = self.submit(*ONE_ACTOR, "stop.env_steps=1100", "seed=4")
        self.call("track", id, "--to=mlflow", "--project=tests")
        self.call("fetch", id, "--run-dir", self.run_dir)
        branch = shutil.copytree(self.run_dir, self.directory / "branch")
        for run in (self.run_dir, branch):
            self.report("train", run, "stop.env_steps=1600")
        odd = write_run(self.directory / "odd", [1, None], metric="eval/info/../a[0]?")
        dreamweir.track([self.run_dir, odd], "mlflow", project="tests")
        dreamweir.track(branch, "mlflow", project="tests")

        client = MlflowClient()
        experiment = client.get_experiment_by_name("tests").experiment_id
        runs = {one.info.run_name: one for one in client.search_runs([experiment])}
        self.assertEqual(set(runs), {id, "odd", "branch"})
        run = runs[id]
        self.assertEqual((run.info.status, run.data.params["seed"]), ("FINISHED", "4"))
        for name in ("eval_return", "loss/total"):
            rows = [row for row in dreamweir.read_metrics(self.run_dir) if name in row]
            history = client.get_metric_history(run.info.run_id, name)
            self.assertCountEqual(
                [(one.step, one.value) for one in history],
                [(row["env_steps"], row[name]) for row in rows],
            )
        self.assertIn("eval/info/_/a_0__", runs["odd"].data.metrics)

    def test_wandb_gets_each_run_with_its_settings(self):
        self.set_variables(
            **{f"WANDB_{one}DIR": self.directory for one in ("", "CACHE_", "CONFIG_", "DATA_")}
        )
        for seed in (0, 1):
            write_run(self.directory / f"runs/{seed}", [seed, 5, 6], seed=seed)
        self.call("track", self.directory / "runs", "--to=wandb")
        found = {}
        for file in self.directory.glob("wandb/offline-run-*/*.wandb"):
            config, history = read_wandb(file)
            self.assertEqual(config["agent.ppo.clip"], 0.2)
            found[config["seed"]] = [(row["env_steps"], row["eval_return"]) for row in history]
        self.assertEqual(found, {seed: [(0, seed), (100, 5), (200, 6)] for seed in (0, 1)})


def read_wandb(file):
    """The config and the history in a file of one block, where each record has 7 bytes in front."""
    from wandb.proto.wandb_internal_pb2 import Record

    def values(items):
        return {one.key or ".".join(one.nested_key): json.loads(one.value_json) for one in items}

    data, config, history = file.read_bytes()[7:], {}, []
    while data:
        end = 7 + int.from_bytes(data[4:6], "little")
        record, data = Record.FromString(data[7:end]), data[end:]
        config |= values(record.config.update)
        history += [values(record.history.item)] * record.HasField("history")
    return config, history
