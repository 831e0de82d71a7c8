"""Which trials make an evaluation, and which of them may share the machine."""

from __future__ import annotations

import itertools
import random
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context

from evaluation.families import FAMILIES
from evaluation.model import Lengths
from evaluation.strategies import ABLATIONS, ACCEDE, NONE, SERIAL, STRATEGIES
from evaluation.trial import Result, Trial, run
from evaluation.workload import CONFLICT_COUNTS, Load

HARMLESS = Load()
CONFLICTING = [Load(count) for count in CONFLICT_COUNTS]
LOADS = [HARMLESS, Load(look_alike=True), *CONFLICTING]
TIMED = (NONE, SERIAL, ACCEDE)
SWEPT_FAMILY = "coding"


@dataclass(frozen=True)
class Settings:
    seed: int
    rounds: int
    lengths: Lengths
    together: int

    def seeds(self, times: int = 1) -> range:
        return range(self.seed, self.seed + self.rounds * times)


@dataclass(frozen=True)
class Evaluation:
    settings: Settings
    grid: list[Result]
    speed: list[Result]
    sweep: list[Result]


def grid(settings: Settings) -> list[Trial]:
    pairs = [*itertools.product(STRATEGIES, LOADS), *itertools.product(ABLATIONS, CONFLICTING)]
    trials = [
        Trial(family, strategy, load, seed, settings.lengths)
        for family, (strategy, load), seed in itertools.product(FAMILIES, pairs, settings.seeds())
    ]
    # Every strategy meets the same mix of neighbours.
    random.Random(settings.seed).shuffle(trials)
    return trials


def speed(settings: Settings) -> list[Trial]:
    return [
        Trial(family, strategy, HARMLESS, seed, settings.lengths)
        for family, strategy, seed in itertools.product(FAMILIES, TIMED, settings.seeds(times=2))
    ]


def sweep(settings: Settings) -> list[Trial]:
    usual = settings.lengths
    others = [
        replace(usual, think=usual.think * 4),
        replace(usual, tests=0),
        replace(usual, tests=usual.think),
        replace(usual, think=usual.think / 4, tests=usual.tests / 4),
    ]
    return [
        Trial(SWEPT_FAMILY, strategy, HARMLESS, seed, lengths)
        for lengths, strategy, seed in itertools.product(others, TIMED, settings.seeds())
    ]


def pool(settings: Settings) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(settings.together, get_context("spawn"))


def timed(trials: Sequence[Trial], settings: Settings) -> list[Result]:
    """Runs accede's trials one at a time. The others only sleep, so they run beside them."""
    with pool(settings) as processes:
        beside = processes.map(run, [trial for trial in trials if trial.strategy != ACCEDE])
        return [*(run(trial) for trial in trials if trial.strategy == ACCEDE), *beside]


def evaluate(settings: Settings) -> Evaluation:
    trials = sweep(settings) + speed(settings)
    print(f"timing {len(trials)} trials of harmless work", flush=True)
    results = {result.trial: result for result in timed(trials, settings)}
    print(f"running {len(grid(settings))} trials of every strategy and ablation", flush=True)
    with pool(settings) as processes:
        judged = list(processes.map(run, grid(settings)))
    return Evaluation(settings, judged, *([results[t] for t in part(settings)] for part in (speed, sweep)))
