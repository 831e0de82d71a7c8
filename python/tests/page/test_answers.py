"""Each thing that needs a person is answered in the inbox, and only as they saw it."""

import json
import subprocess
import sys
from contextlib import contextmanager

from conftest import ROOT
from playwright.sync_api import expect

from .project import POLICY, eventually


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def order(amount, **args):
    return [{"effect": "place-order", "args": {"amount": amount, **args}}]


@contextmanager
def stale(tab, answer):
    """The page hears nothing of what happens within, and then gives its answer, which must be refused."""
    expect(button(tab, answer)).to_be_enabled()
    tab.route("**/v1/inbox", lambda route: route.abort())
    yield
    button(tab, answer).click()
    expect(tab.get_by_text("Refused: ")).to_be_visible()
    tab.unroute("**/v1/inbox")


def test_a_review_is_accepted_once_its_claims_are_confirmed(shop, tab):
    shop.propose("greeting", {"hello.txt": "good morning\n"}, assumptions=["nobody reads it at night"])
    expect(tab.locator(".line.added")).to_contain_text("good morning")
    expect(button(tab, "Reject")).to_be_enabled()
    expect(button(tab, "Accept")).to_be_disabled()
    tab.get_by_label("nobody reads it at night").check()
    tab.get_by_label("A note for the author").fill("reads well")
    # What is typed outlives a live update.
    shop.propose("farewell", {"bye.txt": "good night\n"})
    expect(tab.locator(".entry")).to_have_count(2)
    button(tab, "Accept").click()
    [review] = shop.reaches("greeting", "committed")["reviews"]
    assert (review["by"], review["note"]) == ({"name": "owner", "kind": "person"}, "reads well")
    assert shop.git("show", "main:hello.txt") == "good morning\n"

    expect(tab.locator(".line.added")).to_contain_text("good night")
    button(tab, "Reject").click()
    assert shop.reaches("farewell", "returned")["findings"][0]["code"] == "review-rejected"
    expect(tab.get_by_text("Nothing needs you")).to_be_visible()


def test_an_effect_is_approved_as_it_will_be_sent_and_another_is_denied(shop, tab):
    shop.propose("laptops", proposed_effects=order("800.50", serial=2**53 + 1))
    expect(tab.locator(".cost")).to_have_text("Spends800.50 EURof launch, which has 1,000 left")
    shown = tab.locator(".wire dd").last.inner_text()
    assert json.loads(shown)["serial"] == 2**53 + 1
    assert shop.sent("orders") == ""
    button(tab, "Approve").click()
    assert eventually(lambda: shop.sent("orders")).strip() == shown
    assert shop.ok("budget", "show", "launch")["spent"] == "800.5"

    shop.propose("chairs", proposed_effects=[*order(0.1), *order(0.2), {"spend": "launch", "amount": 100}])
    expect(tab.locator(".answer")).to_contain_text("Spends 100.30 EUR in all")
    button(tab, "Deny").click()
    shop.reaches("chairs", "returned")
    assert shop.sent("orders").strip() == shown

    tab.get_by_role("link", name="Log").click()
    tab.get_by_role("link", name="Effects").click()
    tab.locator("a.row", has_text="place-order").click()
    for text in ["in laptops by bot", "bot may effect:* by the policy", "Approvedby owner"]:
        expect(tab.locator(".trail")).to_contain_text(text)
    expect(tab.locator("pre").first).to_contain_text(str(2**53 + 1))


def test_a_change_to_the_policy_is_accepted_and_approved_by_keyboard(shop, tab):
    shop.propose("looser", {"test.sh": "true\n"})
    expect(tab.get_by_text("It changes test.sh, which decides what may land")).to_be_visible()
    expect(button(tab, "Accept and approve")).to_be_enabled()
    tab.keyboard.press("j")
    for _ in range(20):
        if tab.evaluate("document.activeElement.textContent") != "Accept and approve":
            tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    shop.reaches("looser", "committed")


def test_an_unknown_effect_is_resolved_for_the_attempt_that_was_seen(shop, tab):
    effect = shop.ok("effect", "run", "announce", "--args", '{"text": "open"}', agent="bot")["id"]
    expect(tab.get_by_role("heading", name="Did announce happen?")).to_be_visible()
    with stale(tab, "Send it again"):
        shop.ok("effect", "resolve", effect, "--not-done", "--retry")
        eventually(lambda: shop.ok("effect", "show", effect)["state"] == "unknown")
    assert shop.sent("announced").count("open") == 2

    button(tab, "Show it as it is now").click()
    button(tab, "It happened").click()
    expect(tab.get_by_text("Nothing needs you")).to_be_visible()
    assert shop.ok("effect", "show", effect)["state"] == "done"
    assert shop.sent("announced").count("open") == 2


def test_a_stale_review_is_refused_for_a_new_head_and_for_new_claims(shop, tab):
    shop.propose("greeting", {"hello.txt": "one\n"})
    with stale(tab, "Accept"):
        shop.propose("greeting", {"hello.txt": "two\n"})
        shop.reaches("greeting", "held")
    # What is being read never changes under the pointer.
    expect(tab.get_by_text("This has changed since you opened it.")).to_be_visible()
    expect(tab.locator(".line.added")).to_contain_text("one")
    expect(button(tab, "Accept")).to_be_disabled()
    button(tab, "Show it as it is now").click()
    expect(tab.locator(".line.added")).to_contain_text("two")
    with stale(tab, "Accept"):
        shop.propose("greeting", assumptions=["a claim that nobody saw"])
    assert "reviews" not in shop.reaches("greeting", "held")


def test_a_stale_approval_is_refused_for_new_arguments_a_new_definition_and_a_denial(shop, tab):
    shop.propose("laptops", proposed_effects=order(8))
    with stale(tab, "Approve"):
        shop.propose("laptops", proposed_effects=order(800))
    button(tab, "Show it as it is now").click()
    with stale(tab, "Approve"):
        shop.commit({"accede.toml": POLICY.replace("../orders", "../elsewhere")})
    button(tab, "Show it as it is now").click()
    expect(tab.locator(".wire")).to_contain_text("../elsewhere")
    with stale(tab, "Approve"):
        shop.ok("approve", "laptops", "--deny")
    shop.reaches("laptops", "returned")
    assert shop.ok("effect", "list")["effects"] == []


def test_a_workflows_question_is_answered_and_its_run_goes_on(shop, tab):
    flow = {"name": "launch", "nodes": {"go": {"ask": "ship it?"}, "end": {"expr": "7", "after": ["go"]}}}
    shop.ok("flow", "run", "-", "--id", "first", "--queue", agent="bot", input=json.dumps(flow))
    expect(tab.locator(".question")).to_contain_text("ship it?")
    button(tab, "Approve").click()
    tab.get_by_role("link", name="Runs").click()
    tab.locator("a.row", has_text="first").click()
    expect(tab.locator(".node.good")).to_have_count(2)
    expect(tab.locator(".edge")).to_have_count(1)


def test_an_a2a_agents_question_gets_its_reply(shop, tab):
    program = [sys.executable, ROOT / "crates/accede/tests/cli/flow/a2a_agent.py"]
    with subprocess.Popen(program, cwd=shop.home, stdout=subprocess.PIPE, text=True) as agent:
        try:
            shop.environment["KEY"] = "open-sesame"
            shop.stop()
            shop.serve("--open")
            tab.goto(shop.link)
            node = {
                "a2a": {"url": agent.stdout.readline().strip(), "token": "KEY"},
                "args": "'ask'",
                "timeout": "2m",
            }
            shop.ok(
                "flow",
                "run",
                "-",
                "--id",
                "trip",
                input=json.dumps({"name": "book", "nodes": {"hotel": node}}),
            )
            expect(tab.locator(".question")).to_contain_text("which city?")
            tab.get_by_label("Your reply").fill("Lisbon")
            button(tab, "Reply").click()
            assert eventually(lambda: shop.ok("flow", "show", "trip")["output"]) == "Lisbon"
        finally:
            agent.kill()


def test_a_dispute_is_settled_either_way(shop, tab):
    def disputed(*titles):
        ids = [shop.ok("fact", "learn", "--title", title, agent="bot")["id"] for title in titles]
        shop.ok("fact", "review", "--contradicts", *ids, agent="bot")
        # Facts are not in the log, so the page would find them only at its next look.
        tab.reload()

    disputed("The cache lasts an hour", "The cache lasts a day")
    expect(tab.locator(".entry strong")).to_have_text(["The cache lasts an hour"])
    button(tab, "Retract the other").click()
    expect(tab.get_by_text("Nothing needs you")).to_be_visible()
    assert [fact["title"] for fact in shop.ok("fact", "recall")["facts"]] == ["The cache lasts an hour"]

    disputed("Builds run on Linux", "Builds run on macOS")
    button(tab, "Both hold").click()
    expect(tab.get_by_text("Nothing needs you")).to_be_visible()
    assert [fact["disputed"] for fact in shop.ok("fact", "recall")["facts"]] == [False] * 3


def test_an_effect_whose_caller_is_gone_can_be_given_up(shop, tab):
    shop.write(shop.root, {"accede.toml": POLICY + '[effects.own]\ncaller = true\napproval = "args.big"\n'})
    shop.commit()
    held = shop.ok("effect", "begin", "own", "--args", '{"big": true}', agent="bot")
    shop.ok("approve", held["unit"])
    shop.reaches(held["unit"], "committed")
    shop.ok("effect", "begin", "own", "--args", '{"big": false}', agent="bot")
    expect(tab.get_by_role("heading", name="Is own still wanted?")).to_be_visible()
    button(tab, "Give it up").click()
    expect(tab.get_by_text("Nothing needs you")).to_be_visible()
    assert shop.ok("effect", "show", held["id"])["state"] == "failed"
