"""Tests tools/setup/environment with a fake installer and a release server on loopback."""

import hashlib
import http.server
import os
import platform
import shutil
import subprocess
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ASSET = "/micromamba-linux-" + {"x86_64": "64"}.get(platform.machine(), platform.machine())

# All that the script may use: a bare Debian has these, curl apart.
TOOLS = "bash chmod curl cut dirname flock head mkdir mktemp mv realpath rm sha256sum touch uname"

INSTALLER = b"""#!/usr/bin/env bash
echo "${0##*/}" >>"$HOME/installs"
echo "Progress, which must not be taken for the prefix"
while (($#)) && [[ $1 != --prefix ]]; do shift; done
mkdir -p "$2/bin"
/bin/sleep "${INSTALLER_SECONDS:-0}"
exit "${INSTALLER_STATUS:-0}"
"""
CHECKSUM = hashlib.sha256(INSTALLER).hexdigest().encode()


class ReleaseHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(200 if self.path in self.server.files else 404)
        self.end_headers()
        self.wfile.write(self.server.files.get(self.path, b""))

    def log_message(self, *_):
        pass


class EnvironmentTest(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.cache = self.home / "a cache"
        digest = hashlib.sha256((ROOT / "environment.yml").read_bytes()).hexdigest()
        self.prefix = self.cache / f"env-{digest[:12]}"

        self.bin = self.home / "bin"
        self.bin.mkdir()
        for tool in TOOLS.split():
            (self.bin / tool).symlink_to(shutil.which(tool))

        self.server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), ReleaseHandler))
        self.server.files = {ASSET: INSTALLER, f"{ASSET}.sha256": CHECKSUM}
        self.server.requests = []
        threading.Thread(target=self.server.serve_forever, args=(0.01,)).start()
        self.addCleanup(self.server.shutdown)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def run_script(self, **variables):
        environment = {
            "HOME": self.home,
            "PATH": self.bin,
            "DREAMWEIR_CACHE_DIR": self.cache,
            "DREAMWEIR_MICROMAMBA_URL": self.url,
            **variables,
        }
        script = ROOT / "tools/setup/environment"
        return subprocess.run([script], env=environment, capture_output=True, text=True, timeout=60)

    def installs(self):
        """The names of the installers that have run, in order."""
        log = self.home / "installs"
        return log.read_text().split() if log.exists() else []

    def assert_installed(self, result):
        self.assertEqual((result.returncode, result.stdout), (0, f"{self.prefix}\n"), result.stderr)
        self.assertTrue((self.prefix / "bin").is_dir())

    def assert_failed(self, result, message):
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn(message, result.stderr)

    def test_downloads_and_installs_once(self):
        self.assert_installed(self.run_script())
        self.assert_installed(self.run_script())
        self.assertEqual(self.installs(), ["micromamba"])
        self.assertEqual(self.server.requests, [ASSET, f"{ASSET}.sha256"])

    def test_accepts_a_checksum_followed_by_a_file_name(self):
        self.server.files[f"{ASSET}.sha256"] += b"  micromamba\n"
        self.assert_installed(self.run_script())

    def test_wrong_checksum_leaves_nothing_executable(self):
        for checksum in (b"0" * 64, b""):
            self.server.files[f"{ASSET}.sha256"] = checksum
            self.assert_failed(self.run_script(), "checksum mismatch")
        self.assertEqual(self.installs(), [])
        self.assertEqual([path for path in self.cache.rglob("*") if os.access(path, os.X_OK)], [])

    def test_missing_file_is_named(self):
        for name in (f"{ASSET}.sha256", ASSET):
            del self.server.files[name]
            self.assert_failed(self.run_script(), f"could not download {self.url}{name};")
        self.assertEqual(self.installs(), [])

    def test_missing_curl_is_named(self):
        (self.bin / "curl").unlink()
        self.assert_failed(self.run_script(), "curl is needed")

    def test_unusable_cache_directory_is_named(self):
        self.cache.touch()
        self.assert_failed(self.run_script(), f"cannot write to {self.cache}")

    def test_half_finished_installation_is_redone(self):
        self.assert_failed(self.run_script(INSTALLER_STATUS="1"), "could not install")
        (self.prefix / "leftover").touch()
        self.assert_installed(self.run_script())
        self.assertFalse((self.prefix / "leftover").exists())
        self.assertEqual(self.server.requests.count(ASSET), 1)

    def test_prefers_an_installer_on_path(self):
        for name in ("conda", "mamba", "micromamba"):
            (self.bin / name).write_bytes(INSTALLER)
            (self.bin / name).chmod(0o755)
            self.assert_installed(self.run_script())
            shutil.rmtree(self.prefix)
        self.assertEqual(self.installs(), ["conda", "mamba", "micromamba"])
        self.assertEqual(self.server.requests, [])

    def test_cuda_has_an_environment_of_its_own_with_the_same_pins(self):
        result = self.run_script(DREAMWEIR_CUDA="1")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertNotEqual(result.stdout, f"{self.prefix}\n")

        def packages(name):
            lines = (ROOT / name).read_text().splitlines()
            return {line[4:].split("=")[0]: line for line in lines if line.startswith("  - ")}

        cpu, cuda = packages("environment.yml"), packages("environment-cuda.yml")
        differing = {name for name in cpu.keys() & cuda.keys() if cpu[name] != cuda[name]}
        self.assertEqual(differing, {"libtorch"})

    def test_concurrent_runs_install_once(self):
        with ThreadPoolExecutor() as pool:
            runs = [pool.submit(self.run_script, INSTALLER_SECONDS="0.3") for _ in range(3)]
        for run in runs:
            self.assert_installed(run.result())
        self.assertEqual(self.installs(), ["micromamba"])


if __name__ == "__main__":
    unittest.main()
