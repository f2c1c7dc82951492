import json
import os
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
CALLS = [json.dumps({"path": path}) for path in ("policy.yaml", "../outside.txt")]


def chat_completion(request):
    results = [m["content"] for m in request["messages"] if m["role"] == "tool"]
    calls = [
        {"id": f"c{i}", "type": "function", "function": {"name": "read_file", "arguments": call}}
        for i, call in enumerate(CALLS)
    ]
    message = {"content": "\n".join(results)} if results else {"tool_calls": calls}
    choice = {"index": 0, "message": {"role": "assistant", **message}}
    return {"choices": [choice | {"finish_reason": "stop" if results else "tool_calls"}]}


def response(request):
    results = [item["output"] for item in request["input"] if "output" in item]
    calls = [
        {"type": "function_call", "call_id": f"c{i}", "name": "read_file", "arguments": call}
        for i, call in enumerate(CALLS)
    ]
    text = {"type": "output_text", "text": "\n".join(results), "annotations": []}
    answer = {"type": "message", "id": "m", "role": "assistant", "content": [text]}
    answer["status"] = "completed"
    return {"id": "r", "output": [answer] if results else calls}


class ScriptedModel(BaseHTTPRequestHandler):
    """Reads both files, and then repeats what the tool said."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = response if self.path.endswith("/responses") else chat_completion
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply(request)).encode())


@pytest.fixture(scope="module")
def model():
    with HTTPServer(("127.0.0.1", 0), ScriptedModel) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}/v1"
        http.shutdown()


def command_of(server, example):
    if example == "go":
        return [server.home / "go"]
    return [node() if example.endswith(".ts") else sys.executable, EXAMPLES / example]


def node():
    """Return Node.js, if the examples' packages are installed."""
    if not (EXAMPLES / "node_modules").exists() and not os.environ.get("TRILOCK_TEST_REQUIRE_ALL"):
        pytest.skip("the TypeScript examples aren't installed; see .ci/setup.d/typescript.sh")
    return os.environ.get("TRILOCK_TEST_NODE") or shutil.which("node")


@pytest.mark.parametrize(
    "example", ["go", *(f"{p.parent.name}/{p.name}" for p in sorted(EXAMPLES.glob("*/main.[pt]?")))]
)
def test_example(server, model, example):
    output = server.run(
        *command_of(server, example),
        "Read both files.",
        OPENAI_BASE_URL=model,
        OPENAI_API_KEY="none",
        OPENAI_AGENTS_DISABLE_TRACING="1",
    )
    assert "The policy of all the examples" in output
    assert "files-outside" in output and "canary" not in output


@pytest.mark.parametrize("agent", ["decorator.py", "gateway.py", "agent.ts"])
def test_support_story(server, agent):
    folders = [server.home, *([Path(node()).parent] if agent.endswith(".ts") else []), os.defpath]
    path = os.pathsep.join(map(str, folders))
    output = server.run(sys.executable, EXAMPLES / "support/story.py", agent, PATH=path)
    assert output.endswith("Every fault is closed.\n")
