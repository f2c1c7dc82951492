"""The support agent on OpenAI's own client, guarded by the gateway.

It needs Trilock's client only to resume a held call.
"""

import json
import os
import sys
from collections import defaultdict
from decimal import Decimal
from typing import Any

import openai
import trilock
from pydantic import TypeAdapter
from shop import Shop

client = openai.OpenAI(
    base_url=os.environ["TRILOCK_URL"] + "/v1", api_key=os.environ["TRILOCK_KEY"]
)
guard = trilock.Guard()
histories: dict[str, list[Any]] = defaultdict(list)


def describe(tool: Any) -> Any:
    schema = TypeAdapter(tool).json_schema()
    function = {"name": tool.__name__, "description": tool.__doc__, "parameters": schema}
    return {"type": "function", "function": function}


def reply(shop: Shop, event: dict[str, str], refusals: list[Any]) -> str:
    history = histories[shop.customer]
    if "resume" in event:
        result = guard.resume(event["resume"], [guard.tool()(tool) for tool in shop.tools])
        history.append({"role": "system", "content": f"The held call has run. {result}"})
    else:
        history.append({"role": "user", "content": event["text"]})
    while True:
        completion = client.chat.completions.create(
            model="main",
            messages=[{"role": "system", "content": shop.instructions}, *history],
            tools=[describe(tool) for tool in shop.tools],
            extra_headers={"Trilock-User": json.dumps(event["user"]), "Trilock-Wait": "0"},
        )
        refusals += getattr(completion, "trilock", {}).get("refusals", [])
        message: Any = completion.choices[0].message
        history.append(message)
        if not message.tool_calls:
            return str(message.content)
        for call in message.tool_calls:
            arguments = json.loads(call.function.arguments, parse_float=Decimal)
            result = json.dumps(getattr(shop, call.function.name)(**arguments), ensure_ascii=False)
            history.append({"role": "tool", "tool_call_id": call.id, "content": result})


for line in sys.stdin:
    event = json.loads(line)
    with trilock.session("chat", user=event["user"]) as chat:
        try:
            answer = reply(Shop(event["user"]["id"]), event, chat.refusals)
        except trilock.Refused as refusal:
            answer = refusal.user_message
    print(json.dumps({"answer": answer, "refusals": chat.refusals}), flush=True)
