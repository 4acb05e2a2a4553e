"""Both transports keep one contract, and neither repeats a secret."""

import socket
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from uuid import UUID

import numpy
import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from memsteward_syncd.gateway import GatewayServer
from memsteward_syncd.home.errors import HostError, HubRefusedError, HubUnreachableError
from memsteward_syncd.hub.transports import postgres as postgres_transport
from memsteward_syncd.hub.transports.postgres import PostgresTransport
from memsteward_syncd.hub.transports.supabase import SupabaseTransport
from tests.support.gateway import ANON_KEY, SECRET_KEY, legacy_key, serve_service_api
from tests.support.pgbouncer import POOL_SIZE, pooled
from tests.support.routes import ROUTES, transport_to

FUNCTIONS = """
create function memsteward_host_echo(request jsonb) returns jsonb language sql as
    $$ select jsonb_build_array(request, current_user, pg_backend_pid()) $$;
create function memsteward_host_raise(request jsonb) returns jsonb language plpgsql as
    $$ begin raise using errcode = request->>'code', message = 'no', detail = 'zebra-41'; end $$;
create function memsteward_host_sleep(request jsonb) returns jsonb language sql as
    $$ select to_jsonb(pg_sleep(3)::text) $$;
"""


@pytest.fixture(scope="module")
def hub(postgres):
    with postgres.empty_database() as database:
        with database.connect() as owner:
            owner.execute(FUNCTIONS)
        yield database


@pytest.fixture(scope="module", params=ROUTES)
def transport(request, hub):
    with transport_to(hub, request.param) as transport:
        yield transport


def failure_of(call, kind):
    """Everything that a log of the failure could show."""
    with pytest.raises(kind) as caught:
        call()
    assert "\n" not in str(caught.value)
    return "".join(traceback.format_exception(caught.value.with_traceback(None)))


@contextmanager
def answering(status, body, media_type="text/html"):
    def respond(_):
        return Response(body, status, {"location": "/elsewhere"}, media_type)

    app = Starlette(routes=[Route("/{path:path}", respond, methods=["POST"])])
    with GatewayServer(app) as server, closing(SupabaseTransport(server.url, SECRET_KEY)) as api:
        yield api


def test_a_request_arrives_whole_as_service_role(transport):
    request = {
        "text": "100% '茶' \\ 😀 %s",
        "id": UUID(int=1),
        "at": datetime(2030, 1, 1, tzinfo=UTC),
        "vector": numpy.array([0.5, 1], dtype=numpy.float32),
    }
    for _ in range(12):  # Past the point where a driver would start to prepare statements.
        echoed, role, _ = transport.call("echo", request)
    assert role == "service_role"
    assert echoed == {
        "text": request["text"],
        "id": str(UUID(int=1)),
        "at": "2030-01-01T00:00:00+00:00",
        "vector": [0.5, 1],
    }


@pytest.mark.parametrize("code", ["PT412", "23514", "54000", "P0002"])
def test_a_refusal_has_its_code_and_no_row(transport, code):
    with pytest.raises(HubRefusedError, match=r"^no$") as caught:
        transport.call("raise", {"code": code})
    assert caught.value.code == code
    assert transport.call("echo", {})[0] == {}


@pytest.mark.parametrize("code", ["53100", "57014", "40P01", "25006", "55P03"])
def test_a_passing_fault_is_not_a_refusal(transport, code):
    told = failure_of(lambda: transport.call("raise", {"code": code}), HubUnreachableError)
    assert "zebra-41" not in told


@pytest.mark.parametrize("value", ["a\x00", "\ud83d", float("nan")], ids=ascii)
def test_what_postgres_cannot_store_is_refused(transport, value):
    with pytest.raises(HubRefusedError):
        transport.call("echo", {"value": value})


def test_a_missing_schema_names_the_remedy(transport):
    with pytest.raises(HubRefusedError, match="db migrate"):
        transport.call("absent", {})


def test_it_reconnects_after_a_cut_and_after_close(transport, hub):
    hub.server.administer(f"select pg_terminate_backend({transport.call('echo', {})[2]}, 5000)")
    assert transport.call("echo", {"n": 1})[0] == {"n": 1}
    transport.close()
    assert transport.call("echo", {"n": 2})[0] == {"n": 2}


def test_fifty_jobs_share_a_small_transaction_pool_and_leave_no_role_behind(hub):
    with pooled(hub) as through:

        def job(number):
            with closing(PostgresTransport(through.url)) as transport:
                answers = [transport.call("echo", {"n": number}) for _ in range(8)]
            assert all(answer[:2] == [{"n": number}, "service_role"] for answer in answers)
            return {answer[2] for answer in answers}

        with ThreadPoolExecutor(50) as threads:
            assert 1 < len(set().union(*threads.map(job, range(50)))) <= POOL_SIZE
        with through.connect(prepare_threshold=None) as neighbour:
            for _ in range(POOL_SIZE):
                assert neighbour.execute("select current_user").fetchone() == ("postgres",)


def test_a_hub_that_stops_answering_is_given_up(hub, monkeypatch):
    monkeypatch.setattr(postgres_transport, "STATEMENT_SECONDS", 0)
    with closing(PostgresTransport(hub.url)) as transport:
        monkeypatch.setattr(postgres_transport, "_ANSWER_SECONDS", 0.5)
        with pytest.raises(HubUnreachableError):
            transport.call("sleep", {})


def test_a_closed_port_is_one_line_without_the_secret():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unused.getsockname()[1]}"
        for transport in (
            PostgresTransport(f"postgresql://me:{SECRET_KEY}@{place}/db"),
            SupabaseTransport(f"http://{place}", SECRET_KEY),
        ):
            told = failure_of(lambda t=transport: t.call("echo", {}), HubUnreachableError)
            assert place in told
            assert SECRET_KEY not in told


@pytest.mark.parametrize("words", ["Tenant or user not found", "tenant/user me.abc not found"])
def test_a_pooler_that_knows_no_such_project_refuses_the_login(words):
    fields = f"SFATAL\0CXX000\0M{words}\0\0".encode()
    with socket.create_server(("127.0.0.1", 0)) as pooler, ThreadPoolExecutor() as thread:

        def turn_away():
            with pooler.accept()[0] as caller:
                caller.recv(1000)
                caller.sendall(b"E" + (len(fields) + 4).to_bytes(4) + fields)

        thread.submit(turn_away)
        url = f"postgresql://me.abc@127.0.0.1:{pooler.getsockname()[1]}/db?sslmode=disable"
        assert words in failure_of(lambda: PostgresTransport(url).call("echo", {}), HubRefusedError)


def test_a_wrong_password_is_a_refusal(hub):
    transport = PostgresTransport(hub.url.replace(hub.server.password, "zebra-41"))
    told = failure_of(lambda: transport.call("echo", {}), HubRefusedError)
    assert "password authentication failed" in told
    assert "zebra-41" not in told


@pytest.mark.parametrize(
    "password", ["x@zebra", "zebra/x", "zebra%zz", "7/zebra", "zebra\ud800"], ids=ascii
)
def test_a_password_that_breaks_the_url_is_not_repeated(password):
    told = failure_of(lambda: PostgresTransport(f"postgresql://me:{password}@db/x"), HostError)
    assert "percent-encode" in told
    assert "zebra" not in told


@pytest.mark.parametrize("key", [SECRET_KEY, legacy_key("service_role")], ids=["sb", "legacy"])
def test_both_kinds_of_secret_key_work(hub, key):
    with serve_service_api(hub, secret_key=key) as server:
        with closing(SupabaseTransport(f"{server.url}/rest/v1/", f"{key}\n")) as transport:
            assert transport.call("echo", {})[1] == "service_role"
        with closing(SupabaseTransport(server.url, f"{key}x")) as transport:
            told = failure_of(lambda: transport.call("echo", {}), HubRefusedError)
    assert "refused the secret key" in told
    assert key not in told


@pytest.mark.parametrize(
    ("url", "key", "cause"),
    [
        ("https://a.example", ANON_KEY, "public key"),
        ("https://a.example", legacy_key("anon"), "public key"),
        ("https://a.example", "zebra\nx", "holds a space"),
        ("a.example", SECRET_KEY, "project URL"),
        ("https://me:zebra@a.example", SECRET_KEY, "project URL"),
        ("https://a.example:zebra", SECRET_KEY, "project URL"),
    ],
    ids=range(6),
)
def test_a_wrong_key_or_url_is_caught_before_any_request(url, key, cause):
    told = failure_of(lambda: SupabaseTransport(url, key), HostError)
    assert cause in told
    assert "zebra" not in told


@pytest.mark.parametrize(
    ("status", "body", "kind", "cause"),
    [
        (540, "paused", HubUnreachableError, "is paused"),
        (544, '{"message": "timeout"}', HubUnreachableError, "544"),
        (502, "<h1>Bad gateway</h1>", HubUnreachableError, "502"),
        (429, "", HubUnreachableError, "429"),
        (200, "<h1>Sign in to the Wi-Fi</h1>", HubRefusedError, "not as a Supabase project"),
        (307, "", HubRefusedError, "307"),
    ],
)
def test_answers_from_in_front_of_postgrest_are_told_apart(status, body, kind, cause):
    with answering(status, body) as transport, pytest.raises(kind, match=cause):
        transport.call("echo", {})
