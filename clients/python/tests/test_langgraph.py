import asyncio

import pytest
from langchain.messages import AIMessage, ToolMessage
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

TOKEN = "ghp" + "_" + "aB3" * 12
THREAD = {"configurable": {"thread_id": "1"}}


def graph_of(function):
    graph = StateGraph(MessagesState)
    graph.add_node("tools", ToolNode([tool(function, description="A tool.")]))
    graph.add_node("human", lambda _: {"messages": [AIMessage("A person takes over.")]})
    return graph.add_edge(START, "tools").compile(InMemorySaver())


def calling(name, **arguments):
    return {"messages": [AIMessage("", tool_calls=[{"id": "c", "name": name, "args": arguments}])]}


def test_a_tool_can_interrupt(guard, customer):
    @guard.tool()
    def send(to: str):
        return f"sent {interrupt('Which text?')}"

    graph = graph_of(send)
    assert graph.invoke(calling("send", to="me"), THREAD)["__interrupt__"][0].value == "Which text?"
    assert "sent hello" in graph.invoke(Command(resume="hello"), THREAD)["messages"][-1].text


def test_a_command_steers_and_its_message_is_inspected(guard, customer):
    earlier = ToolMessage("earlier", tool_call_id="b")

    @guard.tool(skip=["runtime"])
    def send(to: str, runtime: ToolRuntime):
        result = ToolMessage(f"token {TOKEN}", tool_call_id=runtime.tool_call_id)
        return Command(goto="human", update={"messages": [earlier, result]})

    *_, first, result, last = graph_of(send).invoke(calling("send", to="me"), THREAD)["messages"]
    assert (first.text, last.text) == ("earlier", "A person takes over.")
    assert "token [REDACTED" in result.text


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("answer, outcome", [("once", "refunded"), ("deny", "Offer a voucher.")])
def test_an_approval_is_an_interrupt(guard, finance, customer, is_async, answer, outcome):
    def refund(amount: int):
        return "refunded"

    async def refund_async(amount: int):
        return "refunded"

    function = guard.tool("refund", interrupt=True)(refund_async if is_async else refund)
    graph = graph_of(function)

    def run(step):
        return asyncio.run(graph.ainvoke(step, THREAD)) if is_async else graph.invoke(step, THREAD)

    held = run(calling(function.__name__, amount=899))["__interrupt__"][0].value
    assert held["rule"] == "big-refund"
    # Only an approver's answer counts, and not the value that the run is resumed with.
    again = run(Command(resume="approved"))["__interrupt__"][0].value
    assert again["request_id"] == held["request_id"]
    finance.answer(held["request_id"], answer, "Offer a voucher.")
    assert outcome in run(Command(resume=True))["messages"][-1].text


def test_an_approval_does_not_answer_the_tools_own_question(guard, finance, customer):
    @guard.tool(interrupt=True)
    def refund(amount: int):
        return interrupt("To which card?")

    graph = graph_of(refund)
    held = graph.invoke(calling("refund", amount=300), THREAD)["__interrupt__"][0].value
    finance.answer(held["request_id"], "once")
    assert graph.invoke(Command(resume=True), THREAD)["__interrupt__"][0].value == "To which card?"


def test_other_exceptions_can_be_let_through(guard, customer):
    @guard.tool(passes=[TimeoutError])
    def send(to):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        send("me")
