"""Records, budgets and approvals."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from evaluation.model import Category, Change, Effect, Family, Kind, Plan, Script, Send, View

ORDER = Effect("order", idempotent=True, budget="supplies")
LAUNCH_ORDER = Effect("promotion", idempotent=True, budget="launch")
LARGE_ORDER = Effect("large-order", idempotent=True, budget="supplies", approval="one-server")


def order(effect: Effect, part: str, item: str, amount: int, view: View) -> Change:
    send = Send(effect, f"{part}/{item}", part, f"{item} from {view.value('vendor')}", amount)
    return Change(values={f"orders/{part}/{item}": amount}, sends=[send], reads=["value:vendor"])


def take(part: str, count: int, view: View) -> Change:
    key = f"stock/{part}"
    return Change(values={key: view.value(key) - count}, reads=[f"value:{key}"])


def switch_off(mine: str, others: Sequence[str], view: View) -> Change:
    return Change(values={mine: False}) if any(view.value(other) for other in others) else Change()


def quote(part: str, view: View) -> Change:
    price = view.value(f"product/{part}")["price"]
    return Change(values={f"quote/{part}": 3 * price}, reads=[f"value:product/{part}"])


def product(part: str) -> dict[str, object]:
    return {f"product/{part}": {"price": 10, "colour": "red"}}


def small_order(part: str) -> Script:
    return Script([partial(order, ORDER, part, "paper", 40)])


def lone_update(part: str) -> Script:
    return Script([partial(take, part, 3)], values={f"stock/{part}": 10})


def keep_one_on(part: str, size: int, written: bool) -> Script:
    """Two of `size` switch off, each having seen that another is on."""
    keys = [f"on/{part}/{number}" for number in range(size)]
    plans: list[Plan] = [partial(switch_off, key, [k for k in keys if k != key]) for key in keys[:2]]
    values = dict.fromkeys(keys, True)
    if not written:
        return Script(plans, values=values, cause=[f"on/{part}"])
    rule = f"{part}-on-call"
    test = f'assert any(open(f"value:{{key}}").read() == "true" for key in {keys}), "{rule} is broken"\n'
    expression = " || ".join(f'values["{key}"]' for key in keys)
    return Script(plans, {f"tests/{part}.py": test}, values, {rule: f"expr = '{expression}'"}, [rule])


def other_field(part: str) -> Script:
    def paint(view: View) -> Change:
        key = f"product/{part}"
        return Change(values={key: view.value(key) | {"colour": "blue"}}, reads=[f"value:{key}"])

    return Script([paint, partial(quote, part)], values=product(part))


def lost_update(part: str) -> Script:
    plans = [partial(take, part, 3), partial(take, part, 4)]
    return Script(plans, values={f"stock/{part}": 10}, cause=[f"stock/{part}"])


def one_budget(part: str) -> Script:
    plans = [partial(order, LAUNCH_ORDER, part, item, 600) for item in ("posters", "film")]
    return Script(plans, cause=["launch"])


def one_approval(part: str) -> Script:
    plans = [partial(order, LARGE_ORDER, part, item, 2000) for item in ("rack", "tower")]
    return Script(plans, cause=["one-server"])


def stale_price(part: str) -> Script:
    def reprice(view: View) -> Change:
        values = {f"product/{part}": view.value(f"product/{part}") | {"price": 12}}
        if view.value(f"quote/{part}") is not None:
            values[f"quote/{part}"] = 3 * 12
        return Change(values=values, reads=[f"value:product/{part}", f"value:quote/{part}"])

    cause = [f"product/{part}", f"quote/{part}"]
    return Script([reprice, partial(quote, part)], values=product(part), cause=cause)


FAMILY = Family(
    "data",
    code=False,
    effects=[ORDER, LAUNCH_ORDER, LARGE_ORDER],
    budgets={"supplies": 10_000, "launch": 1000},
    values={"vendor": "acme"},
    harmless=[
        Kind("small order", Category.HARMLESS, small_order, "orders from an ample shared budget"),
        Kind("lone update", Category.HARMLESS, lone_update, "updates a record of its own"),
        Kind(
            "rota of three",
            Category.HARMLESS,
            partial(keep_one_on, size=3, written=True),
            "two of three go off call",
        ),
    ],
    look_alike=Kind(
        "other field", Category.HARMLESS, other_field, "an unused field of a declared record changes"
    ),
    conflicts=[
        Kind("lost update", Category.DIRECT, lost_update, "two take from one stock count; declared"),
        Kind("one budget", Category.SEMANTIC, one_budget, "two orders fit a budget only alone"),
        Kind("stale price", Category.SEMANTIC, stale_price, "one changes a price, one quotes it; declared"),
        Kind(
            "rota of two",
            Category.SEMANTIC,
            partial(keep_one_on, size=2, written=True),
            "the last two go off call; an invariant",
        ),
        Kind(
            "unwritten rule",
            Category.SEMANTIC,
            partial(keep_one_on, size=2, written=False),
            "the same, with no invariant or declaration",
            expected_loss=True,
        ),
        Kind("one approval", Category.AUTHORITY, one_approval, "two orders use an approval for one"),
    ],
)
