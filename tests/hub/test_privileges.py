"""What the API roles are refused. Objects come from the catalog, so new ones are covered too."""

from urllib.parse import urlsplit

import psycopg
import pytest

from memsteward_syncd.hub.schema import ensure_gateway_login
from tests.support.hub import HubDriver, refused

DENIED = "42501"
AGENT_ROLES = ["anon", "authenticated"]
OURS = "('public', 'memsteward', 'memsteward_reporting')"


@pytest.fixture(scope="module", params=[False, True], ids=["explicit grants", "default grants"])
def hub(request, postgres):
    with (
        postgres.migrated_database(default_grants=request.param) as database,
        HubDriver(database) as driver,
    ):
        yield driver


@pytest.fixture(scope="module")
def token(hub):
    token = hub.add_agent("ana", clearance="restricted")
    hub.propose(token)
    hub.publish()
    return token


def relations(hub, kinds):
    """Each relation with one column that a statement may assign."""
    return hub.owner(
        "select c.oid::regclass::text, (select min(attname::text) from pg_attribute"
        "   where attrelid = c.oid and attnum > 0 and not attisdropped)"
        f" from pg_class c where relnamespace::regnamespace::text in {OURS}"
        " and relkind::text = any (%s)",
        [list(kinds)],
    )


def functions(hub, condition):
    """A call with null arguments for each function that meets the condition."""
    rows = hub.owner(
        "select format('select %s(%s)', oid::regproc, (select string_agg('null::' || t::text, ', ')"
        "   from unnest(proargtypes::regtype[]) t))"
        f" from pg_proc p where pronamespace::regnamespace::text in {OURS} and ({condition})"
    )
    assert rows
    return [call for (call,) in rows]


@pytest.mark.parametrize("role", [*AGENT_ROLES, "service_role"])
def test_every_direct_write_is_refused(hub, token, role):
    tables = relations(hub, "rp")
    assert len(tables) > 10
    statements = [f"select nextval('{name}')" for name, _ in relations(hub, "S")]
    statements += [
        f"create table {schema}.t ()" for schema in ("memsteward", "memsteward_reporting")
    ]
    for table, column in tables:
        statements += [
            f"insert into {table} default values",
            f'update {table} set "{column}" = default',
            f"delete from {table}",
            f"truncate {table} cascade",
            f"lock table {table} in exclusive mode",
            f"alter table {table} disable row level security",
        ]
    for statement in statements:
        with refused(DENIED):
            hub.sql(statement, token=token, role=role)


@pytest.mark.parametrize("role", AGENT_ROLES)
def test_only_tables_with_a_policy_can_be_read(hub, token, role):
    guarded = {name for (name,) in hub.owner("select polrelid::regclass::text from pg_policy")}
    private = {name for name, _ in relations(hub, "rpvm")} - guarded
    assert private >= {f"memsteward.{name}" for name in ("agents", "inbox", "audit", "reads")}
    for name in private:
        with refused(DENIED):
            hub.sql(f"select from {name}", token=token, role=role)


@pytest.mark.parametrize("role", AGENT_ROLES)
def test_every_host_function_is_refused(hub, token, role):
    for call in functions(hub, "proname like 'memsteward\\_host\\_%'"):
        with refused(DENIED, "function memsteward_host_"):
            hub.sql(call, token=token, role=role)


def test_no_definer_function_that_agents_may_call_takes_an_identity(hub):
    assert not hub.owner(
        "select proname from pg_proc where prosecdef"
        " and has_function_privilege('anon', oid, 'execute')"
        " and ('memsteward.identity'::regtype = any (proargtypes)"
        "      or proargnames[1:pronargs] && '{agent,agent_id,sender_id,clearance,audiences}')"
    )


def test_authenticated_has_exactly_anons_rights(hub):
    rights = (
        "select oid::regproc::text from pg_proc"
        "   where has_function_privilege(%(role)s, oid, 'execute')"
        " union all select oid::regclass::text || attname from pg_class c, pg_attribute"
        "   where attrelid = c.oid and has_column_privilege(%(role)s, c.oid, attnum, 'select')"
        " union all select policyname from pg_policies where %(role)s = any (roles) order by 1"
    )
    assert hub.owner(rights, {"role": "anon"}) == hub.owner(rights, {"role": "authenticated"})


def test_nothing_is_left_to_public(hub):
    assert not hub.owner(
        f"select proname from pg_proc where pronamespace::regnamespace::text in {OURS}"
        " and has_function_privilege('public', oid, 'execute')"
        " and oid not in (select objid from pg_depend where deptype = 'e')"
    )


@pytest.mark.parametrize("bad", ["guess", "", "revoked", "rotated", "its own hash"])
def test_every_rpc_refuses_an_unknown_or_revoked_token(hub, token, bad):
    tokens = {"revoked": hub.add_agent("ben", revoked=True), "rotated": hub.add_agent("cam")}
    hub.add_agent("cam")
    [(tokens["its own hash"],)] = hub.owner(
        "select encode(token_hash, 'hex') from memsteward.agents where name = 'ana'"
    )
    for call in functions(
        hub, "proname like 'memory\\_%' and pronamespace = 'public'::regnamespace"
    ):
        with refused(401):
            hub.sql(call, token=tokens.get(bad, bad))


def test_a_callers_temporary_types_do_not_reach_definer_functions(hub, token):
    with hub.database.connect("anon") as connection:
        connection.execute("create domain pg_temp.text as pg_catalog.text check (false)")
        headers = f'{{"x-memsteward-token": "{token}"}}'
        connection.execute("select set_config('request.headers', %s, false)", [headers])
        assert connection.execute("select (memsteward.caller()).name").fetchone() == ("ana",)


def test_the_gateways_login_keeps_its_verifier(hub):
    """Supavisor caches it, and blocks a client whose salt keeps changing."""
    verifiers = set()
    for _ in range(2):
        role = urlsplit(ensure_gateway_login(hub.database.url, "steady")).username
        with psycopg.connect(hub.database.admin_url) as admin:
            verifiers.update(
                admin.execute("select rolpassword from pg_authid where rolname = %s", [role])
            )
    assert len(verifiers) == 1


def test_the_gateways_login_can_become_anon_and_nothing_else(hub):
    old_url = ensure_gateway_login(hub.database.url, "first")
    with psycopg.connect(
        ensure_gateway_login(hub.database.url, "p@ss/wörd %"), autocommit=True
    ) as login:
        for statement in [
            "select memory_whoami()",
            *(f"set role {role}" for role in ("authenticated", "service_role", "postgres")),
        ]:
            with refused(DENIED):
                login.execute(statement)
        login.execute("set role anon")
        assert login.execute("select memory_whoami() -> 'clearance'").fetchone() == ("low",)
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(old_url)
