"""The client against scripted answers: what it sends, when it repeats, and what it raises."""

import asyncio
import base64
import inspect
import json
import socket
import subprocess
import sys
from datetime import UTC, datetime
from uuid import uuid4

import httpx
import numpy as np
import pytest

from memsteward import AsyncClient, Client, _session, errors
from memsteward._rpcs import RPCS

URL = "https://hub.test"
RECEIPT = {"id": "r", "status": "submitted", "findings": [], "memory_id": None}


def ok(body):
    return httpx.Response(200, json=body)


def refusal(status, code="X", hint=None):
    return httpx.Response(status, json={"code": code, "message": "the cause", "hint": hint})


class Script:
    """A client of either kind, whose hub gives the listed answers in turn."""

    def __init__(self, awaitable):
        self.awaitable = awaitable
        self.requests = []

    def answers(self, *answers, **options):
        remaining = list(answers)

        def respond(request):
            self.requests.append(request)
            answer = remaining.pop(0)
            if isinstance(answer, Exception):
                raise answer
            return httpx.Response(answer.status_code, headers=answer.headers, content=answer.read())

        kind, http = (AsyncClient, httpx.AsyncClient) if self.awaitable else (Client, httpx.Client)
        transport = http(transport=httpx.MockTransport(respond), follow_redirects=True)
        self.client = kind(URL, "anon", "token", http_client=transport, **options)
        return self

    def call(self, method, *args, **kwargs):
        result = getattr(self.client, method)(*args, **kwargs)
        return asyncio.run(result) if self.awaitable else result

    @property
    def bodies(self):
        return [json.loads(request.content) for request in self.requests]


@pytest.fixture(params=[False, True], ids=["blocking", "awaitable"])
def hub(request, monkeypatch):
    monkeypatch.setattr(_session, "FIRST_PAUSE", 0.001)
    return Script(request.param)


def test_sends_the_key_and_the_token_header_and_nothing_else(hub):
    hub.answers(ok([])).call("search", "茶", tags=("a",), embedding=np.float32([0.5, 1]))
    (request,) = hub.requests
    assert request.url == f"{URL}/rest/v1/rpc/memory_search"
    headers = {name: value for name, value in request.headers.items() if "content" not in name}
    assert set(headers) == {"host", "user-agent", "apikey", "x-memsteward-token"}
    assert (headers["apikey"], headers["x-memsteward-token"]) == ("anon", "token")
    assert hub.bodies == [{"query": "茶", "tags": ["a"], "embedding": [0.5, 1.0]}]


def test_sends_ids_and_times_as_text_and_keeps_unknown_result_fields(hub):
    old = uuid4()
    receipt = hub.answers(ok({**RECEIPT, "newer": 1})).call(
        "propose", "b", "s", supersedes=old, valid_from=datetime(2030, 1, 2, tzinfo=UTC)
    )
    assert hub.bodies[0]["supersedes"] == str(old)
    assert hub.bodies[0]["valid_from"] == "2030-01-02T00:00:00+00:00"
    assert (receipt.status, receipt.newer) == ("submitted", 1)


def test_a_value_that_only_a_newer_hub_knows_arrives_as_its_text(hub, recwarn):
    answer = RECEIPT | {"status": "parked", "findings": [{"gate": "tone", "message": "Rude."}]}
    receipt = hub.answers(ok(answer)).call("receipt", "r")
    assert (receipt.status, receipt.findings[0].gate) == ("parked", "tone")
    assert receipt.model_dump(exclude_unset=True) == answer
    assert not [it for it in recwarn if "serializ" in str(it.message)]
    with pytest.raises(errors.MemstewardError, match="unexpected status"):
        hub.answers(ok(RECEIPT | {"status": 7})).call("receipt", "r")


def test_retries_share_one_idempotency_key_and_the_next_call_has_its_own(hub):
    hub.answers(httpx.ReadTimeout(""), refusal(503), ok(RECEIPT), ok(RECEIPT))
    hub.call("propose", "b", "s")
    hub.call("propose", "b", "s")
    keys = [body["idempotency_key"] for body in hub.bodies]
    assert keys[0] == keys[1] == keys[2] != keys[3]


def test_giving_up_reports_the_key_to_resume_with(hub):
    hub.answers(*[httpx.ReadTimeout("")] * 3, retries=2)
    with pytest.raises(errors.UnavailableError, match=r"hub\.test.*no answer in time") as raised:
        hub.call("propose", "b", "s")
    assert [body["idempotency_key"] for body in hub.bodies] == [raised.value.idempotency_key] * 3


@pytest.mark.parametrize("failure", [httpx.ReadTimeout(""), httpx.ReadError(""), refusal(504)])
def test_a_call_that_is_not_idempotent_is_repeated_only_if_it_never_left(hub, failure):
    hub.answers(httpx.ConnectError(""), failure, ok(RECEIPT))
    with pytest.raises(errors.UnavailableError):
        hub.call("_call", _session.Call("memory_unsafe", {}))
    assert len(hub.requests) == 2


def test_pauses_grow_obey_retry_after_and_are_capped():
    lost = httpx.ReadError("")
    assert _session._backoff(0, lost) < _session._backoff(1, lost) < _session._backoff(2, lost)
    assert _session._backoff(0, httpx.Response(503, headers={"retry-after": "3"})) == 3
    assert _session._backoff(5000, lost) == _session.LONGEST_PAUSE


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        (refusal(400, hint="Do this."), errors.InvalidRequestError, "the cause. Do this."),
        (refusal(401), errors.AuthenticationError, "the cause"),
        (refusal(403), errors.ForbiddenError, "the cause"),
        (refusal(404), errors.NotFoundError, "the cause"),
        (refusal(404, "PGRST202"), errors.InvalidRequestError, "the cause"),
        (refusal(409), errors.ConflictError, "the cause"),
        (refusal(413), errors.InvalidRequestError, "the cause"),
        (refusal(429), errors.RateLimitError, "the cause"),
        (refusal(500), errors.UnavailableError, "the cause"),
        (httpx.Response(540, text="paused"), errors.UnavailableError, "Resume it"),
        (httpx.Response(404, text="<html>"), errors.ConfigurationError, "Check that the URL"),
        (httpx.Response(200, text="<html>"), errors.ConfigurationError, "Check that the URL"),
        (httpx.Response(307, headers={"location": "/x"}), errors.ConfigurationError, "307"),
        (ok({"id": "r"}), errors.MemstewardError, "unexpected status"),
    ],
)
def test_each_refusal_has_its_type_and_is_not_retried(hub, answer, kind, words):
    with pytest.raises(errors.MemstewardError, match=words) as raised:
        hub.answers(answer).call("receipt", "id")
    assert type(raised.value) is kind
    assert len(hub.requests) == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"title": "a\x00b"}, "title contains a NUL character at character 2"),
        ({"tags": ["fine", "\ud83d"]}, "tags contains half a surrogate pair"),
        ({"thread_index": float("nan")}, "thread_index cannot be sent"),
        ({"valid_from": datetime.fromisoformat("2030-01-01")}, "valid_from .* time zone"),
        ({"tags": {"a set"}}, "tags cannot be sent: set"),
    ],
)
def test_what_cannot_be_stored_is_named_before_anything_is_sent(hub, arguments, words):
    with pytest.raises(errors.InvalidRequestError, match=words):
        hub.answers().call("propose", "b", "s", **arguments)
    assert hub.requests == []


def test_queries_are_embedded_with_the_hubs_model_which_is_asked_for_once(hub):
    from memsteward._embedding import DEFAULT_MODEL

    hub.answers(ok({"embedding_model": DEFAULT_MODEL}), ok([]), ok([]), embed_queries=True)
    hub.call("search", "tea")
    hub.call("search", "coffee")
    _, tea, coffee = hub.bodies
    assert tea["embedding_model"] == DEFAULT_MODEL
    assert 0.3 < np.dot(tea["embedding"], coffee["embedding"]) < 0.9


def test_a_query_is_never_embedded_with_another_model_than_the_hubs(hub):
    hub.answers(ok({"embedding_model": "other/model"}), embed_queries=True)
    with pytest.raises(errors.EmbeddingError, match="other/model"):
        hub.call("search", "tea")


def jwt(role):
    claims = base64.urlsafe_b64encode(json.dumps({"role": role}).encode()).rstrip(b"=")
    return f"header.{claims.decode()}.signature"


@pytest.mark.parametrize("secret", [jwt("service_role"), "sb_" + "secret_" + "x" * 20])
def test_a_secret_key_is_refused_in_either_place_and_not_echoed(secret):
    for key, token in ((secret, "token"), (jwt("anon"), secret)):
        with pytest.raises(errors.ConfigurationError, match="service-role") as raised:
            Client(URL, key, token)
        assert secret not in str(raised.value)


@pytest.mark.parametrize(
    "url", ["", "hub.test", "postgres://u:hunter2@h/db", "http://u:hunter2@h", "http://h:99999"]
)
def test_an_unusable_url_is_refused_and_not_echoed(url):
    with pytest.raises(errors.ConfigurationError, match="URL must be") as raised:
        Client(url, "anon", "token")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("token", ["", "two words", "line\nbreak", "naïve"])
def test_a_token_that_cannot_be_a_header_is_refused(token):
    with pytest.raises(errors.ConfigurationError, match="token must be"):
        Client(URL, "anon", token)


def test_a_closed_port_is_one_clear_error():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        with (
            Client(f"{url}/rest/v1/", "anon", retries=0) as client,
            pytest.raises(errors.UnavailableError, match=f"Cannot reach the hub at {url} "),
        ):
            client.whoami()


def test_every_rpc_is_a_documented_method_of_both_clients():
    blocking, awaitable = Client(URL, "anon"), AsyncClient(URL, "anon")
    for name, rpc in RPCS.items():
        method = getattr(blocking, name.removeprefix("memory_"))
        assert method.__doc__ and inspect.signature(method).return_annotation == rpc.returns
        assert inspect.iscoroutinefunction(getattr(awaitable, method.__name__))


def test_importing_the_client_loads_no_daemon_mcp_or_model():
    script = "from memsteward import *; import sys; print(*{m.split('.')[0] for m in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "httpx" in loaded
    assert not {"memsteward_syncd", "mcp", "numpy", "fastembed", "psycopg"} & set(loaded)


@pytest.mark.slow
def test_a_type_checker_sees_the_arguments_and_results_of_both_clients(tmp_path):
    (tmp_path / "use.py").write_text(
        "from typing import assert_type\n"
        "from memsteward import AsyncClient, Client, models\n"
        "async def use(blocking: Client, awaitable: AsyncClient) -> None:\n"
        "    assert_type(blocking.search('q'), list[models.Hit])\n"
        "    assert_type(await awaitable.propose('b', 's', kind='rule'), models.Receipt)\n"
        "    blocking.propose('b', 's', kind='poem')  # type: ignore[arg-type]\n"
        "    await awaitable.read()  # type: ignore[call-arg]\n"
    )
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", str(tmp_path / "use.py")], capture_output=True
    )
    assert checked.returncode == 0, checked.stdout
