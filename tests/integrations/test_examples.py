"""The examples, run as their comments say against a running host."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from memsteward_syncd.daemon.runner import running
from memsteward_syncd.gateway.openapi import document, for_platform
from memsteward_syncd.governance import agents
from memsteward_syncd.home.local import GatewaySettings
from tests.support.gateway import ANON_KEY

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def variables(host):
    with running(host.home, GatewaySettings(port=0), lambda _: None) as daemon:
        token = agents.add(host.steward, "example", ["acme/web"])
        host.flush()
        yield {
            "MEMSTEWARD_URL": daemon.url,
            "MEMSTEWARD_KEY": daemon.anon_key,
            "MEMSTEWARD_TOKEN": token,
        }


def check_example(command, variables):
    def run(**changes):
        environment = os.environ | variables | changes
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    done = run()
    assert done.returncode == 0, done.stderr
    receipt, hits = map(json.loads, done.stdout.splitlines())
    assert receipt["status"] == "approved"
    assert hits[0]["id"] == receipt["memory_id"]

    refused = run(MEMSTEWARD_TOKEN="unknown")
    assert refused.returncode == 1
    assert "unknown or revoked" in refused.stderr.lower()


def test_curl(variables):
    check_example([EXAMPLES / "curl.sh"], variables)


@pytest.mark.slow
def test_the_real_supabase_js_client(variables, tmp_path):
    install = [
        "npm",
        "install",
        "--no-audit",
        "--no-fund",
        "--ignore-scripts",
        "--prefix",
        tmp_path,
    ]
    subprocess.run([*install, "@supabase/supabase-js@2"], check=True)
    script = shutil.copy(EXAMPLES / "supabase-js.mjs", tmp_path)
    # The client wants a WebSocket class, which Node.js 20 has only behind this flag.
    check_example(["node", "--experimental-websocket", script], variables)


def test_the_n8n_workflow_is_one_chain_of_documented_calls():
    workflow = json.loads((EXAMPLES / "n8n-workflow.json").read_text())
    steps = [node for node in workflow["nodes"] if not node["type"].endswith("stickyNote")]
    links = {name: to["main"][0][0]["node"] for name, to in workflow["connections"].items()}
    assert [links.get(step["name"]) for step in steps] == [s["name"] for s in steps[1:]] + [None]

    settings = {one["name"] for one in steps[1]["parameters"]["assignments"]["assignments"]}
    assert set(re.findall(r"item\.json\.(\w+)", json.dumps(workflow))) == settings
    for step in steps[2:]:
        call = step["parameters"]
        operation = document()["paths"][call["url"].partition("}}")[2]][call["method"].lower()]
        body = operation["requestBody"]["content"]["application/json"]["schema"]
        sent = set(re.findall(r"(\w+): ", call["jsonBody"]))
        assert set(body["required"]) <= sent <= body["properties"].keys()


@pytest.mark.parametrize("platform", ["gpt", "coze"])
def test_a_call_made_as_a_platform_document_says_is_answered(platform, hub, gateway):
    whole, path = for_platform(platform, gateway.url, ANON_KEY), "/rest/v1/rpc/memory_whoami"
    (scheme,) = whole["components"]["securitySchemes"].values()
    (key,) = whole["paths"][path]["post"]["parameters"]
    places = {"header": {scheme["name"]: hub.add_agent("hosted")}, "query": {}}
    places[key["in"]][key["name"]] = key["schema"]["default"]
    url = whole["servers"][0]["url"] + path
    answer = httpx.post(url, headers=places["header"], params=places["query"], trust_env=False)
    assert answer.json()["agent"] == "hosted"
