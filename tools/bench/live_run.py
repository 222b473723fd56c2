"""A run in the background, for the benchmarks that watch one."""

import http.client
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peer import PROGRAM, ROOT, dreamweir

Status = dict[str, Any]
PATIENCE = 300


@dataclass
class LiveRun:
    directory: Path
    errors: Path
    train: subprocess.Popen[bytes]

    def status(self) -> Status:
        status = dreamweir("status", self.directory)
        if status["state"] not in ("pending", "running"):
            sys.exit(f"the run has ended: {status['error']}")
        return status

    def workers(self) -> dict[str, Status]:
        return {f"{one['role']}-{one['index']}": one for one in self.status()["workers"]}

    def wait_for(self, condition: Callable[[Status], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not (self.directory / "logs/learner-0.log").exists() or not condition(self.status()):
            if self.train.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{self.errors.read_text()}the run did not get that far")
            time.sleep(0.2)

    def stop(self) -> None:
        self.train.terminate()
        self.train.wait()


@contextmanager
def live_run(config: str, *overrides: str, program: Path = PROGRAM) -> Iterator[LiveRun]:
    with tempfile.TemporaryDirectory() as directory, tempfile.NamedTemporaryFile() as errors:
        command = [str(program), "train", config, *overrides, "--run-dir", directory]
        train = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=errors)
        run = LiveRun(Path(directory), Path(errors.name), train)
        try:
            yield run
        finally:
            run.stop()


def has_updated(status: Status) -> bool:
    return bool(status["updates"])


def metrics_of(worker: Status, label: str = "") -> dict[str, float]:
    """The sum of each metric over its series, or over those that have `label`."""
    with closing(http.client.HTTPConnection(worker["metrics_address"], timeout=30)) as connection:
        connection.request("GET", "/metrics")
        page = connection.getresponse().read().decode()
    sums: dict[str, float] = {}
    for line in page.splitlines():
        if line.startswith("dreamweir_") and label in line:
            series, _, value = line.removeprefix("dreamweir_").rpartition(" ")
            name = series.partition("{")[0]
            sums[name] = sums.get(name, 0) + float(value)
    return sums


def cpu_seconds_of(worker: Status) -> float:
    fields = Path(f"/proc/{worker['pid']}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
