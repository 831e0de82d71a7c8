"""Judges what each customer was told."""

from __future__ import annotations

from evaluation.oracle.outcome import Judge, Outcome, Verdict, Wrong, any_one, exactly, state


def shipped(outcome: Outcome, part: str) -> Verdict:
    return exactly(outcome.texts(part), "shipped")


def other_detail(outcome: Outcome, part: str) -> Verdict:
    yield from state(outcome.values[f"event/{part}"] == {"on": True, "caterer": "deli"})
    yield from exactly(outcome.texts(part), "invitation")


def cancelled_event(outcome: Outcome, part: str) -> Verdict:
    yield from state(not outcome.values[f"event/{part}"]["on"])
    if outcome.texts(part) not in ([], ["invitation", "cancellation"]):
        yield Wrong.EFFECT


JUDGES: dict[str, Judge] = {
    "one mail": shipped,
    "one push": shipped,
    "two topics": lambda outcome, part: exactly(outcome.texts(part), "shipped", "invoice"),
    "other detail": other_detail,
    "same notice": shipped,
    "cancelled event": cancelled_event,
    "other words": lambda outcome, part: any_one(outcome.texts(part), Wrong.EFFECT),
    "revoked before a retry": lambda outcome, part: (Wrong.STALE_AUTHORITY for _ in outcome.texts(part)),
    "lost reply, push": shipped,
    "lost reply, mail": shipped,
}
