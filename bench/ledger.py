"""Durable ledger-only commits beside DBOS and the disk's floor, during a slow check, and on a long log.

cargo build --release --bin accede --example ledger_speed
python3 bench/ledger.py [rates] [check] [scale]
"""

from __future__ import annotations

import itertools
import json
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from harness import ACCEDE, World, milliseconds, peer, seconds, side_by_side, table, world

EXAMPLE = ACCEDE.parent / "examples/ledger_speed"
TAGS = map(str, itertools.count())
POLICY = """\
agents.may = ["modify:**", "set:**", "spend:tokens", "effect:step"]
review.required = 0

[effects.step]
caller = true
approval = false

[checks.slow]
run = 'touch "$HOME/checking"; while test -e "$HOME/checking"; do sleep 0.1; done'
"""
DBOS = """\
import sqlite3, sys, time
from dbos import DBOS

sqlite3.connect("dbos.sqlite").execute("PRAGMA journal_mode = WAL").connection.close()
DBOS(config={"name": "bench", "system_database_url": "sqlite:///dbos.sqlite", "log_level": "ERROR"})

@DBOS.step()
def step(number):
    return number

@DBOS.workflow()
def workflow(number):
    return step(number)

DBOS.launch()
for number in range(20):
    workflow(number)
started = time.perf_counter()
for number in range(int(sys.argv[1])):
    workflow(number)
print(time.perf_counter() - started)
DBOS.destroy()
"""


def project(scratch: World, name: str, *, repository: bool = False) -> Path:
    if repository:
        scratch.repository(name, {"accede.toml": POLICY})
    else:
        (scratch.top / name).mkdir()
        (scratch.top / name / "accede.toml").write_text(POLICY)
    scratch.run(scratch.top / name, "accede", "budget", "set", "tokens", "1000000000")
    return scratch.top / name


def calls(scratch: World, folder: Path, work: str, count: int) -> tuple[float, float]:
    """The mean and the longest time of a call through the Rust API."""
    total, longest = scratch.run(folder, EXAMPLE, work, str(count), next(TAGS)).split()
    return float(total) / count, float(longest)


def mean(scratch: World, folder: Path, work: str, count: int) -> float:
    return calls(scratch, folder, work, count)[0]


def floor(path: Path, count: int) -> float:
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE IF NOT EXISTS log (entry)"
        )
        return seconds(lambda: [database.execute("INSERT INTO log VALUES (1)") for _ in range(count)]) / count


def rates(scratch: World) -> None:
    python = peer("dbos==3.9.0") / "python"
    plain, repository = project(scratch, "plain"), project(scratch, "repository", repository=True)
    trials: dict[str, Callable[[], float]] = {
        "DBOS 3.9.0 in WAL mode, a run of one step": lambda: (
            float(scratch.run(scratch.top, python, "-c", DBOS, "400").split()[-1]) / 400
        ),
        "the floor: one SQLite commit": partial(floor, scratch.top / "floor.db", 2000),
    }
    works = {"set": "`value set`", "charge": "`budget charge`", "effect": "`effect begin` and `finish`"}
    for work, name in works.items():
        trials[name] = partial(mean, scratch, plain, work, 2000)
        trials[f"{name}, in a repository"] = partial(mean, scratch, repository, work, 2000)
    times = side_by_side(5, trials)
    dbos = next(iter(times.values()))
    table(
        ["work", "a second", "against DBOS"],
        [(name, f"{1 / taken:,.0f}", f"{dbos / taken:.1f}x") for name, taken in times.items()],
    )


def check(scratch: World) -> None:
    folder, flag = project(scratch, "busy", repository=True), scratch.top / "home/checking"
    workspace = Path(json.loads(scratch.run(folder, "accede", "start", "slow", "--json"))["workspace"])
    (workspace / "file").write_text("new")
    scratch.run(workspace, "accede", "submit", "--commit", "Add a file")
    rows = [("no check runs", *calls(scratch, folder, "charge", 5000))]
    with subprocess.Popen([ACCEDE, "land"], cwd=folder, env=scratch.environment, stdout=sys.stderr) as land:
        while not flag.exists() and land.poll() is None:
            time.sleep(0.05)
        try:
            rows.append(("a check runs throughout", *calls(scratch, folder, "charge", 5000)))
        finally:
            flag.unlink()
    table(
        ["5,000 charges while", "mean", "longest"],
        [(name, *map(milliseconds, times)) for name, *times in rows],
    )


def peak_memory(scratch: World, folder: Path, *words: str) -> int:
    """In kilobytes. GNU time measures it, since a child of this process would inherit this one's peak."""
    report = scratch.top / "memory"
    scratch.run(folder, "time", "-f", "%M", "-o", report, "accede", *words)
    return int(report.read_text())


def scale(scratch: World) -> None:
    folders = {entries: project(scratch, str(entries)) for entries in (1_000, 1_000_000)}
    for entries, folder in folders.items():
        # A charge and a value are three entries each, and an effect five.
        for work in ("charge", "set", "effect"):
            calls(scratch, folder, work, entries // 11)

    def command(folder: Path, *words: str) -> float:
        return seconds(lambda: scratch.run(folder, "accede", *(word or next(TAGS) for word in words)))

    charge = ("budget", "charge", "tokens", "1", "--key")
    trials: dict[str, Callable[[Path], float]] = {
        "`accede status`": lambda folder: command(folder, "status"),
        "`accede budget charge`": lambda folder: command(folder, *charge, ""),
        "`status`, Rust API": lambda folder: mean(scratch, folder, "status", 50),
        "`budget charge`, Rust API": lambda folder: mean(scratch, folder, "charge", 300),
    }
    rows = []
    for name, trial in trials.items():
        few, many = side_by_side(15, {path.name: partial(trial, path) for path in folders.values()}).values()
        rows.append((name, milliseconds(few), milliseconds(many), f"{many / few:.2f}"))
    for words in (("status",), (*charge, "memory")):
        few, many = (peak_memory(scratch, folder, *words) / 1024 for folder in folders.values())
        name = " ".join(words[:2])
        rows.append(
            (f"peak memory of `accede {name}`", f"{few:.0f} MB", f"{many:.0f} MB", f"{many / few:.2f}")
        )
    table(["work", "a thousand entries", "a million", "ratio"], rows)


if __name__ == "__main__":
    for part in (rates, check, scale):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with world() as scratch_world:
                part(scratch_world)
