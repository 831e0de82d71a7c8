import pytest
from playwright.sync_api import expect, sync_playwright

from .browser import launch
from .project import Project

PATIENCE = 60_000
expect.set_options(timeout=PATIENCE)


# Playwright keeps an event loop running, which other tests must not find.
@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def shop(tmp_path):
    project = Project(tmp_path)
    project.ok("budget", "set", "launch", "1000", "--unit", "EUR")
    project.serve("--open")
    yield project
    project.stop()
    assert project.ok("log", "--verify")["verified"]


@pytest.fixture
def visitor(browser):
    """A tab that is not logged in. A script's error, or a breach of the content policy, fails the test."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(PATIENCE)
    tab = context.new_page()
    tab.on("pageerror", faults.append)
    tab.on("console", lambda note: "Content Security" in note.text and faults.append(note.text))
    yield tab
    context.close()
    assert faults == []


@pytest.fixture
def tab(shop, visitor):
    """A tab in which the owner is logged in."""
    visitor.goto(shop.link)
    expect(visitor.get_by_text("Nothing needs you")).to_be_visible()
    return visitor
