"""Threads, tasks, cancellation, fork, and the loss of either process."""

import asyncio
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import spent, states

import accede
from accede import _connection

pytestmark = pytest.mark.usefixtures("project")


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_threads_never_overspend(place_order, orders):
    def buy(number):
        try:
            return place_order(f"order-{number}", 300)
        except accede.Refused:
            return None

    with ThreadPoolExecutor(16) as pool:
        receipts = [receipt for receipt in pool.map(buy, range(16)) if receipt]
    assert (len(receipts), len(orders), spent()) == (3, 3, "900")


def test_tasks_that_repeat_one_call_run_it_once_and_leave_the_loop_free():
    runs = []

    @accede.effect("note")
    async def note(text):
        runs.append(text)
        await asyncio.sleep(0.05)
        return len(runs)

    async def main():
        return await asyncio.gather(*(note("hi") for _ in range(50)))

    assert asyncio.run(main()) == [1] * 50


def test_cancelling_a_function_that_has_begun_leaves_it_unknown():
    async def main():
        begun = asyncio.Event()

        @accede.effect("note")
        async def note():
            begun.set()
            await asyncio.Event().wait()

        task = asyncio.create_task(note())
        await begun.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert states() == ["unknown"]


def test_cancelling_a_call_that_waits_for_its_turn_gives_the_money_back():
    async def main():
        begun, release = asyncio.Event(), asyncio.Event()

        @accede.effect("place-order")
        async def place_order(order_id, amount):
            assert order_id == "first"
            begun.set()
            await release.wait()

        first = asyncio.create_task(place_order("first", 100))
        await begun.wait()
        second = asyncio.create_task(place_order("second", 200))
        await asyncio.to_thread(eventually, lambda: spent() == "300")
        second.cancel()
        release.set()
        await first

    asyncio.run(main())
    eventually(lambda: sorted(states()) == ["done", "failed"])
    assert spent() == "100"


def test_forked_processes_have_connections_of_their_own(place_order, project):
    def buy(number):
        try:
            place_order(f"order-{number}", 300)
        except accede.Refused:
            sys.exit(7)

    children = [multiprocessing.get_context("fork").Process(target=buy, args=(n,)) for n in range(6)]
    with _connection._lock:
        for child in children:
            child.start()
    for child in children:
        child.join()
    assert sorted(child.exitcode for child in children) == [0, 0, 0, 7, 7, 7]
    assert spent() == "900"


def test_a_result_is_recorded_even_if_accede_died_while_the_function_ran():
    @accede.effect("note")
    def note():
        os.kill(_connection._current.process.pid, signal.SIGKILL)
        return "noted"

    assert note() == note() == "noted"
    assert states() == ["done"]


def test_a_function_may_change_the_working_directory(project, tmp_path_factory):
    accede.effect("note")(lambda: os.chdir(tmp_path_factory.mktemp("elsewhere")))()
    os.chdir(project)
    assert states() == ["done"]


def test_ctrl_c_is_recorded_before_the_program_ends():
    # A test run that was started in the background passes on an ignored Ctrl-C; a terminal does not.
    script = (
        "import accede, os, signal, time\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "accede.effect('note')(lambda: (os.killpg(0, 2), time.sleep(60)))()"
    )
    ended = subprocess.run(
        [sys.executable, "-c", script], start_new_session=True, capture_output=True, check=False
    )
    assert ended.stderr.endswith(b"KeyboardInterrupt\n")
    [effect] = accede.call("effect list")["effects"]
    assert (effect["state"], effect["reason"]) == ("unknown", "KeyboardInterrupt")


def test_a_missing_program_is_named(monkeypatch):
    accede.close()
    with monkeypatch.context() as patch:
        patch.setenv("ACCEDE_BINARY", "no-such-program")
        with pytest.raises(accede.Error, match="could not start no-such-program"):
            spent()
