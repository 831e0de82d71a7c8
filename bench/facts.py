"""Writing and searching facts through MCP, beside mem0 and basic-memory. Needs Python 3.12 or later.

    python3 bench/facts.py [--fill-only]

Filling the stores takes some minutes, so they are kept in the cache until a run has used them.
"""

from __future__ import annotations

import json
import random
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harness import (
    ACCEDE,
    CACHE,
    ROOT,
    World,
    large_tree,
    milliseconds,
    peer,
    seconds,
    side_by_side,
    table,
)

SMALL, LARGE, ROUNDS = 1000, 100_000, 40
STORES = CACHE / "fact-stores"
QUIET = {
    "MEM0_TELEMETRY": "False",
    "BASIC_MEMORY_NO_PROMOS": "1",
    "BASIC_MEMORY_AUTO_UPDATE": "false",
    "BASIC_MEMORY_FORCE_LOCAL": "true",
    "BASIC_MEMORY_SEMANTIC_SEARCH_ENABLED": "false",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
}

Note = tuple[str, str]
Call = Callable[[str, dict[str, Any]], str]


@dataclass
class Store:
    write: Callable[[Note], str]
    search: Callable[[str], str]


Start = Callable[[World, Sequence[Note]], AbstractContextManager[Store]]


def notes(count: int) -> list[Note]:
    """Real prose, so that words are as common as they really are: two sentences of Django's manual each."""
    text = " ".join(file.read_text() for file in sorted((large_tree() / "docs").rglob("*.txt")))
    sentences = {
        " ".join(re.findall(r"[A-Za-z0-9]+", found)) for found in re.findall(r"[A-Z][^.:>]+\.\s", text)
    }
    usable = sorted(
        sentence for sentence in sentences if 8 <= sentence.count(" ") < 25 and len(sentence) < 160
    )
    chance = random.Random(1)
    chance.shuffle(usable)
    return [(usable[number % len(usable)], chance.choice(usable) + ".") for number in range(count)]


@contextmanager
def mcp(world: World, directory: Path, *command: str | Path) -> Iterator[Call]:
    """One bare client for all, so that no client library's time hides the servers'."""
    pipe, environment = subprocess.PIPE, world.environment | QUIET
    with (
        (world.top / "stderr").open("w") as log,
        subprocess.Popen(
            command, cwd=directory, env=environment, stdin=pipe, stdout=pipe, stderr=log
        ) as server,
    ):
        requests, replies, numbers = (
            server.stdin,
            server.stdout,
            iter(range(sys.maxsize)),
        )
        assert requests and replies

        def send(message: dict[str, Any]) -> str:
            requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            requests.flush()
            while "id" in message:
                line = replies.readline().decode()
                reply = json.loads(line or "{}")
                if "method" not in reply:
                    if "result" not in reply or reply["result"].get("isError"):
                        sys.exit(f"{message} failed: {line}{(world.top / 'stderr').read_text()}")
                    return line
            return ""

        hello = {
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"},
        }
        send({"id": next(numbers), "method": "initialize", "params": hello})
        send({"method": "notifications/initialized"})
        yield lambda tool, arguments: send(
            {
                "id": next(numbers),
                "method": "tools/call",
                "params": {"name": tool, "arguments": arguments},
            }
        )


def save(folder: Path, known: Sequence[Note]) -> None:
    folder.mkdir(parents=True)
    for number, (title, body) in enumerate(known):
        (folder / f"{number}.md").write_text(f"---\ntitle: {title}\n---\n{body}\n")


def model() -> Path:
    return Path(subprocess.check_output([ROOT / ".ci/model", "onnx/model.onnx"], text=True).strip())


@contextmanager
def accede(world: World, missing: Sequence[Note], embed: bool = False) -> Iterator[Store]:
    project = world.top / "project"
    if missing:
        world.repository("project", {"README.md": ""})
        save(world.top / "notes", missing)
        print(
            f"import of {len(missing):,}:",
            milliseconds(seconds(lambda: world.run(project, ACCEDE, "fact", "import", "../notes"))),
        )
        shutil.rmtree(world.top / "notes")
        if embed:
            world.run(project, ACCEDE, "fact", "embed", "--from", model())
    with mcp(world, project, ACCEDE, "mcp") as call:
        yield Store(
            lambda note: call("fact_learn", {"title": note[0], "body": note[1]}),
            lambda query: call("fact_recall", {"query": query}),
        )


@contextmanager
def mem0(world: World, missing: Sequence[Note]) -> Iterator[Store]:
    python = peer("mem0ai==2.2.1", "onnxruntime", "tokenizers<1") / "python"
    with mcp(world, world.top, python, ROOT / "bench/facts_mem0.py", model(), world.top) as call:
        store = Store(
            lambda note: call("add", {"text": "\n".join(note)}),
            lambda query: call("search", {"query": query}),
        )
        for note in missing:
            store.write(note)
        yield store


@contextmanager
def basic_memory(world: World, missing: Sequence[Note]) -> Iterator[Store]:
    program = peer("basic-memory==0.24.1") / "basic-memory"
    if missing:
        save(world.top / "home/basic-memory/notes", missing)
        # On a busy machine it gives up on a few files, and takes them in when its server starts.
        world.run(world.top, program, "reindex", check=False, **QUIET)
    with mcp(world, world.top, program, "mcp") as call:
        yield Store(
            lambda note: call("write_note", {"title": note[0], "content": note[1], "directory": "new"}),
            lambda query: call("search_notes", {"query": query, "search_type": "text"}),
        )


def trials(
    store: Store, known: Sequence[Note], new: Sequence[Note], found: list[bool]
) -> list[Callable[[], float]]:
    """A write is a new note. A search is five words of a known title, which should come back."""
    to_write, to_find = iter(new), iter(known[:: len(known) // (ROUNDS + 1)])

    def write() -> float:
        return seconds(partial(store.write, next(to_write)))

    def search() -> float:
        title, replies = next(to_find)[0], []
        taken = seconds(lambda: replies.append(store.search(" ".join(title.split()[1:6]))))
        found.append(title in replies[0])
        return taken

    return [write, search]


def main() -> None:
    everything = notes(LARGE)
    new = notes(SMALL + ROUNDS + 1)[SMALL:]
    new = [(title, body + " This is new.") for title, body in new]
    plans: dict[str, tuple[Start, int]] = {
        "accede, full text": (accede, SMALL),
        "accede, with embeddings": (partial(accede, embed=True), SMALL),
        "mem0": (mem0, SMALL),
        "basic-memory": (basic_memory, SMALL),
        "accede, full text, large": (accede, LARGE),
    }
    found: dict[str, list[bool]] = {name: [] for name in plans}
    writes, searches = {}, {}
    with ExitStack() as stack:
        for name, (start, count) in plans.items():
            top = STORES / re.sub(r"\W+", "-", name)
            is_full = (top / "full").exists()
            if not is_full:
                shutil.rmtree(top, ignore_errors=True)
            top.mkdir(parents=True, exist_ok=True)
            store = stack.enter_context(start(World(top), [] if is_full else everything[:count]))
            (top / "full").touch()
            writes[name], searches[name] = trials(store, everything[:count], new, found[name])
        if "--fill-only" in sys.argv:
            return
        for mark in STORES.glob("*/full"):
            mark.unlink()
        side_by_side(1, searches)
        side_by_side(1, writes)
        # basic-memory looks through its files in the background when it starts.
        time.sleep(10)
        search, write = side_by_side(ROUNDS, searches), side_by_side(ROUNDS, writes)
    table(
        ["store", "facts", "write", "search", "found"],
        (
            [
                name,
                f"{count:,}",
                milliseconds(write[name]),
                milliseconds(search[name]),
                f"{sum(found[name])} of {len(found[name])}",
            ]
            for name, (_, count) in plans.items()
        ),
    )
    text, embedded, first, second, large = plans
    table(
        ["time of", "over that of", "write", "search"],
        (
            [
                one,
                other,
                f"{write[one] / write[other]:.1f}",
                f"{search[one] / search[other]:.1f}",
            ]
            for one, other in [
                (first, text),
                (second, text),
                (first, embedded),
                (large, text),
            ]
        ),
    )


if __name__ == "__main__":
    main()
