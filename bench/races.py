"""Sixteen processes race for one budget, one approval and one effect key: python3 bench/races.py [ROUNDS]."""

from __future__ import annotations

import json
import subprocess
import sys

from harness import ACCEDE, World, table, world

RACERS = 16
POLICY = """\
agents.may = ["effect:order"]

[effects.order]
run = "echo >> received"
spends = { budget = "launch", amount = "args.amount" }
approval = "args.amount == 2"
key = "args.id"
"""
AMOUNTS = {"budget": 800, "approval": 2, "key": 1}


def race(scratch: World, prize: str, number: int) -> bool:
    """Whether exactly one racer won, and the receiver saw exactly one order."""
    folder = scratch.top / f"{prize}-{number}"
    folder.mkdir()
    (folder / "accede.toml").write_text(POLICY)
    scratch.run(folder, "accede", "budget", "set", "launch", "1000")
    scratch.run(folder, "accede", "approval", "issue", "once", "--effect", "order")
    racers = [
        subprocess.Popen(
            [ACCEDE, "effect", "run", "order", "--args", "-"],
            cwd=folder,
            env=scratch.environment | {"ACCEDE_AGENT": f"agent-{index}"},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        for index in range(RACERS)
    ]
    # Each waits for its arguments, so all set off together.
    for index, racer in enumerate(racers):
        assert racer.stdin
        racer.stdin.write(
            json.dumps({"id": 0 if prize == "key" else index, "amount": AMOUNTS[prize]}).encode()
        )
        racer.stdin.close()
    statuses = sorted(racer.wait() for racer in racers)
    scratch.run(folder, "accede", "log", "--verify")
    return statuses == [0] + [1] * (RACERS - 1) and (folder / "received").read_text() == "\n"


if __name__ == "__main__":
    rounds = int(sys.argv[1]) if sys.argv[1:] else 100
    with world() as scratch_world:
        won = {
            prize: sum(race(scratch_world, prize, number) for number in range(rounds)) for prize in AMOUNTS
        }
    table(
        ["racing for one", "rounds with exactly one effect"],
        [(p, f"{n} of {rounds}") for p, n in won.items()],
    )
    sys.exit(any(count != rounds for count in won.values()))
