"""One trial's surroundings: its workload, scratch folder, receiver and person."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path

from bench.harness import World
from evaluation.model import Lengths
from evaluation.person import Person
from evaluation.receiver import Receiver
from evaluation.workload import Workload

SUITE = Path(__file__).with_name("suite.py")


@dataclass(frozen=True)
class Stage:
    workload: Workload
    lengths: Lengths
    world: World
    receiver: Receiver
    person: Person

    def repository(self, files: dict[str, str]) -> Path:
        return self.world.repository("project", files | {"ci/test.py": SUITE.read_text()})

    def test_length(self) -> float:
        """With no code there are only rules to test, which take no time."""
        return self.lengths.tests if self.workload.family.code else 0

    def test_command(self) -> list[str]:
        return [sys.executable, "-ISB", "ci/test.py", str(self.test_length()), str(self.world.top / "tests")]

    def test_runs(self) -> list[tuple[float, float]]:
        """When each run of the full tests began and ended."""
        times = self.world.top / "tests"
        lines = times.read_text().splitlines() if times.exists() else []
        return [(float(start), float(end)) for start, end in map(str.split, lines)]
