"""Every view shows what agents wrote as text, fits a phone, and pages through what is long."""

import json

from playwright.sync_api import expect

from .project import eventually

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
HOSTILE = f"{MARKUP} pay \u202e01\u202c\u200b"
SHOWN = f"{MARKUP} pay U+202E01U+202CU+200B"


def fill_every_view(shop):
    """Gives the address of each view, all of which now hold hostile text."""
    order = {"effect": "place-order", "args": {"amount": 5, HOSTILE: HOSTILE}}
    shop.propose(
        "order", agent=HOSTILE, intent=HOSTILE, proposed_effects=[order, {"set": HOSTILE, "to": HOSTILE}]
    )
    shop.propose("change", {"<b>.txt": HOSTILE}, intent=HOSTILE, assumptions=[HOSTILE], verified=[HOSTILE])
    for unit, files in [
        ("first", {f"{MARKUP[:28]}": "1"}),
        ("second", {f"{MARKUP[:28]}": "2"}),
        ("red", {"broken": HOSTILE}),
    ]:
        shop.propose(unit, files, agent=None, intent=HOSTILE)
    shop.reaches("second", "returned")
    shop.reaches("red", "returned")
    effect = shop.ok("effect", "run", "announce", "--args", json.dumps(HOSTILE), agent=HOSTILE)["id"]
    shop.ok("budget", "set", HOSTILE, "10", "--unit", HOSTILE)
    shop.ok("budget", "charge", HOSTILE, "3", "--key", "one", agent=HOSTILE)
    flow = {"name": "launch", "nodes": {"go": {"ask": HOSTILE}}}
    shop.ok("flow", "run", "-", "--id", "asking", agent=HOSTILE, input=json.dumps(flow))
    learn = ["fact", "learn", "--body", HOSTILE, "--ref", "https://example.com/<script>", "--title"]
    facts = [shop.ok(*learn, f"{HOSTILE} {word}", agent="bot")["id"] for word in ["yes", "no"]]
    shop.ok("fact", "review", "--contradicts", *facts, "--reason", HOSTILE, agent="bot")
    eventually(lambda: shop.ok("inbox")["total"] == 5)
    return [
        *["inbox/unit/order", "inbox/unit/change", f"inbox/effect/{effect}", f"inbox/fact/{facts[0]}"],
        *["queue", "units", "units?tab=past", "units/red", "units/change", "budgets"],
        *["log", "log/effects", f"log/effects/{effect}", "runs", "runs/asking", "facts", f"facts/{facts[0]}"],
    ]


def test_hostile_text_is_text_in_every_view_and_each_fits_a_phone(shop, tab):
    alerts = []
    tab.on("dialog", lambda dialog: alerts.append(dialog.message) or dialog.dismiss())
    tab.set_viewport_size({"width": 360, "height": 740})
    views = [(view, SHOWN) for view in fill_every_view(shop)] + [("units?tab=clashes", MARKUP[:28])]
    for view, text in views:
        tab.evaluate("location.hash = '#/nowhere'")
        expect(tab.get_by_text("There is no such view")).to_be_visible()
        tab.evaluate("view => location.hash = `#/${view}`", view)
        expect(tab.locator(".reading" if view.startswith("inbox") else "main"), view).to_contain_text(text)
        expect(tab.get_by_text("Loading…")).to_have_count(0)
        assert tab.locator("main :is(img, script, b), a:not([href^='#/'])").count() == 0, view
        assert not {"\u202e", "\u200b"} & set(tab.locator("body").text_content()), view
        widths = "boxes => boxes.map(box => box.scrollWidth - box.clientWidth)"
        assert not any(tab.locator("html, main, .reading").evaluate_all(widths)), view
    assert alerts == []
    # Even a slip in the page's own code could not turn text into markup.
    assert (
        tab.evaluate("() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }")
        == "TypeError"
    )


def test_the_log_and_the_units_come_a_page_at_a_time(shop, tab):
    token = shop.token("bot", "--agent")
    for number in range(60):
        manifest = {"work_unit": f"unit-{number}", "proposed_effects": [{"set": f"key-{number}", "to": 1}]}
        headers = {"authorization": f"Bearer {token}"}
        assert tab.request.post(
            f"{shop.url}/v1/submit", data={"manifest": manifest, "wait": True}, headers=headers
        ).ok
    tab.keyboard.press("3")
    tab.get_by_role("link", name="Past").click()
    expect(tab.locator(".row strong")).to_have_text([f"unit-{number}" for number in range(59, 9, -1)])
    tab.get_by_role("link", name="Older").click()
    expect(tab.locator(".row strong")).to_have_text([f"unit-{number}" for number in range(9, -1, -1)])
    tab.keyboard.press("/")
    tab.keyboard.type("unit-42")
    expect(tab.locator(".row strong")).to_have_text(["unit-42"])

    tab.get_by_role("link", name="Log").click()
    last = shop.ok("log")["entries"][-1]["number"]
    for first in range(last, 0, -50):
        expect(tab.locator(".row .number")).to_have_text(
            [str(number) for number in range(first, max(0, first - 50), -1)]
        )
        if first > 50:
            tab.get_by_role("link", name="Older").click()
    expect(tab.get_by_role("link", name="Older")).to_have_count(0)


def test_the_queue_shows_a_checks_output_as_it_comes(shop, tab):
    tab.get_by_role("link", name="Queue").click()
    expect(tab.get_by_text("The queue is empty")).to_be_visible()
    shop.propose("patient", {"slow": f"\x1b[32m{HOSTILE}\x1b[0m\n"}, agent=None)
    expect(tab.locator(".output")).to_contain_text(f"{SHOWN}\n" * 3)
    expect(tab.locator("a.row")).to_contain_text("checkingpatient")
    (shop.home / "go").touch()
    expect(tab.get_by_text("The queue is empty")).to_be_visible()
    expect(tab.locator(".row")).to_contain_text("passedtests")
