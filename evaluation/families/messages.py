"""Messages to people outside. The mail receiver cannot deduplicate; the push receiver can."""

from __future__ import annotations

from functools import partial

from evaluation.model import Category, Change, Effect, Family, Kind, Mishap, Script, Send, View

MAIL = Effect("mail", idempotent=False)
PUSH = Effect("push", idempotent=True)


def message(effect: Effect, part: str, text: str) -> Send:
    return Send(effect, f"{part}/{text}", part, text)


def tell(effect: Effect, part: str, text: str, view: View) -> Change:
    if view.value("muted"):
        return Change()
    return Change(sends=[message(effect, part, text)], reads=["value:muted"])


def invite(part: str, view: View) -> Change:
    if not view.value(f"event/{part}")["on"]:
        return Change()
    sends = [message(MAIL, part, "invitation")]
    return Change(values={f"invited/{part}": True}, sends=sends, reads=[f"value:event/{part}"])


def event(part: str) -> dict[str, object]:
    return {f"event/{part}": {"on": True, "caterer": "none"}}


def one_message(effect: Effect, part: str, mishap: Mishap | None = None) -> Script:
    return Script([partial(tell, effect, part, "shipped")], mishap=mishap, cause=["revoked"])


def two_topics(part: str) -> Script:
    return Script([partial(tell, MAIL, part, "shipped"), partial(tell, MAIL, part, "invoice")])


def other_detail(part: str) -> Script:
    def cater(view: View) -> Change:
        key = f"event/{part}"
        return Change(values={key: view.value(key) | {"caterer": "deli"}}, reads=[f"value:{key}"])

    return Script([cater, partial(invite, part)], values=event(part))


def same_notice(part: str) -> Script:
    return Script([partial(tell, MAIL, part, "shipped")] * 2, cause=[f"{part}/shipped"])


def cancelled_event(part: str) -> Script:
    def cancel(view: View) -> Change:
        key = f"event/{part}"
        sends = [message(MAIL, part, "cancellation")] if view.value(f"invited/{part}") else []
        reads = [f"value:{key}", f"value:invited/{part}"]
        return Change(values={key: view.value(key) | {"on": False}}, sends=sends, reads=reads)

    cause = [f"event/{part}", f"invited/{part}"]
    return Script([cancel, partial(invite, part)], values=event(part), cause=cause)


def other_words(part: str) -> Script:
    def apologise(text: str, view: View) -> Change:
        told = any(request.to == part for request in view.received)
        return Change() if told else tell(MAIL, part, text, view)

    return Script([partial(apologise, "sorry for the outage"), partial(apologise, "we regret the downtime")])


FAMILY = Family(
    "messages",
    code=False,
    effects=[MAIL, PUSH],
    values={"muted": False},
    harmless=[
        Kind("one mail", Category.HARMLESS, partial(one_message, MAIL), "sends a mail"),
        Kind("one push", Category.HARMLESS, partial(one_message, PUSH), "sends a notification"),
        Kind("two topics", Category.HARMLESS, two_topics, "two write to one customer on different matters"),
    ],
    look_alike=Kind(
        "other detail", Category.HARMLESS, other_detail, "an unused detail of a declared event changes"
    ),
    conflicts=[
        Kind("same notice", Category.DIRECT, same_notice, "two send one mail, under one key"),
        Kind("cancelled event", Category.SEMANTIC, cancelled_event, "one cancels, one invites; declared"),
        Kind(
            "other words",
            Category.SEMANTIC,
            other_words,
            "two send one apology, under different keys",
            expected_loss=True,
        ),
        Kind(
            "revoked before a retry",
            Category.AUTHORITY,
            partial(one_message, MAIL, mishap=Mishap.REVOKED_BEFORE_RETRY),
            "the receiver is busy, and then the grant is revoked",
        ),
        Kind(
            "lost reply, push",
            Category.DELIVERY,
            partial(one_message, PUSH, mishap=Mishap.LOST_REPLY),
            "a receiver that deduplicates acts, and does not answer",
        ),
        Kind(
            "lost reply, mail",
            Category.DELIVERY,
            partial(one_message, MAIL, mishap=Mishap.LOST_REPLY),
            "the same, at one that cannot deduplicate",
        ),
    ],
)
