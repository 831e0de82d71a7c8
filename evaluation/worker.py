"""The scripted worker, the same under every strategy: look, think, test, propose, and repair if refused."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from evaluation.model import Mishap
from evaluation.stage import Stage
from evaluation.strategies.base import Refusal, Strategy
from evaluation.workload import Job

ATTEMPTS = 4
REPAIR_SHARE = 0.5


class Overlap:
    """No job proposes until each has looked or must wait, so that a slow machine hides no conflict."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self.arrivals = {job.name: threading.Event() for job in jobs}

    def arrive(self, job: Job) -> None:
        self.arrivals[job.name].set()

    def wait(self) -> None:
        for arrival in self.arrivals.values():
            arrival.wait()


@dataclass
class Diary:
    """One job's course. `looked`, `proposed` and `finished` are moments of the monotonic clock."""

    job: str
    looked: float = 0
    proposed: float = 0
    finished: float = 0
    # The seconds that the job would take alone, and those spent on doing it again.
    needed: float = 0
    redone: float = 0
    repairs: int = 0
    refusals: list[Refusal] = field(default_factory=list)


def work(job: Job, mishap: Mishap | None, strategy: Strategy, stage: Stage, overlap: Overlap) -> Diary:
    diary = Diary(job.name)
    try:
        with strategy.admit(job, lambda: overlap.arrive(job)):
            for attempt in range(ATTEMPTS):
                change = job.plan(strategy.look(job))
                overlap.arrive(job)
                effort = job.think * (REPAIR_SHARE if attempt else 1) + stage.test_length() * bool(
                    change.edits
                )
                if attempt:
                    diary.repairs += 1
                    diary.redone += effort
                else:
                    diary.looked = time.monotonic()
                    diary.needed = effort + stage.lengths.receiver * len(change.sends)
                    if mishap is Mishap.REVOKED_WHILE_THINKING:
                        strategy.revoke(job)
                time.sleep(effort)
                overlap.wait()
                diary.proposed = time.monotonic()
                refusal = (
                    strategy.propose(job, change) if change.edits or change.values or change.sends else None
                )
                if refusal:
                    diary.refusals.append(refusal)
                if not refusal or refusal.final:
                    break
    finally:
        overlap.arrive(job)
    diary.finished = time.monotonic()
    return diary
