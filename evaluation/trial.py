"""Runs one workload under one strategy, and has the oracle judge it."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from bench import harness
from evaluation import oracle
from evaluation.families import FAMILIES
from evaluation.model import Category, Lengths, Mishap
from evaluation.oracle.outcome import Wrong
from evaluation.person import Person
from evaluation.receiver import Receiver, receiving
from evaluation.stage import Stage
from evaluation.strategies import ABLATIONS, STRATEGIES
from evaluation.strategies.base import Strategy
from evaluation.worker import Diary, Overlap, work
from evaluation.workload import WORKERS, Case, Load, deal


@dataclass(frozen=True)
class Trial:
    family: str
    strategy: str
    load: Load
    seed: int
    lengths: Lengths


@dataclass(frozen=True)
class CaseResult:
    kind: str
    category: Category
    cause: list[str]
    wrongs: list[Wrong]
    diaries: list[Diary]


@dataclass(frozen=True)
class Result:
    trial: Trial
    started: float
    cases: list[CaseResult]
    interruptions: int
    test_runs: list[tuple[float, float]]

    def diaries(self) -> list[Diary]:
        return [diary for case in self.cases for diary in case.diaries]

    def last(self) -> Diary:
        return max(self.diaries(), key=lambda diary: diary.finished)

    def wall(self) -> float:
        return self.last().finished - self.started


def arm(receiver: Receiver, case: Case, strategy: Strategy) -> None:
    if case.script.mishap is Mishap.LOST_REPLY:
        receiver.loses_reply.add(case.part)
    elif case.script.mishap is Mishap.REVOKED_BEFORE_RETRY:
        receiver.busy[case.part] = partial(strategy.revoke, case.jobs[0])


def run(trial: Trial) -> Result:
    workload = deal(FAMILIES[trial.family], trial.load, trial.seed, trial.lengths)
    idempotent = [effect.name for effect in workload.family.effects if effect.idempotent]
    with harness.world() as world, receiving(idempotent, trial.lengths.receiver) as receiver:
        stage = Stage(workload, trial.lengths, world, receiver, Person(trial.lengths.person))
        strategy = (STRATEGIES | ABLATIONS)[trial.strategy](stage)
        for case in workload.cases:
            arm(receiver, case, strategy)
        overlap = Overlap(workload.jobs())
        started = time.monotonic()
        with ThreadPoolExecutor(WORKERS) as workers:
            diaries = {
                job.name: workers.submit(work, job, case.script.mishap, strategy, stage, overlap)
                for case in workload.cases
                for job in case.jobs
            }
        outcome = strategy.outcome()
        cases = [
            CaseResult(
                case.kind.name,
                case.kind.category,
                list(case.script.cause),
                oracle.judge(case.kind.name, case.part, outcome),
                [diaries[job.name].result() for job in case.jobs],
            )
            for case in workload.cases
        ]
        return Result(trial, started, cases, len(stage.person.asked_by), stage.test_runs())
