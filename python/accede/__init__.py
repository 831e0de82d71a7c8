"""A commit layer for parallel AI agents.

`effect` puts one function behind the commit, and `unit` commits several things together.
The package only translates: every decision is made by the `accede` program that comes with it.
"""

from ._connection import close
from ._context import acall, call, context
from ._effect import effect, idempotency_key
from ._errors import Error, Finding, Held, NotDone, OutcomeUnknown, Refused
from ._unit import Unit, unit

__all__ = [
    "Error",
    "Finding",
    "Held",
    "NotDone",
    "OutcomeUnknown",
    "Refused",
    "Unit",
    "acall",
    "call",
    "close",
    "context",
    "effect",
    "idempotency_key",
    "unit",
]
