"""Three servers, two workers and 32 clients on one PostgreSQL, all killed, paused and cut off at random.

Exits with 1 unless the log verifies, no budget is overspent, no effect happened twice, the trunk was green
at every move, and all that a client was told had committed is still there.
"""

from __future__ import annotations

import argparse
import json
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from cluster import Postgres, Relay, free_port, postgres
from harness import ACCEDE, World, table, world

SERVERS, WORKERS, CLIENTS, CODERS = 3, 2, 32, 6
# No two changes may hold one port, and git cannot see that clash.
CHECK = 'test -z "$(cat ports/* | sort | uniq -d)"'
POLICY = """\
trunk = "origin/main"
owners = ["owner"]
review.required = 0
agents.may = ["modify:**", "set:**", "spend:**", "effect:**"]
checks.ports.run = '''sleep 0.3; {check}'''

[effects.mail]
http = {{ url = "{receiver}/mail" }}
approval = false
key = "args.id"
lane = "args.id"
spends = {{ budget = "postage", amount = 1 }}

[effects.order]
http = {{ url = "{receiver}/order", idempotent = true }}
approval = false
key = "args.id"
lane = "args.id"
spends = {{ budget = "orders", amount = 1 }}
"""
FLOW = """\
name: trip
nodes:
  order: { effect: order, args: '{"id": input.id}' }
  think: { run: sleep 0.5; echo 1, after: [order] }
  again: { effect: order, args: '{"id": input.id + "-again"}', after: [think] }
"""


class Receiver(ThreadingHTTPServer):
    """Takes every mail, and an order once for each idempotency key."""

    def __init__(self) -> None:
        self.happened: dict[tuple[str, str], set[object]] = defaultdict(set)
        happened = self.happened

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                args = json.loads(self.rfile.read(int(self.headers["content-length"])))
                key = self.headers["idempotency-key"] if self.path == "/order" else object()
                happened[self.path[1:], args["id"]].add(key)
                # Long enough for a fault to strike between the deed and its answer.
                time.sleep(0.2)
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_: object) -> None:
        pass


class Service:
    """A server or a worker, which is started again after it is killed."""

    def __init__(self, scratch: World, folder: Path, *words: str, **variables: str) -> None:
        self.command, self.folder = [str(ACCEDE), *words], folder
        self.environment = scratch.environment | variables
        self.is_struck = threading.Lock()
        self.start()

    def start(self) -> None:
        with self.folder.with_suffix(".log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=self.environment, stdout=log, stderr=log
            )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def die(self, seconds: float) -> None:
        self.kill()
        time.sleep(seconds)
        self.start()

    def pause(self, seconds: float) -> None:
        self.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self.process.send_signal(signal.SIGCONT)


class Team:
    def __init__(self, scratch: World, database: Postgres, stack: ExitStack, seconds: float) -> None:
        self.scratch, self.database, self.receiver = scratch, database, Receiver()
        policy = POLICY.format(check=CHECK, receiver=f"http://127.0.0.1:{self.receiver.server_port}")
        self.home = scratch.repository(
            "first", {"accede.toml": policy, "trip.yaml": FLOW, "ports/web": "80\n"}
        )
        scratch.run(scratch.top, "git", "clone", "--bare", "first", "origin.git")
        self.home, self.url = self.clone("owner"), database.database("team")
        # Small enough to run out, so that the limit is really contested.
        self.limits = {"postage": 100_000, "orders": 100_000, "tokens": int(seconds)}
        for name, limit in self.limits.items():
            self.owner("budget", "set", name, str(limit))
        self.relays: list[Relay] = []
        self.services: list[Service] = []
        stack.callback(lambda: [service.kill() for service in self.services])
        self.urls = [self.serve(f"server-{number}") for number in range(SERVERS)]
        for number in range(WORKERS):
            folder = scratch.top / f"worker-{number}"
            folder.mkdir()
            self.services.append(
                Service(scratch, folder, "worker", **self.access(folder.name, "--worker", number))
            )

    def clone(self, name: str) -> Path:
        self.scratch.run(self.scratch.top, "git", "clone", "--no-local", "origin.git", name)
        return self.scratch.top / name

    def serve(self, name: str) -> str:
        port = free_port()
        behind, before = Relay(self.database.port), Relay(port)
        url = self.url.replace(f":{self.database.port}/", f":{behind.port}/")
        words = ("serve", "--listen", f"127.0.0.1:{port}", "--flow", "trip.yaml")
        self.services.append(Service(self.scratch, self.clone(name), *words, ACCEDE_DATABASE=url))
        self.relays += [behind, before]
        return f"http://127.0.0.1:{before.port}"

    def access(self, name: str, kind: str, number: int) -> dict[str, str]:
        urls = self.urls[number % SERVERS :] + self.urls[: number % SERVERS]
        return {
            "ACCEDE_SERVER": ",".join(urls),
            "ACCEDE_TOKEN": self.owner("token", "issue", name, kind)["token"],
        }

    def owner(self, *words: str, check: bool = True) -> Any:
        return json.loads(
            self.scratch.run(self.home, ACCEDE, "--json", *words, check=check, ACCEDE_DATABASE=self.url)
        )


class Client:
    """Keeps what it was told had committed."""

    def __init__(self, team: Team, number: int, seed: int) -> None:
        self.team, self.name, self.random = team, f"client-{number}", random.Random(f"{seed}/{number}")
        self.environment = team.scratch.environment | team.access(self.name, "--agent", number)
        self.folder = team.clone(self.name)
        self.kinds = (
            [self.code] if number < CODERS else [self.charge, self.send, self.send, self.count, self.flow]
        )
        self.told: dict[str, list[Any]] = defaultdict(list)
        self.errors: Counter[str] = Counter()
        self.process: subprocess.Popen[str] | None = None

    def call(self, *words: str, folder: Path | None = None) -> Any:
        """The response, if the command exited with 0."""
        pipe, command = subprocess.PIPE, [str(ACCEDE), "--json", *words]
        with subprocess.Popen(
            command, cwd=folder or self.folder, env=self.environment, stdout=pipe, stderr=pipe, text=True
        ) as self.process:
            output = self.process.communicate()[0]
        response = json.loads(output) if self.process.returncode >= 0 else {"error": {"code": "killed"}}
        if "error" in response:
            self.errors[response["error"]["code"]] += 1
        return response if self.process.returncode == 0 else None

    def work(self, stop: threading.Event) -> None:
        step = 0
        while not stop.wait(self.random.uniform(0, 1)):
            step += 1
            self.random.choice(self.kinds)(f"{self.name}-{step}")

    def code(self, name: str) -> None:
        if not (unit := self.call("start", name)):
            return
        workspace = Path(unit["workspace"])
        (workspace / "ports" / name).write_text(self.random.choice([name] * 5 + ["8080"]) + "\n")
        manifest = self.folder.with_suffix(".json")
        manifest.write_text(json.dumps({"proposed_effects": [{"effect": "order", "args": {"id": name}}]}))
        if self.call("submit", "--commit", name, "--manifest", str(manifest), folder=workspace):
            self.told["queued"].append(name)
            if (self.call("status", name, "--wait") or {}).get("state") == "committed":
                self.told["landed"].append(name)

    def charge(self, key: str) -> None:
        if self.call("budget", "charge", "tokens", "3", "--key", key):
            self.told["charged"].append(key)

    def send(self, _: str) -> None:
        # Clients that act in the same two seconds often want the same thing.
        name, identity = (
            self.random.choice(["mail", "order"]),
            f"{int(time.time() / 2)}-{self.random.randrange(6)}",
        )
        if self.call("effect", "run", name, "--args", json.dumps({"id": identity})):
            self.told["sent"].append((name, identity))

    def count(self, _: str) -> None:
        if seen := self.call("value", "get", "counter"):
            value = (seen["value"] or 0) + 1
            if self.call("value", "set", "counter", str(value), "--if-version", str(seen["version"])):
                self.told["counted"].append(value)

    def flow(self, name: str) -> None:
        if self.call("flow", "run", "trip", "--id", name, "--input", json.dumps({"id": name})):
            self.told["sent"] += [("order", name), ("order", f"{name}-again")]


def strike(team: Team, clients: list[Client], seed: int, seconds: float) -> Counter[str]:
    """Deals faults for so long, and waits until all are healed."""
    dice, struck, healing = random.Random(seed), Counter[str](), []

    def befall(service: Service, fault: Callable[[float], None], lasts: float) -> None:
        with service.is_struck:
            fault(lasts)

    started = time.monotonic()
    while (elapsed := time.monotonic() - started) < seconds:
        time.sleep(dice.uniform(0.5, 2.5))
        service = dice.choice(team.services)
        kind = dice.choice(["kill", "kill", "pause", "cut", "cut", "kill client"])
        if elapsed > seconds * (struck["restart PostgreSQL"] + 1) / 3:
            kind = "restart PostgreSQL"
            team.database.crash()
            time.sleep(1)
            team.database.start()
        elif kind == "cut":
            dice.choice(team.relays).cut()
        elif kind == "kill client":
            for client in dice.sample(clients, 4):
                client.process.kill() if client.process else None
        elif service.is_struck.locked():
            continue
        else:
            # The long pause outlasts a lease.
            fault, lasts = (
                (service.die, dice.uniform(0, 3)) if kind == "kill" else (service.pause, dice.choice([2, 13]))
            )
            healing.append(threading.Thread(target=partial(befall, service, fault, lasts)))
            healing[-1].start()
            kind += f" {service.command[1].replace('serve', 'server')}"
        struck[kind] += 1
    for thread in healing:
        thread.join()
    return struck


def unfinished(team: Team) -> list[str]:
    """What the servers still owe. Looking decides and sends nothing."""
    units = [unit["unit"] for unit in team.owner("status")["units"] if unit["state"] in ("queued", "held")]
    effects = [
        one["id"] for one in team.owner("effect", "list")["effects"] if one["state"] in ("pending", "sending")
    ]
    return (
        units
        + effects
        + [run["run"] for run in team.owner("flow", "list")["runs"] if run["state"] == "running"]
    )


def resolve_unknown(team: Team) -> int:
    """Looks at the receiver, as an owner would. Until then, an unknown effect holds up its lane."""
    unknown = [one for one in team.owner("effect", "list")["effects"] if one["state"] == "unknown"]
    for one in unknown:
        happened = (one["name"], one["args"]["id"]) in team.receiver.happened
        team.owner("effect", "resolve", one["id"], "--done" if happened else "--not-done", check=False)
    return len(unknown)


def faults(team: Team, told: dict[str, list[Any]]) -> list[str]:
    git = partial(team.scratch.run, team.scratch.top / "origin.git", "git")
    found = [f"{name} never finished" for name in unfinished(team)]
    if not (verdict := team.owner("log", "--verify", check=False)).get("verified"):
        found.append(f"the log does not verify: {verdict}")
    happened = team.receiver.happened
    found += [f"{effect} happened {len(keys)} times" for effect, keys in happened.items() if len(keys) > 1]
    found += [
        f"{effect} was acknowledged, and never sent" for effect in told["sent"] if effect not in happened
    ]

    spent = {name: int(team.owner("budget", "show", name)["spent"]) for name in team.limits}
    paid = Counter({"mail": "postage", "order": "orders"}[name] for name, _ in happened)
    paid["tokens"] = 3 * len(told["charged"])
    for name, limit in team.limits.items():
        if not paid[name] <= spent[name] <= limit:
            found.append(
                f"{name}: {paid[name]} was seen to be spent, the ledger has {spent[name]}, of {limit}"
            )
    log = json.dumps(team.owner("log", "--after", "0", "--limit", "1000000"))
    found += [f"the charge {key} is lost" for key in told["charged"] if f'"{key}"' not in log]
    counts, counter = told["counted"], team.owner("value", "get", "counter")["value"] or 0
    if len(set(counts)) < len(counts) or counter < max(counts, default=0):
        found.append(f"the counter is {counter}, after {sorted(counts)}")

    on_trunk = set(git("ls-tree", "--name-only", "main:ports").split())
    found += [f"{name} was acknowledged, and is not on the trunk" for name in set(told["landed"]) - on_trunk]
    for name in told["queued"]:
        state = team.owner("status", name)["state"]
        if len({state == "committed", name in on_trunk, ("order", name) in happened}) > 1:
            found.append(f"{name} is {state}, which the trunk or its order contradicts")
    for commit in git("rev-list", "--first-parent", "main").split():
        if git("grep", "-h", "^8080$", commit, "--", "ports", check=False).count("8080") > 1:
            found.append(f"the trunk was red at {commit}")
    found += [
        f"no client got anything {kind}"
        for kind in ("landed", "charged", "sent", "counted")
        if not told[kind]
    ]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=120)
    options = parser.parse_args()
    with world() as scratch, postgres() as database, ExitStack() as stack:
        team = Team(scratch, database, stack, options.seconds)
        clients, stop = [Client(team, number, options.seed) for number in range(CLIENTS)], threading.Event()
        threads = [threading.Thread(target=client.work, args=(stop,), daemon=True) for client in clients]
        for thread in threads:
            thread.start()
        struck = strike(team, clients, options.seed, options.seconds)
        stop.set()
        healed, unknown = time.monotonic(), 0
        while (
            any(thread.is_alive() for thread in threads) or unfinished(team)
        ) and time.monotonic() < healed + 240:
            time.sleep(1)
            unknown += resolve_unknown(team)
        settled = time.monotonic() - healed
        told: dict[str, list[Any]] = defaultdict(list)
        for client in clients:
            for kind, things in client.told.items():
                told[kind] += things
        found = faults(team, told) + ["a client still waits" for thread in threads if thread.is_alive()]
        table(["fault", "times"], sorted(struck.items()))
        table(["acknowledged", "times"], sorted((kind, len(things)) for kind, things in told.items()))
        table(
            ["clients' errors", "times"], sum((client.errors for client in clients), Counter()).most_common()
        )
        happened = len(team.receiver.happened)
        print(f"{happened} effects happened, {unknown} needed an owner; quiet after {settled:.0f}s")
        if found:
            for log in sorted(scratch.top.glob("*.log")):
                print(f"{log.name}:", *log.read_text().splitlines()[-15:], sep="\n  ")
            sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
