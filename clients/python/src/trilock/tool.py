"""A guarded function, from its arguments to the text for the model."""

import asyncio
import functools
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

from pydantic import TypeAdapter

from trilock import frameworks
from trilock.connection import Refused
from trilock.values import Json, decode, encode

if TYPE_CHECKING:
    from trilock.guard import Guard

T = TypeVar("T")

# Calls that wait for a person would fill asyncio's own small pool. Threads start only as needed.
_threads = ThreadPoolExecutor(max_workers=1000)


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    """Run a request to the server without blocking the event loop."""
    work = functools.partial(copy_context().run, function, *args)
    return await asyncio.get_running_loop().run_in_executor(_threads, work)


class ToolError(Exception):
    """A guarded tool raised. The text has been inspected; `__cause__` is the original."""


@dataclass
class Call:
    """An allowed call. arguments is what the server judged, and bound what the caller gave."""

    decision: Json
    arguments: Json
    bound: inspect.BoundArguments
    is_as_given: bool = False


@dataclass
class Tool:
    """One guarded function, with the options of Guard.tool."""

    guard: "Guard"
    name: str
    function: Callable[..., Any]
    raises: bool
    skip: set[str]
    interrupt: bool
    passes: tuple[type[Exception], ...]

    def __post_init__(self) -> None:
        self.signature = inspect.signature(self.function)
        self.is_async = inspect.iscoroutinefunction(self.function)
        parameters = self.signature.parameters.values()
        self.keywords = next((p.name for p in parameters if p.kind is p.VAR_KEYWORD), "")

    def call(self, args: tuple[Any, ...], kwargs: Json) -> Any:
        try:
            call = self.check(args, kwargs)
        except Refused as refusal:
            return self.fail(refusal)
        return self.run(call)

    async def call_async(self, args: tuple[Any, ...], kwargs: Json) -> Any:
        try:
            call = await in_thread(self.check, args, kwargs)
        except Refused as refusal:
            return self.fail(refusal)
        return await self.run_async(call)

    def check(self, args: tuple[Any, ...], kwargs: Json) -> Call:
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()  # a default path is opened like any other
        arguments = self.arguments_of(bound)
        try:
            decision = self.guard.check(self.name, arguments)
        except Refused as refusal:
            if self.interrupt:
                frameworks.interrupt_while_held(refusal.decision)
            raise
        if self.interrupt:
            frameworks.interrupt_while_held(decision)
        if "arguments" in decision:
            return Call(decision, decision["arguments"], bound)
        # The copy is sent with the result, whatever the function does to its arguments.
        return Call(decision, decode(encode(arguments)), bound, is_as_given=True)

    def arguments_of(self, bound: inspect.BoundArguments) -> Json:
        arguments: Json = {}
        for name, value in bound.arguments.items():
            if name == self.keywords:
                arguments.update(value)
            elif name not in self.skip:
                arguments[name] = value
        return arguments

    def invoke(self, call: Call) -> Any:
        """Call the function with what was judged: real values for stand-ins, or a held call's."""
        if not call.is_as_given:
            self.rebind(call.bound, call.arguments)
        return self.function(*call.bound.args, **call.bound.kwargs)

    def rebind(self, bound: inspect.BoundArguments, judged: Json) -> None:
        given = self.arguments_of(bound)
        for name, value in judged.items():
            if name in given and value == decode(encode(given[name])):
                continue
            if name in self.signature.parameters and name != self.keywords:
                bound.arguments[name] = self.typed(name, value, given.get(name))
            elif self.keywords:
                bound.arguments.setdefault(self.keywords, {})[name] = value
            else:
                raise TypeError(f"{self.name} has no parameter {name}")

    def typed(self, name: str, value: object, given: object) -> object:
        """Return a JSON value as the parameter's type, or else as the type that it was given in."""
        parameter = self.signature.parameters[name]
        if parameter.kind is parameter.VAR_POSITIONAL:
            return value
        kind: Any = parameter.annotation
        if kind is parameter.empty:
            kind = Any if given is None or given is parameter.default else type(given)
        else:  # only this annotation is resolved, as others may name what only type checkers see
            holder = SimpleNamespace(__annotations__={name: kind})
            names = getattr(inspect.unwrap(self.function), "__globals__", {})
            kind = get_type_hints(holder, names, include_extras=True)[name]
        return TypeAdapter(kind).validate_python(value)

    def run(self, call: Call) -> Any:
        try:
            value = self.invoke(call)
        except Exception as error:
            if self.lets_through(error):
                raise
            value = error
        if inspect.iscoroutine(value):
            value.close()
            raise TypeError(f"{self.name} returned a coroutine: define it with `async def`")
        return self.finish(call, value)

    async def run_async(self, call: Call) -> Any:
        try:
            value = await self.invoke(call)
        except Exception as error:
            if self.lets_through(error):
                raise
            value = error
        return await in_thread(self.finish, call, value)

    def lets_through(self, error: Exception) -> bool:
        return isinstance(error, self.passes) or frameworks.is_signal(error)

    def finish(self, call: Call, value: object) -> Any:
        if not frameworks.is_envelope(value):
            return self.inspected(call, value)
        message = frameworks.result_message(value)
        message["content"] = self.inspected(call, message["content"])
        return value

    def inspected(self, call: Call, value: object) -> str:
        try:
            text = self.guard.result(self.name, call.decision, value, call.arguments)
        except Refused as refusal:
            return self.fail(Refused(f"The tool ran, and its result is withheld. {refusal}"))
        if isinstance(value, Exception) and self.raises:
            raise ToolError(text) from value
        return text

    def fail(self, refusal: Refused) -> str:
        if self.raises:
            raise refusal
        return str(refusal)
