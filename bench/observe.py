"""What `accede observe` adds to a real build, beside `strace -f --seccomp-bpf` on the same calls."""

from __future__ import annotations

import sys
from functools import partial

from harness import large_tree, milliseconds, seconds, side_by_side, table, world

CALLS = "open,openat,openat2,creat,execve,execveat,connect,sendto,truncate,/^(unlink|rename|link|symlink)"


def main() -> None:
    with world() as scratch:
        project = scratch.repository("shop", {".gitignore": "__pycache__\n"}, large_tree() / "django")
        scratch.run(project, "accede", "start", "build")
        workspace = scratch.top / "shop.work/build"
        build = [sys.executable, "-m", "compileall", "-q", "-f", "."]
        commands = {
            "alone": build,
            "accede observe": ["accede", "observe", "--", *build],
            "strace": ["strace", "-f", "--seccomp-bpf", "-o", "/dev/null", "-e", f"trace={CALLS}", *build],
        }
        trials = {
            name: partial(seconds, partial(scratch.run, workspace, *command))
            for name, command in commands.items()
        }
        times = side_by_side(7, trials)
    rows = [(name, milliseconds(time), milliseconds(time - times["alone"])) for name, time in times.items()]
    table(["byte-compiling Django", "median", "added"], rows)


if __name__ == "__main__":
    main()
