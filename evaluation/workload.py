"""Deals cases to the workers from a seed."""

from __future__ import annotations

import itertools
import random
from dataclasses import dataclass

from evaluation.model import Family, Kind, Lengths, Plan, Script

WORKERS = 8
CONFLICT_COUNTS = (1, 2, 3)
THINK_SPREAD = (0.5, 1.5)
PARTS = ("alder", "birch", "cedar", "hazel", "larch", "maple", "rowan", "willow")


@dataclass(frozen=True)
class Load:
    """What a trial holds beside harmless cases."""

    conflicts: int = 0
    look_alike: bool = False


@dataclass(frozen=True)
class Job:
    """One worker's request. Its name is also the worker's."""

    name: str
    plan: Plan
    think: float


@dataclass(frozen=True)
class Case:
    kind: Kind
    part: str
    script: Script
    jobs: list[Job]


@dataclass(frozen=True)
class Workload:
    family: Family
    cases: list[Case]

    def jobs(self) -> list[Job]:
        return [job for case in self.cases for job in case.jobs]

    def files(self) -> dict[str, str]:
        return {**self.family.files, **{k: v for case in self.cases for k, v in case.script.files.items()}}

    def values(self) -> dict[str, object]:
        return {**self.family.values, **{k: v for case in self.cases for k, v in case.script.values.items()}}


def planted(family: Family, load: Load, seed: int) -> list[Kind]:
    """One seed's trials of 1, 2 and 3 conflicts hold each of the family's six kinds once."""
    deck = list(family.conflicts)
    random.Random(f"{seed} {family.name}").shuffle(deck)
    first = sum(range(load.conflicts))
    return deck[first : first + load.conflicts] + [family.look_alike] * load.look_alike


def deal(family: Family, load: Load, seed: int, lengths: Lengths) -> Workload:
    chance = random.Random(f"{seed} {family.name} {load}")
    harmless = itertools.cycle(chance.sample(family.harmless, len(family.harmless)))
    kinds = itertools.chain(planted(family, load, seed), harmless)
    workload = Workload(family, [])
    while room := WORKERS - len(workload.jobs()):
        kind, part = next(kinds), PARTS[len(workload.cases)]
        script = kind.script(part)
        if len(script.plans) <= room:
            jobs = [
                Job(f"{part}-job{number}", plan, lengths.think * chance.uniform(*THINK_SPREAD))
                for number, plan in enumerate(script.plans, 1)
            ]
            workload.cases.append(Case(kind, part, script, jobs))
    return workload
