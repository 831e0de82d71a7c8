"""Times the proxy, 16 HTTP clients beside DBOS, and the operations through each interface.

Usage: interfaces.py [proxy] [clients] [database] [operations]
"""

from __future__ import annotations

import itertools
import json
import selectors
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cluster import postgres
from harness import ACCEDE, World, milliseconds, peer, seconds, side_by_side, table, world

Json = dict[str, Any]

POLICY = """\
[review]
required = 0
[agents]
may = ["modify:**", "set:**", "spend:**", "effect:**"]
[effects.note]
run = "true"
approval = false
[effects.order]
caller = true
approval = false
spends = { budget = "launch", amount = 1 }
lane = "args.id"
[mcp.time]
read = ["get_current_time"]
"""

DBOS = """\
import os, sqlite3, sys, time
from concurrent.futures import ThreadPoolExecutor
from dbos import DBOS

url, threads, runs = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
sqlite3.connect("dbos.db").execute("PRAGMA journal_mode = WAL").connection.close()
DBOS(config={"name": "bench", "system_database_url": url, "log_level": "ERROR",
             "executor_id": str(os.getpid()), "run_admin_server": False, "enable_otlp": False})
step = DBOS.step(name="step")(lambda number: number)
run = DBOS.workflow(name="run")(lambda number: step(number))
DBOS.launch()
with ThreadPoolExecutor(threads) as pool:
    for count in (32, runs):
        list((pool.map if threads > 1 else map)(run, range(count)))
        print("{}", flush=True)
        input()
os._exit(0)
"""

CLIENTS = 16
NUMBERS = itertools.count()


@contextmanager
def running(scratch: World, project: Path, *command: str | Path, **variables: str) -> Iterator[Lines]:
    pipe, environment = subprocess.PIPE, scratch.environment | variables
    with subprocess.Popen(command, cwd=project, env=environment, stdin=pipe, stdout=pipe) as process:
        try:
            yield Lines(process)
        finally:
            process.terminate()


class Lines:
    """A process that speaks JSON Lines."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self.input, self.output = process.stdin, process.stdout

    def write(self, message: Json) -> None:
        self.input.write(json.dumps(message).encode() + b"\n")
        self.input.flush()

    def read(self) -> Any:
        return json.loads(self.output.readline())

    def ask(self, method: str, params: Json) -> Any:
        self.write({"jsonrpc": "2.0", "id": next(NUMBERS), "method": method, "params": params})
        result = self.read()["result"]
        assert not result.get("isError"), result
        return result

    def greet(self) -> None:
        client = {"name": "bench", "version": "1"}
        self.ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        self.write({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def tool(self, name: str, arguments: Json) -> Any:
        return self.ask("tools/call", {"name": name.replace(" ", "_"), "arguments": arguments})

    def rpc(self, name: str, request: Json, *, person: bool = False) -> Any:
        self.write({"operation": name, "request": request, "person": person})
        answer = self.read()
        assert answer["exit"] == 0, answer
        return answer["response"]


class Http:
    """One kept connection. It does little, so that the cores go to the server."""

    def __init__(self, url: str, token: str) -> None:
        self.socket = socket.create_connection((urlsplit(url).hostname, urlsplit(url).port or 0))
        self.reader, self.token = self.socket.makefile("rb"), token

    def send(self, name: str, request: Json) -> None:
        body = json.dumps(request)
        headers = f"host: localhost\r\nauthorization: Bearer {self.token}\r\ncontent-length: {len(body)}"
        self.socket.sendall(f"POST /v1/{name.replace(' ', '/')} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())

    def receive(self) -> Any:
        status, *headers = itertools.takewhile(bytes.strip, self.reader)
        length = next(header for header in headers if header.startswith(b"content-length"))
        body = self.reader.read(int(length.split()[1]))
        assert b" 200 " in status, body
        return json.loads(body)

    def call(self, name: str, request: Json) -> Any:
        self.send(name, request)
        return self.receive()


@contextmanager
def serving(scratch: World, project: Path) -> Iterator[Callable[[str, str], Http]]:
    options = ("--json", "--listen", "127.0.0.1:0", "--request-timeout", "1h", "--rate", "100000")
    with running(scratch, project, ACCEDE, "serve", *options) as server:
        url = server.read()["url"]
        scratch.run(project, ACCEDE, "budget", "set", "launch", "1000000")
        yield lambda name, kind: Http(url, scratch.run(project, ACCEDE, "token", "issue", name, kind).strip())


def proxy(scratch: World, project: Path) -> None:
    server = peer("mcp-server-time") / "mcp-server-time"
    behind = [str(ACCEDE), "mcp", "proxy", "--name", "time", "--", str(server)]
    with running(scratch, project, server) as direct, running(scratch, project, *behind) as proxied:
        trials = {}
        for name, session in {"direct": direct, "proxied": proxied}.items():
            session.greet()
            trials[name] = partial(seconds, partial(session.tool, "get_current_time", {"timezone": "UTC"}))
        times = side_by_side(2000, trials)
    row = [times["direct"], times["proxied"], times["proxied"] - times["direct"]]
    table(["a direct read", "through the proxy", "added"], [map_times(row)])


def map_times(times: list[float | None] | list[float]) -> list[str]:
    return ["" if taken is None else milliseconds(taken) for taken in times]


def rate(connections: list[Http], following: Callable[[Json], tuple[str, Json]], calls: int) -> float:
    """Calls a second, each connection making the call that follows from its last response."""
    started = time.perf_counter()
    with selectors.DefaultSelector() as selector:
        for connection in connections:
            selector.register(connection.socket, selectors.EVENT_READ, connection)
            connection.send(*following({}))
        answered = 0
        while selector.get_map():
            for key, _ in selector.select():
                response, answered = key.data.receive(), answered + 1
                if answered < calls or "attempt" in response:
                    key.data.send(*following(response))
                else:
                    selector.unregister(key.fileobj)
    return answered / (time.perf_counter() - started)


def charge(_: Json) -> tuple[str, Json]:
    return "budget charge", {"name": "launch", "amount": 1, "key": str(next(NUMBERS))}


def order(last: Json) -> tuple[str, Json]:
    if "attempt" in last:
        return "effect finish", {"id": last["id"], "attempt": last["attempt"]}
    return "effect begin", {"name": "order", "args": {"id": next(NUMBERS)}}


def dbos_rate(scratch: World, url: str, processes: int, threads: int) -> float:
    (scratch.top / "peer.py").write_text(DBOS)
    command = (peer("dbos==3.9.0") / "python", "peer.py", url, str(threads), "400")
    with ExitStack() as stack:
        peers = []
        for _ in range(processes):
            peers.append(stack.enter_context(running(scratch, scratch.top, *command)))
            peers[-1].read()
        started = time.perf_counter()
        for one in peers:
            one.write({})
        for one in peers:
            one.read()
        return 400 * processes / (time.perf_counter() - started)


def beside_dbos(scratch: World, project: Path, peers: dict[str, Callable[[], float]]) -> None:
    with serving(scratch, project) as connect:
        connections = [connect(f"client-{number}", "--agent") for number in range(CLIENTS)]
        ours = {
            "16 clients: budget charges": partial(rate, connections, charge, 4000),
            "16 clients: effects, begin and finish": lambda: rate(connections, order, 4000) / 2,
        }
        rates = side_by_side(3, peers | ours)
    best = max(rates[name] for name in peers)
    table(
        ["work", "a second", "ratio"],
        [(name, f"{one:,.0f}", f"{one / best:.1f}") for name, one in rates.items()],
    )


def clients(scratch: World, project: Path) -> None:
    one = partial(dbos_rate, scratch, "sqlite:///dbos.db", 1, 1)
    beside_dbos(scratch, project, {"DBOS, one client: one-step runs": one})


def database(scratch: World, project: Path) -> None:
    with postgres() as server:
        scratch.environment["ACCEDE_DATABASE"] = server.database("accede")
        runs = partial(dbos_rate, scratch, server.database("dbos").replace("postgres:", "postgresql:"))
        shapes = {"one client": (1, 1), "16 threads": (1, 16), "2 processes of 8 threads": (2, 8)}
        peers = {f"DBOS, {name}: one-step runs": partial(runs, *shape) for name, shape in shapes.items()}
        beside_dbos(scratch, project, dict(peers))


def tour(call: Callable[..., Any], scratch: World) -> None:
    """One of each operation: its name, its words on the command line, and its request."""
    name = f"n{next(NUMBERS)}"
    spare = f"{name}-b"
    call("task new", f"{name}-task --units {spare}", name=f"{name}-task", units=[spare])
    call("start", spare, name=spare)
    call("effect keep", f"note --unit {spare}", name="note", unit=spare)
    call("effect drop", f"note --unit {spare}", name="note", unit=spare)
    call("withdraw", spare, unit=spare)
    workspace = Path(call("start", name, name=name)["workspace"])
    (workspace / name).write_text("text\n")
    scratch.run(workspace, "git", "add", name)
    scratch.run(workspace, "git", "commit", "--message", name)
    call("update", name, unit=name)
    call("check", f"accede/{name}", refs=[f"accede/{name}"])
    call("status", name, unit=name)
    call("submit", f"{name} --wait", unit=name, wait=True)
    call("review", name, unit=name)
    call("land", "")
    call("log", "")
    call("budget set", f"{name} 9", name=name, amount=9)
    call("budget charge", f"{name} 1 --key k --estimate", name=name, amount=1, key="k", estimate=True)
    call("budget settle", f"{name} 2 --key k", name=name, amount=2, key="k")
    call("budget show", "launch", name="launch")
    call("value set", f"{name} 1", key=name, value=1)
    call("value get", name, key=name)
    grant = call("grant add", "bot set:a", agent="bot", permissions=["set:a"])["grant"]
    call("grant list", "")
    call("grant revoke", grant, id=grant)
    call("approval issue", f"{name} --effect note", name=name, effect="note")
    call("approval list", "")
    call("approval revoke", name, name=name)
    call("effect run", f"note --key {name}", name="note", key=name)
    for is_finished in (True, False):
        args = {"id": next(NUMBERS)}
        effect = call("effect begin", f'order --args {{"id":{args["id"]}}}', name="order", args=args)["id"]
        if is_finished:
            call("effect finish", f"{effect} --attempt 1", id=effect, attempt=1)
    call("effect resolve", f"{effect} --done", id=effect, done=True)
    call("effect show", effect, id=effect)
    call("effect list", "")
    call("token issue", f"{name} --agent", name=name, agent=True)
    call("token list", "")
    call("token revoke", name, name=name)


def operations(scratch: World, project: Path) -> None:
    samples: dict[str, dict[str, list[float]]] = {}
    with (
        serving(scratch, project) as connect,
        running(scratch, project, ACCEDE, "mcp") as mcp,
        running(scratch, project, ACCEDE, "rpc") as rpc,
    ):
        http = connect("owner", "--person")
        mcp.greet()
        tools = {tool["name"].replace("_", " ") for tool in mcp.ask("tools/list", {})["tools"]}
        ways: dict[str, Callable[[str, str, Json], Any]] = {
            "CLI": lambda name, words, _: json.loads(
                scratch.run(project, ACCEDE, "--json", *name.split(), *words.split())
            ),
            "HTTP": lambda name, _, request: http.call(name, request),
            "MCP": lambda name, _, request: mcp.tool(name, request)["structuredContent"],
            "rpc": lambda name, _, request: rpc.rpc(name, request, person=True),
        }

        def call(way: str, name: str, words: str, /, **request: Any) -> Any:
            if name == "effect resolve":
                lose = ("effect", "finish", request["id"], "--attempt", "1", "--unknown", "lost")
                scratch.run(project, ACCEDE, *lose, check=False)
            if way == "MCP" and name not in tools:
                return ways["rpc"](name, words, request)
            started = time.perf_counter()
            response = ways[way](name, words, request)
            samples.setdefault(name, {}).setdefault(way, []).append(time.perf_counter() - started)
            return response

        for _, way in itertools.product(range(15), ways):
            tour(partial(call, way), scratch)
    rows = [
        [f"`{name}`", *map_times([statistics.median(times[way]) if way in times else None for way in ways])]
        for name, times in samples.items()
    ]
    table(["operation", *ways], rows)


if __name__ == "__main__":
    for part in (proxy, clients, database, operations):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with world() as place:
                part(place, place.repository("shop", {"accede.toml": POLICY}))
