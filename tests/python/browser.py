"""Drives a headless Chromium through the DevTools protocol, over a pipe."""

import base64
import json
import shutil
import subprocess
import time

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1000,900",
    "--remote-debugging-pipe",
]


class Browser:
    def __init__(self, url, profile):
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *FLAGS]
        self.process = subprocess.Popen(
            [*command, f"--user-data-dir={profile}"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.calls, self.unread, self.session = 0, b"", {}
        target = self.call("Target.createTarget", url=url)
        self.session = self.call("Target.attachToTarget", **target, flatten=True)

    def close(self):
        self.session = {}
        self.call("Browser.close")
        self.process.communicate(timeout=60)

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            while b"\0" not in self.unread:
                piece = self.process.stdout.read1()
                assert piece, "Chromium has exited"
                self.unread += piece
            message, self.unread = self.unread.split(b"\0", 1)
            if (reply := json.loads(message)).get("id") == self.calls:
                assert "error" not in reply, reply
                return reply["result"]

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)[
            "result"
        ].get("value")

    def text(self, name):
        return self.evaluate(f"document.getElementById('{name}')?.textContent")

    def click(self, name):
        self.evaluate(f"document.getElementById('{name}').click()")

    def key(self, code, *events):
        for event in events or ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=event, code=code)

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, self.evaluate("document.body.innerText")
            time.sleep(0.02)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
