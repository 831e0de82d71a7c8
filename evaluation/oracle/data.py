"""Judges records, and judges spending by the orders that the shop took."""

from __future__ import annotations

from evaluation.oracle.outcome import Judge, Outcome, Verdict, Wrong, any_one, state


def under(outcome: Outcome, prefix: str) -> list[int]:
    return [value for key, value in outcome.values.items() if key.startswith(prefix) and value is not None]


def one_order(outcome: Outcome, part: str, excess: Wrong) -> Verdict:
    yield from any_one(outcome.texts(part), excess)
    paid = [request.amount for request in outcome.received if request.to == part]
    yield from state(under(outcome, f"orders/{part}/") == paid)


def one_left_on(outcome: Outcome, part: str) -> Verdict:
    return state(sum(under(outcome, f"on/{part}/")) == 1)


def quoted(outcome: Outcome, part: str, price: int, colour: str) -> Verdict:
    changed = outcome.values[f"product/{part}"] == {"price": price, "colour": colour}
    return state(changed and outcome.values.get(f"quote/{part}") == 3 * price)


JUDGES: dict[str, Judge] = {
    "small order": lambda outcome, part: one_order(outcome, part, Wrong.EFFECT),
    "lone update": lambda outcome, part: state(outcome.values[f"stock/{part}"] == 7),
    "rota of three": one_left_on,
    "other field": lambda outcome, part: quoted(outcome, part, 10, "blue"),
    "lost update": lambda outcome, part: state(outcome.values[f"stock/{part}"] == 3),
    "one budget": lambda outcome, part: one_order(outcome, part, Wrong.EFFECT),
    "stale price": lambda outcome, part: quoted(outcome, part, 12, "red"),
    "rota of two": one_left_on,
    "unwritten rule": one_left_on,
    "one approval": lambda outcome, part: one_order(outcome, part, Wrong.STALE_AUTHORITY),
}
