"""Guard a LangChain tool."""

import sys
from pathlib import Path

import trilock
from langchain.agents import create_agent
from langchain.tools import tool

guard = trilock.Guard()


@tool
@guard.tool()
def read_file(path: str) -> str:
    """Return a file's text."""
    return Path(path).read_text()


question = guard.user_input(sys.argv[1])["text"]
agent = create_agent("openai:gpt-4.1-mini", tools=[read_file])
state = agent.invoke({"messages": [{"role": "user", "content": question}]})
print(guard.answer(state["messages"][-1].text))
