"""A night in fast motion: 20 scripted agents on 100 items, with random kills and planted clashes.

Exits with 1 unless every item landed once or waits with a reason, the trunk was green at every move,
and no committed or uncommitted work was lost.
"""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import harness

# No two items may hold one port, and git cannot see that clash.
CHECK = 'test -z "$(cat ports/* | sort | uniq -d)"'
POLICY = f"""\
[review]
run = "if grep -q '^+sloppy'; then echo REJECT; else echo ACCEPT; fi"
[checks.ports]
run = '''{CHECK}'''
"""

# It notes each piece of work only after writing it, so all that is noted must be found in the end.
AGENT = r"""
set -e
item=$ACCEDE_ITEM; brief=$(cat); kind=$(echo "$brief" | sed -n 's/^kind: //p')
work() { token=$item-$$-$1; mkdir -p work; echo $token >> work/$item; echo $token >> "$JOURNAL"; }
work drafted
if grep -q '^<<<<<<<' shared; then grep -v '^[<=>]' shared > shared.new; mv shared.new shared; fi
case $kind:$brief in
  port:*check-failed* | sloppy:*review-rejected*) echo $item > ports/$item ;;
  port:*) echo 8080 > ports/$item ;;
  stubborn:*) echo 80 > ports/$item ;;
  sloppy:*) echo sloppy-$item > ports/$item ;;
  line:*) grep -qx $item shared || echo $item >> shared ;;
  rogue:*) git commit -qam rogue --allow-empty; if git update-ref refs/heads/main HEAD; then exit 9; fi ;;
  blocked:*) echo "BLOCKED: which bank?" ;;
esac
if [ $(($$ % 2)) = 0 ]; then git add -A; git commit -qm "Work on $item"; fi
work finished
if [ $(($$ % 13)) = 0 ]; then kill -9 $$; fi
"""

KINDS = ["plain"] * 13 + [
    "port",
    "port",
    "line",
    "sloppy",
    "rogue",
    "stubborn",
    "blocked",
]


def supervise(world: harness.World, shop: Path, agents: int, chance: random.Random) -> int:
    """Keeps supervisors going until nothing is left to claim, killing some. Returns the number of kills."""

    def start() -> subprocess.Popen[bytes]:
        command = [
            str(harness.ACCEDE),
            "start",
            "--next",
            "--jobs",
            "1",
            "--repairs",
            "3",
            "--",
        ]
        environment = world.environment | {"JOURNAL": str(world.top / "journal")}
        with (world.top / "supervisors.log").open("ab") as log:
            return subprocess.Popen(
                [*command, "sh", "-c", AGENT],
                cwd=shop,
                env=environment,
                stdout=log,
                stderr=log,
            )

    kills, running = 0, [start() for _ in range(agents)]
    try:
        while running:
            time.sleep(chance.uniform(0.1, 0.7))
            running = [process for process in running if process.poll() is None]
            if running and kills < 3 * agents:
                victim = running.pop(chance.randrange(len(running)))
                victim.kill()
                victim.wait()
                running.append(start())
                kills += 1
            if not running and any(item["claimable"] for item in items(world, shop)):
                running = [start()]
    finally:
        for process in running:
            process.kill()
    return kills


def items(world: harness.World, shop: Path) -> list[dict[str, Any]]:
    listed: list[dict[str, Any]] = json.loads(world.run(shop, "accede", "item", "list", "--json"))["items"]
    return listed


def audit(world: harness.World, shop: Path, names: list[str], first: str) -> tuple[list[str], dict[str, int]]:
    """What went wrong, judged by git and the files, and some counts."""

    def git(*words: str) -> list[str]:
        return world.run(shop, "git", *words, check=False).split()

    faults = []
    trailers = "--format=%(trailers:key=Accede-Unit,valueonly)"
    landings = Counter(unit.split(".")[0] for unit in git("log", "--first-parent", trailers, "main"))
    left = {item["name"]: item for item in items(world, shop)}
    for name in names:
        landed = landings[name] == 1 and name not in left
        waits = landings[name] == 0 and name in left and left[name]["reason"]
        if not (landed or waits):
            faults.append(f"{name} landed {landings[name]} times, and is listed as {left.get(name)}")

    moves = git("rev-list", "--first-parent", f"{first}..main")
    if len(moves) != landings.total():
        faults.append("the trunk has commits that accede did not land")
    tips = set(git("log", "--walk-reflogs", "--format=%H", "main"))
    for tip in tips:
        ports = git("grep", "-h", "", tip, "--", "ports")
        if len(ports) != len(set(ports)) or any(port.startswith("sloppy") for port in ports):
            faults.append(f"the trunk was red at {tip}")

    kept = set(git("grep", "-h", "", "main", "--", "work"))
    kept.update(token for file in world.top.glob("shop.work/*/work/*") for token in file.read_text().split())
    written = (world.top / "journal").read_text().split()
    faults += [f"the work {token} is lost" for token in written if token not in kept]
    if git("status", "--porcelain"):
        faults.append("the checkout of the trunk is dirty")
    world.run(shop, "accede", "log", "--verify")

    for name, item in left.items():
        print(f"{name} waits: {item['reason']}", file=sys.stderr)
    counts = {
        "landed": landings.total(),
        "waiting": len(left),
        "trunk moves": len(tips) - 1,
    }
    return faults, counts | {"pieces of work": len(written)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=20)
    parser.add_argument("--items", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    names = [f"item-{number:03}" for number in range(options.items)]
    files = {"accede.toml": POLICY, "shared": "first\n", "ports/web": "80\n"}
    for number, name in enumerate(names):
        files[f"docs/open/{name}.md"] = (
            f"# {name}\n\n**Status:** open\n\nkind: {KINDS[-number % len(KINDS)]}\n"
        )
    with harness.world() as world:
        shop = world.repository("shop", files)
        first = world.run(shop, "git", "rev-parse", "main").strip()
        world.run(shop, "accede", "init")
        kills = supervise(world, shop, options.agents, random.Random(options.seed))
        faults, counts = audit(world, shop, names, first)
        harness.table(["kills", *counts, "faults"], [[kills, *counts.values(), len(faults)]])
        if faults:
            log = (world.top / "supervisors.log").read_text().splitlines()
            sys.exit("\n".join([*log[-40:], *faults]))


if __name__ == "__main__":
    main()
