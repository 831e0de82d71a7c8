"""Judges a case by the final files and values, and by what the receiver saw.

It imports no workload and no strategy, and reads no log or verdict. Work that is missing is wrong too.
"""

from __future__ import annotations

from evaluation.oracle import coding, data, deployment, messages
from evaluation.oracle.outcome import Outcome, Wrong

JUDGES = coding.JUDGES | data.JUDGES | deployment.JUDGES | messages.JUDGES


def judge(kind: str, part: str, outcome: Outcome) -> list[Wrong]:
    return list(JUDGES[kind](outcome, part))
