"""The support agent on the OpenAI Agents SDK, guarded by the decorator."""

import json
import sys
from collections import defaultdict

import trilock
from agents import Agent, Runner, TResponseInputItem, function_tool, set_default_openai_api
from shop import Shop

set_default_openai_api("chat_completions")
guard = trilock.Guard()
histories: dict[str, list[TResponseInputItem]] = defaultdict(list)


def reply(shop: Shop, event: dict[str, str]) -> str:
    tools = [guard.tool()(tool) for tool in shop.tools]
    history = histories[shop.customer]
    if "resume" in event:
        result = guard.resume(event["resume"], tools)
        history.append({"role": "system", "content": f"The held call has run. {result}"})
    else:
        history.append({"role": "user", "content": guard.user_input(event["text"])["text"]})
    agent = Agent("support", instructions=shop.instructions, tools=[*map(function_tool, tools)])
    run = Runner.run_sync(agent, history)
    history[:] = run.to_input_list()
    return guard.answer(run.final_output)


for line in sys.stdin:
    event = json.loads(line)
    with trilock.session("chat", user=event["user"]) as chat:
        try:
            answer = reply(Shop(event["user"]["id"]), event)
        except trilock.Refused as refusal:
            answer = refusal.user_message
    print(json.dumps({"answer": answer, "refusals": chat.refusals}), flush=True)
