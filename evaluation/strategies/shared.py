"""The baselines that write to one shared store. It is in memory, so it costs them nothing."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from evaluation.model import Change
from evaluation.stage import Stage
from evaluation.strategies.base import Refusal
from evaluation.strategies.baseline import Baseline, Files, value_files, writes
from evaluation.workload import Job


def within(path: str, resource: str) -> bool:
    return path == resource or path.startswith(f"{resource}/")


def written(change: Change) -> list[str]:
    return [edit.path for edit in change.edits] + list(value_files(change.values))


def relied_on(change: Change) -> list[str]:
    return [*change.reads, *written(change)]


class Shared(Baseline):
    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        self.files = dict(self.first_files)
        self.writers: dict[str, str] = {}
        self.store = threading.Condition()
        self.running: dict[str, Change] = {}

    def excludes(self, one: Change, other: Change) -> bool:
        """Whether jobs that mean to make these changes must take turns."""
        return False

    def staleness(self, job: Job, change: Change) -> Refusal | None:
        for edit in change.edits:
            if edit.old is not None and edit.old not in self.files[edit.path]:
                return Refusal(f"{edit.path} does not hold the text to replace")
        return None

    @contextmanager
    def admit(self, job: Job, waiting: Callable[[], None]) -> Iterator[None]:
        with self.store:
            # A job knows at no cost what it will touch, and takes all its locks at once.
            while True:
                intended = job.plan(self.view(self.files))
                if not any(self.excludes(intended, other) for other in self.running.values()):
                    break
                waiting()
                self.store.wait()
            self.running[job.name] = intended
        try:
            yield
        finally:
            with self.store:
                del self.running[job.name]
                self.store.notify_all()

    def current(self, job: Job | None) -> Files:
        with self.store:
            return dict(self.files)

    def commit(self, job: Job, change: Change) -> Refusal | None:
        with self.store:
            objection = self.objection(job, change, self.files) if self.looks_again else None
            if refusal := objection or self.staleness(job, change):
                return refusal
            new = writes(job, change, self.files)
            self.files |= new
            self.writers |= dict.fromkeys(new, job.name)
            return None


class Uncoordinated(Shared):
    looks_again = False


class Serial(Shared):
    def excludes(self, one: Change, other: Change) -> bool:
        return True


class Locks(Shared):
    """Shared locks on declared reads and exclusive ones on writes, for the whole job."""

    def excludes(self, one: Change, other: Change) -> bool:
        return any(
            within(path, resource)
            for writer, reader in ((one, other), (other, one))
            for path in written(writer)
            for resource in relied_on(reader)
        )


class Versions(Shared):
    """Commits only if nothing that the job declared or writes has changed since it looked."""

    def staleness(self, job: Job, change: Change) -> Refusal | None:
        for path, text in self.files.items():
            if text != self.seen[job.name].get(path) and any(within(path, r) for r in relied_on(change)):
                return Refusal(f"{self.writers[path]} changed {path}")
        return None
