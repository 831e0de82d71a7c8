"""The baselines with a git worktree for each job, and a merge queue. Values and records are files too."""

from __future__ import annotations

import queue
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from evaluation.model import Change
from evaluation.stage import Stage
from evaluation.strategies.base import Refusal
from evaluation.strategies.baseline import Baseline, Files, writes
from evaluation.strategies.trees import read_tree, write_tree
from evaluation.workload import Job

Entry = tuple[Job, Change]


class Merge(Baseline):
    looks_again = False

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        self.project = stage.repository(self.first_files)
        self.git(self.project, "checkout", "--detach")
        self.adding = threading.Lock()
        self.landing = threading.Lock()
        self.waiting: queue.SimpleQueue[Entry] = queue.SimpleQueue()
        self.verdicts: dict[str, Refusal | None] = {}

    def git(self, tree: Path, *arguments: str | Path) -> None:
        self.stage.world.run(tree, "git", *arguments)

    def failure(self, *command: str) -> Refusal | None:
        """Runs a command in the queue's tree."""
        environment = self.stage.world.environment
        done = subprocess.run(command, cwd=self.project, env=environment, capture_output=True, text=True)
        return Refusal(done.stdout + done.stderr) if done.returncode else None

    def test(self) -> Refusal | None:
        return None

    def tree(self, job: Job) -> Path:
        return self.stage.world.top / job.name

    @contextmanager
    def admit(self, job: Job, waiting: Callable[[], None]) -> Iterator[None]:
        # Git fails on seeing another worktree that is half made.
        with self.adding:
            self.git(self.project, "worktree", "add", "-b", job.name, self.tree(job), "main")
        yield

    def current(self, job: Job | None) -> Files:
        tree = self.tree(job) if job else self.project
        if job is None or job.name in self.seen:
            self.git(tree, "reset", "--hard", "main")
        return read_tree(tree)

    def commit(self, job: Job, change: Change) -> Refusal | None:
        write_tree(self.tree(job), writes(job, change, self.seen[job.name]))
        self.git(self.tree(job), "add", "--all")
        self.git(self.tree(job), "commit", "--message", "Work")
        self.waiting.put((job, change))
        while job.name not in self.verdicts:
            # A short wait, so that a job whose verdict is in need not sit through the next batch.
            if self.landing.acquire(timeout=0.01):
                try:
                    if job.name not in self.verdicts:
                        self.land([self.waiting.get() for _ in range(self.waiting.qsize())])
                finally:
                    self.landing.release()
        return self.verdicts.pop(job.name)

    def land(self, batch: list[Entry]) -> None:
        """Tests the batch once, and halves it if it fails."""
        verdicts = {job.name: self.merge(job, change) for job, change in batch}
        failure = self.test() if None in verdicts.values() else None
        if failure is None:
            self.git(self.project, "update-ref", "refs/heads/main", "HEAD")
            self.verdicts.update(verdicts)
            return
        self.git(self.project, "reset", "--hard", "main")
        if len(batch) == 1:
            self.verdicts.update(dict.fromkeys(verdicts, failure))
        else:
            self.land(batch[: len(batch) // 2])
            self.land(batch[len(batch) // 2 :])

    def merge(self, job: Job, change: Change) -> Refusal | None:
        objection = self.objection(job, change, read_tree(self.project)) if self.looks_again else None
        if refusal := objection or self.failure("git", "merge", "--no-edit", job.name):
            self.git(self.project, "reset", "--hard")
        return refusal


class TestedMerge(Merge):
    looks_again = True

    def test(self) -> Refusal | None:
        return self.failure(*self.stage.test_command())
