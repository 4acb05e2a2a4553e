"""The gateway's own behaviour, on small functions that exist only here."""

import json
import socket
from contextlib import asynccontextmanager
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import httpx
import numpy
import pytest
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from memsteward_syncd.gateway import DatabaseBackend, GatewayServer, create_app
from memsteward_syncd.gateway.body import MAX_REQUEST_BYTES
from memsteward_syncd.home.errors import EmbeddingError, HostError
from tests.support.gateway import ANON_KEY, SECRET_KEY, serve_gateway, serve_service_api

FUNCTIONS = """
create function memory_echo(
    body text, id uuid default null, n int default 7, tags text[] default null,
    at timestamptz default null, flag boolean default null, extra jsonb default null
) returns jsonb language sql as $$
    select jsonb_build_object('body', body, 'n', n, 'tags', tags, 'extra', extra,
        'role', current_user, 'limit', current_setting('statement_timeout'),
        'method', current_setting('request.method'),
        'headers', current_setting('request.headers')::jsonb)
$$;
create function memory_find(query text, embedding real[] default null,
    embedding_model text default null) returns jsonb language sql as $$
    select jsonb_build_array(embedding, embedding_model) $$;
create function memory_raise(code text, message text default 'no', detail text default 'why')
returns jsonb language plpgsql as $$
    begin raise using errcode = code, message = message, detail = detail, hint = 'how'; end $$;
create function memory_slow_down() returns jsonb language plpgsql as $$
begin
    perform set_config('response.status', '429', true);
    perform set_config('response.headers', '[{"Retry-After": "9"}]', true);
    return '{"code": "PT429"}';
end $$;
create function memory_nothing() returns void language sql as '';
create function memory_forbidden() returns int language sql as 'select 1';
revoke execute on function memory_forbidden from public;
create function of_the_application() returns int language sql as 'select 1';
create function memsteward_count(n int) returns setof int language sql as
    'select generate_series(1, n)';
"""


class TwoNumbers:
    model, dimensions = "two-numbers", 2

    def embed_query(self, text):
        if text == "break":
            raise EmbeddingError("out of order")
        return numpy.array([0, 0] if text == "zero" else [0, 1], dtype=numpy.float32)


@pytest.fixture(scope="module")
def hub(postgres):
    with postgres.empty_database() as database:
        with database.connect() as owner:
            owner.execute(FUNCTIONS)
        yield database


@pytest.fixture(scope="module")
def api(hub):
    with serve_gateway(hub, embedder=TwoNumbers()) as server, client_of(server) as client:
        yield client


def client_of(server, key=ANON_KEY):
    return httpx.Client(base_url=f"{server.url}/rest/v1/rpc", headers={"apikey": key})


def test_a_call_runs_as_anon_and_sees_only_its_own_headers(api):
    headers = {"X-Memsteward-Token": "t'1", "authorization": "Bearer x", "cookie": "a=b"}
    assert api.post("memory_echo", json={"body": "'); --"}, headers=headers).json() == {
        "body": "'); --",
        "n": 7,
        "tags": None,
        "extra": None,
        "role": "anon",
        "limit": "3s",
        "method": "POST",
        "headers": {"x-memsteward-token": "t'1"},
    }
    assert api.post("memory_echo", json={"body": ""}).json()["headers"] == {}


def test_two_tokens_do_not_let_either_win(api):
    headers = [("x-memsteward-token", "a"), ("x-memsteward-token", "b")]
    seen = api.post("memory_echo", json={"body": ""}, headers=headers).json()["headers"]
    assert seen == {"x-memsteward-token": "a,b"}


@pytest.mark.parametrize("key", ["", "wrong", "é".encode()])
def test_the_anon_key_is_required(api, key):
    response = api.post("memory_echo", json={"body": ""}, headers={"apikey": key})
    assert (response.status_code, "API key" in response.json()["message"]) == (401, True)


@pytest.mark.parametrize(
    "name", ["of_the_application", "memsteward_count", "memory_forbidden", "memory_%00%22x"]
)
def test_only_agent_rpcs_are_served(api, name):
    response = api.post(name, json={})
    assert (response.status_code, response.json()["code"]) == (404, "PGRST202")


def test_other_verbs_schemas_and_tables_are_refused(api):
    assert api.get("memory_nothing").status_code == 405
    assert api.post("memory_nothing", headers={"content-profile": "x"}).status_code == 406
    assert api.get("../memories").json()["code"] == "PGRST205"


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (b"{}", 404, "missing argument body"),
        (b'{"body": "", "owner": "x"}', 404, "unknown argument owner"),
        (b'{"body": "a\\u0000"}', 400, "body contains a NUL"),
        (b'{"body": "", "tags": ["\\ud83d"]}', 400, "tags contains half a surrogate"),
        (b'{"body": "", "extra": {"\\u0000": 1}}', 400, "extra contains a NUL"),
        (b'{"\\udc00": 1}', 400, "name contains half a surrogate"),
        (b'{"body": "', 400, "not valid JSON"),
        (b'{"body": "\xff"}', 400, "not valid UTF-8"),
        (b'{"body": "", "n": NaN}', 400, "NaN is not"),
        (b'[{"body": ""}]', 400, "JSON object"),
        (b"[" * 5000, 400, "nested"),
        (b'{"body": "", "extra": ' + b"[" * 100 + b"]" * 100 + b"}", 400, "extra is nested"),
        (b'{"body": {"a": 1}}', 400, "body must be text"),
        (b'{"body": "", "id": "7"}', 400, "id must be a UUID"),
        (b'{"body": "", "n": 1.5}', 400, "n must be a whole number"),
        (b'{"body": "", "n": 1e999}', 400, "n must be a whole number"),
        (b'{"body": "", "n": 99999999999999999999999}', 400, "n must be a whole number"),
        (b'{"body": "", "tags": "a"}', 400, "tags must be a list"),
        (b'{"body": "", "tags": 1}', 400, "tags must be a list"),
        (b'{"body": "", "tags": [["a"]]}', 400, "tags must be a list"),
        (b'{"body": "", "n": 1, "at": "2030-13-45"}', 400, "at must be a timestamp"),
        (b'{"body": "", "flag": "perhaps"}', 400, "flag must be true or false"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_bad_input_names_its_cause(api, content, status, cause):
    response = api.post("memory_echo", content=content)
    assert response.status_code == status
    assert cause in response.json()["message"]
    assert response.json().keys() == {"code", "message", "details", "hint"}


def test_the_longest_body_fits_when_fully_escaped(api):
    body = "😀" * 200_000
    assert api.post("memory_echo", content=json.dumps({"body": body})).json()["body"] == body


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_request_is_refused_before_its_end(api, chunked):
    size = MAX_REQUEST_BYTES + 1
    framing = "transfer-encoding: chunked" if chunked else f"content-length: {size}"
    head = f"POST /rest/v1/rpc/memory_echo HTTP/1.1\r\napikey: {ANON_KEY}\r\n{framing}\r\n\r\n"
    with socket.create_connection((api.base_url.host, api.base_url.port), 10) as line:
        line.sendall(head.encode() + (b"%x\r\n" % size + b" " * size if chunked else b"{"))
        assert line.recv(12) == b"HTTP/1.1 413"


def test_a_client_that_writes_all_before_it_reads_still_sees_the_refusal(api):
    request = Request(f"{api.base_url}memory_echo", b" " * 30_000_000, {"apikey": ANON_KEY})
    with pytest.raises(HTTPError) as refusal:
        urlopen(request, timeout=30)
    assert refusal.value.status == 413
    assert str(MAX_REQUEST_BYTES) in json.load(refusal.value)["message"]


@pytest.mark.parametrize(
    ("code", "status"),
    {
        **{"P0001": 400, "22023": 400, "23514": 400, "42501": 401, "28000": 403, "42883": 404},
        **{"25006": 405, "23505": 409, "PT413": 413, "P0002": 500, "57014": 500, "53100": 503},
    }.items(),
)
def test_sqlstates_map_to_postgrest_statuses(api, code, status):
    response = api.post("memory_raise", json={"code": code})
    assert response.status_code == status
    assert response.json() == {"code": code, "message": "no", "details": "why", "hint": "how"}


def test_a_function_can_spell_out_its_error(api):
    message = json.dumps({"code": "X1", "message": "later"})
    detail = json.dumps({"status": 429, "headers": {"Retry-After": "3"}})
    response = api.post(
        "memory_raise", json={"code": "PGRST", "message": message, "detail": detail}
    )
    assert (response.status_code, response.headers["retry-after"]) == (429, "3")
    assert response.json()["message"] == "later"
    assert api.post("memory_raise", json={"code": "PGRST"}).json()["code"] == "PGRST121"


def test_a_function_sets_the_status_of_its_own_call_only(api):
    response = api.post("memory_slow_down")
    assert (response.status_code, response.headers["retry-after"]) == (429, "9")
    response = api.post("memory_nothing")
    assert (response.status_code, "retry-after" in response.headers) == (204, False)


def test_an_upgrade_needs_no_restart(api, hub):
    with hub.connect() as owner:
        assert api.post("memory_new", json={"a": 1}).status_code == 404
        owner.execute("create function memory_new(a int) returns int return a + 1")
        assert api.post("memory_new", json={"a": 1}).json() == 2
        owner.execute("drop function memory_new")
        owner.execute("create function memory_new(a int, b int default 5) returns int return a + b")
        assert api.post("memory_new", json={"a": 1}).json() == 6
        assert api.post("memory_new", json={"a": 1, "b": 2}).json() == 3
        owner.execute("drop function memory_new")
        assert api.post("memory_new", json={"a": 1}).json()["code"] == "PGRST202"


@pytest.mark.parametrize(
    ("arguments", "passed", "fell_back"),
    [
        ({"query": "tea"}, [[0, 1], "two-numbers"], False),
        ({"query": "tea", "embedding": None}, [[0, 1], "two-numbers"], False),
        ({"query": "tea", "embedding": [1, 0]}, [[1, 0], None], False),
        ({"query": "tea", "embedding_model": "other"}, [None, "other"], False),
        ({"query": "break"}, [None, None], True),
        ({"query": "zero"}, [None, None], True),
    ],
)
def test_the_query_is_embedded_when_the_caller_sent_no_vector(api, arguments, passed, fell_back):
    response = api.post("memory_find", json=arguments)
    assert response.json() == passed
    assert ("x-memsteward-search" in response.headers) == fell_back


def test_browsers_may_call_rpcs_but_not_the_other_routes(hub):
    events = []

    @asynccontextmanager
    async def lifespan():
        events.append("entered")
        yield
        events.append("left")

    page = Route("/page", lambda request: PlainTextResponse("mine"))
    origin = {"origin": "https://app.example"}
    asking = {
        "access-control-request-method": "POST",
        "access-control-request-headers": "apikey,authorization,x-client-info,x-memsteward-token",
    }
    with serve_gateway(hub, routes=[page], lifespans=[lifespan]) as server:
        rpc = f"{server.url}/rest/v1/rpc/memory_nothing"
        preflight = httpx.options(rpc, headers=origin | asking)
        assert "x-memsteward-token" in preflight.headers["access-control-allow-headers"]
        assert httpx.post(rpc, headers=origin).headers["access-control-allow-origin"] == "*"
        other = httpx.get(f"{server.url}/page", headers=origin)
        assert (other.text, "access-control-allow-origin" in other.headers) == ("mine", False)
    assert events == ["entered", "left"]


def test_a_hub_that_is_down_gives_503_until_it_is_back(hub, caplog):
    healthy = [True]
    with serve_gateway(hub, healthy=lambda: healthy[0]) as server, client_of(server) as client:
        assert client.post("memory_nothing").status_code == 204
        hub.server.administer(
            f"alter database {hub.name} allow_connections false; commit; select "
            f"pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = '{hub.name}'"
        )
        try:
            response = client.post("memory_nothing")
            assert (response.status_code, response.json()["code"]) == (503, "PGRST000")
            assert client.get(f"{server.url}/healthz").json() == {"healthy": False, "hub": False}
        finally:
            hub.server.administer(f"alter database {hub.name} allow_connections true")
        assert client.post("memory_nothing").status_code == 204
        assert client.get(f"{server.url}/healthz").status_code == 200
        healthy[0] = False
        assert client.get(f"{server.url}/healthz").status_code == 503
    assert "cannot reach the hub" in caplog.text
    assert hub.server.password not in caplog.text


def test_a_port_in_use_is_named(api, hub):
    app = create_app(DatabaseBackend(hub.authenticator_url), anon_key=ANON_KEY)
    with pytest.raises(HostError, match=f"Port {api.base_url.port} .* in use"):
        GatewayServer(app, port=api.base_url.port).start()


def test_the_row_cap_cuts_sets_silently_as_on_supabase(hub):
    with serve_service_api(hub, max_rows=3) as server, client_of(server, SECRET_KEY) as client:
        assert client.post("memsteward_count", json={"n": 10}).json() == [1, 2, 3]
        assert client.post("memsteward_count", json={"n": 0}).json() == []
