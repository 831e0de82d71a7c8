"""Scores and times `accede check --no-run` on real merges.

    python3 bench/conflicts.py CLONES CASES.jsonl [--every N]

A case has `repo`, `trunk` and `change`. A broken one also has `subjects`, one of which a finding
must name. CLONES is a path such as `~/clones/{owner}/{name}`; each clone needs its `refs/pull/`.
"""

from __future__ import annotations

import argparse
import json
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import World, milliseconds, seconds, table, world


@dataclass
class Outcome:
    alarms: list[dict[str, Any]]
    accede: float
    git: float


def judge(scratch: World, clone: Path, trunk: str, change: str) -> Outcome:
    def bare() -> None:
        scratch.run(clone, "git", "merge-tree", "--write-tree", trunk, change)
        scratch.run(clone, "sh", "-c", 'exec git diff "$0" "$1" >/dev/null', trunk, change)

    printed: list[str] = []
    check = ["accede", "check", change, "--onto", trunk, "--no-run", "--json"]
    # Neither should pay for warming the disk cache.
    bare()
    accede = seconds(lambda: printed.append(scratch.run(clone, *check, check=False)))
    findings = json.loads(printed[0])["findings"]
    return Outcome([one for one in findings if one["code"] == "semantic-conflict"], accede, seconds(bare))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones")
    parser.add_argument("cases", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth case")
    arguments = parser.parse_args()
    cases = [json.loads(line) for line in arguments.cases.read_text().splitlines()][:: arguments.every]
    outcomes = []
    with world() as scratch:
        for case in cases:
            owner, name = case["repo"].split("/")
            clone = Path(arguments.clones.format(owner=owner, name=name)).expanduser()
            outcome = judge(scratch, clone, case["trunk"], case["change"])
            if "subjects" in case:
                outcome.alarms = [
                    one for one in outcome.alarms if any(word in one["subject"] for word in case["subjects"])
                ]
            elif outcome.alarms:
                print(case["repo"], outcome.alarms[0]["severity"], outcome.alarms[0]["message"])
            outcomes.append(outcome)
    ratios = [outcome.accede / outcome.git for outcome in outcomes]
    row = [
        len(cases),
        sum(bool(outcome.alarms) for outcome in outcomes),
        sum(any(one["severity"] == "block" for one in outcome.alarms) for outcome in outcomes),
        milliseconds(statistics.median(outcome.accede for outcome in outcomes)),
        milliseconds(max(outcome.accede for outcome in outcomes)),
        f"{statistics.median(ratios):.1f}",
        f"{max(ratios):.1f}",
    ]
    table(["cases", "named", "blocked", "median", "slowest", "median ratio to git", "worst ratio"], [row])


if __name__ == "__main__":
    main()
