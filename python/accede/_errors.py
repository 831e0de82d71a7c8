"""What a call can end in, other than its result."""

from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict


class Finding(TypedDict):
    """One reason to block or to warn."""

    code: str
    severity: Literal["block", "warn"]
    message: str
    hints: NotRequired[list[str]]


class Error(Exception):
    """A call was wrong, or accede failed. Its text says what happened and what to do next."""

    def __init__(self, text: str, code: str = "failed", response: dict[str, Any] | None = None) -> None:
        super().__init__(text)
        self.code = code
        self.response = response or {}

    @property
    def findings(self) -> Sequence[Finding]:
        return list(self.response.get("findings", ()))


class Refused(Error):
    """The answer is no, and the action was not performed."""


class Held(Refused):
    """The answer is not yet: it waits for an owner, or for its turn. Repeat the same call later."""


class OutcomeUnknown(Error):
    """An earlier attempt may have happened. Nothing is sent again until an owner resolves it."""


class NotDone(Exception):
    """Raise this from an effect's function to say that the action certainly did not happen."""
