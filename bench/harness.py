"""What the benchmarks share: the binary, a scratch world, peers, timing and tables."""

from __future__ import annotations

import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ACCEDE = Path(os.environ.get("ACCEDE_BINARY", ROOT / "target/release/accede")).absolute()
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "accede-bench"
DJANGO = "Django==5.2"

GIT_CONFIG = """\
[user]
name = Bench
email = bench@example.com
[init]
defaultBranch = main
[gc]
auto = 0
"""


class World:
    """A scratch folder with a home of its own, in which commands run as a person."""

    def __init__(self, top: Path) -> None:
        self.top = top
        (top / "home").mkdir(exist_ok=True)
        (top / "home/.gitconfig").write_text(GIT_CONFIG)
        self.environment = {
            "PATH": f"{ACCEDE.parent}:{os.environ['PATH']}",
            "HOME": str(top / "home"),
            "USER": "owner",
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "DO_NOT_TRACK": "1",
        }

    def run(self, directory: Path, *command: str | Path, check: bool = True, **variables: str) -> str:
        """Runs a command and returns its output."""
        done = subprocess.run(
            command,
            cwd=directory,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if check and done.returncode != 0:
            sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def repository(self, name: str, files: Mapping[str, str], source: Path | None = None) -> Path:
        """Makes a repository whose main has a copy of `source`, and `files`."""
        path = self.top / name
        if source:
            shutil.copytree(source, path)
        for file, text in files.items():
            (path / file).parent.mkdir(parents=True, exist_ok=True)
            (path / file).write_text(text)
        for command in (["init"], ["add", "--all"], ["commit", "-m", "First"], ["gc"]):
            self.run(path, "git", *command)
        return path


@contextmanager
def world() -> Iterator[World]:
    if not ACCEDE.exists():
        sys.exit(f"{ACCEDE} is missing: cargo build --release")
    with tempfile.TemporaryDirectory(prefix="accede-bench-") as top:
        yield World(Path(top).resolve())


def peer(*requirements: str) -> Path:
    """Installs packages in a virtual environment of their own, once, and returns its bin folder."""
    folder = CACHE / hashlib.sha256(" ".join(requirements).encode()).hexdigest()[:12]
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)
        (folder / "ready").touch()
    return folder / "bin"


def large_tree() -> Path:
    """Django's source package, unpacked once."""
    folder = CACHE / DJANGO.replace("==", "-")
    if not folder.exists():
        with tempfile.TemporaryDirectory() as download:
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", "Django"]
            subprocess.run([*pip, "--dest", download, DJANGO], check=True)
            with tarfile.open(next(Path(download).iterdir())) as archive:
                archive.extractall(CACHE, filter="data")
    return folder


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def side_by_side(rounds: int, trials: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """The median of each trial, which times itself. They take turns, so that noise hits all alike."""
    samples: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            samples[name].append(trial())
    return {name: statistics.median(values) for name, values in samples.items()}


def milliseconds(time_taken: float) -> str:
    return f"{time_taken * 1000:,.{0 if time_taken >= 0.02 else 2}f} ms"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
