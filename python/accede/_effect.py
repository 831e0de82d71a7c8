"""The decorator that puts a function behind the commit."""

import functools
import inspect
import typing
from collections.abc import Callable, Collection, Coroutine, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ParamSpec, Protocol, TypeVar, overload

from ._attempt import Attempt, running
from ._context import current
from ._errors import Error, Refused
from ._json import revive, snapshot

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Instead = TypeVar("Instead", covariant=True)
Arguments = Mapping[str, Any]

# What the enclosing unit has read so far.
reads: ContextVar[Sequence[Mapping[str, Any]]] = ContextVar("accede.reads", default=())


@dataclass(frozen=True)
class Definition:
    name: str
    function: Callable[..., Any]
    signature: inspect.Signature
    agent: str | Callable[[Arguments], str] | None
    key: Callable[[Arguments], str] | None
    ignore: Collection[str]
    not_done: tuple[type[BaseException], ...]

    def bind(self, args: Sequence[Any], kwargs: Arguments) -> Arguments:
        """By name and with defaults, so that two spellings of one call have one identity."""
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound.arguments

    def request(self, arguments: Arguments) -> dict[str, Any]:
        sent = {}
        for name, value in arguments.items():
            try:
                if name not in self.ignore:
                    sent[name] = snapshot(value)
            except (TypeError, ValueError) as cause:
                hint = f"if it is no part of the action, pass ignore=[{name!r}] to accede.effect"
                raise TypeError(f"argument {name!r} of {self.name}: {cause}; {hint}") from None
        return {"name": self.name, "args": sent, "key": self.key(arguments) if self.key else None}

    def attempt(self, args: Sequence[Any], kwargs: Arguments) -> Attempt:
        arguments = self.bind(args, kwargs)
        caller = current.get().pinned(self.agent(arguments) if callable(self.agent) else self.agent)
        return Attempt(caller, self.request(arguments) | {"reads": reads.get()}, self.not_done)

    def replay(self, attempt: Attempt) -> Any:
        # Only the result's annotation is resolved: the others may name what exists for type checkers alone.
        def carrier() -> None: ...

        carrier.__annotations__ = {"return": self.signature.return_annotation}
        names = getattr(inspect.unwrap(self.function), "__globals__", {})
        try:
            kind = typing.get_type_hints(carrier, names)["return"]
        except NameError:
            kind = None
        return revive(kind, attempt.stored_result())


class Decorator(Protocol):
    def __call__(self, function: Callable[Parameters, Result], /) -> Callable[Parameters, Result]: ...


class AnsweringDecorator(Protocol[Instead]):
    @overload
    def __call__(
        self, function: Callable[Parameters, Coroutine[Any, Any, Result]], /
    ) -> Callable[Parameters, Coroutine[Any, Any, Result | Instead]]: ...
    @overload
    def __call__(
        self, function: Callable[Parameters, Result], /
    ) -> Callable[Parameters, Result | Instead]: ...


@overload
def effect(
    name: str,
    *,
    agent: str | Callable[[Arguments], str] | None = None,
    key: Callable[[Arguments], str] | None = None,
    ignore: Collection[str] = (),
    not_done: type[BaseException] | tuple[type[BaseException], ...] = (),
) -> Decorator: ...
@overload
def effect(
    name: str,
    *,
    on_refusal: Callable[[Refused], Instead],
    agent: str | Callable[[Arguments], str] | None = None,
    key: Callable[[Arguments], str] | None = None,
    ignore: Collection[str] = (),
    not_done: type[BaseException] | tuple[type[BaseException], ...] = (),
) -> AnsweringDecorator[Instead]: ...
def effect(
    name: str,
    *,
    on_refusal: Callable[[Refused], Any] | None = None,
    agent: str | Callable[[Arguments], str] | None = None,
    key: Callable[[Arguments], str] | None = None,
    ignore: Collection[str] = (),
    not_done: type[BaseException] | tuple[type[BaseException], ...] = (),
) -> Any:
    """Makes a function, sync or async, the performer of the policy's `caller` effect `name`.

    A call commits the effect, runs the function and records its result. The same agent repeating
    the call gets that result, and the function does not run again.

    Args:
        on_refusal: Turns a refusal into the call's result instead of raising it. `str` suits a model's tool.
        agent: Who calls, or a function from the arguments to that name.
        key: A function from the arguments to the call's identity, where the policy gives none.
        ignore: Parameters that are no part of the action, such as `self` or a framework's context.
        not_done: Exceptions that prove that the action did not happen. Any other leaves it unknown.
    """
    if not isinstance(name, str):
        raise TypeError('give the name that the policy has for it: @accede.effect("NAME")')
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    proofs = not_done if isinstance(not_done, tuple) else (not_done,)

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"a generator cannot perform {name}: it returns before it has acted")
        signature = inspect.signature(function)
        if unknown := ignored - signature.parameters.keys():
            raise TypeError(f"the function of {name} has no parameter {min(unknown)!r} to ignore")
        definition = Definition(name, function, signature, agent, key, ignored, proofs)
        wrap = _wrap_async if inspect.iscoroutinefunction(function) else _wrap
        wrapper = functools.wraps(function)(wrap(definition, on_refusal))
        vars(wrapper)["accede_effect"] = definition
        return wrapper

    return decorate


def _wrap(definition: Definition, on_refusal: Callable[[Refused], Any] | None) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        attempt = definition.attempt(args, kwargs)
        try:
            must_run = attempt.begin()
        except Refused as refusal:
            if on_refusal is None:
                raise
            return on_refusal(refusal)
        if not must_run:
            return definition.replay(attempt)
        return attempt.perform(functools.partial(definition.function, *args, **kwargs))

    return wrapper


def _wrap_async(definition: Definition, on_refusal: Callable[[Refused], Any] | None) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        attempt = definition.attempt(args, kwargs)
        try:
            must_run = await attempt.abegin()
        except Refused as refusal:
            if on_refusal is None:
                raise
            return on_refusal(refusal)
        if not must_run:
            return definition.replay(attempt)
        return await attempt.aperform(functools.partial(definition.function, *args, **kwargs))

    return wrapper


def idempotency_key() -> str:
    """Inside an effect's function: the key for a receiver that deduplicates, the same on every attempt."""
    if (begun := running.get(None)) is None:
        raise Error("only the function of an effect has an idempotency key, while it runs", "no-effect")
    return str(begun["idempotency_key"])
