"""What the three examples share: a shop, a scripted model, and the scenes that each framework plays.

Two buyers each look at a budget of 1,000, see enough, and order for 800. Then one buyer is killed
just after its order has left, and is resumed from the framework's own checkpoint.
"""

import asyncio
import functools
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

import accede

POLICY = """\
[agents]
may = ["effect:place-order"]

[effects.place-order]
caller = true
spends = { budget = "launch", amount = "args.amount" }
key = "args.order_id"
approval = false
timeout = "5s"
"""
BUDGET, PRICE = 1000, 800
ORDERS = Path("orders.txt")

Tool = Callable[[str, int], Awaitable[str]]
# Runs, or resumes, the named buyer with a tool for ordering, and gives its last words.
Buyer = Callable[[str, Tool], Coroutine[Any, Any, str]]

everyone_has_looked = asyncio.Barrier(1)
dies: str | None = None


async def check_budget() -> str:
    """Tells how much of the budget is left."""
    left = BUDGET - PRICE * len(orders())
    await everyone_has_looked.wait()
    return str(left)


def order(order_id: str, amount: int) -> str:
    """The action that cannot be taken back."""
    with ORDERS.open("a") as book:
        book.write(f"{order_id} {amount}\n")
    die_if("inside the tool")
    return f"ordered {order_id} for {amount}"


def orders() -> list[str]:
    return ORDERS.read_text().splitlines() if ORDERS.exists() else []


def next_move(buyer: str, results: Sequence[str]) -> tuple[str, dict[str, Any]] | str:
    """Stands in for a model: from its tools' results so far, the next tool to call, or its last words."""
    match results:
        case []:
            return "check_budget", {}
        case [left] if int(left) >= PRICE:
            return "place_order", {"order_id": f"for-{buyer}", "amount": PRICE}
        case _:
            return results[-1]


def die_if(moment: str) -> None:
    if dies == moment:
        os.kill(os.getpid(), signal.SIGKILL)


def play(buy: Buyer, tool: Tool, buyers: Sequence[str], moment: str | None) -> None:
    global dies, everyone_has_looked
    dies, everyone_has_looked = moment, asyncio.Barrier(len(buyers))

    @functools.wraps(tool)
    async def mortal_tool(order_id: str, amount: int) -> str:
        result = await tool(order_id, amount)
        die_if("before the checkpoint")
        return result

    async def one(buyer: str) -> None:
        with accede.context(agent=buyer):
            try:
                words = await buy(buyer, mortal_tool)
            except accede.OutcomeUnknown as unknown:
                words = str(unknown)
        print(f"    {buyer}: " + words.replace("\n", "\n    "), flush=True)

    async def everyone() -> None:
        await asyncio.gather(*map(one, buyers))

    asyncio.run(everyone())


def scene(title: str, buy: Buyer, tool: Tool, buyers: Sequence[str], killed: str | None = None) -> None:
    """Plays in a scratch folder, and in a process of its own, which a kill really ends."""
    print(f"{title}:", flush=True)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("accede.toml").write_text(POLICY)
        owner = {
            name: os.environ[name] for name in ("PATH", "PYTHONPATH", "ACCEDE_BINARY") if name in os.environ
        }
        set_budget = [sys.executable, "-m", "accede", "budget", "set", "launch", str(BUDGET)]
        subprocess.run(set_budget, env=owner, check=True, stdout=subprocess.DEVNULL)
        for moment in [killed, None] if killed else [None]:
            process = multiprocessing.get_context("fork").Process(
                target=play, args=(buy, tool, buyers, moment)
            )
            process.start()
            process.join()
            if process.exitcode != (-signal.SIGKILL if moment else 0):
                sys.exit(f"the buyers ended with status {process.exitcode}")
        print(f"  orders placed: {len(orders())}", flush=True)


def main(buy: Buyer, plain: Tool, guarded: Tool) -> None:
    # The scenes have a ledger of their own, whatever server this shell points at.
    os.environ.pop("ACCEDE_SERVER", None)
    for label, tool in (("without accede", plain), ("with accede", guarded)):
        scene(f"Two buyers, {label}", buy, tool, ["ana", "bo"])
        for moment in ("before the checkpoint", "inside the tool"):
            scene(f"Killed {moment} and resumed, {label}", buy, tool, ["ana"], moment)
