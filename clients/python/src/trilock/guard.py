"""The agent's client of the decision API."""

import functools
import inspect
import os
from collections.abc import (
    Awaitable,
    Callable,
    Collection,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import contextmanager
from typing import Any, ParamSpec, Protocol, TypeVar, overload

from trilock.connection import Connection, Refused, approval_path
from trilock.conversation import current, session
from trilock.tool import Call, Tool, in_thread
from trilock.values import Json, as_text, decode_file, encode_file

_DEFAULT_RUN_SECONDS = 30


class _Command(Protocol):
    """LangGraph's Command."""

    @property
    def goto(self) -> Any: ...


P = ParamSpec("P")
C = TypeVar("C", bound=_Command)
Tools = Iterable[Callable[..., Any]]


class Decorator(Protocol):
    """Turns a tool into one that returns the text for the model, or its own Command."""

    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, function: Callable[P, Awaitable[C]], /
    ) -> Callable[P, Coroutine[Any, Any, C | str]]: ...
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, function: Callable[P, Awaitable[object]], /
    ) -> Callable[P, Coroutine[Any, Any, str]]: ...
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, function: Callable[P, C], /
    ) -> Callable[P, C | str]: ...
    @overload
    def __call__(self, function: Callable[P, object], /) -> Callable[P, str]: ...


class Guard(Connection):
    """A connection to `trilock serve`. It may be shared between threads and tasks.

    url and key default to TRILOCK_URL and TRILOCK_KEY. wait is how many seconds a call waits
    for a person's approval before it is refused with the request's id.
    """

    def __init__(self, url: str | None = None, key: str | None = None, *, wait: float = 0) -> None:
        key = key or os.environ.get("TRILOCK_KEY")
        if not key:
            raise ValueError("no key: set TRILOCK_KEY to the output of `trilock keys add AGENT`")
        super().__init__(url, key)
        self._wait = wait

    def user_input(self, text: str) -> Json:
        """Report what the user typed. Return its scan, with the message for the model as `text`."""
        answer = self._post("/v1/input", text=text)
        if answer.get("decision") != "allow":
            raise Refused(answer.get("reason", "Trilock refused the message."), answer)
        return {**answer["scan"], "text": answer["text"]}

    def answer(self, text: str) -> str:
        """Return the agent's answer as the user may see it."""
        return str(self._post("/v1/answer", text=text)["text"])

    def check(self, tool: str, arguments: Json) -> Json:
        """Return the decision if the call may run, and else raise Refused.

        If the decision has `arguments`, run the tool with those.
        """
        body = {"tool": tool, "arguments": arguments, **current().members()}
        with _noting_refusal():
            return _allowed(self._wait_for("/v1/check", body))

    def result(
        self, tool: str, decision: Json, value: object, arguments: Json | None = None
    ) -> str:
        """Report what an allowed call returned or raised, and return the text for the model.

        The call's arguments show whether the result is the user's own data.
        """
        try:
            text, failed = as_text(value), isinstance(value, Exception)
        except ValueError as error:
            text, failed = f"The tool ran, but its result can't be made into text: {error}", True
        call = {"id": decision["id"], "tool": tool, "arguments": arguments or {}}
        return str(self._post("/v1/result", **call, text=text, failed=failed)["text"])

    def tool(
        self,
        name: str | None = None,
        *,
        raises: bool = False,
        skip: Collection[str] = (),
        interrupt: bool = False,
        passes: Collection[type[Exception]] = (),
    ) -> Decorator:
        """Decorate a sync or async function so that it runs only when the server allows it.

        A refusal, or the function's own error, comes back as the text for the model; with
        raises it is raised as Refused or ToolError. skip names parameters that don't come
        from the model, such as a framework's context. With interrupt, a call that waits for
        a person pauses its LangGraph run. Exceptions in passes go through uninspected.
        """

        def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
            if inspect.isasyncgenfunction(function):
                raise TypeError("a result is inspected whole: return it rather than yield it")
            tool_name, skipped = name or function.__name__, {"self", "cls", *skip}
            tool = Tool(self, tool_name, function, raises, skipped, interrupt, tuple(passes))

            def call(*args: Any, **kwargs: Any) -> Any:
                return tool.call(args, kwargs)

            async def call_async(*args: Any, **kwargs: Any) -> Any:
                return await tool.call_async(args, kwargs)

            guarded = functools.wraps(function)(call_async if tool.is_async else call)
            vars(guarded)["_trilock_tool"] = tool
            return guarded

        if callable(name):
            raise TypeError("write @guard.tool(), with the parentheses")
        return decorate

    def run(
        self,
        command: Sequence[str],
        files: Mapping[str, str | bytes] | None = None,
        *,
        stdin: str = "",
        timeout: float | None = None,
    ) -> Json:
        """Run a program in the server's sandbox, or raise Refused.

        files maps paths to contents, and so does the result's `files`, for those that changed.
        """
        given = [encode_file(path, content) for path, content in (files or {}).items()]
        body = {"command": command, "files": given, "stdin": stdin, **current().members()}
        if timeout is not None:
            body["timeout"] = timeout
        with _noting_refusal():
            answer = self._wait_for("/v1/run", body, timeout or _DEFAULT_RUN_SECONDS)
            _allowed(answer["decision"])
        result: Json = answer["result"]
        return result | {"files": dict(map(decode_file, result["files"]))}

    def approval(self, request_id: str, wait: float = 0) -> Json:
        """Return a request's `status` and `held` call, after up to wait seconds for its answer."""
        path = f"{approval_path(request_id)}?wait={wait}"
        return self._request(path, wait=wait, user=current().user)

    def resume(self, request_id: str, tools: Tools, /, **skipped: Any) -> Any:
        """Run a held call exactly as it was approved, and return the text for the model.

        tools are decorated functions, and skipped gives the parameters that they skip. It raises
        Refused if the request isn't approved, is another user's, or has been resumed before.
        """
        tool, call, held = self._admit_held(request_id, tools, skipped, can_await=False)
        with session(held.get("session", ""), held.get("user")):
            return tool.run(call)

    async def resume_async(self, request_id: str, tools: Tools, /, **skipped: Any) -> Any:
        """Do as resume does, for tools that may be async."""
        tool, call, held = await in_thread(self._admit_held, request_id, tools, skipped, True)
        with session(held.get("session", ""), held.get("user")):
            return await (tool.run_async(call) if tool.is_async else in_thread(tool.run, call))

    def _admit_held(
        self, request_id: str, tools: Tools, skipped: Json, can_await: bool
    ) -> tuple[Tool, Call, Json]:
        with _noting_refusal():
            # Resuming spends the approval, so first make sure that the call can be run.
            held = self.approval(request_id).get("held", {})
            if held:
                tool, bound = _find(tools, held["tool"], skipped)
                if tool.is_async and not can_await:
                    raise TypeError(f"{tool.name} is async: use resume_async")
            body = {"user": current().user} if current().user else {}
            answer = self._wait_for(approval_path(request_id) + "/resume", body)
            decision = _allowed(answer["decision"])
        return tool, Call(decision, held.get("arguments", {}), bound), answer["call"]

    def _wait_for(self, path: str, body: Json, run_time: float = 0) -> Json:
        return self._request(path, body | {"wait": self._wait}, self._wait + run_time)

    def _post(self, path: str, **body: Any) -> Json:
        return self._request(path, body | current().members())


def _allowed(decision: Json) -> Json:
    if decision.get("decision") != "allow":
        raise Refused(decision.get("message", "Trilock gave no decision."), decision)
    return decision


@contextmanager
def _noting_refusal() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        current().refusals.append(refusal.decision)
        raise


def _find(tools: Tools, name: str, skipped: Json) -> tuple[Tool, inspect.BoundArguments]:
    """Return the tool of that name, bound to the parameters that don't come from the model."""
    for function in tools:
        tool: Tool | None = getattr(function, "_trilock_tool", None)
        if tool is None:
            raise TypeError(f"{function!r} wasn't decorated with @guard.tool()")
        if tool.name != name:
            continue
        owner = [function.__self__] if inspect.ismethod(function) else []
        wanted = tool.skip & tool.signature.parameters.keys()
        given = {key: value for key, value in skipped.items() if key in wanted}
        bound = tool.signature.bind_partial(*owner, **given)
        bound.apply_defaults()
        if missing := wanted - bound.arguments.keys():
            raise TypeError(f"to resume {name}, give {', '.join(sorted(missing))}")
        return tool, bound
    raise LookupError(f"the held call is of {name}, which isn't among the tools")
