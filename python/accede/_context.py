"""Who is calling and from where, and calls to any operation."""

import asyncio
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from ._connection import Answer, send
from ._errors import Error, Held, OutcomeUnknown, Refused

Response = dict[str, Any]

REFUSED, UNKNOWN = 1, 4


@dataclass(frozen=True)
class Caller:
    agent: str | None = None
    directory: str | None = None
    person: bool = False

    def pinned(self, agent: str | None = None) -> "Caller":
        """The same caller, or another agent, no longer following the working directory."""
        return Caller(agent or self.agent, self.directory or os.getcwd(), self.person)

    def send(
        self, operation: str, request: Mapping[str, Any], answer: Future[Answer] | None = None
    ) -> Future[Answer]:
        answer = answer or Future()
        send({"operation": operation, "request": request, **vars(self.pinned())}, answer)
        return answer


current: ContextVar[Caller] = ContextVar("accede.caller", default=Caller())  # noqa: B039 (it is frozen)


@contextmanager
def context(
    *, agent: str | None = None, directory: str | os.PathLike[str] | None = None, person: bool = False
) -> Iterator[None]:
    """Makes the calls inside it as `agent`, on the project that holds `directory`.

    With `person`, they are made as whoever the environment names, as on the command line.
    """
    caller = current.get()
    if agent or person:
        caller = replace(caller, agent=agent, person=person)
    if directory is not None:
        caller = replace(caller, directory=os.path.abspath(directory))
    token = current.set(caller)
    try:
        yield
    finally:
        current.reset(token)


def response_of(answer: Answer) -> Response:
    """The response of a call that was done. Any other answer is raised."""
    if answer["exit"] == 0:
        response: Response = answer["response"]
        return response
    raise error_of(answer)


def error_of(answer: Answer) -> Error:
    if error := answer.get("error"):
        text = "\n".join([error["message"], *(f"  next: {hint}" for hint in error.get("hints", ()))])
        return (Refused if answer["exit"] == REFUSED else Error)(text, error["code"])
    response, text = answer["response"], answer["text"].rstrip()
    if answer["exit"] == UNKNOWN:
        return OutcomeUnknown(text, "unknown", response)
    state = response.get("state", "refused")
    blocking = (finding["code"] for finding in response.get("findings", ()) if finding["severity"] == "block")
    states = {state, *(effect["state"] for effect in response.get("effects", ()))}
    waits = not states.isdisjoint({"queued", "held", "pending", "sending"})
    return (Held if waits else Refused)(text, next(blocking, state), response)


def call(operation: str, /, **request: Any) -> Response:
    """Performs any operation, as in `call("budget show", name="launch")`."""
    return response_of(current.get().send(operation, request).result())


async def acall(operation: str, /, **request: Any) -> Response:
    """`call`, without blocking the event loop."""
    return response_of(await asyncio.wrap_future(current.get().send(operation, request)))
