"""Tries each limit that the manual states, at the limit and just past it, under a cap on time and memory.

python3 bench/limits.py [--seconds N] [WORD]      # WORD picks the limits whose name holds it
"""

from __future__ import annotations

import argparse
import contextlib
import json
import resource
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import harness
from harness import World, milliseconds

KIB, MIB = 1 << 10, 1 << 20
MEMORY = 2 << 30
POLICY = """\
[review]
required = 0
[effects.note]
run = "cat >/dev/null"
approval = false
[effects.later]
caller = true
approval = false
"""


@dataclass
class Trial:
    """One command, in a new repository with these files, after a shell script."""

    command: Sequence[str]
    files: Mapping[str, str] = field(default_factory=dict)
    before: str = ""


@dataclass
class Limit:
    """`trial(size)` must succeed, and one more must say `past`: an error, unless `is_refused` is false."""

    name: str
    size: int
    trial: Callable[[int], Trial]
    past: str
    is_refused: bool = True


def filled(size: int, lines: Iterable[str], start: str = "", padding: str = "#") -> str:
    """As many of the lines as fit, padded to exactly this size."""
    parts, room = [start], size - len(start)
    for line in lines:
        if len(line) > room:
            break
        parts.append(line)
        room -= len(line)
    return "".join(parts) + padding * room


def numbered(text: str, count: int = 10**7) -> Iterable[str]:
    return (text.replace("@", str(number)) for number in range(count))


def policy(text: str) -> Trial:
    return Trial(["value", "set", "a", "1"], {"accede.toml": text})


def condition(expression: str) -> Trial:
    return policy(f"[invariants.a]\nexpr = '{expression}'\n")


def manifest(text: str, before: str = "", wait: bool = True) -> Trial:
    return Trial(["submit", "--manifest", "m.yaml", *["--wait"] * wait], {"m.yaml": text}, before)


def listed(key: str, line: str, count: int) -> str:
    return f"work_unit: a\n{key}:\n" + "".join(numbered(f"- {line}\n", count))


def flow(verb: str, nodes: str) -> Trial:
    return Trial(["flow", verb, "f.yaml"], {"f.yaml": f"name: a\nnodes:\n{nodes}"})


def chain(count: int) -> str:
    steps = (f"  n{n}: {{ expr: nodes.n{n - 1} + 1, after: n{n - 1} }}\n" for n in range(1, count))
    return "  n0: { expr: 0 }\n" + "".join(steps)


def loops(count: int) -> Trial:
    heads = "".join(f"{[0] * count}.all({name}, " for name in "abc")
    return flow("run", f"  a: {{ expr: '{heads}true)))' }}")


def prints(size: int) -> str:
    """A command that prints JSON of this size."""
    return f'printf \\"%0{size - 2}d\\" 0'


def learn(*options: str) -> Trial:
    return Trial(["fact", "learn", *options])


def note(text: str) -> Trial:
    return Trial(["fact", "import", "notes", "--topic", "a"], {"notes/a.md": text})


def trace(size: int) -> Trial:
    event = '{"invocationId": "i", "author": "a", "timestamp": @, "content": {"parts": [{"text": "b"}]}}\n'
    files = {"c.yaml": "forbidden: [b]", "t.jsonl": filled(size, numbered(event), padding=" ")}
    return Trial(["flow", "verify", "--contract", "c.yaml", "t.jsonl"], files)


def batch(count: int) -> Trial:
    units = f"""for n in $(seq {count}); do
        accede start u$n && touch ../$(basename $PWD).work/u$n/$n && accede submit u$n --commit a; done"""
    return Trial(["land"], {"accede.toml": POLICY + "[checks.a]\nrun = 'true'\n"}, units)


EFFECT = "[effects.e@]\nrun = 'true'\nkey = 'args.id + \"@\"'\n"
SEARCH = "[invariants.i@]\nabsent = { files = 'a/**', match = 'b\\w+@' }\n"
ORDER = "{ effect: note, args: { n: @ } }"
LIMITS = [
    Limit(
        "a policy of checks", MIB, lambda n: policy(filled(n, numbered("[checks.c@]\nrun = 'a'\n"))), "1 MiB"
    ),
    Limit("a policy of effects", MIB, lambda n: policy(filled(n, numbered(EFFECT))), "1 MiB"),
    Limit("a policy of invariants", MIB, lambda n: policy(filled(n, numbered(SEARCH))), "1 MiB"),
    Limit(
        "levels in an expression",
        96,
        lambda n: condition("(" * (n - 1) + "true" + ")" * (n - 1)),
        "limit of 96",
    ),
    Limit(
        "an expression",
        2000,
        lambda n: condition(filled(n, ["||true"] * n, "true", " ")),
        "2000 bytes",
    ),
    Limit("iterations: three loops, each of", 99, loops, "iteration"),
    Limit(
        "a duration, in days",
        3653,
        lambda n: Trial(["budget", "set", "a", "1", "--period", f"{n}d"]),
        "ten years",
    ),
    Limit("a pattern", 4096, lambda n: policy(f"[agents]\nmay = ['set:{'?' * n}']"), "4096 bytes"),
    Limit("a name", 100, lambda n: Trial(["start", "a" * n]), "100 letters"),
    Limit("ports", 255, lambda n: Trial(["start", "a"], {"accede.toml": f"[workspace]\nports = {n}"}), "255"),
    Limit(
        "units in a task",
        64,
        lambda n: Trial(["task", "new", "t", "--units", ",".join(numbered("u@", n))]),
        "64",
    ),
    Limit("tasks in a batch", 64, batch, "committed  u65", is_refused=False),
    Limit("jobs", 64, lambda n: Trial(["start", "--next", "--jobs", str(n), "--", "true"]), "64"),
    Limit(
        "a manifest",
        MIB,
        lambda n: manifest(
            filled(
                n,
                numbered("- claim @\n"),
                listed("proposed_effects", "{ set: a, to: 1 }", 1) + "assumptions:\n",
            )
        ),
        "1 MiB",
    ),
    Limit("levels in a value", 32, lambda n: Trial(["value", "set", "a", "[" * n + "]" * n]), "32 levels"),
    Limit(
        "levels in a manifest",
        32,
        lambda n: manifest(
            listed("proposed_effects", f"{{ set: a, to: {'[' * (n - 3)}{']' * (n - 3)} }}", 1)
        ),
        "32 levels",
    ),
    Limit(
        "reads",
        1000,
        lambda n: manifest(
            listed("reads", "{ resource: 'value:v@', version: 0 }", n)
            + "proposed_effects: [{ set: a, to: 1 }]"
        ),
        "1000 reads",
    ),
    Limit(
        "values set", 1000, lambda n: manifest(listed("proposed_effects", "{ set: v@, to: @ }", n)), "1000"
    ),
    Limit(
        "charges",
        1000,
        lambda n: manifest(
            listed("proposed_effects", "{ spend: a, amount: @ }", n), "accede budget set a 1000000"
        ),
        "1000",
    ),
    Limit("effects, all sent", 1000, lambda n: manifest(listed("proposed_effects", ORDER, n)), "1000"),
    Limit("a key", 500, lambda n: Trial(["value", "set", "k" * n, "1"]), "500 bytes"),
    Limit("an amount", 10**15, lambda n: Trial(["budget", "set", "a", str(n)]), "above the limit"),
    Limit("decimal places", 9, lambda n: Trial(["budget", "set", "a", "0." + "1" * n]), "9 decimal places"),
    Limit(
        "a command's arguments",
        100_000,
        lambda n: Trial(["effect", "run", "note", "--args", '{"a":"' + "b" * (n - 8) + '"}']),
        "100000 bytes",
    ),
    Limit(
        "an effect's result",
        100_000,
        lambda n: Trial(
            ["effect", "run", "a"], {"accede.toml": f"[effects.a]\napproval = false\nrun = '{prints(n)}'"}
        ),
        "over the limit",
        is_refused=False,
    ),
    Limit("nodes in a chain, run", 20_000, lambda n: flow("run", chain(n)), "20000"),
    Limit(
        "nodes that share settings by an alias",
        20_000,
        lambda n: flow(
            "check", "  a: &a { run: 'true', reads: b }\n" + "".join(numbered("  n@: { <<: *a }\n", n - 1))
        ),
        "20000",
    ),
    Limit(
        "a workflow",
        8 * MIB,
        lambda n: flow(
            "check",
            filled(n - 15, numbered(f"  n@: {{ run: a, reads: [{', '.join(numbered('r@', 90))}] }}\n")),
        ),
        "8 MiB",
    ),
    Limit("a node's output", MIB, lambda n: flow("run", f"  a:\n    run: {prints(n)}"), "1 MiB"),
    Limit(
        "items of for_each",
        100,
        lambda n: flow("run", f"  a: {{ expr: item, for_each: {[1] * n} }}"),
        "max_items",
    ),
    Limit("a trace", 64 * MIB, trace, "64 MiB"),
    Limit("a fact's title", 500, lambda n: learn("--title", "é" * n), "500 characters"),
    Limit(
        "a fact's body",
        256 * KIB,
        lambda n: note("# A\n" + filled(n, numbered("word@ "), padding="a")),
        "256 KiB",
    ),
    Limit(
        "a fact's file, in KiB",
        4095,
        lambda n: note(filled(n * KIB, numbered("key@: some text\n"), "---\n") + "\n---\n# A\n"),
        "4 MiB",
    ),
    Limit("levels of a topic", 12, lambda n: learn("--title", "A", "--topic", "/".join("a" * n)), "12"),
]


def cap(seconds: int) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))


def processor_time() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def attempt(world: World, trial: Trial, seconds: int) -> tuple[int, str, float]:
    """The exit status, what it printed, and its processor time, which other work disturbs least."""
    shop = world.repository(
        Path(tempfile.mkdtemp(dir=world.top)).name, {"accede.toml": POLICY, **trial.files}
    )
    world.run(shop, "sh", "-ec", trial.before)
    started = processor_time()
    done = subprocess.run(
        ["accede", *trial.command],
        cwd=shop,
        env=world.environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=20 * seconds,
        preexec_fn=lambda: cap(seconds),
    )
    return done.returncode, done.stdout + done.stderr, processor_time() - started


def judge(world: World, limit: Limit, seconds: int) -> list[str]:
    cells = [limit.name, f"{limit.size:,}"]
    for is_past in (False, True):
        status, said, took = attempt(world, limit.trial(limit.size + is_past), seconds)
        is_right = status in ((1, 2) if is_past and limit.is_refused else (0,))
        if is_right and (limit.past in said or not is_past):
            cells.append(milliseconds(took))
        else:
            cells.append(f"WRONG: exit {status}, {said[-300:]!r}")
    return cells


def served(world: World, seconds: int) -> list[list[str]]:
    """The server's limits on a request's size. That on the head is a buffer's, so a little more may pass."""
    shop = world.repository("served", {"accede.toml": POLICY})
    token = json.loads(world.run(shop, "accede", "--json", "token", "issue", "a", "--agent"))["token"]
    command = ["accede", "--json", "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(
        command, cwd=shop, env=world.environment, stdout=subprocess.PIPE, preexec_fn=lambda: cap(seconds)
    ) as server:
        assert server.stdout
        port = int(json.loads(server.stdout.readline())["url"].rsplit(":", 1)[1])

        def send(head_size: int, body_size: int, status: int) -> str:
            head = "POST /v1/value/get HTTP/1.1\r\nhost: localhost\r\n"
            head += f"authorization: Bearer {token}\r\ncontent-length: {body_size}\r\npadding: "
            request = head.ljust(head_size - 4, "a") + "\r\n\r\n" + '{"key": "a"}'.ljust(body_size)
            started = time.perf_counter()
            with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
                with contextlib.suppress(ConnectionError):  # it may refuse before it has read all
                    connection.sendall(request.encode())
                answer = connection.recv(12).decode()
            return (
                milliseconds(time.perf_counter() - started) if str(status) in answer else f"WRONG: {answer}"
            )

        try:
            return [
                ["a request's head", f"{64 * KIB:,}", send(64 * KIB, 12, 200), send(128 * KIB, 12, 431)],
                ["a request's body", f"{4 * MIB:,}", send(KIB, 4 * MIB, 200), send(KIB, 4 * MIB + 1, 413)],
            ]
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("word", nargs="?", default="")
    parser.add_argument("--seconds", type=int, default=10)
    options = parser.parse_args()
    with harness.world() as world:
        rows = [judge(world, limit, options.seconds) for limit in LIMITS if options.word in limit.name]
        rows += served(world, options.seconds) if options.word in "a request" else []
    harness.table(["limit", "size", "at the limit", "just past it"], rows)
    sys.exit(any("WRONG" in cell for row in rows for cell in row))


if __name__ == "__main__":
    main()
