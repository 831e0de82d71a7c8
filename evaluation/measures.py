"""The measures, each taken over any list of results."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import mean

from evaluation.model import Category
from evaluation.oracle.outcome import Wrong
from evaluation.trial import CaseResult, Result

Results = Sequence[Result]


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    def __str__(self) -> str:
        return f"{self.part} of {self.whole}"


def share(answers: Iterable[bool]) -> Share:
    all_answers = list(answers)
    return Share(sum(all_answers), len(all_answers))


def where(results: Results, **fields: object) -> list[Result]:
    """Those whose trial has these fields."""
    return [r for r in results if all(getattr(r.trial, name) == value for name, value in fields.items())]


def cases(results: Results, category: Category | None = None) -> list[CaseResult]:
    return [case for result in results for case in result.cases if category in (None, case.category)]


def right_trials(results: Results) -> Share:
    return share(not any(case.wrongs for case in result.cases) for result in results)


def wrong_cases(results: Results) -> Share:
    return share(bool(case.wrongs) for case in cases(results))


def wrong_kinds(results: Results) -> set[str]:
    return {case.kind for case in cases(results) if case.wrongs}


def recall(results: Results, category: Category) -> Share:
    return share(not case.wrongs for case in cases(results, category))


def count(results: Results, wrong: Wrong) -> int:
    return sum(case.wrongs.count(wrong) for case in cases(results))


def aborts(results: Results, category: Category | None = None) -> int:
    return sum(len(diary.refusals) for case in cases(results, category) for diary in case.diaries)


def repairs(results: Results) -> int:
    return sum(diary.repairs for result in results for diary in result.diaries())


def redone(results: Results) -> float:
    return sum(diary.redone for result in results for diary in result.diaries())


def needless_wait(results: Results) -> float:
    """How much longer than alone a harmless job takes, on average."""
    return mean(
        diary.finished - result.started - diary.needed
        for result in results
        for case in cases([result], Category.HARMLESS)
        for diary in case.diaries
    )


def explanations(results: Results) -> tuple[Share, Share]:
    """Of the refusals in planted conflicts: those that name the true cause, and the other job."""
    true_cause, other_job = [], []
    for result in results:
        for case in (case for case in result.cases if case.category is not Category.HARMLESS):
            involved = {diary.job for diary in case.diaries}
            innocent = {diary.job for diary in result.diaries()} - involved
            for job, text in ((diary.job, r.text) for diary in case.diaries for r in diary.refusals):
                others = involved - {job}
                fair = not any(name in text for name in innocent)
                true_cause.append(fair and any(name in text for name in (*others, *case.cause)))
                other_job += [fair and name in text for name in others]
    return share(true_cause), share(other_job)


def wall(results: Results) -> float:
    return mean(result.wall() for result in results)


def critical_path(result: Result) -> tuple[float, float, float, float]:
    """The last job's time: before it had looked, its own work, waiting for full tests, and the rest."""
    last = result.last()
    before = last.looked - result.started
    tests = sum(
        max(0, min(end, last.finished) - max(start, last.proposed)) for start, end in result.test_runs
    )
    return before, last.needed, tests, result.wall() - before - last.needed - tests
