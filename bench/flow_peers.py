"""The peers' side of bench/flow.py: `flow_peers.py PEER (chain | join) SIZE RUNS`, in a scratch folder."""

import json
import os
import sys
import time
import uuid
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

Run = Callable[[], object]


def langgraph(shape: str, names: list[str]) -> Run:
    import sqlite3

    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, StateGraph

    graph = StateGraph(dict)
    for name in names:
        graph.add_node(name, lambda _: None)
    if shape == "chain":
        for earlier, later in pairwise([START, *names]):
            graph.add_edge(earlier, later)
    else:
        graph.add_node("all", lambda _: None)
        for name in names:
            graph.add_edge(START, name)
        graph.add_edge(names, "all")
    app = graph.compile(checkpointer=SqliteSaver(sqlite3.connect("langgraph.db", check_same_thread=False)))

    def run() -> object:
        config = {"configurable": {"thread_id": uuid.uuid4().hex}, "recursion_limit": len(names) + 10}
        return app.invoke({}, config, durability="sync")

    return run


def dbos(shape: str, names: list[str]) -> Run:
    import asyncio
    import sqlite3

    from dbos import DBOS

    sqlite3.connect("dbos.db").execute("PRAGMA journal_mode = WAL").connection.close()
    DBOS(config={"name": "bench", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR"})

    @DBOS.step()
    def step() -> int:
        return 1

    @DBOS.step()
    async def branch() -> int:
        return 1

    @DBOS.workflow()
    def chain() -> int:
        return sum(step() for _ in names)

    @DBOS.workflow()
    async def join() -> int:
        return sum(await asyncio.gather(*(branch() for _ in names)))

    DBOS.launch()
    loop = asyncio.new_event_loop()
    return chain if shape == "chain" else lambda: loop.run_until_complete(join())


def adk(shape: str, names: list[str]) -> Run:
    import asyncio

    from google.adk import Runner, Workflow
    from google.adk.apps import App, ResumabilityConfig
    from google.adk.sessions.sqlite_session_service import SqliteSessionService
    from google.adk.workflow import FunctionNode, JoinNode
    from google.genai import types

    nodes = tuple(FunctionNode(name=name, func=lambda: 1) for name in names)
    edges: Any = [("START", *nodes) if shape == "chain" else ("START", nodes, JoinNode(name="all"))]
    resumable = ResumabilityConfig(is_resumable=True)
    app = App(name="bench", root_agent=Workflow(name="bench", edges=edges), resumability_config=resumable)
    sessions = SqliteSessionService("adk.db")
    runner, message = Runner(app=app, session_service=sessions), types.UserContent("go")

    async def run() -> None:
        session = await sessions.create_session(app_name="bench", user_id="user")
        async for _ in runner.run_async(user_id="user", session_id=session.id, new_message=message):
            pass

    loop = asyncio.new_event_loop()
    return lambda: loop.run_until_complete(run())


def main(peer: str, shape: str, size: str, runs: str) -> None:
    build = {"LangGraph": langgraph, "DBOS": dbos, "ADK": adk}[peer]
    run, seconds = build(shape, [f"n{index}" for index in range(int(size))]), []
    for _ in range(int(runs)):
        started = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - started)
    print(json.dumps({"seconds": seconds, "status": Path("/proc/self/status").read_text()}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
    # The peers' time to shut down is no part of any figure.
    os._exit(0)
