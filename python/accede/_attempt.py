"""One attempt at a `caller` effect: begin it, run the function, and record how that ended."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from ._connection import Answer
from ._context import Caller, Response, response_of
from ._errors import Error, NotDone

LONGEST_REASON = 1000

running: ContextVar[Response] = ContextVar("accede.attempt")


class Attempt:
    def __init__(self, caller: Caller, request: dict[str, Any], not_done: tuple[type[BaseException], ...]):
        self.caller, self.request = caller, request
        self.not_done: tuple[type[BaseException], ...] = (NotDone, *not_done)
        self.effect: Response = {}

    def begin(self) -> bool:
        """Whether the function must run. If not, `effect` holds the stored result."""
        with self._beginning() as answer:
            self.effect = response_of(answer.result())
        return "attempt" in self.effect

    async def abegin(self) -> bool:
        with self._beginning() as answer:
            self.effect = response_of(await asyncio.wrap_future(answer))
        return "attempt" in self.effect

    def perform(self, function: Callable[[], Any]) -> Any:
        try:
            with self._running():
                result = function()
            if inspect.isawaitable(result):
                raise TypeError("an effect's function returned an awaitable: declare it with `async def`")
        except BaseException as error:
            self._finish(self._ending(error)).result()
            raise
        answer = self._finish({"result": result}).result()
        if again := _second_try(answer, result):
            answer = self._finish(again).result()
        response_of(answer)
        return result

    async def aperform(self, function: Callable[[], Awaitable[Any]]) -> Any:
        try:
            with self._running():
                result = await function()
        except BaseException as error:
            recorded = self._finish(self._ending(error))
            # A coroutine that is being closed may not wait.
            if not isinstance(error, GeneratorExit):
                await asyncio.wrap_future(recorded)
            raise
        answer = await asyncio.wrap_future(self._finish({"result": result}))
        if again := _second_try(answer, result):
            answer = await asyncio.wrap_future(self._finish(again))
        response_of(answer)
        return result

    def stored_result(self) -> Any:
        result = self.effect["result"]
        if isinstance(result, dict) and result.keys() == {"omitted"}:
            text = f"effect {self.effect['id']} was done, but its result was not kept: {result['omitted']}"
            raise Error(text, "result-omitted", self.effect)
        return result

    @contextmanager
    def _beginning(self) -> Iterator[Future[Answer]]:
        """If the caller stops waiting, the attempt may still be granted, and must then be given back."""
        answer: Future[Answer] = Future()
        try:
            yield self.caller.send("effect begin", self.request, answer)
        except BaseException:
            answer.add_done_callback(self._give_back)
            raise

    def _give_back(self, answer: Future[Answer]) -> None:
        self.effect = answer.result().get("response", {})
        if "attempt" in self.effect:
            self._finish({"failed": "its caller was interrupted before the function ran"})

    @contextmanager
    def _running(self) -> Iterator[None]:
        token = running.set(self.effect)
        try:
            yield
        finally:
            # The garbage collector closes a coroutine in another context.
            with suppress(ValueError):
                running.reset(token)

    def _ending(self, error: BaseException) -> dict[str, str]:
        """An exception proves nothing, unless the user has said that its kind does."""
        reason = f"{type(error).__name__}: {error}".encode(errors="replace").decode()[:LONGEST_REASON]
        return {"failed" if isinstance(error, self.not_done) else "unknown": reason.removesuffix(": ")}

    def _finish(self, ending: dict[str, Any]) -> Future[Answer]:
        attempt = {"id": self.effect["id"], "attempt": self.effect["attempt"]}
        try:
            return self.caller.send("effect finish", attempt | ending)
        except (TypeError, ValueError, RecursionError) as cause:
            return self.caller.send("effect finish", attempt | _omitted(str(cause)))


def _omitted(reason: str) -> dict[str, Any]:
    return {"result": {"omitted": reason}}


def _second_try(answer: Answer, result: Any) -> dict[str, Any] | None:
    """It has happened, so neither a lost process nor an unwieldy result may keep that from the ledger."""
    error = answer.get("error", {})
    if error.get("code") == "ended":
        return {"result": result}
    is_unwieldy = error.get("code") in ("too-large", "bad-request", "inexact-number")
    return _omitted(error["message"]) if is_unwieldy else None
