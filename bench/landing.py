"""Landing code, starting workspaces and looking at them, beside the peers, in Django's source tree.

Usage: python3 bench/landing.py [land] [mergetrain] [start] [status]   (all by default)
"""

from __future__ import annotations

import itertools
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import World, large_tree, milliseconds, peer, seconds, side_by_side, table, world

POLICY = '[review]\nrequired = 0\n\n[checks.trivial]\nrun = "true"\n'
MERGETRAIN = "version: 2\nproject:\n  name: bench\ngates:\n  - name: trivial\n    run: 'true'\n"
NUMBERS = itertools.count(1)
# Git rereads files that are as young as the index, to the second. No tool should be timed in that state.
SETTLE = 1.1


class Project:
    """A checkout with eight worktrees, in which changes are made and then landed."""

    def __init__(self, scratch: World, name: str, files: dict[str, str], remote: bool) -> None:
        self.run = scratch.run
        self.path = scratch.repository(name, files, large_tree())
        self.trunk = "origin/main" if remote else "main"
        if remote:
            self.run(scratch.top, "git", "clone", "--bare", name, f"{name}.git")
            self.run(self.path, "git", "remote", "add", "origin", str(scratch.top / f"{name}.git"))
            self.run(self.path, "git", "fetch", "origin")
        self.trees = [scratch.top / f"{name}-{index}" for index in range(8)]
        for tree in self.trees:
            self.run(self.path, "git", "worktree", "add", "--detach", tree)
        time.sleep(SETTLE)
        for tree in (self.path, *self.trees):
            self.run(tree, "git", "status")
        self.modules = sorted(path.relative_to(self.path) for path in self.path.glob("django/*/*.py"))

    def changes(self, count: int) -> list[tuple[Path, str]]:
        """Commits a change to another module in each of `count` worktrees, and gives their branches."""
        made = []
        for tree in self.trees[:count]:
            number = next(NUMBERS)
            self.run(tree, "git", "switch", "--no-track", "--create", f"change-{number}", self.trunk)
            with (tree / self.modules[number * 7 % len(self.modules)]).open("a") as module:
                module.write(f"\n\ndef added_{number}():\n    return {number}\n")
            self.run(tree, "git", "commit", "--all", "--message", f"Change {number}")
            made.append((tree, f"change-{number}"))
        return made

    def time(self, count: int, prepare: Callable[[Path, str], object], land: Callable[..., object]) -> float:
        changes = self.changes(count)
        for tree, branch in changes:
            prepare(tree, branch)
        taken = seconds(lambda: land(changes))
        if self.trunk != "main":
            self.run(self.path, "git", "fetch", "origin")
        for _, branch in changes:
            self.run(self.path, "git", "merge-base", "--is-ancestor", branch, self.trunk)
        return taken


def with_accede(scratch: World, remote: bool) -> Callable[[int], float]:
    policy = ('trunk = "origin/main"\n' if remote else "") + POLICY
    project = Project(scratch, f"accede-{next(NUMBERS)}", {"accede.toml": policy}, remote)
    scratch.run(project.path, "accede", "init")

    def start(tree: Path, branch: str) -> None:
        scratch.run(tree, "accede", "start", branch, "--branch", branch)

    def land(changes: list[tuple[Path, str]]) -> None:
        for tree, _ in changes[:-1]:
            scratch.run(tree, "accede", "submit")
        scratch.run(changes[-1][0], "accede", "submit", "--wait")

    # The first landing makes the check tree, which stays warm from then on.
    project.time(8, start, land)
    return lambda count: project.time(count, start, land)


def with_script(scratch: World) -> Callable[[int], float]:
    project = Project(scratch, "script", {}, remote=False)

    def land(changes: list[tuple[Path, str]]) -> None:
        for tree, branch in changes:
            scratch.run(tree, "git", "rebase", "main")
            scratch.run(project.path, "git", "merge", "--ff-only", branch)

    return lambda count: project.time(count, lambda *_: None, land)


def with_mergetrain(scratch: World) -> Callable[[int], float]:
    program = peer("mergetrain==3.7.1") / "mergetrain"
    project = Project(scratch, "mergetrain", {".mergetrain.yaml": MERGETRAIN}, remote=True)

    def land(changes: list[tuple[Path, str]]) -> None:
        for tree, branch in changes:
            work = ["--task", branch, "--branch", branch, "--worktree", str(tree)]
            scratch.run(project.path, program, "enqueue", *work, "--auto")
        scratch.run(project.path, program, "daemon", "--once")

    project.time(1, lambda *_: None, land)
    return lambda count: project.time(count, lambda *_: None, land)


def compare(
    work: str, name: str, rounds: int, ours: Callable[[], float], theirs: Callable[[], float]
) -> list[str]:
    times = side_by_side(rounds, {"ours": ours, "theirs": theirs})
    ratio = times["theirs"] / times["ours"]
    return [work, milliseconds(times["ours"]), name, milliseconds(times["theirs"]), f"{ratio:.2f}"]


def land(scratch: World) -> list[list[str]]:
    ours, theirs = with_accede(scratch, remote=False), with_script(scratch)
    name = "rebase and fast-forward, no check"
    return [compare(f"land {n}, local trunk", name, 9, partial(ours, n), partial(theirs, n)) for n in (1, 8)]


def mergetrain(scratch: World) -> list[list[str]]:
    ours, theirs = with_accede(scratch, remote=True), with_mergetrain(scratch)
    return [
        compare(f"land {n}, remote trunk", "mergetrain", 3, partial(ours, n), partial(theirs, n))
        for n in (1, 8)
    ]


def start(scratch: World) -> list[list[str]]:
    path = scratch.repository("start", {"accede.toml": POLICY}, large_tree())
    scratch.run(path, "accede", "init")

    def ours() -> float:
        return seconds(lambda: scratch.run(path, "accede", "start", f"unit-{next(NUMBERS)}"))

    def theirs() -> float:
        tree = scratch.top / f"tree-{next(NUMBERS)}"
        return seconds(lambda: scratch.run(path, "git", "worktree", "add", tree))

    return [compare("new workspace", "`git worktree add`", 9, ours, theirs)]


def status(scratch: World) -> list[list[str]]:
    path = scratch.repository("status", {"accede.toml": POLICY}, large_tree())
    for number in range(20):
        scratch.run(path, "accede", "start", f"unit-{number}")
    trees = sorted((scratch.top / "status.work").glob("unit-*"))
    time.sleep(SETTLE)

    def ours() -> float:
        return seconds(lambda: scratch.run(path, "accede", "status"))

    def theirs() -> float:
        return seconds(lambda: [scratch.run(tree, "git", "status", "--porcelain") for tree in trees])

    theirs()
    rows = [compare("status of 20, clean", "a loop of `git status`", 7, ours, theirs)]
    for tree, module in zip(trees, sorted(path.glob("django/utils/*.py")), strict=False):
        with (tree / module.relative_to(path)).open("a") as file:
            file.write("\nEDITED = True\n")
    return [*rows, compare("status of 20, each edited", "a loop of `git status`", 7, ours, theirs)]


def main() -> None:
    parts = {part.__name__: part for part in (land, mergetrain, start, status)}
    for name in sys.argv[1:] or parts:
        with world() as scratch:
            table(["work", "accede", "peer", "peer's time", "times as fast"], parts[name](scratch))


if __name__ == "__main__":
    main()
