"""How long each view of the page takes to load and draw in Chromium, on a large project."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from harness import ACCEDE, ROOT, World, milliseconds, table, world

sys.path.extend([str(ROOT / "python"), str(ROOT / "python/tests")])
from page.browser import launch

import accede

CHARGES, HELD, WORKSPACES, ROUNDS = 10_000, 2_000, 50, 7

POLICY = """\
[agents]
may = ["modify:**", "spend:launch", "effect:order"]
[effects.order]
run = "true"
spends = { budget = "launch", amount = "args.amount" }
"""

VIEWS = {
    "inbox": ".reading .wire",
    "queue": ".row",
    "units": ".row",
    "units?tab=past&skip=5000": ".row",
    "units?tab=past&q=agent-7": ".row",
    "units?tab=clashes": ".knot",
    "budgets": ".chart",
    "log": ".row",
    "log?until=1000": ".row",
}

# From the change of address to the frame that shows the view.
TIME = """async ([view, selector]) => {
    const frame = () => new Promise(requestAnimationFrame);
    location.hash = "#/nowhere";
    while (!document.body.textContent.includes("no such view")) await frame();
    const started = performance.now();
    location.hash = `#/${view}`;
    while (!document.querySelector(selector)) await frame();
    await frame();
    return (performance.now() - started) / 1000;
}"""


def fill(scratch: World, project: Path) -> None:
    scratch.run(project, ACCEDE, "budget", "set", "launch", "100000")
    os.environ.clear()
    os.environ.update(scratch.environment, ACCEDE_BINARY=str(ACCEDE))
    os.chdir(project)
    for number in range(CHARGES):
        with accede.context(agent=f"agent-{number % 8}"):
            accede.call("budget charge", name="launch", amount=5, key=str(number))
    for number in range(WORKSPACES):
        workspace = Path(accede.call("start", name=f"work-{number}")["workspace"])
        (workspace / f"part-{number // 2}.txt").write_text(f"{number}\n")
    for number in range(HELD):
        order = {"effect": "order", "args": {"amount": 10, "number": number}}
        accede.call("submit", manifest={"work_unit": f"order-{number}", "proposed_effects": [order]})
    accede.close()
    scratch.run(project, ACCEDE, "land", check=False)


def main() -> None:
    with world() as scratch, sync_playwright() as playwright:
        tab = launch(playwright).new_page()
        project = scratch.repository("shop", {"accede.toml": POLICY})
        fill(scratch, project)
        token = scratch.run(project, ACCEDE, "token", "issue", "owner", "--person")
        entries = json.loads(scratch.run(project, ACCEDE, "log", "--json"))["entries"][-1]["number"]
        print(f"{CHARGES:,} past units, {HELD:,} held, {WORKSPACES} at work, {entries:,} entries\n")
        command = [str(ACCEDE), "serve", "--json", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(
            command, cwd=project, env=scratch.environment, stdout=subprocess.PIPE
        ) as server:
            try:
                assert server.stdout
                tab.goto(json.loads(server.stdout.readline())["url"])
                tab.get_by_label("Your token").fill(token.strip())
                tab.keyboard.press("Enter")
                tab.wait_for_selector(".entry")
                times = {
                    view[0]: [tab.evaluate(TIME, list(view)) for _ in range(ROUNDS)] for view in VIEWS.items()
                }
            finally:
                server.terminate()
        table(
            ["view", "median"],
            [(f"`{view}`", milliseconds(statistics.median(times[view]))) for view in VIEWS],
        )


if __name__ == "__main__":
    main()
