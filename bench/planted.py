"""Plants bugs in a scratch copy, and requires the simulation to catch each: python3 bench/planted.py.

All are compiled into the copy at once, each behind the variable PLANTED, so that one build serves.
Words after the script's name go to `cargo build`, in place of `--release`.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT, table

SEEDS = 3000
VALIDATE = "accede-core/src/validate/"
ENGINE = "accede-engine/src/"

# The bug, its file, a condition in that file, and the value that the bug gives the condition.
BUGS = [
    ("a stale read passes", VALIDATE + "read.rs", "declared.parse() != Ok(version)", False),
    (
        "an unseen write is overwritten",
        VALIDATE + "write.rs",
        "stored.entry > unit.started.max(unit.informed)",
        False,
    ),
    ("a budget is overdrawn", VALIDATE + "budget.rs", "amount > budget.remaining()", False),
    ("invariants are skipped", VALIDATE + "invariant.rs", "!tallies.iter().any(involved)", True),
    ("everyone is an owner", VALIDATE + "authority.rs", "policy.is_owner(&self.actor)", True),
    ("a grant's limit is ignored", VALIDATE + "authority.rs", "amount > left", False),
    (
        "a withdrawn parent still counts",
        VALIDATE + "authority.rs",
        "unit.state == UnitState::Withdrawn",
        False,
    ),
    ("an approval is never used up", VALIDATE + "approval.rs", "approval.uses == 0", False),
    (
        "an approval outlasts its definition",
        VALIDATE + "approval.rs",
        "approval.definition != definition",
        False,
    ),
    ("an identity is never taken", VALIDATE + "effect.rs", "holder.holds_identity(desk.now)", False),
    ("a window is always open", VALIDATE + "effect.rs", "opens <= desk.now", True),
    ("`after` is ignored", VALIDATE + "order.rs", "waiting[index] == 0", True),
    ("an author reviews their own work", VALIDATE + "review.rs", "!is_author(unit, by)", True),
    ("the gate needs no consent", VALIDATE + "gate.rs", "!allowed", False),
    ("a check of another tree counts", ENGINE + "commit/decide.rs", "run.tree == tree", True),
    ("a ledger-only task ignores an open intent", ENGINE + "commit/direct.rs", "!agree", False),
    (
        "a refusal aborts while a push is in doubt",
        ENGINE + "commit/publish.rs",
        "open.attempts_in_doubt > 1",
        False,
    ),
    ("recovery trusts a trunk that has not moved", ENGINE + "commit/publish.rs", "tip == *old", False),
    ("authority is not judged again", ENGINE + "outbox/next.rs", "effect.reverses.is_some() { None }", True),
    ("a lane is ignored", ENGINE + "outbox/next.rs", "first.id != effect.id", False),
    ("a key's lifetime is ignored", ENGINE + "outbox/next.rs", "age + effect.timeout.0 * 2 < lifetime", True),
    ("an early lookup is believed", ENGINE + "outbox/answer.rs", "asked_at < arrived_by", False),
    (
        "a superseded effect is undone",
        ENGINE + "outbox/reversal.rs",
        "task(other)? != task(reversal)?",
        False,
    ),
]


def plant(copy: Path) -> None:
    for number, (bug, file, anchor, value) in enumerate(BUGS):
        path = copy / "crates" / file
        text = path.read_text()
        if anchor not in text:
            sys.exit(f"{file} no longer has `{anchor}`, where {bug!r} is planted")
        # What follows a brace only says which of several equal conditions is meant.
        condition = anchor.split(" {")[0]
        switch = f'std::env::var("PLANTED").is_ok_and(|bug| bug == "{number}")'
        planted = f"(if {switch} {{ {json.dumps(value)} }} else {{ {condition} }})"
        path.write_text(text.replace(anchor, anchor.replace(condition, planted)))


def objection(simulate: str, number: int) -> str:
    variables = os.environ | {"PLANTED": str(number)}
    run = subprocess.run([simulate, str(SEEDS)], env=variables, capture_output=True, text=True, check=False)
    if not run.stderr.startswith("seed "):
        sys.exit(f"{SEEDS} seeds did not catch this: {BUGS[number][0]}\n{run.stderr}")
    return run.stderr.strip()


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="accede-planted-") as folder:
        copy = Path(folder)
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns("target", ".*"), dirs_exist_ok=True)
        plant(copy)
        build = [
            "cargo",
            "build",
            "--bin",
            "simulate",
            "--message-format=json",
            *(sys.argv[1:] or ["--release"]),
        ]
        messages = subprocess.run(build, cwd=copy, stdout=subprocess.PIPE, text=True, check=True).stdout
        simulate = next(filter(None, (json.loads(line).get("executable") for line in messages.splitlines())))
        subprocess.run([simulate, "6"], stdout=subprocess.DEVNULL, check=True)
        rows = (
            (bug, file.split("/src/")[1], objection(simulate, number))
            for number, (bug, file, *_) in enumerate(BUGS)
        )
        table(["planted bug", "in", "caught by"], rows)


if __name__ == "__main__":
    main()
