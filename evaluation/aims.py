"""The aims for speed, and accede's times against them."""

from __future__ import annotations

from dataclasses import dataclass

from evaluation.measures import Results, wall, where
from evaluation.model import Lengths
from evaluation.schedule import SWEPT_FAMILY, TIMED, Evaluation

MOST_SLOWDOWN = 1.25
LEAST_SPEEDUP = 4


@dataclass(frozen=True)
class Times:
    uncoordinated: float
    serial: float
    accede: float

    def slowdown(self) -> float:
        return self.accede / self.uncoordinated

    def speedup(self) -> float:
        return self.serial / self.accede

    def near_enough(self) -> bool:
        return self.slowdown() <= MOST_SLOWDOWN

    def fast_enough(self) -> bool:
        return self.speedup() >= LEAST_SPEEDUP


def times(results: Results) -> Times:
    return Times(*(wall(where(results, strategy=strategy)) for strategy in TIMED))


def swept(evaluation: Evaluation) -> dict[Lengths, Times]:
    """The usual lengths and the others, on the same seeds, from the least testing to the most."""
    usual = where(evaluation.speed, family=SWEPT_FAMILY)
    results = evaluation.sweep + [r for r in usual if r.trial.seed in evaluation.settings.seeds()]
    lengths = sorted({r.trial.lengths for r in results}, key=lambda one: (one.tests / one.think, -one.think))
    return {one: times(where(results, lengths=one)) for one in lengths}
