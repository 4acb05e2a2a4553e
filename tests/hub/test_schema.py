"""Installing and upgrading: as no superuser, again, at once, and beside an application."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from memsteward_syncd.home.errors import HostError, HubRefusedError, HubUnreachableError
from memsteward_syncd.hub import schema
from tests.support.hub import HubDriver, refused
from tests.support.postgres import start_postgres

OURS = "is 'Installed by Memsteward.'"
APPLICATION = """
    create table public.memories (id serial primary key, body text);
    insert into public.memories (body) values ('theirs');
    alter table public.memories enable row level security;
    create policy everyone on public.memories for select using (true);
    grant select on public.memories to anon;
    create table public.unguarded (n int);
    create function public.memory_usage() returns int language sql return 1;
    create schema app;
    create function app.memory_search(query text) returns int language sql return 2;
    create view app.bodies as select body from public.memories;
"""
CATALOG = """
    select 'relation', relname::text, (relacl, relrowsecurity)::text from pg_class
    where relnamespace::regnamespace::text in ('public', 'app')
    union all select 'function', oid::regprocedure::text, (oid, proacl, proconfig)::text
    from pg_proc where pronamespace::regnamespace::text in ('public', 'app', 'extensions')
    union all select 'policy', polname::text, oid::text from pg_policy
    union all select 'schema', nspname::text, nspacl::text from pg_namespace
    union all select 'default', defaclobjtype::text, defaclacl::text from pg_default_acl
    union all select 'setting', setrole::text, setconfig::text from pg_db_role_setting
"""


def run(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def serves_a_memory(database):
    with HubDriver(database) as hub:
        token = hub.add_agent("ana")
        hub.propose(token)
        memory = hub.publish("The heron nests here.")
        hub.host("set_model", model="tiny", dimensions=3)
        hub.apply(vectors=[{**memory, "model": "tiny", "embedding": [1, 0, 0]}])
        by_vector = {"query": "bird", "embedding": [1, 0, 0], "embedding_model": "tiny"}
        return [hit["id"] for hit in hub.call("memory_search", token, **by_vector)] == [
            memory["id"]
        ]


def as_older_release(database, statements=""):
    run(database.url, f"update memsteward.installation set digest = 'older'; {statements}")


@pytest.mark.parametrize("vector_schema", ["extensions", "public", '"Vector ""Ext"""'])
def test_it_installs_with_pgvector_in_any_schema(postgres, vector_schema):
    with postgres.empty_database(vector_schema=None, icu=True) as database:
        run(
            database.admin_url,
            f"create schema if not exists {vector_schema};"
            f"grant usage on schema {vector_schema} to public;"
            f"create extension vector schema {vector_schema}",
        )
        assert schema.migrate(database.url)
        assert serves_a_memory(database)


def test_a_rerun_changes_nothing_and_a_reinstall_restores_the_rules(hub):
    token, url = hub.add_agent("ana"), hub.database.url
    mine, _ = hub.publish(), hub.publish(namespace="other/web")
    hub.owner(
        "alter table memsteward.memories disable row level security;"
        "grant select on memsteward.agents to anon;"
        "create policy everything on memsteward.memories using (true)"
    )
    before = run(url, CATALOG)
    assert not schema.migrate(url)
    assert run(url, CATALOG) == before
    assert schema.migrate(url, reinstall=True)
    assert hub.sql("select id::text from memsteward.memories", token=token) == [(mine["id"],)]
    with refused("42501"):
        hub.sql("select from memsteward.agents")


def test_the_script_runs_by_itself_twice_and_leaves_the_sessions_settings(empty_database):
    with empty_database.connect() as connection, connection.transaction():
        settings = "select current_setting('search_path'), current_setting('check_function_bodies')"
        before = connection.execute(settings).fetchone()
        connection.execute(schema.install_script() * 2)
        assert connection.execute(settings).fetchone() == before
    assert not schema.migrate(empty_database.url)
    assert serves_a_memory(empty_database)


def test_installers_that_race_all_succeed(empty_database):
    name, url = empty_database.name, empty_database.url
    run(url, f"alter database {name} set default_transaction_isolation = 'repeatable read'")
    barrier = threading.Barrier(4)

    def install(_):
        barrier.wait()
        return schema.migrate(url)

    with ThreadPoolExecutor(4) as pool:
        assert any(list(pool.map(install, range(4))))
    assert run(url, "select count(*) from memsteward.hub") == [(1,)]
    assert serves_a_memory(empty_database)


def test_an_upgrade_applies_missing_migrations_and_leaves_no_overload(hub):
    token = hub.add_agent("ana")
    as_older_release(
        hub.database,
        "drop table memsteward.reporters cascade;"
        "delete from memsteward.migrations where version = 2;"
        "drop function memory_whoami;"
        "create function memory_whoami(verbose_form bool = false) returns text return 'old';"
        "create function memory_retired() returns int return 1;"
        f"comment on function memory_whoami {OURS}; comment on function memory_retired {OURS}",
    )
    with hub.database.connect() as listener:
        listener.execute("listen pgrst")
        assert schema.migrate(hub.database.url)
        notices = [notice.payload for notice in listener.notifies(timeout=5, stop_after=1)]
    assert notices == ["reload schema"]
    assert hub.call("memory_whoami", token)["agent"] == "ana"
    assert hub.owner("select to_regproc('memory_retired') from memsteward.hub") == [(None,)]
    assert hub.owner("select count(*) from memsteward.reporters") == [(0,)]


def test_what_an_application_built_on_the_hub_survives_an_upgrade(database):
    as_older_release(
        database,
        "create view public.me as select memory_whoami();"
        "create view public.backlog as select * from memsteward_reporting.inbox_backlog",
    )
    assert schema.migrate(database.url)
    assert run(database.url, "select count(*) from me left join backlog on true") == [(1,)]


def test_an_old_signature_that_an_application_depends_on_stops_the_upgrade(database):
    as_older_release(
        database,
        "create function memory_whoami(old bool) returns text return 'old';"
        "create view public.me as select memory_whoami(true);"
        f"comment on function memory_whoami(bool) {OURS}",
    )
    with pytest.raises(HubRefusedError, match=r"public\.memory_whoami have changed"):
        schema.migrate(database.url)
    assert run(database.url, "select * from me") == [("old",)]


@pytest.mark.parametrize(
    "newer",
    [
        f"insert into memsteward.migrations values ({schema.SCHEMA_VERSION + 1})",
        "update memsteward.installation set release = '100.0.0', digest = 'newer'",
    ],
)
def test_a_newer_schema_is_refused(database, newer):
    run(database.url, newer)
    with pytest.raises(HubRefusedError, match=r"newer schema .* Upgrade Memsteward\.$"):
        schema.migrate(database.url)


@pytest.mark.parametrize(
    ("obstacle", "remedy"),
    [
        (
            "update pg_extension set extversion = '0.7.4' where extname = 'vector'",
            "has 0.7.4.* alter extension vector update",
        ),
        ("drop extension vector", "administrator run: create extension vector"),
        ("create schema memsteward", "did not create"),
        ("create function public.memory_search(n int) returns int return 1", "not Memsteward's"),
        ("revoke create on database {name} from postgres", "permission denied for database"),
    ],
)
def test_an_obstacle_gets_one_line_and_nothing_is_installed(empty_database, obstacle, remedy):
    run(empty_database.admin_url, obstacle.format(name=empty_database.name))
    before = run(empty_database.url, CATALOG)
    with pytest.raises(HubRefusedError, match=remedy) as caught:
        schema.migrate(empty_database.url)
    assert "\n" not in str(caught.value)
    assert run(empty_database.url, CATALOG) == before


def truncating(database, *spared):
    tables = run(database.url, "select tablename from pg_tables where schemaname = 'memsteward'")
    return "truncate " + ", ".join(f"memsteward.{t}" for (t,) in tables if t not in spared)


@pytest.mark.parametrize(
    "emptying",
    [
        lambda _: "drop schema memsteward cascade",
        lambda _: "drop schema memsteward, memsteward_reporting cascade",
        truncating,
        lambda database: truncating(database, "migrations", "installation"),
    ],
    ids=["schema dropped", "both dropped", "all truncated", "data truncated"],
)
def test_an_emptied_hub_is_installed_afresh(database, emptying):
    assert serves_a_memory(database)
    run(database.url, emptying(database))
    assert schema.migrate(database.url)
    assert serves_a_memory(database)
    assert run(database.url, "select memories from memsteward_reporting.memory_inventory") == [(1,)]


def test_a_partly_emptied_hub_loses_nothing_more(hub):
    hub.publish()
    hub.owner("truncate memsteward.hub")
    with refused(503, "emptied"):
        hub.host("hello")
    with pytest.raises(HubRefusedError, match="others were not"):
        schema.migrate(hub.database.url)
    assert hub.owner("select count(*) from memsteward.memories") == [(1,)]


def test_only_the_hubs_owner_may_upgrade_it(database):
    with pytest.raises(HubRefusedError, match="belongs to the role postgres"):
        schema.migrate(database.admin_url, reinstall=True)


def test_a_database_that_is_not_utf8_is_refused(postgres):
    with (
        postgres.create_database("template template0 encoding 'SQL_ASCII' locale 'C'") as database,
        pytest.raises(HubRefusedError, match="needs a UTF8 database"),
    ):
        schema.migrate(database.url)


def test_a_bad_url_gets_one_line_without_its_password(empty_database):
    good, password = empty_database.url, empty_database.server.password
    for url, error in [
        (good.replace(password, "hunter2"), HubRefusedError),
        (good.replace(password, "hunter2%zz"), HostError),
    ]:
        with pytest.raises(error) as caught:
            schema.migrate(url)
        assert "hunter2" not in str(caught.value)
        assert "\n" not in str(caught.value)


@pytest.mark.parametrize("default_grants", [False, True])
def test_an_applications_objects_and_grants_stay_as_they_are(postgres, default_grants):
    with postgres.empty_database(default_grants=default_grants) as database:
        run(database.url, APPLICATION)
        before = set(run(database.url, CATALOG))
        schema.migrate(database.url)
        schema.migrate(database.url, reinstall=True)
        after = set(run(database.url, CATALOG))
        assert before <= after
        assert {kind for kind, _, _ in after - before} == {"function", "policy", "schema"}
        assert run(database.url, "select * from app.bodies") == [("theirs",)]


def test_on_plain_postgres_the_api_roles_are_created():
    with start_postgres() as server:
        database = server.create_database("")
        run(database.admin_url, "create extension vector")
        run(
            database.admin_url.replace(database.name, "postgres"),
            "drop owned by anon, authenticated, service_role",
        )
        server.administer("drop role anon, authenticated, service_role")
        server.administer("alter role postgres nobypassrls nocreaterole")
        with pytest.raises(HubRefusedError, match="create role anon"):
            schema.migrate(database.url)
        server.administer("alter role postgres createrole")
        schema.migrate(database.url)
        run(database.url, "set role service_role; select memsteward_host_hello('{}')")
        run(
            schema.ensure_gateway_login(database.url, "secret"),
            "set role anon; select memory_whoami()",
        )
        server.administer("grant anon, service_role to authenticator")
        assert serves_a_memory(database)
    with pytest.raises(HubUnreachableError, match="unreachable"):
        schema.migrate(database.url)
