"""A real S3 server on loopback."""

import contextlib
import os
import subprocess
import urllib.request

from kubelet import tools
from support import free_port, until


class S3:
    """MinIO, with the bucket "lab". `variables` lead a program to it, and to nothing else."""

    def __init__(self, directory):
        self.directory, self.address = directory, f"127.0.0.1:{free_port()}"
        (directory / "lab").mkdir(parents=True)
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_ACCESS_KEY_ID": "researcher",
            "AWS_SECRET_ACCESS_KEY": "only for this test",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }
        self.start()

    def start(self):
        settings = {
            "MINIO_ROOT_USER": self.variables["AWS_ACCESS_KEY_ID"],
            "MINIO_ROOT_PASSWORD": self.variables["AWS_SECRET_ACCESS_KEY"],
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CI_CD": "on",
            "HOME": str(self.directory.parent),
            "PATH": os.environ["PATH"],
        }
        command = [f"{tools()}/minio", "server", "--address", self.address, self.directory]
        self.process = subprocess.Popen(
            command, env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        until(self.is_ready)

    def is_ready(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"http://{self.address}/minio/health/cluster"
        with contextlib.suppress(OSError), opener.open(url, timeout=10):
            return True

    def kill(self):
        self.process.kill()
        self.process.wait()

    def objects(self, pattern):
        """MinIO keeps each object as a directory with an xl.meta."""
        return sorted(one.parent.name for one in self.directory.glob(f"lab/{pattern}/xl.meta"))
