"""Stands in for Supabase Auth: its tokens, and a host's gateway that accepts them."""

import time

import jwt
import pytest

from tests.support.hub import ISSUER, NAMESPACE

SECRET = "a shared secret that only these tests know"


def user_jwt(subject, *, key=SECRET, algorithm="HS256", kid=None, **changes):
    now = int(time.time())
    claims = {"iss": ISSUER, "sub": subject, "aud": "authenticated", "role": "authenticated"}
    claims |= {"iat": now, "exp": now + 3600} | changes
    given = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(given, key, algorithm, {"kid": kid} if kid else None)


@pytest.fixture
def users_gateway(host, cli, monkeypatch):
    """Has `.url` and `.key`. The namespace is opened to ISSUER while it runs."""
    from memsteward_syncd.gateway import GatewayServer
    from memsteward_syncd.operations.serving import anon_key, gateway_app

    monkeypatch.setenv("JWT_SECRET", SECRET)
    cli("sync")
    with GatewayServer(gateway_app(host)) as server:
        cli("namespace", "users", NAMESPACE, "--issuer", ISSUER, "--secret-from", "JWT_SECRET")
        server.key = anon_key(host)
        yield server
