"""The generated parts of the docs page, by the names of their markers."""

from __future__ import annotations

import os
import platform
from collections.abc import Callable, Iterable, Sequence
from statistics import mean

from evaluation import measures
from evaluation.aims import LEAST_SPEEDUP, MOST_SLOWDOWN, Times, swept, times
from evaluation.families import FAMILIES
from evaluation.measures import Results, where
from evaluation.model import Category
from evaluation.oracle.outcome import Wrong
from evaluation.schedule import Evaluation
from evaluation.strategies import ABLATIONS, ACCEDE, STRATEGIES
from evaluation.worker import REPAIR_SHARE
from evaluation.workload import THINK_SPREAD, WORKERS


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def by_strategy(evaluation: Evaluation, columns: dict[str, Callable[[Results], object]]) -> str:
    return table(
        ["strategy", *columns],
        (
            [name, *(measure(where(evaluation.grid, strategy=name)) for measure in columns.values())]
            for name in STRATEGIES
        ),
    )


def by_family(evaluation: Evaluation) -> dict[str, Times]:
    return {family: times(where(evaluation.speed, family=family)) for family in FAMILIES}


def verdict(missed: Sequence[str]) -> str:
    return f"**missed** in {', '.join(missed)}" if missed else "met"


def ratios(one: Times) -> list[str]:
    return [
        f"{ratio:.2f}{'' if met else ' **miss**'}"
        for ratio, met in ((one.slowdown(), one.near_enough()), (one.speedup(), one.fast_enough()))
    ]


def aims(evaluation: Evaluation) -> str:
    results, families = where(evaluation.grid, strategy=ACCEDE), by_family(evaluation)
    hidden = {kind.name for family in FAMILIES.values() for kind in family.conflicts if kind.expected_loss}
    cases = measures.cases(results)
    inside = measures.share(bool(case.wrongs) for case in cases if case.kind not in hidden)
    outside = measures.share(bool(case.wrongs) for case in cases if case.kind in hidden)
    return table(
        ["aim", "accede", "verdict"],
        [
            [
                "no wrong outcome",
                f"{measures.wrong_cases(results)} cases wrong: {outside} with a "
                f"[hidden](#each-kind-of-conflict) conflict, and {inside} others",
                verdict([name for name in FAMILIES if measures.wrong_kinds(where(results, family=name))]),
            ],
            [
                f"at most {MOST_SLOWDOWN} times the wall time of no coordination, on harmless work",
                ", ".join(f"{name} {one.slowdown():.2f}" for name, one in families.items()),
                verdict([name for name, one in families.items() if not one.near_enough()]),
            ],
            [
                f"at least {LEAST_SPEEDUP} times as fast as serial, with {WORKERS} workers",
                ", ".join(f"{name} {one.speedup():.2f}" for name, one in families.items()),
                verdict([name for name, one in families.items() if not one.fast_enough()]),
            ],
        ],
    )


def settings(evaluation: Evaluation) -> str:
    chosen, lengths = evaluation.settings, evaluation.settings.lengths
    shortest, longest = (lengths.think * factor for factor in THINK_SPREAD)
    trials = len(
        {r.trial for r in evaluation.grid + evaluation.ablated + evaluation.speed + evaluation.sweep}
    )
    return table(
        ["setting", "in this run"],
        [
            ["`--seed`, `--rounds`", f"{chosen.seed}, {chosen.rounds}: {trials} trials"],
            [
                "`--think`",
                f"{lengths.think:g} s: each job draws from {shortest:g} to {longest:g} s, "
                f"and a repair takes {REPAIR_SHARE:.0%} of that",
            ],
            ["`--tests`", f"{lengths.tests:g} s for each run, by a worker or by a queue"],
            ["`--person`", f"{lengths.person:g} s to answer an interruption"],
            ["`--receiver`", f"{lengths.receiver:g} s to answer a request"],
            ["`--together`", f"{chosen.together} trials of accede and the merges at once"],
            ["the machine", f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"],
            ["its load average before the run", f"{evaluation.load_before:.1f}"],
            ["the whole run", f"{evaluation.seconds:.0f} s"],
        ],
    )


def outcomes(evaluation: Evaluation) -> str:
    return by_strategy(
        evaluation,
        {
            "trials wholly right": measures.right_trials,
            "wrong cases": measures.wrong_cases,
            "direct conflicts caught": lambda results: measures.recall(results, Category.DIRECT),
            "semantic conflicts caught": lambda results: measures.recall(results, Category.SEMANTIC),
            "duplicate or wrong effects": lambda results: measures.count(results, Wrong.EFFECT),
            "commits on stale authority": lambda results: measures.count(results, Wrong.STALE_AUTHORITY),
        },
    )


def kinds(evaluation: Evaluation) -> str:
    wrong = {name: measures.wrong_kinds(where(evaluation.grid, strategy=name)) for name in STRATEGIES}
    return table(
        ["family", "kind", "class", "what happens", *STRATEGIES],
        (
            [
                family.name,
                kind.name,
                kind.category.value + ", hidden" * kind.expected_loss,
                kind.description,
                *("✗" if kind.name in wrong[name] else "·" for name in STRATEGIES),
            ]
            for family in FAMILIES.values()
            for kind in family.conflicts
        ),
    )


def harmless(_: Evaluation) -> str:
    return table(
        ["family", "harmless cases", "look-alike"],
        (
            [
                family.name,
                "; ".join(kind.description for kind in family.harmless),
                family.look_alike.description,
            ]
            for family in FAMILIES.values()
        ),
    )


def costs(evaluation: Evaluation) -> str:
    return by_strategy(
        evaluation,
        {
            "needless wait": lambda results: f"{measures.needless_wait(results):.2f} s",
            "aborts": measures.aborts,
            "of harmless jobs": lambda results: measures.aborts(results, Category.HARMLESS),
            "repairs": measures.repairs,
            "work redone": lambda results: f"{measures.redone(results):.0f} s",
            "interruptions": lambda results: sum(result.interruptions for result in results),
            "true cause named": lambda results: measures.explanations(results)[0],
            "other job named": lambda results: measures.explanations(results)[1],
        },
    )


def ablations(evaluation: Evaluation) -> str:
    first_round = where(evaluation.grid + evaluation.ablated, seed=evaluation.settings.seed)
    conflicting = [result for result in first_round if result.trial.load.conflicts]
    anyway = measures.wrong_kinds(where(conflicting, strategy=ACCEDE))
    rows = []
    for name in (ACCEDE, *ABLATIONS):
        results = where(conflicting, strategy=name)
        rows.append(
            [name, measures.wrong_cases(results), "; ".join(sorted(measures.wrong_kinds(results) - anyway))]
        )
    return table(["variant", "wrong cases", "kinds that now go wrong"], rows)


RATIOS = ("accede ÷ no coordination", "serial ÷ accede")
WALLS = ("no coordination", "serial", "accede")


def walls(one: Times) -> list[str]:
    return [f"{seconds:.2f} s" for seconds in (one.uncoordinated, one.serial, one.accede)]


def speed(evaluation: Evaluation) -> str:
    rows = ([name, *walls(one), *ratios(one)] for name, one in by_family(evaluation).items())
    return table(["family", *WALLS, *RATIOS], rows)


def path(evaluation: Evaluation) -> str:
    rows = []
    for family in FAMILIES:
        paths = map(measures.critical_path, where(evaluation.speed, family=family, strategy=ACCEDE))
        rows.append([family, *(f"{mean(step):.2f} s" for step in zip(*paths, strict=True))])
    return table(["family", "starting and reading", "its own work", "the queue's tests", "the rest"], rows)


def sweep(evaluation: Evaluation) -> str:
    rows = (
        [f"{lengths.think:g} s", f"{lengths.tests:g} s", *walls(one), *ratios(one)]
        for lengths, one in swept(evaluation).items()
    )
    return table(["think", "tests", *WALLS, *RATIOS], rows)


TABLES = {
    make.__name__: make
    for make in (aims, settings, outcomes, kinds, harmless, costs, ablations, speed, path, sweep)
}
