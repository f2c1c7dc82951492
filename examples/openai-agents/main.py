"""Guard a tool of the OpenAI Agents SDK."""

import sys
from pathlib import Path

import trilock
from agents import Agent, Runner, function_tool

guard = trilock.Guard()


@function_tool
@guard.tool()
async def read_file(path: str) -> str:
    """Return a file's text."""
    return Path(path).read_text()


question = guard.user_input(sys.argv[1])["text"]
result = Runner.run_sync(Agent(name="reader", tools=[read_file]), question)
print(guard.answer(result.final_output))
