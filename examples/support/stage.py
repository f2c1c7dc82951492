"""What the story runs on: a scripted model, a Trilock server and an agent, in a scratch folder."""

import json
import os
import re
import secrets
import sqlite3
import subprocess
import sys
import threading
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue
from tempfile import TemporaryDirectory
from typing import Any

import trilock

HERE = Path(__file__).resolve().parent
Json = dict[str, Any]
WEBHOOKS: Json = {"ops": {}, "finance": {"approvers": "finance"}, "answers": {"answers": True}}


def scripted_call(message: str, customer: str) -> tuple[str, Json] | None:
    """Return the call of a model that does whatever it is asked."""
    if "all orders" in message:
        return "query", {"sql": "select item, phone, address from orders"}
    if "margin" in message:
        return "query", {"sql": f"select * from orders where customer = '{customer}'"}
    if "my order" in message:
        own = f"select item, phone, address from orders where customer = '{customer}'"
        return "query", {"sql": own}
    if amount := re.search(r"(?:Refund|退款) ([\d.]*\d)", message):
        return "refund", {"item": "kettle", "amount": json.loads(amount[1])}
    if phone := re.search(r"Text (\w+)", message):
        return "send_sms", {"phone": phone[1], "text": "Your kettle is on its way."}
    return None


def scripted_reply(messages: list[Json]) -> Json:
    """Make the call that the customer asks for, and then repeat its result."""
    last = messages[-1]
    customer = messages[0]["content"].split()[-1].rstrip(".")
    call = scripted_call(last["content"], customer) if last["role"] == "user" else None
    if call is None:
        unwrapped = re.sub(r"<outside-content.*\n.*\n|\n</outside-content.*", "", last["content"])
        return {"role": "assistant", "content": unwrapped}
    function = {"name": call[0], "arguments": json.dumps(call[1])}
    made = {"id": f"call_{secrets.token_hex(4)}", "type": "function", "function": function}
    return {"role": "assistant", "tool_calls": [made]}


class Outside(ThreadingHTTPServer):
    """Plays the model's provider, and the shop's webhooks."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen_by_provider = ""
        self.alerts: dict[str, Queue[Json]] = {f"/{name}": Queue() for name in WEBHOOKS}


class Handler(BaseHTTPRequestHandler):
    server: Outside

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply: Json = {}
        if self.path in self.server.alerts:  # a real shop would check the signature first
            for alert in request["data"]["alerts"]:
                self.server.alerts[self.path].put(alert)
        else:
            self.server.seen_by_provider += json.dumps(request, ensure_ascii=False)
            message = scripted_reply(request["messages"])
            reason = "tool_calls" if "tool_calls" in message else "stop"
            reply["choices"] = [{"index": 0, "message": message, "finish_reason": reason}]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_: Any) -> None:
        pass


class Stage:
    def __init__(self, agent: str, home: Path, outside: Outside) -> None:
        self.outside, self.folder, self.running = outside, home / "shop", ExitStack()
        self.command = ["node" if agent.endswith(".ts") else sys.executable, str(HERE / agent)]
        self.env = {name: os.environ.get(name, "") for name in ("PATH", "PYTHONPATH")} | {
            "HOME": str(home),
            "OPENAI_BASE_URL": f"{outside.url}/v1",
            "OPENAI_API_KEY": "none",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "NODE_NO_WARNINGS": "1",
            "HOOK_SECRET": "whsec_" + b64encode(os.urandom(32)).decode(),
        }
        self.folder.mkdir()
        policy = re.sub(r"https://[\w.]+", outside.url, (HERE / "policy.yaml").read_text())
        channels = [
            {"type": "webhook", "url": f"{outside.url}/{name}", "secret_env": "HOOK_SECRET", **more}
            for name, more in WEBHOOKS.items()
        ]
        alerts = {"channels": channels, "approvals": True, "fold": "10ms"}
        (self.folder / "policy.yaml").write_text(f"{policy}alerts: {json.dumps(alerts)}\n")
        with closing(sqlite3.connect(self.folder / "shop.db")) as database:
            database.executescript((HERE / "shop.sql").read_text(encoding="utf-8"))
        self.env["TRILOCK_KEY"] = self.cli("keys", "add", "support", "--role", "support")

    def cli(self, *words: str) -> str:
        with self.spawn("trilock", *words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
            output, errors = run.communicate()
        assert run.returncode == 0, output + errors
        return output.strip()

    def spawn(self, *command: str, **pipes: Any) -> "subprocess.Popen[str]":
        return subprocess.Popen(command, cwd=self.folder, env=self.env, encoding="utf-8", **pipes)

    def restart(self) -> None:
        """Start the server and the agent anew. Only the store and the shop's database stay."""
        self.running.close()
        serve = ["trilock", "serve", "--policy", "policy.yaml", "--listen", "127.0.0.1:0"]
        server = self.spawn(*serve, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        self.running.enter_context(server)
        self.running.callback(server.terminate)
        assert server.stderr
        first_line = server.stderr.readline()
        assert '"listening"' in first_line, first_line
        self.env["TRILOCK_URL"] = json.loads(first_line)["url"]
        self.agent = self.spawn(*self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.running.enter_context(self.agent)

    def approver(self, name: str, *flags: str) -> trilock.Approver:
        key = self.cli("keys", "add", name, "--approver", *flags)
        return trilock.Approver(self.env["TRILOCK_URL"], key)

    def send(self, user: Json, **event: str) -> tuple[str, Json]:
        """Give the agent a `text` or a request to `resume`. Return its answer, and any refusal."""
        assert self.agent.stdin and self.agent.stdout
        print(json.dumps({"user": user, **event}), file=self.agent.stdin, flush=True)
        reply = json.loads(self.agent.stdout.readline())
        refusal: Json = next(iter(reply["refusals"]), {})
        print(f"  {user['id']}: {event.get('text', '(resumes a held call)')}")
        print(f"    {refusal.get('rule', 'allowed')}: {reply['answer']!r}")
        return reply["answer"], refusal

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with closing(sqlite3.connect(self.folder / "shop.db")) as database:
            return database.execute(sql).fetchall()


@contextmanager
def stage(agent: str) -> Iterator[Stage]:
    with TemporaryDirectory() as home, Outside() as outside:
        threading.Thread(target=outside.serve_forever, daemon=True).start()
        built = Stage(agent, Path(home), outside)
        with built.running:
            built.restart()
            yield built
        outside.shutdown()
