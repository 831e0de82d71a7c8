"""One call of `accede hook`, beside `git rev-parse HEAD`. The target is 4 times that."""

from __future__ import annotations

import itertools
import json
import shutil
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from harness import ACCEDE, World, milliseconds, seconds, side_by_side, table, world

ROUNDS = 200


class Session:
    """A Claude Code session with a unit of its own."""

    def __init__(self, scratch: World, project: Path, name: str) -> None:
        self.scratch, self.name = scratch, name
        self.shell = {"CLAUDE_CODE_CHILD_SESSION": "1", "CLAUDE_CODE_SESSION_ID": name}
        self.top = Path(
            json.loads(scratch.run(project, ACCEDE, "start", name, "--json", **self.shell))["workspace"]
        )

    def time(self, command: list[str], payload: str = "", expected: str = "") -> float:
        def run() -> None:
            done = subprocess.run(
                command,
                input=payload,
                cwd=self.top,
                env=self.scratch.environment,
                capture_output=True,
                text=True,
            )
            assert expected in done.stdout and not done.stderr, done

        return seconds(run)

    def hook(self, event: str, expected: str, **fields: object) -> float:
        payload = {"session_id": self.name, "cwd": str(self.top), "hook_event_name": event, **fields}
        return self.time([str(ACCEDE), "hook", "claude"], json.dumps(payload), expected)

    def tool(self, event: str, tool: str, path: Path, expected: str = "{}") -> float:
        response = {"content": "A line of the file.\n" * 1000}
        return self.hook(
            event, expected, tool_name=tool, tool_input={"file_path": str(path)}, tool_response=response
        )

    def land(self) -> None:
        (self.top / f"{self.name}.txt").write_text("new\n")
        self.scratch.run(self.top, ACCEDE, "submit", "--commit", "Add a file", "--wait", **self.shell)


def measure(units: int, files: int) -> Mapping[str, float]:
    """Each unit has read `files` files and edited a tenth as many, and the trunk has moved since it began."""
    git = [shutil.which("git") or "git", "rev-parse", "HEAD"]
    with world() as scratch:
        shared = {f"src/part{number % 20}/module_{number}.py": "" for number in range(files)}
        project = scratch.repository("shop", {"accede.toml": "[review]\nrequired = 0\n", **shared})
        us, *others = (Session(scratch, project, f"unit-{number}") for number in range(units))
        for session in (us, *others):
            added = "".join(
                f"*** Add File: src/{session.name}/new_{number}.py\n" for number in range(files // 10)
            )
            for tool, command in (("Bash", "cat " + " ".join(shared)), ("apply_patch", added)):
                session.hook("PostToolUse", "{}", tool_name=tool, tool_input={"command": command})
        Session(scratch, project, "landed").land()

        new_files = (us.top / f"src/fresh_{number}.py" for number in itertools.count())
        trials: dict[str, Callable[[], float]] = {
            "`git rev-parse HEAD`": lambda: us.time(git),
            "before an edit": lambda: us.tool("PreToolUse", "Edit", us.top / "a.py"),
            "before an edit, refused": lambda: us.tool("PreToolUse", "Edit", others[0].top / "a.py", "deny"),
            "after reading a new file": lambda: us.tool("PostToolUse", "Read", next(new_files)),
            "after an edit": lambda: us.tool("PostToolUse", "Edit", next(new_files)),
            "start-up": lambda: us.hook("SessionStart", "workspace of", source="resume"),
        }
        medians = side_by_side(ROUNDS, trials)

        landings = (Session(scratch, project, f"later-{number}") for number in itertools.count())

        def after_landing() -> float:
            next(landings).land()
            return us.tool("PostToolUse", "Read", us.top / "a.py")

        return medians | side_by_side(9, {"the first call after a landing": after_landing})


def main() -> None:
    columns = {"2 units, 20 files read": measure(2, 20), "20 units, 500 files read": measure(20, 500)}

    def cell(medians: Mapping[str, float], call: str) -> str:
        return f"{milliseconds(medians[call])} ({medians[call] / medians['`git rev-parse HEAD`']:.1f} times)"

    calls = next(iter(columns.values()))
    table(
        ["call", *columns], ([call, *(cell(medians, call) for medians in columns.values())] for call in calls)
    )


if __name__ == "__main__":
    main()
