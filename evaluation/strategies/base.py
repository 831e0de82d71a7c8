"""What a worker needs from a way of coordinating."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from evaluation.model import Change, View
from evaluation.oracle.outcome import Outcome
from evaluation.workload import Job


@dataclass(frozen=True)
class Refusal:
    """`text` is all that the worker is told. After a final refusal, no repair can help."""

    text: str
    final: bool = False


class Strategy(ABC):
    @abstractmethod
    def admit(self, job: Job, waiting: Callable[[], None]) -> AbstractContextManager[None]:
        """Holds whatever the job needs while it runs. Calls `waiting` before it waits for another job."""

    @abstractmethod
    def look(self, job: Job) -> View:
        """The current state, without the job's earlier attempt."""

    @abstractmethod
    def propose(self, job: Job, change: Change) -> Refusal | None:
        """Returns once the change is refused, or is made and its effects are sent."""

    @abstractmethod
    def revoke(self, job: Job) -> None:
        """The owner ends the worker's grant."""

    @abstractmethod
    def outcome(self) -> Outcome: ...
