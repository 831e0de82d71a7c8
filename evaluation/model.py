"""What a workload is made of. Nothing here belongs to any one strategy."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from evaluation.receiver import Request


@dataclass(frozen=True)
class Lengths:
    """The sleeps that stand for work, in seconds. Every strategy gets the same."""

    think: float = 2.0
    tests: float = 0.5
    person: float = 1.0
    receiver: float = 0.05


@dataclass(frozen=True)
class Edit:
    """Search and replace, as an agent's tool does it. With no `old`, it makes the file."""

    path: str
    new: str
    old: str | None = None

    def applied(self, files: Mapping[str, str]) -> str:
        return self.new if self.old is None else files[self.path].replace(self.old, self.new)


@dataclass(frozen=True)
class Effect:
    """An action that a receiver offers."""

    name: str
    idempotent: bool
    budget: str | None = None
    approval: str | None = None


@dataclass(frozen=True)
class Send:
    effect: Effect
    key: str
    to: str
    text: str
    amount: int = 0

    def arguments(self) -> dict[str, object]:
        return {"key": self.key, "to": self.to, "text": self.text, "amount": self.amount}


@dataclass(frozen=True)
class Change:
    """What a job wants done, with at most one edit to a file.

    `reads` is what it declares that it relied on: files, folders and `value:KEY`.
    """

    edits: Sequence[Edit] = ()
    values: Mapping[str, object] = field(default_factory=dict)
    sends: Sequence[Send] = ()
    reads: Sequence[str] = ()


@dataclass(frozen=True)
class View:
    """What a worker can look at."""

    files: Mapping[str, str]
    value: Callable[[str], Any]
    received: Sequence[Request]

    def under(self, folder: str) -> dict[str, str]:
        return {path: text for path, text in sorted(self.files.items()) if path.startswith(f"{folder}/")}


# A plan is always right for the view that it is given.
Plan = Callable[[View], Change]


class Mishap(Enum):
    REVOKED_WHILE_THINKING = "revoked while thinking"
    REVOKED_BEFORE_RETRY = "revoked before a retry"
    LOST_REPLY = "lost reply"


@dataclass(frozen=True)
class Script:
    """One or two jobs, and the part of the project that they work on.

    `cause` has the names of what they clash on; `invariants` has bodies of tables for accede's policy.
    """

    plans: Sequence[Plan]
    files: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, object] = field(default_factory=dict)
    invariants: Mapping[str, str] = field(default_factory=dict)
    cause: Sequence[str] = ()
    mishap: Mishap | None = None


class Category(Enum):
    HARMLESS = "harmless"
    DIRECT = "direct"
    SEMANTIC = "semantic"
    AUTHORITY = "authority"
    DELIVERY = "delivery"


@dataclass(frozen=True)
class Kind:
    """A kind of case. `script` takes the name of a part of the project that no other case touches."""

    name: str
    category: Category
    script: Callable[[str], Script]
    description: str
    expected_loss: bool = False


@dataclass(frozen=True)
class Family:
    name: str
    code: bool
    harmless: Sequence[Kind]
    conflicts: Sequence[Kind]
    look_alike: Kind
    effects: Sequence[Effect] = ()
    budgets: Mapping[str, int] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, object] = field(default_factory=dict)
