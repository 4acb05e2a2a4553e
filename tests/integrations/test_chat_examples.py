"""The two chats, with their real frameworks, a real host and a stand-in for the model."""

import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.hub import NAMESPACE
from tests.support.sign_in import user_jwt

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


class _Parrot(BaseHTTPRequestHandler):
    """Answers with its system prompt, which shows what the chat recalled."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", "content": request["messages"][0]["content"]}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        answer = {"id": "1", "object": "chat.completion", "created": 1, "model": "parrot"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer | {"choices": [choice]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def environment(users_gateway, cli):
    cli("policy", "use", "personal", "--namespace", NAMESPACE)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Parrot) as model:
        threading.Thread(target=model.serve_forever, args=[0.01], daemon=True).start()
        yield os.environ | {
            "MEMSTEWARD_URL": users_gateway.url,
            "MEMSTEWARD_KEY": users_gateway.key,
            "OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1",
            "OPENAI_API_KEY": "unused",
            "MODEL": "parrot",
        }
        model.shutdown()


def run(command, line, **options):
    done = subprocess.run(command, input=f"{line}\n", capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_chat(say, cli):
    say("alice", "I am allergic to peanuts.")
    cli("sync")
    assert "peanuts" in say("alice", "What am I allergic to?")
    assert "peanuts" not in say("bob", "What am I allergic to?")
    cli("sync")
    listed, erased, *left = say("alice", "/list\n/forget\n/list").strip().splitlines()
    assert ("peanuts" in listed, erased, left) == (True, "Memories erased: 1", [])


def test_supabase_js_with_the_generated_types(environment, cli, tmp_path):
    for name in ("examples/chat.ts", "client/memsteward.types.ts"):
        shutil.copy(ROOT / name, tmp_path)
    install = [
        "npm",
        "install",
        "--no-audit",
        "--no-fund",
        "--ignore-scripts",
        "--prefix",
        tmp_path,
    ]
    run([*install, "@supabase/supabase-js@2", "typescript@5", "@types/node@22"], "")
    strictly = ["--strict", "--skipLibCheck", "--module", "node16", "--target", "es2022"]
    run([tmp_path / "node_modules/.bin/tsc", *strictly, "chat.ts"], "", cwd=tmp_path)
    # The client wants a WebSocket class, which Node.js 20 has only behind this flag.
    chat = ["node", "--experimental-websocket", tmp_path / "chat.js"]

    check_chat(
        lambda user, line: run(chat, line, env=environment | {"USER_JWT": user_jwt(user)}), cli
    )


def test_pydantic_ai(environment, cli, tmp_path):
    python = tmp_path / "venv/bin/python"
    run([sys.executable, "-m", "venv", tmp_path / "venv"], "")
    run([python, "-m", "pip", "install", "pydantic-ai-slim[openai]>=2,<3", ROOT / "client"], "")
    agent = cli("agent", "add", "chat", "--namespace", NAMESPACE, "--for-users")
    environment["MEMSTEWARD_TOKEN"] = agent["token"]

    check_chat(
        lambda user, line: run([python, ROOT / "examples/chat.py", user], line, env=environment),
        cli,
    )
