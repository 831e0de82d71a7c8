import asyncio
import inspect
import pickle
import typing
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from enum import Enum

import pydantic
import pytest
from conftest import as_owner, spent, states

import accede

pytestmark = pytest.mark.usefixtures("project")


def test_a_replay_gets_the_stored_result_however_the_call_is_spelled(place_order, orders):
    assert place_order("A") == place_order(amount=800, order_id="A") == {"receipt": "R-1"}
    assert (orders, spent()) == (["A"], "800")


@pytest.mark.parametrize(
    ("order_id", "amount", "code"), [("A", 100, "duplicate-effect"), ("B", 950, "over-budget")]
)
def test_a_second_agent_gets_a_refusal_that_it_can_read(place_order, orders, order_id, amount, code):
    with accede.context(agent="ana"):
        place_order("A", 100)
    with accede.context(agent="bo"), pytest.raises(accede.Refused, match="next:") as refusal:
        place_order(order_id, amount)
    assert code in [finding["code"] for finding in refusal.value.findings]
    assert code in str(refusal.value)
    assert type(refusal.value) is accede.Refused
    assert pickle.loads(pickle.dumps(refusal.value)).findings == refusal.value.findings
    assert orders == ["A"]


def test_a_held_call_goes_through_once_an_owner_approves(place_order, orders):
    with pytest.raises(accede.Held) as held:
        place_order("A", 950)
    assert (held.value.code, orders) == ("approval-needed", [])
    with pytest.raises(accede.Refused):
        accede.call("approve", unit=held.value.response["unit"])
    as_owner("approve", unit=held.value.response["unit"])
    assert place_order("A", 950) == {"receipt": "R-1"}


def test_on_refusal_answers_only_for_its_own_effect(place_order):
    @accede.effect("place-order", on_refusal=str)
    def tool(order_id, amount):
        return "ordered"

    @accede.effect("note", on_refusal=str)
    def outer():
        place_order("C")

    assert tool("A", 800) == "ordered"
    assert "over-budget" in tool("B", 800)
    with pytest.raises(accede.Refused):
        outer()


def test_the_function_keeps_what_frameworks_look_at(place_order):
    async def original(order_id: "str", *, amount: int = 1) -> Decimal:
        """Its description."""

    decorated = accede.effect("place-order")(original)
    assert inspect.signature(decorated) == inspect.signature(original)
    assert typing.get_type_hints(decorated) == typing.get_type_hints(original)
    assert (decorated.__name__, decorated.__doc__) == ("original", "Its description.")
    assert inspect.iscoroutinefunction(decorated)
    assert not inspect.iscoroutinefunction(place_order)


@pytest.mark.parametrize(
    "raised", [TimeoutError("slow"), KeyboardInterrupt(), SystemExit(1), ValueError("\ud800")]
)
def test_an_exception_proves_nothing(raised, orders):
    @accede.effect("place-order", on_refusal=str)
    def place_order(order_id, amount):
        orders.append(order_id)
        raise raised

    with pytest.raises(type(raised)):
        place_order("A", 800)
    with pytest.raises(accede.OutcomeUnknown, match="accede effect resolve") as unknown:
        place_order("A", 800)
    assert (orders, spent()) == (["A"], "800")
    as_owner("effect resolve", id=unknown.value.response["id"], done=True, result="found")
    assert place_order("A", 800) == "found"


@pytest.mark.parametrize("raised", [ConnectionRefusedError(), accede.NotDone("sold out")])
def test_an_exception_that_the_user_vouches_for_frees_the_money_and_the_identity(raised, place_order):
    @accede.effect("place-order", not_done=ConnectionRefusedError)
    def failing(order_id, amount):
        raise raised

    with pytest.raises(type(raised)):
        failing("A", 800)
    assert (states(), spent()) == (["failed"], "0")
    assert place_order("A") == {"receipt": "R-1"}


def test_an_idempotent_effect_is_tried_again_under_the_same_key():
    keys = []

    @accede.effect("charge-card")
    def charge(card):
        keys.append(accede.idempotency_key())
        if len(keys) == 1:
            raise TimeoutError
        return "charged"

    with pytest.raises(TimeoutError):
        charge("one")
    assert charge("one") == charge("two") == "charged"
    assert keys[0] == keys[1] != keys[2]
    with pytest.raises(accede.Error, match="while it runs"):
        accede.idempotency_key()


class Status(Enum):
    PAID = "paid"


class Address(pydantic.BaseModel):
    city: str


@dataclass
class Receipt:
    total: Decimal
    at: datetime
    status: Status
    stops: list[Address]
    size: tuple[int, Decimal]
    lines: dict[int, Decimal]


def test_a_replay_has_the_type_that_the_function_returns():
    receipt = Receipt(
        Decimal("0.10"),
        datetime.now(UTC),
        Status.PAID,
        [Address(city="Åre")],
        (1, Decimal(2)),
        {3: Decimal(4)},
    )
    runs = []

    @accede.effect("note")
    def pay(to: "OnlyForTypeCheckers") -> "Receipt | None":  # noqa: F821
        runs.append(to)
        return receipt

    assert pay(Address(city="Åre")) is receipt
    assert pay(Address(city="Åre")) == receipt
    assert len(runs) == 1


def nested(depth):
    return [nested(depth - 1)] if depth else []


@pytest.mark.parametrize(
    "result",
    [object(), float("nan"), "\ud800", "x" * 200_000, "x" * 20_000_000, nested(200), 2**100],
    ids=["object", "nan", "surrogate", "large", "huge", "deep", "long-number"],
)
def test_a_result_that_cannot_be_kept_still_counts_as_done(result):
    note = accede.effect("note")(lambda: result)
    assert note() is result
    assert states() == ["done"]
    with pytest.raises(accede.Error, match="was done, but its result was not kept"):
        note()


def test_arguments_that_cannot_be_sent_stop_the_call_before_anything_is_recorded():
    note = accede.effect("note")(lambda text: pytest.fail("it ran"))
    with pytest.raises(TypeError, match=r"ignore=\['text'\]"):
        note(object())
    for text in ("x" * 20_000_000, nested(200)):
        with pytest.raises(accede.Error):
            note(text)
    assert states() == []


def test_a_frameworks_context_can_name_the_agent_and_the_key():
    class Context:
        def __init__(self, agent, call):
            self.agent, self.call = agent, call

    class Tools:
        @accede.effect(
            "note",
            ignore=["self", "context"],
            agent=lambda arguments: arguments["context"].agent,
            key=lambda arguments: arguments["context"].call,
        )
        def note(self, text, context):
            return context.call

    assert [Tools().note("hi", Context("ana", call)) for call in "aba"] == ["a", "b", "a"]
    assert states() == ["done", "done"]
    with pytest.raises(accede.Refused, match="duplicate-effect"):
        Tools().note("hi", Context("bo", "a"))


def test_misuse_is_named():
    def generator():
        yield

    with pytest.raises(TypeError, match="NAME"):
        accede.effect(generator)
    with pytest.raises(TypeError, match="generator"):
        accede.effect("note")(generator)
    with pytest.raises(TypeError, match="no parameter 'context'"):
        accede.effect("note", ignore="context")(lambda: None)
    with pytest.raises(accede.Error, match="did you mean `note`") as error:
        accede.effect("notes", on_refusal=str)(lambda: None)()
    assert type(error.value) is accede.Error
    unawaited = asyncio.sleep(0)
    with pytest.raises(TypeError, match="async def"):
        accede.effect("note")(lambda: unawaited)()
    unawaited.close()
    assert states() == ["unknown"]


def test_decimals_are_numbers_to_the_policy(project):
    with (project / "accede.toml").open("a") as policy:
        policy.write('[effects.ship]\ncaller = true\napproval = "args.fee > args.price"\n')
        policy.write('spends = { budget = "launch", amount = "args.price + args.fee" }\n')
    shipped = []

    @accede.effect("ship")
    def ship(price, fee):
        shipped.append(price)

    for price in (Decimal("20.0"), Decimal("20.00"), 20):
        ship(price, Decimal("4.99"))
    with pytest.raises(accede.Held):
        ship(Decimal("20.00"), Decimal("100.00"))
    assert (len(shipped), spent()) == (1, "24.99")
