"""`memsteward gateway`, in front of a second gateway that plays the Supabase project."""

import json
import os
import subprocess
import sys

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from memsteward_syncd.gateway import GatewayServer, create_app
from memsteward_syncd.gateway.project import ProjectBackend
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.models.embedding import default_embedder
from tests.support.gateway import ANON_KEY, SECRET_KEY, legacy_key, serve_gateway
from tests.support.search import Library


def command(project, tmp_path):
    environment = {"MEMSTEWARD_KEY": ANON_KEY, "MEMSTEWARD_HOME": str(tmp_path / "home")}
    return subprocess.Popen(
        [
            sys.executable,
            "-m",
            "memsteward_syncd",
            "gateway",
            "--json",
            "--port=0",
            "--url",
            project,
        ],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        text=True,
    )


def test_a_plain_http_agent_gets_search_by_meaning_and_mcp(hub, gateway, tmp_path):
    library = Library(hub, default_embedder())
    memory = library.add("The automobile needs new tyres before winter.")
    headers = {"apikey": ANON_KEY, "x-memsteward-token": library.token()}

    def search(url, **changes):
        question = {"query": "car wheels for snow"}
        return httpx.post(
            f"{url}/rest/v1/rpc/memory_search", json=question, headers=headers | changes
        )

    with command(gateway.url, tmp_path) as front:
        try:
            url = json.loads(front.stdout.readline())["url"]
            assert search(gateway.url).json() == []
            assert [hit["id"] for hit in search(url).json()] == [memory["id"]]
            refused = search(url, **{"x-memsteward-token": "unknown"})
            assert (refused.status_code, refused.json()["code"]) == (401, "PT401")
            call = {"name": "memory_search", "arguments": {"query": "car wheels for snow"}}
            through_mcp = httpx.post(
                f"{url}/mcp",
                json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
                headers={
                    "authorization": f"Bearer {library.token()}",
                    "accept": "application/json, text/event-stream",
                },
                timeout=60,
            )
            assert memory["id"] in through_mcp.text

            gateway.stop()
            assert search(url).status_code == httpx.get(f"{url}/healthz").status_code == 503
        finally:
            front.terminate()
    assert front.returncode == 0
    assert not (tmp_path / "home").exists()


def test_another_model_than_the_hubs_is_refused_at_the_start(hub, gateway, tmp_path):
    Library(hub).use_model("another-model", 8)
    with command(gateway.url, tmp_path) as front:
        assert "another-model" in json.loads(front.stdout.read())["error"]
    assert front.returncode == 1


@pytest.mark.parametrize("key", [SECRET_KEY, legacy_key("service_role")], ids=["sb", "legacy"])
def test_a_secret_key_is_refused(key):
    with pytest.raises(HostError, match="never be the secret"):
        ProjectBackend("https://project.example", key)


def test_a_wrong_key_and_a_missing_schema_are_named(empty_database):
    with serve_gateway(empty_database) as project:
        with pytest.raises(HostError, match="refused the anon key"):
            ProjectBackend(project.url, "wrong").embedding_model()
        with pytest.raises(HostError, match="lacks Memsteward's schema"):
            ProjectBackend(project.url, ANON_KEY).embedding_model()


def test_only_agent_rpcs_and_the_token_are_passed_on_and_a_paused_project_is_a_503():
    seen = []

    def paused(request):
        seen.append((request.url.path, request.headers.get("authorization")))
        return Response("Project paused", 540)

    with GatewayServer(Starlette(routes=[Route("/{_:path}", paused, methods=["POST"])])) as project:
        app = create_app(ProjectBackend(project.url, ANON_KEY), anon_key=ANON_KEY)
        with GatewayServer(app) as front:
            statuses = [
                httpx.post(
                    f"{front.url}/rest/v1/rpc/{name}",
                    headers={"apikey": ANON_KEY, "authorization": "Bearer x"},
                ).status_code
                for name in ("of_the_application", "memory_%3Fa=b", "memory_whoami")
            ]
    assert statuses == [404, 404, 503]
    assert seen == [("/rest/v1/rpc/memory_whoami", None)]
