"""Durable workflows beside LangGraph, DBOS and Google's ADK: `flow.py [peers | cli]`. Linux only.

First: cargo build --release --bin accede --example flow_shapes
"""

import json
import re
import sqlite3
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import ACCEDE, ROOT, World, milliseconds, peer, seconds, side_by_side, table, world

REQUIREMENTS = ["langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.2.0", "dbos==3.9.0", "google-adk==2.17.1"]
PEERS = ["LangGraph", "DBOS", "ADK"]


def chain(place: World, length: int, node: Callable[[int], str]) -> Path:
    """A project whose flow.yaml is a chain, and whose ledger exists."""
    folder = Path(tempfile.mkdtemp(dir=place.top))
    lines = [f"  n{index}: {{ {node(index)}, after: [n{index - 1}] }}\n" for index in range(1, length)]
    (folder / "flow.yaml").write_text("name: chain\nnodes:\n  n0: { expr: 0 }\n" + "".join(lines))
    place.run(folder, ACCEDE, "value", "set", "ready", "true")
    return folder


def run_flow(place: World, folder: Path) -> float:
    return seconds(lambda: place.run(folder, ACCEDE, "flow", "run", "flow.yaml"))


def peers(place: World) -> None:
    python = peer(*REQUIREMENTS) / "python"
    programs: dict[str, list[str | Path]] = {"accede": [ACCEDE.parent / "examples/flow_shapes"]}
    programs |= {name: [python, ROOT / "bench/flow_peers.py", name] for name in PEERS}
    folders = {name: Path(tempfile.mkdtemp(dir=place.top)) for name in programs}
    memory: dict[str, float] = {}

    def shape(name: str, form: str, size: int, runs: int) -> float:
        report = json.loads(place.run(folders[name], *programs[name], form, str(size), str(runs)))
        peak = float(re.findall(r"VmHWM:\s*(\d+)", report["status"])[0]) / 1024
        memory[name] = max(memory.get(name, 0), peak)
        # The first run warms the process up.
        return float(statistics.median(report["seconds"][1:] or report["seconds"]))

    def compare(form: str, size: int) -> dict[str, float]:
        runs = {name: 3 if name == "ADK" else 6 for name in programs}
        return side_by_side(3, {name: partial(shape, name, form, size, runs[name]) for name in programs})

    cold = {name: partial(seconds, partial(shape, name, "chain", 1, 1)) for name in PEERS}
    one_node = partial(run_flow, place, chain(place, 1, str))
    rows = [
        ("200-step chain", compare("chain", 200), milliseconds),
        ("100-wide join", compare("join", 100), milliseconds),
        ("cold start, one step", side_by_side(3, {"accede": one_node} | cold), milliseconds),
        ("peak memory", memory, "{:.1f} MB".format),
    ]
    table(
        ["", "accede", *PEERS, "best peer / accede"],
        [
            [title, *map(show, row.values()), f"{min(row[name] for name in PEERS) / row['accede']:.1f}"]
            for title, row, show in rows
        ],
    )


def cli(place: World) -> None:
    database = sqlite3.connect(place.top / "floor.db", isolation_level=None)
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE steps (n)")

    def commits(count: int) -> None:
        for step in range(count):
            database.execute("INSERT INTO steps VALUES (?)", (step,))

    def add_one(index: int) -> str:
        return f"expr: nodes.n{index - 1} + 1"

    rows = []
    for title, length, node in [
        ("`expr`", 1000, add_one),
        ("`expr`", 10_000, add_one),
        ("`run: echo 1`", 1000, lambda _: "run: echo 1"),
    ]:
        ours = partial(run_flow, place, chain(place, length, node))
        times = side_by_side(3, {"accede": ours, "floor": partial(seconds, partial(commits, length))})
        ratio = times["accede"] / times["floor"]
        rows.append([f"{length:,} {title} nodes", *map(milliseconds, times.values()), f"{ratio:.1f}"])
    table(["chain", "accede flow run", "one SQLite commit a step", "ratio"], rows)


if __name__ == "__main__":
    with world() as scratch:
        for part in sys.argv[1:] or ["peers", "cli"]:
            {"peers": peers, "cli": cli}[part](scratch)
