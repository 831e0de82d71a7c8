"""A Python effect, from its commit to its recorded result, beside a one-step DBOS workflow."""

from __future__ import annotations

import json
import statistics

from harness import ACCEDE, ROOT, peer, table, world

DBOS = "dbos==3.9.0"
ROUNDS, CALLS = 5, 200

POLICY = """\
[agents]
may = ["effect:place-order"]

[effects.place-order]
caller = true
spends = { budget = "launch", amount = "args.amount" }
key = "args.order_id"
approval = false
"""

ACCEDE_SETUP = """
import accede

@accede.effect("place-order")
def place_order(order_id, amount):
    return {"receipt": order_id}
"""

# Both sync every commit to disk: WAL, which is DBOS's faster mode, and SQLite's default of synchronous=FULL.
DBOS_SETUP = """
import sqlite3
from dbos import DBOS

sqlite3.connect("dbos.db").execute("PRAGMA journal_mode = WAL").connection.close()
DBOS(config={
    "name": "bench", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR",
    "run_admin_server": False, "enable_otlp": False,
})

@DBOS.step()
def step(order_id, amount):
    return {"receipt": order_id}

@DBOS.workflow()
def place_order(order_id, amount):
    return step(order_id, amount)

DBOS.launch()
"""

LOOP = f"""
import os, time
for number in range(20):
    place_order(f"warm-{{number}}", 1)
started = time.perf_counter()
for number in range({CALLS}):
    assert place_order(f"order-{{number}}", 1) == {{"receipt": f"order-{{number}}"}}
print({CALLS} / (time.perf_counter() - started), flush=True)
os._exit(0)
"""


def main() -> None:
    python = peer(DBOS) / "python"
    contenders = {
        DBOS.replace("==", " "): (DBOS_SETUP, False),
        "accede, in a plain folder": (ACCEDE_SETUP, False),
        "accede, in a git repository": (ACCEDE_SETUP, True),
    }
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, (setup, in_git) in contenders.items():
            with world() as scratch:
                folder = scratch.repository("shop", {"accede.toml": POLICY}) if in_git else scratch.top
                (folder / "accede.toml").write_text(POLICY)
                scratch.run(folder, ACCEDE, "budget", "set", "launch", "1000000")
                variables = {"PYTHONPATH": str(ROOT / "python"), "ACCEDE_BINARY": str(ACCEDE)}
                rates[name].append(
                    json.loads(scratch.run(folder, python, "-c", setup + LOOP, check=True, **variables))
                )
    medians = {name: statistics.median(values) for name, values in rates.items()}
    theirs = next(iter(medians.values()))
    rows = ([name, f"{rate:,.0f}", f"{rate / theirs:.1f}"] for name, rate in medians.items())
    table(["one caller", "calls a second", "times DBOS"], rows)


if __name__ == "__main__":
    main()
