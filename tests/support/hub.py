"""Drives a hub from both sides: as its host, and as an agent under an API role."""

import hashlib
import itertools
import json
import secrets
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime

import psycopg
import pytest
from psycopg import sql

NAMESPACE = "acme/web"
ISSUER = "https://project.example/auth/v1"


def signed_in(subject, issuer=ISSUER, **claims):
    """Stands where a token does: the claims that PostgREST has verified."""
    return {"role": "authenticated", "iss": issuer, "sub": subject, **claims}


class HubDriver:
    def __init__(self, database, host_id="test-host"):
        self.database = database
        self.host_id = host_id
        self._connections = {}
        self._signatures = {}
        if host_id is None:  # Only the agents' side.
            return
        state = self.host("attach", host_id=host_id)
        self.audit_seq, self.audit_hash = state["audit_seq"], state["audit_hash"]
        self._versions = itertools.count(state["version"] + 1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for connection in self._connections.values():
            connection.close()

    def connection(self, role=None):
        """A shared autocommit connection as that API role, or as the owner."""
        if role not in self._connections:
            self._connections[role] = self.database.connect(role)
        return self._connections[role]

    def owner(self, query, params=None):
        """Rows of a query run as the tables' owner, whom no policy binds."""
        return _rows(self.connection().execute(query, params))

    # The host's side.

    def host(self, name, /, **request):
        """Call a host function as service_role, with this host's fence unless one is given."""
        fence = {"host_id": self.host_id, "audit_hash": getattr(self, "audit_hash", None)}
        query = sql.SQL("select public.{}(%s::jsonb)").format(
            sql.Identifier(f"memsteward_host_{name}")
        )
        body = json.dumps({"fence": fence, **request}, default=str)
        return self.connection("service_role").execute(query, [body]).fetchone()[0]

    def apply(self, **request):
        state = self.host("apply", **request)
        self.audit_seq, self.audit_hash = state["audit_seq"], state["audit_hash"]
        return state

    def version(self):
        return next(self._versions)

    def add_agent(self, name, *grants, clearance="medium", per_minute=100_000, **changes):
        """Create or replace an agent, and return its token. `token=` keeps a known one."""
        token = changes.pop("token", None) or secrets.token_urlsafe(32)
        agent = {
            "name": name,
            "token_hash": hashlib.sha256(token.encode()).hexdigest(),
            "clearance": clearance,
            "per_minute": per_minute,
            "revoked": False,
            "grants": grants or [NAMESPACE],
            "version": self.version(),
        }
        self.apply(agents=[agent | changes])
        return token

    def open_namespace(self, name=NAMESPACE, is_open=True, issuer=None):
        row = {"name": name, "open": is_open, "issuer": issuer, "version": self.version()}
        self.apply(namespaces=[row])

    def memory(self, body="The deploy window opens on Tuesday.", **fields):
        """A row for `apply`, not yet pushed."""
        now = datetime.now(UTC).isoformat()
        return {
            "id": str(uuid.uuid4()),
            "version": self.version(),
            "revision": 1,
            "namespace": NAMESPACE,
            "owner": None,
            "title": (body or "").partition("\n")[0][:80],
            "summary": (body or "")[:1000],
            "body": body,
            "source": "handbook.md",
            "kind": "fact",
            "layer": "L3",
            "tags": [],
            "scope": "project",
            "sensitivity": "low",
            "allowed_agents": [],
            "status": "active",
            "created_at": now,
            "updated_at": now,
            **dict.fromkeys(("superseded_by", "valid_from", "valid_until", "expires_at")),
            **dict.fromkeys(("thread", "thread_index")),
            **fields,
        }

    def publish(self, body="The deploy window opens on Tuesday.", **fields):
        memory = self.memory(body, **fields)
        self.apply(memories=[memory])
        return memory

    def revise(self, memory, **changes):
        """Push the next revision, updating `memory` in place."""
        memory.update({"revision": memory["revision"] + 1, "version": self.version(), **changes})
        self.apply(memories=[memory])
        return memory

    def withdraw(self, memory, forgotten=False):
        memory.update(revision=memory["revision"] + 1, version=self.version())
        row = {key: memory[key] for key in ("id", "version", "revision")}
        self.apply(withdrawals=[{**row, "forgotten": forgotten}])

    def claim(self, limit=500, **request):
        return self.host("claim", **{"lease": uuid.uuid4(), "limit": limit, **request})

    def decide(self, receipt, status, findings=(), memory_id=None):
        row = {"status": status, "findings": findings, "memory_id": memory_id}
        self.apply(receipts=[{"id": receipt["id"], "version": self.version(), **row}])

    def mirror_reads(self):
        reads = self.host("claim_reads", limit=10_000)
        self.apply(mirrored_reads=[read["id"] for read in reads])
        return reads

    def event(self, action, after=None, **fields):
        """An audit event that follows the event `after`, else the hub's newest."""
        seq, previous = (
            (after["seq"], after["hash"]) if after else (self.audit_seq, self.audit_hash)
        )
        return {
            "seq": seq + 1,
            "at": datetime.now(UTC).isoformat(),
            "action": action,
            "actor": "operator",
            "detail": {},
            "previous_hash": previous,
            "hash": secrets.token_hex(32),
            **fields,
        }

    def audit(self, action, **fields):
        self.apply(audit=[self.event(action, **fields)])

    # The agent's side.

    def call(self, rpc, token=None, /, *, role="anon", connection=None, **arguments):
        """Call public.<rpc> with named JSON arguments, as PostgREST does."""
        types = self._signature(rpc)
        call = ", ".join(f'"{name}" => given."{name}"' for name in arguments)
        columns = ", ".join(f'"{name}" {types[name]}' for name in arguments) or "unused text"
        query = f"select public.{rpc}({call}) from json_to_record(%s::json) given ({columns})"
        body = json.dumps(arguments, default=str)
        return self.sql(query, [body], token, role=role, connection=connection)[0][0]

    def sql(self, query, params=None, token=None, *, role="anon", connection=None):
        """Rows of plain SQL run as an API role, with the token in the request's headers."""
        claims, token = (token, None) if isinstance(token, dict) else ({}, token)
        connection = connection or self.connection(role and claims.get("role", role))
        headers = {} if token is None else {"x-memsteward-token": token}
        with connection.transaction():
            connection.execute(
                "select set_config('request.headers', %s, true),"
                " set_config('request.jwt.claims', %s, true)",
                [json.dumps(headers), json.dumps(claims)],
            )
            return _rows(connection.execute(query, params))

    def propose(self, token, body="Deploys need a green build.", /, **arguments):
        return self.call("memory_propose", token, **{"body": body, "source": "ci.md", **arguments})

    def _signature(self, rpc):
        if rpc not in self._signatures:
            self._signatures[rpc] = dict(
                self.owner(
                    "select unnest(proargnames), unnest(proargtypes::regtype[])::text from pg_proc"
                    " where oid = %s::regproc",
                    [f"public.{rpc}"],
                )
            )
        return self._signatures[rpc]


def _rows(cursor):
    return cursor.fetchall() if cursor.description is not None else []


@contextmanager
def refused(status, match=None):
    """Expect SQLSTATE PT<status>, or the SQLSTATE given as text."""
    with pytest.raises(psycopg.Error, match=match) as caught:
        yield caught
    expected = status if isinstance(status, str) else f"PT{status}"
    assert caught.value.sqlstate == expected, f"{caught.value.sqlstate}: {caught.value}"


@pytest.fixture
def hub(database):
    """A driver that is attached, as its host, to a fresh hub."""
    with HubDriver(database) as driver:
        yield driver


@pytest.fixture(scope="module")
def shared_hub(postgres):
    """Like `hub`, but one for the whole module, as property tests need."""
    with postgres.migrated_database() as database, HubDriver(database) as driver:
        yield driver
