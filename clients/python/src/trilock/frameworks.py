"""What agent frameworks steer by. They are known by name, so that none has to be installed."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from trilock.values import Json

_SIGNALS = {
    "langgraph.errors.GraphBubbleUp",
    "pydantic_ai.exceptions.ApprovalRequired",
    "pydantic_ai.exceptions.CallDeferred",
}
_COMMAND = "langgraph.types.Command"
_SEND = "langgraph.types.Send"
_TOOL_MESSAGE = "langchain_core.messages.tool.ToolMessage"


def _is(value: object, *names: str) -> bool:
    return any(f"{kind.__module__}.{kind.__qualname__}" in names for kind in type(value).__mro__)


def is_signal(error: Exception) -> bool:
    """Report an exception that pauses or redirects a run, and is no failure of the tool."""
    is_invalid_resume = getattr(sys.modules.get("langgraph.errors"), "is_invalid_resume", None)
    return _is(error, *_SIGNALS) or bool(is_invalid_resume and is_invalid_resume(error))


def is_envelope(value: object) -> bool:
    """Report a result that the framework opens, and that holds the text for the model."""
    items = value if isinstance(value, list) and value else [value]
    return all(_is(item, _COMMAND, _TOOL_MESSAGE) for item in items)


def result_message(envelope: object) -> Json:
    """Return the fields of the message that answers the call, to read and change its `content`.

    That is the last tool message, since a hand-off repeats the history before it.
    """
    return [{"content": ""}, *_tool_messages(envelope)][-1]


def _tool_messages(value: Any) -> Iterator[Json]:
    if _is(value, _TOOL_MESSAGE):
        yield vars(value)
    elif _is(value, _COMMAND):
        update = getattr(value.update, "__dict__", value.update)  # a state may be an object
        yield from _tool_messages([value.goto, update])
    elif _is(value, _SEND):
        yield from _tool_messages(value.arg)
    elif isinstance(value, dict) and "tool_call_id" in value and "content" in value:
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tool_messages(item)


def interrupt_while_held(decision: Json) -> None:
    """Pause a LangGraph run if the call waits for a person. Resuming it makes the call again."""
    from langgraph.errors import GraphInterrupt
    from langgraph.types import interrupt

    # interrupt() first returns the value of each earlier resume. None of those approves anything.
    while decision["decision"] == "ask":
        interrupt(decision)
    # The resume after an answer mustn't be taken for the reply to the node's next interrupt.
    if "request_id" in decision:
        with suppress(GraphInterrupt):
            interrupt(decision)
