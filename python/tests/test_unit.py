import asyncio
from decimal import Decimal

import pytest
from conftest import spent, states

import accede

pytestmark = pytest.mark.usefixtures("project")


def value(key):
    return accede.call("value get", key=key)["value"]


def test_everything_commits_together_as_the_block_ends(project, place_order, orders):
    with accede.unit("equip", agent="ana", intent="equip the new hires") as unit:
        assert unit.get("laptops") is None
        unit.set("laptops", 1)
        unit.set("laptops", unit.get("laptops") + 1)
        unit.spend("launch", Decimal("0.10"))
        unit.defer(place_order, "A")
        unit.effect("announce", {"text": "ordered"})
        assert (value("laptops"), spent(), orders) == (None, "0", [])
    assert (value("laptops"), Decimal(spent()), orders) == (2, Decimal("800.1"), ["A"])
    assert "ordered" in (project / "announced.txt").read_text()
    assert (unit.response["state"], unit.response["author"]) == ("committed", "ana")
    assert unit.response["effects"][0]["result"] == {"receipt": "R-1"}


def test_a_refusal_or_an_exception_leaves_nothing(place_order, orders):
    with pytest.raises(accede.Refused, match="over-budget"), accede.unit() as unit:
        unit.set("laptops", 2)
        unit.spend("launch", 300)
        unit.defer(place_order, "A")
    with pytest.raises(ZeroDivisionError), accede.unit() as unit:
        unit.defer(place_order, "A")
        unit.set("laptops", 1 / 0)
    assert (value("laptops"), spent(), orders) == (None, "0", [])


def test_a_stale_read_stops_the_unit_and_any_function_called_inside_it(place_order, orders):
    with pytest.raises(accede.Refused, match="stale-read"), accede.unit() as unit:
        unit.set("vendor", unit.get("approved-vendor"))
        accede.call("value set", key="approved-vendor", value="acme")
        with pytest.raises(accede.Refused, match="stale-read"):
            place_order("A")
    assert orders == []
    assert place_order("A") == {"receipt": "R-1"}


def test_a_named_unit_commits_once(place_order, orders):
    def equip(amount):
        with accede.unit("equip") as unit:
            unit.get("laptops")
            unit.set("laptops", 2)
            unit.defer(place_order, "A", amount)

    equip(100)
    equip(100)
    with pytest.raises(accede.Refused, match="equip has committed"):
        equip(200)
    assert (orders, spent()) == (["A"], "100")


def test_replaying_a_unit_whose_effect_failed_sends_nothing(orders):
    @accede.effect("note")
    def note():
        orders.append("note")
        raise accede.NotDone

    for raised in (accede.NotDone, accede.Refused):
        with pytest.raises(raised), accede.unit("notes") as unit:
            unit.defer(note)
    assert (orders, states()) == (["note"], ["failed"])


def test_async_units_lose_no_update(place_order, orders):
    @accede.effect("note")
    async def note(count):
        orders.append(count)

    async def increment():
        while True:
            try:
                async with accede.unit() as unit:
                    count = (await unit.aget("count") or 0) + 1
                    unit.set("count", count)
                    unit.defer(note, count)
                    unit.defer(place_order, f"order-{count}", 1)
                return
            except accede.Refused as refusal:
                assert "stale-read" in str(refusal)

    async def main():
        await asyncio.gather(*(increment() for _ in range(5)))
        return await accede.acall("value get", key="count")

    assert asyncio.run(main())["value"] == 5
    assert [count for count in orders if isinstance(count, int)] == [1, 2, 3, 4, 5]
    assert spent() == "5"


def test_what_could_never_commit_is_refused_not_dropped():
    @accede.effect("note")
    async def note():
        pass

    with pytest.raises(accede.Error, match="inside its `with` block"):
        accede.unit().set("laptops", 2)
    with pytest.raises(TypeError, match="async with"), accede.unit() as unit:
        unit.defer(note)
    with pytest.raises(TypeError, match="not decorated"), accede.unit() as unit:
        unit.defer(print)
    assert states() == []
