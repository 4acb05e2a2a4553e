"""A signed-in user at the gateway of a real host, with real signatures."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio
import httpx
import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from memsteward import Client, errors
from memsteward_syncd.gateway import GatewayServer, create_app, jwts
from memsteward_syncd.gateway.project import ProjectBackend
from tests.support.gateway import ANON_KEY
from tests.support.hub import ISSUER, NAMESPACE, HubDriver
from tests.support.sign_in import SECRET, user_jwt


def call(served, token, rpc="memory_propose", **headers):
    headers = {"apikey": served.key, "authorization": f"Bearer {token}"} | headers
    body = {"body": "Has a beagle.", "source": "chat", "namespace": NAMESPACE}
    url = f"{served.url}/rest/v1/rpc/{rpc}"
    return httpx.post(url, headers=headers, json=body if rpc == "memory_propose" else {})


def publish(loop, body, subject):
    with HubDriver(loop.hub.database, loop.store.host_id) as hub:
        return hub.publish(body, subject=subject)


def test_a_bad_jwt_is_refused_with_its_cause_and_stores_nothing(users_gateway, loop):
    unsigned = jwt.encode(
        jwt.decode(user_jwt("alice"), options={"verify_signature": False}), None, "none"
    )
    for token, cause in [
        (user_jwt("alice", key="another secret, just as long as the true one"), "signature"),
        (unsigned, "algorithm"),
        (user_jwt("alice", exp=int(time.time()) - 2), "expired"),
        (user_jwt("alice", exp=None), "exp"),
        (user_jwt("alice", nbf=int(time.time()) + 600), "not valid yet"),
        (user_jwt("alice", iss="https://other.example"), "issuer"),
        (user_jwt("alice", aud="billing"), "audience"),
        (user_jwt("alice", role="service_role"), "role"),
        (user_jwt(None), "sub"),
        (user_jwt(" "), "sub must not be empty"),
        (user_jwt("a" * 201), "201 characters"),
        ("no.jwt.here", "well-formed"),
        ("garbage", "well-formed"),
    ]:
        answer = call(users_gateway, token)
        assert (answer.status_code, cause in answer.json()["message"]) == (401, True), answer.text
    assert loop.hub.claim() == []


def test_a_jwt_that_was_good_stops_working_when_it_expires(users_gateway):
    token = user_jwt("alice", exp=(expiry := int(time.time()) + 3))
    assert call(users_gateway, token).status_code == 200
    time.sleep(max(expiry - time.time(), 0))
    assert call(users_gateway, token).status_code == 401


def test_other_callers_are_served_as_before(users_gateway, loop):
    token = loop.agent("ana")
    as_agent = call(users_gateway, "anything", "memory_whoami", **{"x-memsteward-token": token})
    signed_out = call(users_gateway, users_gateway.key, "memory_whoami")

    assert as_agent.json()["agent"] == "ana"
    assert (signed_out.status_code, signed_out.json()["grants"]) == (200, [])


def test_the_sdk_serves_a_user_and_a_backend(users_gateway, loop, cli):
    url, key = users_gateway.url, users_gateway.key
    token = cli("agent", "add", "app", "--namespace", NAMESPACE, "--for-users")["token"]
    memory = publish(loop, "Has a beagle.", subject="alice")
    publish(loop, "Has a cat.", subject="bob")
    with Client(url, key, user_jwt("alice")) as alice, Client(url, key, token) as backend:
        for_alice, for_bob = backend.for_subject("alice"), backend.for_subject("bob")
        assert (alice.whoami().subject, backend.whoami().for_users) == ("alice", True)
        for client in (alice, for_alice):
            assert [(hit.id, hit.subject) for hit in client.list()] == [(memory["id"], "alice")]
            assert client.observe([{"role": "user", "content": "Hello."}]).candidates == []
            client.propose("Plays the cello.", "chat")
            assert [hit.unreviewed for hit in client.search("cello", include_unreviewed=True)] == [
                True
            ]
        assert backend.list() == for_bob.search("beagle") == []
        for mistake in (
            lambda: for_bob.forget(None),
            lambda: for_bob.list(subject="alice"),
            lambda: backend.for_subject(None),
        ):
            with pytest.raises(errors.InvalidRequestError):
                mistake()
        assert for_bob.forget().forgotten == alice.forget(memory["id"]).forgotten == 1

        cli("agent", "update", "app", "--no-for-users")
        cli("namespace", "users", NAMESPACE, "--none")
        for client in (alice, for_alice):
            with pytest.raises(errors.ForbiddenError):
                client.propose("Plays the cello.", "chat", namespace=NAMESPACE)
    assert SECRET not in loop.host.home.credentials.read_text()


def test_the_command_refuses_what_would_be_unsafe(users_gateway, cli, monkeypatch):
    monkeypatch.setenv("SHORT", "short")
    for arguments, exits, cause in [
        (["--issuer", "https://other.example"], 1, "same `sub`"),
        (["--issuer", ISSUER, "--secret-from", "SHORT"], 2, "at least 32"),
        (["--issuer", ISSUER, "--secret-from", "UNSET"], 2, "not exported"),
        (["--issuer", ISSUER, "--jwks-url", "http://keys.example"], 2, "https://"),
        (["--issuer", " "], 2, "1 to 500"),
        ([], 2, "either"),
    ]:
        assert cause in cli("namespace", "users", NAMESPACE, *arguments, exits=exits)["error"]
    assert call(users_gateway, user_jwt("alice")).status_code == 200


@pytest.fixture
def key_server():
    """Publishes the public halves of `.keys`, a dict by key id."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            kinds = jwt.algorithms.get_default_algorithms()
            keys = [
                kinds[algorithm].to_jwk(key.public_key(), as_dict=True) | {"kid": kid}
                for kid, (key, algorithm) in server.keys.items()
            ]
            self.send_response(200 if self.path == "/auth/v1/.well-known/jwks.json" else 404)
            self.end_headers()
            self.wfile.write(json.dumps({"keys": keys}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.keys, server.issuer = {}, f"http://127.0.0.1:{server.server_port}/auth/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_public_keys_are_fetched_and_may_rotate(users_gateway, cli, key_server, monkeypatch):
    monkeypatch.setattr(jwts, "_ASK_AGAIN_SECONDS", 0)
    cli("namespace", "users", "acme/app", "--issuer", key_server.issuer)
    first, second = ec.generate_private_key(ec.SECP256R1()), rsa.generate_private_key(65537, 2048)

    def status(key, algorithm, kid):
        token = user_jwt("alice", key=key, algorithm=algorithm, kid=kid, iss=key_server.issuer)
        return call(users_gateway, token, "memory_whoami").status_code

    assert status(first, "ES256", "one") == 503
    key_server.keys["one"] = first, "ES256"
    assert (status(first, "ES256", "one"), status(second, "RS256", "two")) == (200, 401)
    key_server.keys["two"] = second, "RS256"
    assert (status(second, "RS256", "two"), status(second, "RS256", "one")) == (200, 401)
    public = second.public_key().public_numbers().n.to_bytes(256)
    assert (status(public, "HS256", "two"), status(SECRET, "HS256", "two")) == (401, 401)


def test_mcp_takes_a_users_token_and_says_where_to_get_one(users_gateway, loop):
    from mcp import Client as McpClient
    from mcp.client.streamable_http import streamable_http_client

    memory = publish(loop, "Has a beagle.", subject="alice")
    publish(loop, "Has a beagle too.", subject="bob")
    url = f"{users_gateway.url}/mcp"
    for headers in ({}, {"authorization": f"Bearer {user_jwt('alice', aud='other')}"}):
        refusal = httpx.post(url, headers=headers)
        where = refusal.headers["www-authenticate"].split('resource_metadata="')[1].rstrip('"')
        metadata = httpx.get(where).json()
        assert (refusal.status_code, metadata["resource"], metadata["authorization_servers"]) == (
            401,
            url,
            [ISSUER],
        )

    async def chat():
        http = httpx2.AsyncClient(headers={"authorization": f"Bearer {user_jwt('alice')}"})
        async with http, McpClient(streamable_http_client(url, http_client=http)) as client:
            tools = (await client.list_tools()).tools
            assert not any("subject" in tool.input_schema["properties"] for tool in tools)
            found = await client.call_tool("memory_search", {"query": "beagle"})
            assert [hit["id"] for hit in found.structured_content["results"]] == [memory["id"]]
            assert (await client.call_tool("memory_list", {"subject": "bob"})).is_error
            assert "beagle" in (await client.call_tool("memory_list", {})).content[0].text
            assert not (await client.call_tool("memory_wake", {})).is_error
            assert not (await client.call_tool("memory_forget", {"id": memory["id"]})).is_error

    anyio.run(chat)


def test_a_gateway_before_a_project_leaves_the_jwt_to_the_project(users_gateway):
    backend = ProjectBackend(users_gateway.url, users_gateway.key)
    with GatewayServer(create_app(backend, anon_key=ANON_KEY)) as front:
        front.key = ANON_KEY
        assert call(front, user_jwt("alice"), "memory_whoami").json()["subject"] == "alice"
        assert call(front, user_jwt("alice", aud="other")).status_code == 401
