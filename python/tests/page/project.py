"""A scratch repository with a running server, and the people and agents who use it."""

import json
import subprocess
import time
import urllib.error
import urllib.request

from conftest import BINARY, clean_environment

POLICY = """\
owners = ["owner", "second-owner"]

[agents]
may = ["modify:**", "set:**", "spend:*", "effect:*"]

[checks.tests]
run = "sh test.sh"

[effects.place-order]
run = "cat >> ../orders"
spends = { budget = "launch", amount = "args.amount" }

[effects.announce]
run = "cat >> ../announced; test -e ../receiver-is-up"
approval = false
"""

TEST = """\
while test -e slow && ! test -e "$HOME/go"; do cat slow; sleep 0.2; done
! cat broken 2>/dev/null
"""

FILES = {"accede.toml": POLICY, "test.sh": TEST}


def eventually(holds):
    deadline = time.monotonic() + 120
    while not (value := holds()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.1)
    return value


class Project:
    def __init__(self, home, files=FILES):
        self.home, self.root, self.server = home, home / "shop", None
        self.environment = clean_environment(home) | {"GIT_CONFIG_NOSYSTEM": "1"}
        # It stands in for the desktop's, and notes what it was asked to open.
        self.write(home, {"bin/xdg-open": '#!/bin/sh\necho "$1" > "$HOME/opened"\n'})
        (home / "bin/xdg-open").chmod(0o755)
        (home / "bin/open").symlink_to("xdg-open")
        self.environment["PATH"] = f"{home}/bin:{self.environment['PATH']}"
        self.write(home, {".gitconfig": "[user]\nname = owner\nemail = owner@example.com\n"})
        self.write(self.root, files)
        self.git("init", "-qb", "main")
        self.commit()

    def write(self, folder, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    def git(self, *words):
        return subprocess.check_output(["git", *words], cwd=self.root, env=self.environment, text=True)

    def commit(self, files=None):
        self.write(self.root, files or {})
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")

    def run(self, *words, agent=None, input=None):
        """What a command prints with --json, whatever its verdict."""
        environment = self.environment | ({"ACCEDE_AGENT": agent} if agent else {})
        command = [BINARY, "--json", *words]
        ran = subprocess.run(
            command, cwd=self.root, env=environment, input=input, capture_output=True, text=True, timeout=120
        )
        return json.loads(ran.stdout)

    def ok(self, *words, **options):
        answer = self.run(*words, **options)
        assert "error" not in answer, answer
        return answer

    def propose(self, unit, files=None, agent="bot", **manifest):
        if files:
            if not (workspace := self.home / "shop.work" / unit).exists():
                self.ok("start", unit, agent=agent)
            self.write(workspace, files)
        words = [unit, "--commit", "Change"] if files else []
        text = json.dumps({"work_unit": unit, **manifest})
        return self.ok("submit", *words, "--manifest", "-", agent=agent, input=text)

    def reaches(self, unit, state):
        return eventually(lambda: (view := self.ok("status", unit))["state"] == state and view)

    def token(self, name, kind="--person"):
        return self.ok("token", "issue", name, kind)["token"]

    def serve(self, *options, address="127.0.0.1:0"):
        command = [BINARY, "serve", "--json", "--listen", address, *options]
        self.server = subprocess.Popen(command, cwd=self.root, env=self.environment, stdout=subprocess.PIPE)
        listening = json.loads(self.server.stdout.readline())
        self.url, self.link = listening["url"], listening.get("login")

    def stop(self):
        if self.server:
            self.server.kill()
            self.server.communicate()
            self.server = None

    def request(self, path, method="POST", **headers):
        """The status and the headers of the server's answer."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = opener.open(urllib.request.Request(self.url + path, method=method, headers=headers))
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.headers

    def sent(self, name):
        path = self.home / name
        return path.read_text() if path.exists() else ""
