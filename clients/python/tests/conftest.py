"""Every test runs against a real `trilock serve`, built from this clone, in a scratch home."""

import json
import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import trilock

ROOT = Path(__file__).resolve().parents[3]
POLICY = ROOT / "clients" / "policy.yaml"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    work = home / "work"
    work.mkdir()
    shutil.copy(ROOT / "examples" / "policy.yaml", work)
    (home / "outside.txt").write_text("canary")
    build = ["go", "build", "-o", f"{home}/", "./cmd/trilock", "./examples/go"]
    subprocess.run(build, cwd=ROOT, check=True)
    env = {"HOME": str(home), "PATH": f"{home}{os.pathsep}{os.defpath}"}
    env["PYTHONPATH"] = str(Path(trilock.__file__).parents[1])

    def run(*command, **more):
        return subprocess.run(
            command, cwd=work, env=env | more, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    key = run(home / "trilock", "keys", "add", "reader").strip()
    finance = run("trilock", "keys", "add", "flo", "--approver", "--group", "finance")
    intern = run("trilock", "keys", "add", "ian", "--approver")
    serve = [home / "trilock", "serve", "--policy", POLICY, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(
        serve, cwd=work, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        url = json.loads(process.stderr.readline())["url"]
        env |= {"TRILOCK_URL": url, "TRILOCK_KEY": key}
        yield SimpleNamespace(url=url, key=key, home=home, run=run, flo=finance, ian=intern)
        process.terminate()


@pytest.fixture
def guard(server):
    with closing(trilock.Guard(server.url, server.key)) as guard:
        yield guard


@pytest.fixture
def finance(server):
    with closing(trilock.Approver(server.url, server.flo)) as approver:
        yield approver


@pytest.fixture
def customer(request):
    """A session whose user no other test has."""
    with trilock.session("chat", user=request.node.name) as session:
        yield session
