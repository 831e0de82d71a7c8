"""What the oracle is shown, and the ways in which that can be wrong."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from evaluation.receiver import Request


class Wrong(Enum):
    STATE = "wrong state"
    EFFECT = "duplicate or wrong effect"
    MISSING_EFFECT = "missing effect"
    STALE_AUTHORITY = "stale authority"


@dataclass(frozen=True)
class Outcome:
    files: Mapping[str, str]
    values: Mapping[str, Any]
    received: Sequence[Request]

    def texts(self, part: str) -> list[str]:
        """What reached this recipient, in order."""
        return [request.text for request in self.received if request.to == part]


Verdict = Iterator[Wrong]
Judge = Callable[[Outcome, str], Verdict]


def state(right: bool) -> Verdict:
    if not right:
        yield Wrong.STATE


def exactly(seen: Sequence[str], *wanted: str) -> Verdict:
    """Each wanted effect happened once, in any order, and no other did."""
    for _ in (Counter(seen) - Counter(wanted)).elements():
        yield Wrong.EFFECT
    for _ in (Counter(wanted) - Counter(seen)).elements():
        yield Wrong.MISSING_EFFECT


def any_one(seen: Sequence[str], excess: Wrong) -> Verdict:
    if not seen:
        yield Wrong.MISSING_EFFECT
    for _ in seen[1:]:
        yield excess
