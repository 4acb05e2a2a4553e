"""The real Claude Code and Codex, each through one turn against a stand-in for the model."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memsteward_syncd.daemon.runner import running
from memsteward_syncd.home.local import GatewaySettings
from tests.exchange.test_bootstrap import git
from tests.support.host import eventually
from tests.support.reading import write

pytestmark = pytest.mark.slow

PACKAGES = ["@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3"]
RULE = "Never edit a migration after it has been merged."
FACT = "The kiln cools for twelve hours before it is opened."
PROMPT = "How long does the kiln cool? We decided to fire on Fridays because gas is cheaper."
ANSWER = "The root cause was a cracked thermocouple."
CLAUDE_TOOL = "mcp__memsteward__memory_search"
SEARCH = json.dumps({"query": "kiln cools"})


def claude_events(searches):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": str(searches), "type": "message", "role": "assistant", "model": "m"}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    if searches:
        block = {"type": "tool_use", "id": "c", "name": CLAUDE_TOOL, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": SEARCH}
    yield "message_start", {"message": message | {"content": [], "usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    ending = {"stop_reason": "tool_use" if searches else "end_turn"}
    yield "message_delta", {"delta": ending, "usage": usage}
    yield "message_stop", {}


def codex_events(searches):
    content = [{"type": "output_text", "text": ANSWER}]
    item = {"type": "message", "id": "m", "role": "assistant", "content": content}
    if searches:
        item = {"type": "function_call", "call_id": "c", "arguments": SEARCH}
        item |= {"namespace": "mcp__memsteward", "name": "memory_search"}
    yield "response.created", {"response": {"id": "r"}}
    yield "response.output_item.done", {"item": item}
    yield "response.completed", {"response": {"id": "r"}}


@pytest.fixture
def model():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            events = claude_events if "/messages" in self.path else codex_events
            for name, data in events(searches=len(server.requests) == 1):
                self.wfile.write(
                    f"event: {name}\ndata: {json.dumps({'type': name} | data)}\n\n".encode()
                )

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients")
    quietly = ["--no-audit", "--no-fund", "--ignore-scripts"]
    subprocess.run(["npm", "install", *quietly, "--prefix", folder, *PACKAGES], check=True)
    return folder / "node_modules"


def claude(programs, home, project, url):
    settings = {"enabledMcpjsonServers": ["memsteward"], "permissions": {"allow": [CLAUDE_TOOL]}}
    write(home / ".claude/settings.json", json.dumps(settings))
    command = ["node", programs / "@anthropic-ai/claude-code/cli-wrapper.cjs", "-p", PROMPT]
    return command, {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "made-up",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_AUTOUPDATER": "1",
        # On a busy machine the server starts later than Claude Code waits by default.
        "MCP_CONNECT_TIMEOUT_MS": "60000",
    }


def codex(programs, home, project, url):
    settings = f"""
        model = "stand-in"
        model_provider = "local"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        otel.metrics_exporter = "none"
        features = {{ plugins = false, apps = false }}
        model_providers.local = {{ name = "local", base_url = "{url}/v1", wire_api = "responses" }}
        projects."{project}".trust_level = "trusted"
    """
    write(home / ".codex/config.toml", settings)
    return [programs / ".bin/codex", "exec", "--dangerously-bypass-hook-trust", PROMPT], {}


@pytest.mark.parametrize(("client", "prepare"), [("claude-code", claude), ("codex", codex)])
def test_a_turn(client, prepare, programs, model, cli, host, tmp_path, monkeypatch):
    home, project = tmp_path / "user", tmp_path / "kiln"
    write(project / "docs/gotchas.md", FACT)
    # A file that neither client reads by itself.
    write(project / ".clinerules", f"- {RULE}\n")
    git(project, "init", "-q")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / ".claude"))
    monkeypatch.setenv("CODEX_HOME", str(home / ".codex"))
    cli("integrate", client, "--project", project, "--capture")
    cli("bootstrap", project, "--approve")
    command, variables = prepare(programs, home, project, model.url)

    with running(host.home, GatewaySettings(port=0), lambda _: None):
        eventually(lambda: not cli("status")["warming"])
        done = subprocess.run(
            command,
            cwd=project,
            env={"PATH": os.environ["PATH"], "HOME": str(home)} | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0 and ANSWER in done.stdout, done.stderr
        first, second = model.requests
        assert RULE in json.dumps(first) and FACT in json.dumps(first)
        assert "memory_propose" in json.dumps(first["tools"])
        said = json.dumps(second.get("messages") or second["input"])
        assert r"\"text\":\"" + FACT in said and "bm25" not in said

        def observed():
            bodies = sorted(it["body"] for it in cli("review", "list"))
            return len(bodies) > 1 and bodies

        assert eventually(observed) == [ANSWER, PROMPT.partition("? ")[2]]
        (credentials,) = (host.home.root / "integrations").glob(f"{client}-*")
        assert ANSWER in cli("wake", "--credentials", credentials)["text"]
