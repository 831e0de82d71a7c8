"""The ways of coordinating that are compared, by name."""

from collections.abc import Callable
from functools import partial

from evaluation.stage import Stage
from evaluation.strategies.accede import Accede
from evaluation.strategies.base import Strategy
from evaluation.strategies.merge import Merge, TestedMerge
from evaluation.strategies.policy import Part
from evaluation.strategies.shared import Locks, Serial, Uncoordinated, Versions

NONE, SERIAL, ACCEDE = "no coordination", "serial", "accede"

STRATEGIES: dict[str, Callable[[Stage], Strategy]] = {
    NONE: Uncoordinated,
    "merge": Merge,
    "merge and tests": TestedMerge,
    SERIAL: Serial,
    "locks": Locks,
    "version checks": Versions,
    ACCEDE: Accede,
}

IN_MEMORY = {NONE, SERIAL, "locks", "version checks"}

ABLATIONS: dict[str, Callable[[Stage], Strategy]] = {
    f"without {part.value}": partial(Accede, without=part) for part in Part
}
