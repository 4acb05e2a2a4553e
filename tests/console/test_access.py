"""Who gets in. Every route is taken from the console's own table, so new ones are covered too."""

from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from memsteward_syncd.console import serve_console, sessions
from memsteward_syncd.console.pages import ROUTES
from memsteward_syncd.console.settings import ConsoleSettings
from memsteward_syncd.gateway.server import listen
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.home.local import LocalSecrets
from memsteward_syncd.store import audit
from tests.console.client import signed_in


def every_request(team, *, csrf=None):
    """For each route, a request that would be served if the operator had sent it."""
    page = team.console.get("/review")
    candidate = team.it["rule"]
    form = next(it for it in page.forms if it["action"].endswith(candidate))["fields"]
    form |= {"decision": "approve", "change": "archive", "confirmation": "forget", "name": "new"}
    form |= {"namespaces": "a/b", "clearance": "low", "per_minute": 1, "auto_per_day": 1}
    if csrf is not None:
        form["csrf"] = csrf
    for method, path, _ in [*ROUTES, ("POST", "/sign-out", None)]:
        in_review = path.startswith("/review")
        url = team.console.base + path.format(
            id=candidate if in_review else team.it["port"], name="codex"
        )
        data = form if in_review else form | {"seen": 1}
        yield {"method": method, "url": url, "data": data if method == "POST" else None}


def assert_refused(team, http, requests, status, headers=None):
    before = audit.head(team.loop.store)
    responses = [http.request(**request, headers=headers) for request in requests]
    assert {response.status_code for response in responses} == {status}
    # One answer for pages and one for actions, whether or not they exist.
    answers = {(it.request.method, it.text) for it in responses}
    assert len(answers) == len(dict(answers))
    assert not any(word in str(answers) for word in ("staging", "codex", "acme"))
    assert audit.head(team.loop.store) == before


@pytest.fixture
def stranger():
    with httpx.Client(trust_env=False) as http:
        yield http


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path).create()


def test_the_link_signs_in_again_and_again_and_leaves_no_key_behind(team, stranger):
    key = team.console.link.partition("key=")[2]
    for _ in range(3):
        with signed_in(team.console.link) as operator:
            page = operator.get("/review")
            assert page.status == 200 and len(page.cards) == 5
            assert key not in operator.base + page.response.text + str(operator.http.cookies)
    redirect = stranger.get(team.console.link)
    assert redirect.headers["referrer-policy"] == "no-referrer"
    assert "httponly" in redirect.headers["set-cookie"].lower()


def test_an_unsigned_request_changes_and_reveals_nothing(team, stranger):
    unknown = {"method": "GET", "url": team.console.base + "/no-such-page"}
    assert_refused(team, stranger, [*every_request(team), unknown], 401)


def test_no_agent_token_or_anon_key_signs_in(team, stranger):
    sign_in = team.console.link.partition("?")[0]
    [cookie] = team.console.http.cookies
    for credential in (team.it["codex"], LocalSecrets.ensure(team.loop.host.home).anon_key, ""):
        response = stranger.get(sign_in, params={"key": credential})
        assert response.status_code == 401 and not stranger.cookies
        assert urlsplit(team.console.base).path not in response.text
        headers = {"x-memsteward-token": credential, "apikey": credential}
        headers |= {
            "authorization": f"Bearer {credential}".strip(),
            "cookie": f"{cookie}={credential}",
        }
        assert_refused(team, stranger, every_request(team), 401, headers)


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://elsewhere.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "iframe"},
        {"sec-fetch-site": "same-site", "sec-fetch-dest": "empty"},
        {"host": "rebound.example"},
        {"host": "127.0.0.1.rebound.example"},
        {"host": "rebound.example@127.0.0.1"},
        {"host": "192.0.2.7"},
    ],
    ids=str,
)
def test_another_site_or_host_name_gets_nothing_even_with_the_cookie(team, headers):
    assert_refused(team, team.console.http, every_request(team), 403, headers)


def test_a_form_needs_the_csrf_token_of_its_own_session(team):
    with signed_in(team.console.link) as other:
        borrowed = other.get("/agents").forms[0]["fields"]["csrf"]
    for csrf in ("", "gü", borrowed):
        posts = [it for it in every_request(team, csrf=csrf) if it["method"] == "POST"]
        assert_refused(team, team.console.http, posts, 403)


def test_no_get_changes_anything_and_each_answer_has_the_strict_headers(team):
    before = audit.head(team.loop.store)
    for request in every_request(team):
        response = team.console.http.get(request["url"], params=request["data"])
        assert response.status_code < 500
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert response.headers["cache-control"] == "no-store"
    assert audit.head(team.loop.store) == before


def test_signing_out_ends_the_session_on_the_server(team, stranger):
    with signed_in(team.console.link) as operator:
        stranger.cookies.update(operator.http.cookies)
        assert stranger.get(operator.base + "/agents").status_code == 200
        assert operator.send(operator.get("/agents"), "/sign-out").status == 401
    assert stranger.get(operator.base + "/agents").status_code == 401


def test_an_idle_session_ends(team, monkeypatch):
    with signed_in(team.console.link) as operator:
        assert operator.get("/agents").status == 200
        monkeypatch.setattr(sessions, "IDLE_SECONDS", -1)
        assert operator.get("/agents").status == 401


def test_a_refused_action_returns_only_to_the_console(team):
    for back in ("//elsewhere.example", "https://elsewhere.example", "/\\x\r\nset-cookie: a=b"):
        with signed_in(team.console.link) as operator:
            operator.http.follow_redirects = False
            page = operator.send(operator.get("/review"), "/review/undo", back=back)
        assert page.response.headers["location"].startswith(urlsplit(operator.base).path + "/")
        assert "set-cookie" not in page.response.headers


def test_an_oversized_form_is_refused(team):
    response = team.console.http.post(team.console.base + "/agents", content=b"a" * (3 * 2**20 + 1))
    assert response.status_code == 413


def test_it_listens_on_loopback_and_a_restart_changes_the_key(home):
    with serve_console(home) as first:
        port = urlsplit(first).port
        listening = [it.laddr for it in psutil.Process().net_connections() if it.status == "LISTEN"]
        assert [address.ip for address in listening if address.port == port] == ["127.0.0.1"]
    ConsoleSettings(port=port).save(home)
    with serve_console(home) as second:
        assert urlsplit(second).port == port
        assert httpx.get(first, trust_env=False).status_code == 401


def test_it_can_be_turned_off_and_a_port_in_use_names_the_setting(home):
    with listen("127.0.0.1", 0) as taken:
        ConsoleSettings(port=taken.getsockname()[1]).save(home)
        with pytest.raises(HostError, match=r"in use\. Change \[console\]"), serve_console(home):
            pass
    ConsoleSettings(enabled=False).save(home)
    with serve_console(home) as link:
        assert link is None


def test_behind_a_proxy_it_answers_to_its_name_with_a_secure_cookie(home, stranger):
    with listen("127.0.0.1", 0) as free:
        port = free.getsockname()[1]
    ConsoleSettings(port=port, url="https://Memory.example.com:443/").save(home)
    with serve_console(home) as link:
        direct = link.replace("https://memory.example.com/", f"http://127.0.0.1:{port}/")
        assert direct != link
        headers = {"host": "memory.example.com", "origin": "https://memory.example.com"}
        assert "secure" in stranger.get(direct, headers=headers).headers["set-cookie"].lower()
        assert stranger.get(direct, headers={"host": "other.example.com"}).status_code == 403


def test_once_opened_it_answers_to_addresses_but_not_to_unknown_names():
    opened = ConsoleSettings(host="0.0.0.0")
    assert opened.answers_to("192.0.2.7") and opened.answers_to("localhost")
    assert not opened.answers_to("rebound.example") and not opened.answers_to("")
