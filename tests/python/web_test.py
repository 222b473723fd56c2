"""The web page: what it shows in a browser, and who may see it."""

import base64
import json
import os
import re
import subprocess
import sys
import unittest
import urllib.error
import urllib.parse
import urllib.request

from access_test import RELAY
from browser import CHROMIUM, Browser
from made_up_runs import write_run
from support import ONE_ACTOR, PROGRAMS, TINY_DREAM, ProgramTest, env, make_credentials, until

MARKUP = "<img src=x onerror=window.hacked=1><b>=1+1</b>"
ANNOUNCEMENT = "The web page is at "


def get(url, body=None, token=None, headers=()):
    """The status and the body."""
    headers = {"Content-Type": "application/json"} | dict(headers)
    if token:
        headers["Authorization"] = "Basic " + base64.b64encode(f"me:{token}".encode()).decode()
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=120
        ) as reply:
            return reply.status, reply.read()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read()


class PageTest(ProgramTest):
    def web(self, *arguments):
        return self.start(PROGRAMS / "dreamweir", "web", *arguments, announcement=ANNOUNCEMENT)

    def serve_page(self, *flags, listen="127.0.0.1:0"):
        server = self.serve("--web-listen", listen, *flags)
        return until(lambda: re.search(ANNOUNCEMENT + r"(\S+)", server.log.read_text()))[1]


@unittest.skipUnless(CHROMIUM, "there is no Chromium")
class BrowserTest(PageTest):
    def open(self, url):
        self.page = Browser(url, self.directory / "profile")
        self.addCleanup(self.page.close)

    def points(self, chart=0):
        line = f"document.getElementById('chart-{chart}')?.data?.at(-1)"
        return self.page.evaluate(f"{line}?.x") or []

    def await_text(self, name, text):
        self.page.until(lambda: text in (self.page.text(name) or ""))

    def count(self, selector):
        return self.page.evaluate(f"document.querySelectorAll({json.dumps(selector)}).length")

    def test_curves_grow_during_a_live_run_and_users_text_stays_text(self):
        self.open(self.serve_page())
        self.await_text("counts", "No experiments yet")
        shown = (*ONE_ACTOR, "evaluation={videos: 1, video_format: gif}")
        id = self.submit(*shown, f"cluster.annotations.note={json.dumps(MARKUP)}")
        self.submit("stop.updates=1", f"cluster.annotations.note={json.dumps(MARKUP * 2)}")
        self.await_text("experiments", MARKUP)
        self.page.until(lambda: len(self.points()) > 1 or len(self.points(1)) > 1)
        self.page.evaluate(f"location.hash = {json.dumps(id)}")
        self.await_text("workers", "learner-0")
        self.page.until(lambda: len(self.points()) > 1)
        last = self.points()[-1]
        self.page.until(lambda: self.points()[-1] > last)
        self.assertTrue(self.count("#chart-0 path.js-line"))

        with (self.state / "runs" / id / "logs/actor-0.log").open("a") as log:
            print(MARKUP, file=log)
        self.await_text("log", MARKUP)
        self.await_text("facts", MARKUP)
        self.await_text("predictions", "state[3]")
        self.page.until(lambda: self.count("#predictions path.js-line") >= 8)
        self.page.until(
            lambda: self.page.evaluate("document.querySelector('#videos img')?.naturalWidth")
        )
        self.assertEqual((self.count("img[src=x]"), self.page.evaluate("window.hacked")), (0, None))
        fetched = "performance.getEntriesByType('resource').map(one => new URL(one.name).origin)"
        self.assertEqual(set(self.page.evaluate(fetched)), {self.page.evaluate("location.origin")})

    def test_a_thousand_runs_with_a_million_points_are_filtered_and_drawn(self):
        row = {f"loss/{number}": 0.5 for number in range(9)}
        for index in range(1000):
            values = [row | {"eval_return": index // 50, MARKUP: 1}] * 100
            name = f"runs/{MARKUP.replace('/', '') if index == 0 else 'run'}-{index}"
            summary = {"settings": {"level": f"{MARKUP}{index // 50}."}, "owner": MARKUP}
            write_run(self.directory / name, values, seed=index % 50, summary=summary)
        self.open(self.web(self.directory / "runs"))
        self.await_text("curves-note", "10 more groups")
        self.await_text("legend", f"level={MARKUP}0. (n=50)")
        self.await_text("metric-0", MARKUP)
        self.assertEqual(
            (self.page.text("counts"), self.count("#experiments a")), ("1000 succeeded", 100)
        )
        self.page.evaluate("filter.value = '>17.'; filter.oninput()")
        self.page.until(
            lambda: self.page.evaluate("document.getElementById('chart-0').data.length") == 3
        )
        self.assertEqual(
            set(self.page.evaluate("document.getElementById('chart-0').data[2].y")), {17}
        )
        self.assertEqual(self.count("#experiments a"), 50)
        self.assertEqual((self.count("img, b"), self.page.evaluate("window.hacked")), (0, None))

    def test_the_link_to_a_dream_plays_it(self):
        self.train("stop.updates=1", config=TINY_DREAM)
        url = self.web(self.run_dir)
        self.open(url + "#" + urllib.parse.quote(self.run_dir.name))
        self.await_text("name", self.run_dir.name)
        self.page.click("play")
        self.page.until(lambda: self.page.evaluate("location.origin + '/'") not in (url, None))
        self.page.until(lambda: self.count("canvas"))


class AccessTest(PageTest):
    @unittest.skipUnless(os.geteuid() == 0, "only root can become another user")
    def test_without_set_up_only_its_user_sees_it_and_only_the_runs_files(self):
        run = write_run(self.run_dir, [1, 2])
        (run / "logs").mkdir()
        (self.directory / "secret.log").write_text("secret")
        (run / "logs/link.log").symlink_to(self.directory / "secret.log")
        url = self.web(self.directory)
        self.assertEqual(get(url)[0], 200)
        stranger = self.start(sys.executable, "-c", RELAY, url.strip("/").rpartition(":")[2])
        for path in ("", "api/experiments", "static/main.js"):
            self.assertEqual(get(f"http://{stranger}/{path}")[0], 403)
            self.assertEqual(get(url + path, headers={"Host": "other.example"})[0], 403)
        for path in ("logs/link.log", "logs/../../secret.log", "../secret.log", "summary.json"):
            query = urllib.parse.urlencode({"id": run.name, "path": path})
            self.assertNotRegex(get(f"{url}api/file?{query}")[1], b"secret|state")
        form = {"Content-Type": "text/plain"}
        self.assertEqual(get(url + "api/play", {"id": run.name}, headers=form)[0], 415)
        self.assertIn("beyond loopback", self.refusal("web", run, "--listen=0.0.0.0:0"))

    def test_with_credentials_it_takes_the_tokens_that_may_read(self):
        keys = make_credentials(self.directory / "keys")
        self.set_variables(DREAMWEIR_CREDENTIALS=keys)
        users = self.directory / "users"
        users.write_text("reader read reader-0123456789abcdef")
        url = self.serve_page("--users", users) + "api/experiments"
        id = self.submit(*ONE_ACTOR, *env("Counting"))
        workers = until(lambda: list(self.state.glob(f"workers/{id}/token")))[0].read_text().strip()
        for token in (None, "wrong-0123456789abcdef", "ü" * 20, workers):
            self.assertEqual(get(url, token=token)[0], 401)
        for token in ("reader-0123456789abcdef", (keys / "token").read_text().strip()):
            (shown,) = json.loads(get(url, token=token)[1])["experiments"]
            self.assertEqual((shown["id"], shown["owner"], shown["seed"]), (id, "admin", 0))
        users.write_text("")
        self.assertEqual(get(url, token="reader-0123456789abcdef")[0], 401)
        self.assertEqual(get(self.web() + "api/experiments")[0], 200)

    @unittest.skipUnless(os.geteuid() == 0, "only root can make a network namespace")
    def test_beyond_loopback_it_needs_tls_and_the_token(self):
        keys = make_credentials(self.directory / "keys")
        self.set_variables(DREAMWEIR_CREDENTIALS=keys)
        alone = ("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-")
        page = self.spawn(*alone, PROGRAMS / "dreamweir", "web", keys, "--listen=0.0.0.0:7342")
        until(lambda: ANNOUNCEMENT in page.log.read_text())

        def status(scheme, token):
            curl = ["nsenter", f"--net=/proc/{page.pid}/ns/net", "curl", "-s", "--noproxy", "*"]
            curl += ["--resolve", "dreamweir:7342:127.0.0.1", "--cacert", keys / "ca.crt"]
            curl += ["-u", f":{token}", "-w", "%{http_code}", f"{scheme}://dreamweir:7342/"]
            return subprocess.run(curl, capture_output=True, text=True, timeout=60).stdout[-3:]

        token = (keys / "token").read_text().strip()
        self.assertEqual((status("https", token), status("https", token[1:])), ("200", "401"))
        self.assertNotEqual(status("http", token), "200")

    def test_a_file_in_the_place_of_another_is_read_anew(self):
        run = write_run(self.run_dir, [1, 2], summary={"wall_seconds": 1})
        url = self.web(self.directory) + "api/curves"

        def curve():
            request = {"ids": [run.name], "metric": "eval_return", "x": "steps"}
            return json.loads(get(url, request)[1])["groups"][0]["mean"]

        self.assertEqual(curve(), [1, 2])
        other = write_run(self.directory / ".other", [7, 8, 9], summary={"wall_seconds": 2})
        for name in ("metrics.jsonl", "summary.json"):
            (other / name).replace(run / name)
        self.assertEqual(until(lambda: len(values := curve()) == 3 and values), [7, 8, 9])
