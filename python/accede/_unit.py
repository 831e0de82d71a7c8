"""Gathering reads, values, spending and effects, to commit all together or not at all."""

import asyncio
import functools
import inspect
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

from ._attempt import Attempt
from ._connection import Answer
from ._context import Response, current, response_of
from ._effect import Definition, reads
from ._errors import Error
from ._json import snapshot


@dataclass(frozen=True)
class Deferred:
    """A call of a decorated function, which runs once the unit has committed."""

    attempt: Attempt
    function: functools.partial[Any]


class Unit:
    """Made by `unit`. After its block, `response` is the unit as `accede status` shows it."""

    def __init__(self, name: str | None, agent: str | None, intent: str | None, parent: str | None) -> None:
        self.name = name or f"unit-{uuid.uuid4().hex[:16]}"
        self.response: Response = {}
        self._caller = current.get().pinned(agent)
        self._request = {"unit": self.name, "intent": intent, "parent": parent, "wait": True}
        self._reads: list[dict[str, Any]] = []
        self._proposed: list[dict[str, Any]] = []
        self._deferred: list[Deferred] = []
        self._block: ExitStack | None = None

    def get(self, key: str) -> Any:
        """Reads a value, or what this unit has set it to. The unit commits only if it has not changed."""
        return self._value(key, self._caller.send("value get", {"key": key}).result())

    async def aget(self, key: str) -> Any:
        return self._value(key, await asyncio.wrap_future(self._caller.send("value get", {"key": key})))

    def read(self, resource: str, version: str | int | None = None) -> None:
        """Declares that the unit rests on a resource, such as a URL at an ETag or a file at a commit."""
        read = {"resource": resource, "version": version}
        if read not in self._reads:
            self._add(self._reads, read)

    def set(self, key: str, value: Any) -> None:
        self._add(self._proposed, {"set": key, "to": value})
        self._proposed[:-1] = [earlier for earlier in self._proposed[:-1] if earlier.get("set") != key]

    def spend(self, budget: str, amount: Decimal | int | float | str) -> None:
        self._add(self._proposed, {"spend": budget, "amount": amount})

    def effect(self, name: str, args: Any = None, *, key: str | None = None) -> None:
        """Proposes an effect that accede itself sends after the commit."""
        self._add(self._proposed, {"effect": name, "args": {} if args is None else args, "key": key})

    def defer(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        """Proposes a call of a function that has `@accede.effect`. It runs after the commit."""
        definition = getattr(function, "accede_effect", None)
        if not isinstance(definition, Definition):
            raise TypeError(f"{function!r} is not decorated with @accede.effect")
        if inspect.ismethod(function):
            args = (function.__self__, *args)
        request = definition.request(definition.bind(args, kwargs))
        self.effect(request["name"], request["args"], key=request["key"])
        attempt = Attempt(self._caller, request, definition.not_done)
        self._deferred.append(Deferred(attempt, functools.partial(definition.function, *args, **kwargs)))

    def __enter__(self) -> Self:
        if self._block is not None or self._proposed or self._reads:
            raise Error("a unit's block runs once: make another with accede.unit", "unit-used")
        self._block = ExitStack()
        self._block.callback(current.reset, current.set(self._caller))
        self._block.callback(reads.reset, reads.set(self._reads))
        return self

    async def __aenter__(self) -> Self:
        return self.__enter__()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if not self._leave(kind):
            return
        if any(inspect.iscoroutinefunction(call.function) for call in self._deferred):
            raise TypeError("a unit that defers an async function needs `async with`")
        answer = self._submit().result()
        for call in self._in_order(answer):
            if call.attempt.begin():
                call.attempt.perform(call.function)
        self.response = response_of(self._submit().result() if self._deferred else answer)

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if not self._leave(kind):
            return
        answer = await asyncio.wrap_future(self._submit())
        for call in self._in_order(answer):
            if await call.attempt.abegin():
                is_async = inspect.iscoroutinefunction(call.function)
                in_thread = functools.partial(asyncio.to_thread, call.function)
                await call.attempt.aperform(call.function if is_async else in_thread)
        self.response = response_of(await asyncio.wrap_future(self._submit()) if self._deferred else answer)

    def _add(self, items: list[dict[str, Any]], item: dict[str, Any]) -> None:
        if self._block is None:
            raise Error("a unit gathers only inside its `with` block", "unit-closed")
        items.append(snapshot(item))

    def _value(self, key: str, answer: Answer) -> Any:
        stored = response_of(answer)
        self.read(f"value:{key}", stored["version"])
        return next((snapshot(own["to"]) for own in self._proposed if own.get("set") == key), stored["value"])

    def _leave(self, raised: type[BaseException] | None) -> bool:
        """Ends the block, and says whether there is anything to commit."""
        if self._block is not None:
            self._block.close()
        self._block = None
        return raised is None and bool(self._proposed)

    def _submit(self) -> Future[Answer]:
        manifest = {"reads": self._reads, "proposed_effects": self._proposed}
        return self._caller.send("submit", self._request | {"manifest": manifest})

    def _in_order(self, answer: Answer) -> Iterator[Deferred]:
        """The deferred calls that are still due, in the order in which the commit placed them."""
        view = answer.get("response", {})
        if view.get("state") != "committed":
            response_of(answer)
        calls = list(self._deferred)
        for effect in view["effects"]:
            wanted = (effect["name"], effect["args"])
            alike = [
                call
                for call in calls
                if (call.attempt.request["name"], call.attempt.request["args"]) == wanted
            ]
            if alike:
                calls.remove(alike[0])
                # Beginning one that has failed would be a new effect, outside this unit.
                if effect["state"] in ("pending", "sending"):
                    yield alike[0]


def unit(
    name: str | None = None, *, agent: str | None = None, intent: str | None = None, parent: str | None = None
) -> Unit:
    """A block, `with` or `async with`, whose proposals commit together as it ends.

    If the block raises, nothing is proposed. If the commit refuses, the block's end raises `Refused`.
    A name commits once, so give one wherever a framework may run the block again.
    """
    return Unit(name, agent, intent, parent)
