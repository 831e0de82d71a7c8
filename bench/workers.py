"""64 changes of which 4 are bad, on 1 worker and on 4, with checks that sleep. See docs/workers.md."""

from __future__ import annotations

import argparse
import fcntl
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from harness import World, seconds, table, world

CHANGES = 64
BAD = 4


@contextmanager
def running(place: World, folder: Path, *arguments: str, **variables: str) -> Iterator[dict[str, Any]]:
    """Keeps an accede running, and gives the first thing that it says."""
    with subprocess.Popen(
        ["accede", "--json", *arguments],
        cwd=folder,
        env=place.environment | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            assert process.stdout
            yield json.loads(process.stdout.readline())
        finally:
            process.kill()


def wait_until(holds: Callable[[], bool]) -> None:
    while not holds():
        time.sleep(0.2)


def land(bad: list[int], workers: int, sleep: float) -> tuple[float, int]:
    """The seconds from a full queue to the last verdict, and the check runs that ended."""
    with world() as place, ExitStack() as processes:
        policy = f"[review]\nrequired = 0\n[checks.tests]\nrun = 'sleep {sleep}; ! ls bad-*'\n"
        project = place.repository("shop", {"accede.toml": policy})

        def accede(*arguments: str) -> Any:
            return json.loads(place.run(project, "accede", "--json", *arguments))

        names = [f"{'bad' if index in bad else 'good'}-{index}" for index in range(CHANGES)]
        for name in names:
            workspace = Path(accede("start", name)["workspace"])
            (workspace / name).touch()
            place.run(workspace, "accede", "submit", "--commit", name)

        # Holding the queue's lease keeps the server from beginning before all its workers are there.
        lease = processes.enter_context((project / ".git/accede/leases/queue").open("a"))
        fcntl.flock(lease, fcntl.LOCK_EX)
        url = processes.enter_context(running(place, project, "serve", "--listen", "127.0.0.1:0"))["url"]
        for index in range(workers):
            token = accede("token", "issue", f"worker-{index}", "--worker")["token"]
            folder = place.top / f"worker-{index}"
            folder.mkdir()
            processes.enter_context(running(place, folder, "worker", ACCEDE_SERVER=url, ACCEDE_TOKEN=token))
        wait_until(lambda: len(accede("jobs")["workers"]) == workers)

        def one_pass() -> None:
            fcntl.flock(lease, fcntl.LOCK_UN)
            wait_until(lambda: bool(accede("jobs")["jobs"]))
            fcntl.flock(lease, fcntl.LOCK_EX)

        taken = seconds(one_pass)
        for name in names:
            state = accede("status", name)["state"]
            if state != ("returned" if name.startswith("bad") else "committed"):
                sys.exit(f"{name} is {state}")
        accede("log", "--verify")
        log = accede("log", "--limit", "10000")["entries"]
        runs = [entry["event"]["checked"] for entry in log if "checked" in entry["event"]]
        if not all(run.get("worker") for run in runs):
            sys.exit("a check did not run on a worker")
        return taken, len(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sleep", type=float, default=3, help="the seconds that a check takes")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    rows, totals = [], [0.0, 0.0]
    for seed in range(1, options.seeds + 1):
        bad = sorted(random.Random(seed).sample(range(CHANGES), BAD))
        (one, one_runs), (four, four_runs) = (land(bad, workers, options.sleep) for workers in (1, 4))
        totals = [totals[0] + one, totals[1] + four]
        positions = ", ".join(str(index + 1) for index in bad)
        rows.append(
            [
                positions,
                f"{one:.1f} s, {one_runs} runs",
                f"{four:.1f} s, {four_runs} runs",
                f"{one / four:.2f}",
            ]
        )
    rows.append(["all", f"{totals[0]:.1f} s", f"{totals[1]:.1f} s", f"{totals[0] / totals[1]:.2f}"])
    table(["bad changes", "1 worker", "4 workers", "times as fast"], rows)


if __name__ == "__main__":
    main()
