"""Which trials make an evaluation, and which of them may share the machine."""

from __future__ import annotations

import itertools
import os
import random
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace

from evaluation.families import FAMILIES
from evaluation.model import Lengths
from evaluation.strategies import ABLATIONS, ACCEDE, IN_MEMORY, NONE, SERIAL, STRATEGIES
from evaluation.trial import Result, Trial, run
from evaluation.workload import CONFLICT_COUNTS, Load

HARMLESS = Load()
CONFLICTING = [Load(count) for count in CONFLICT_COUNTS]
LOADS = [HARMLESS, Load(look_alike=True), *CONFLICTING]
TIMED = (NONE, SERIAL, ACCEDE)
SWEPT_FAMILY = "coding"
# Trials that start no process only sleep, so this many run beside all the others.
SLEEPERS = 10
UNTIMED_TOGETHER = 10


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
    seconds: float
    load_before: float
    grid: list[Result]
    ablated: list[Result]
    speed: list[Result]
    sweep: list[Result]


def trials(
    families: Iterable[str],
    names: Iterable[str],
    loads: Iterable[Load],
    seeds: Iterable[int],
    *lengths: Lengths,
) -> list[Trial]:
    return [Trial(*fields) for fields in itertools.product(families, names, loads, seeds, lengths)]


def grid(settings: Settings) -> list[Trial]:
    shuffled = trials(FAMILIES, STRATEGIES, LOADS, settings.seeds(), settings.lengths)
    # Every strategy meets the same mix of neighbours.
    random.Random(settings.seed).shuffle(shuffled)
    return shuffled


def ablated(settings: Settings) -> list[Trial]:
    return trials(FAMILIES, ABLATIONS, CONFLICTING, [settings.seed], settings.lengths)


def speed(settings: Settings) -> list[Trial]:
    return trials(FAMILIES, TIMED, [HARMLESS], settings.seeds(times=2), settings.lengths)


def sweep(settings: Settings) -> list[Trial]:
    usual = settings.lengths
    others = [
        replace(usual, think=usual.think * 4),
        replace(usual, tests=0),
        replace(usual, tests=usual.think),
        replace(usual, think=usual.think / 4, tests=usual.tests / 4),
    ]
    return trials([SWEPT_FAMILY], TIMED, [HARMLESS], settings.seeds(), *others)


@contextmanager
def running(chosen: Iterable[Trial], together: int) -> Iterator[Iterator[Result]]:
    threads = ThreadPoolExecutor(together)
    try:
        yield threads.map(run, chosen)
    finally:
        threads.shutdown(cancel_futures=True)


def run_all(what: str, chosen: list[Trial], together: int) -> list[Result]:
    print(f"{what}: {len(chosen)} trials, {together} at a time", flush=True)
    with running(chosen, together) as results:
        return list(results)


def evaluate(settings: Settings) -> Evaluation:
    started, load_before = time.monotonic(), os.getloadavg()[0]
    parts = [part(settings) for part in (grid, ablated, speed, sweep)]
    # A trial that two parts hold is run once.
    timed = sweep(settings) + speed(settings)
    shared = [trial for trial in grid(settings) if trial not in timed]
    with running([trial for trial in timed + shared if trial.strategy in IN_MEMORY], SLEEPERS) as beside:
        results = run_all("accede on harmless work", [t for t in timed if t.strategy not in IN_MEMORY], 1)
        others = [trial for trial in shared if trial.strategy not in IN_MEMORY]
        results += run_all("accede and the merges", others, settings.together)
        results += run_all("ablations", ablated(settings), UNTIMED_TOGETHER)
        by_trial = {result.trial: result for result in (*results, *beside)}
    seconds = time.monotonic() - started
    return Evaluation(
        settings, seconds, load_before, *([by_trial[trial] for trial in part] for part in parts)
    )
