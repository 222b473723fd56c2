"""deploy/slurm/experiment.sh, under a real slurmctld and slurmd in a network namespace."""

import json
import os
import shutil
import socket
import subprocess
import time
import unittest

from support import ONE_ACTOR, PROGRAMS, ROOT, TINY, TINY_DREAM, ProgramTest, until

SETTINGS = """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
ReturnToService=2
KillWait=120
MailProg=/bin/true
StateSaveLocation={directory}/controller
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
"""


@unittest.skipUnless(os.geteuid() == 0 and shutil.which("sbatch"), "it needs root and Slurm")
class SlurmTest(ProgramTest):
    def setUp(self):
        super().setUp()
        host = socket.gethostname().partition(".")[0]
        settings = self.directory / "slurm.conf"
        settings.write_text(SETTINGS.format(host=host, directory=self.directory))
        self.set_variables(SLURM_CONF=settings, PATH=f"{PROGRAMS}:{os.environ['PATH']}:/usr/sbin")
        # Slurm resolves no IPv4 address on a host whose only one is 127.0.0.1.
        network = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo up"
        holder = self.spawn("unshare", "--net", "sh", "-c", f"{network} && exec sleep infinity")
        until(holder.log.read_text)
        self.inside = "nsenter", f"--net=/proc/{holder.pid}/ns/net"
        self.daemons = [
            self.spawn(*self.inside, "slurmctld", "-D"),
            self.spawn(*self.inside, "slurmd", "-D", "-N", host),
        ]
        until(lambda: "idle" in self.slurm("sinfo", check=False))

    def slurm(self, *command, check=True):
        command = [*self.inside, *map(str, command)]
        result = subprocess.run(command, cwd=self.directory, capture_output=True, text=True)
        self.assertFalse(check and result.returncode, result.stderr)
        return result.stdout.strip()

    def submit_job(self, *arguments):
        script = self.directory / "experiment.sh"
        text = (ROOT / "deploy/slurm/experiment.sh").read_text()
        script.write_text(text.replace("--nodes=2 --gpus-per-node=4", "--nodes=1"))
        self.job = self.slurm("sbatch", "--parsable", script, *arguments)
        self.addCleanup(self.cancel)

    def cancel(self):
        self.slurm("scancel", self.job, check=False)
        until(lambda: not self.slurm("squeue", "--noheader"))

    def summary(self):
        if not self.slurm("squeue", "--noheader"):
            self.fail(self.output() + "".join(one.log.read_text() for one in self.daemons))
        files = list(self.directory.glob(f"runs/slurm-{self.job}/*/summary.json"))
        return json.loads(files[0].read_text()) if files else {"updates": 0, "starts": 0}

    def output(self):
        return "".join(one.read_text() for one in self.directory.glob("slurm-*.out"))

    def check_resumes(self, *interruption):
        until(lambda: self.summary()["updates"] > 0)
        self.slurm(*interruption, self.job)
        until(lambda: self.slurm("squeue", "--noheader", "--format=%T") == "PENDING")
        before = self.summary()
        self.assertNotEqual(before["state"], "running", self.output())
        # Slurm would hold a requeued job back for two minutes. That keeps the last messages of its
        # first start's steps from ending the second, so those steps must be gone.
        until(lambda: not list(self.directory.glob(f"spool/*_{self.job}.*")))
        time.sleep(2)
        self.slurm("scontrol", "update", f"JobId={self.job}", "StartTime=now")
        until(lambda: self.summary()["updates"] > before["updates"])
        self.assertEqual(self.summary()["starts"], 2)
        (log,) = self.directory.glob("runs/*/*/logs/learner-0.log")
        self.assertRegex(log.read_text(), rf"resuming at \d+ steps and {before['updates']} updates")

    def test_a_requeued_job_resumes_its_run(self):
        self.submit_job(TINY, *ONE_ACTOR, "learners.count=2")
        self.check_resumes("scontrol", "requeue")

    def test_a_dream_resumes_after_the_warning_of_its_time_limit(self):
        self.submit_job(TINY_DREAM)
        self.check_resumes("scancel", "--batch", "--signal=USR1")
