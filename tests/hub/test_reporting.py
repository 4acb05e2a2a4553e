"""The reporting views, read by real reporter logins."""

import re
import uuid
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest
from psycopg.rows import dict_row

from memsteward_syncd.home.errors import HubRefusedError, NotFoundError, UsageError
from memsteward_syncd.hub import reporters, schema
from tests.support.hub import HubDriver, refused

PAGE, GUIDE = (
    (Path(__file__).parents[2] / "docs" / name).read_text("utf-8")
    for name in ("reporting.md", "guide-analyst.md")
)
EXAMPLES = re.findall(r"```sql\n(.*?)```", PAGE + GUIDE, re.S)
DOCUMENTED = {
    view: ["tenant", "namespace", *re.findall(r"`(\w+)`", columns)]
    for view, columns in re.findall(r"^\| `(\w+)` \|[^|]+\|(.+)\|$", PAGE, re.M)
}
NOW = datetime.now(UTC)
SECRET = "zebra"


def ago(**span):
    return (NOW - timedelta(**span)).isoformat()


def fill(hub, tenant):
    """A little of everything, with SECRET in each field that holds text."""
    place = {"namespace": f"{tenant}/web"}
    token = hub.add_agent(f"{tenant}-bot", place["namespace"])
    text = {"source": SECRET, "title": SECRET, "tags": [SECRET], "thread": SECRET}
    receipts = [hub.propose(token, SECRET, **text) for _ in range(4)]
    hub.decide(receipts[0], "pending", [{"gate": "quality", "message": SECRET}])
    hub.decide(receipts[1], "approved")
    hub.owner("update memsteward.inbox set submitted_at = %s", [ago(hours=1)])

    popular = hub.publish(f"{SECRET} heron", **place, **text, updated_at=ago(days=200))
    hub.revise(popular)
    for fields in ({"updated_at": ago(days=91)}, {"expires_at": ago(days=1)}, {}):
        hub.publish(SECRET, **place, **text, **fields)
    hub.publish(SECRET, **place, valid_until=ago(days=1))
    hub.publish(SECRET, **place, valid_until=ago(days=1), status="deprecated")
    for query in ("heron", "heron", "walrus"):
        hub.call("memory_search", token, query=query)
    hub.mirror_reads()
    hub.call("memory_search", token, query="heron")

    for action, candidate, automatic, gates in [
        ("approved", "1", True, []),
        ("held", "2", True, ["injection", "injection", "source"]),
        ("approved", "2", False, ["injection", "source"]),
        ("rejected", "3", True, ["secret"]),
        ("folded", "4", True, ["duplicate"]),
    ]:
        detail = {"gates": gates, "automatic": automatic, "submitted_at": ago(hours=2), "x": SECRET}
        who = {"candidate_id": f"{tenant}-{candidate}", "proposer": f"{tenant}-bot"}
        hub.audit(f"candidate.{action}", at=NOW, detail=detail, **who, **place)
    hub.audit("memory.edited", memory_id=popular["id"], revision=2, **place)
    hub.audit("agent.added")

    # Votes as 0.1 recorded them, of which the complaint still waits.
    complaint = str(uuid.uuid4())
    for action, candidate, gates in [("approved", "5", []), ("held", complaint, ["policy"])]:
        detail = {"proposes": "feedback", "gates": gates, "submitted_at": ago(days=3)}
        about = {"candidate_id": candidate, "memory_id": popular["id"], "actor": "policy"}
        detail["automatic"] = not gates
        hub.audit(f"candidate.{action}", at=ago(days=3), detail=detail, **about, **place)
    disputed = {"memory_ids": [popular["id"]], "scope": "project", "sensitivity": "low"}
    hub.apply(contests=[{"id": complaint, **disputed, **place}])
    hub.call("memory_task_create", token, goal=SECRET, claim=True)
    hub.call("memory_handoff", token, working_on=SECRET)


@pytest.fixture(scope="module")
def hub(postgres):
    with postgres.migrated_database() as database, HubDriver(database) as driver:
        fill(driver, "acme")
        fill(driver, "acme2")
        yield driver


def sign_in(hub, name, tenant="acme"):
    url = reporters.add_reporter(hub.database.url, name, tenant)
    return psycopg.connect(url, autocommit=True)


@pytest.fixture(scope="module")
def reporter(hub):
    with sign_in(hub, "dana") as connection:
        connection.execute("set default_transaction_read_only = off")
        yield connection


def test_the_page_documents_every_view_and_column(hub):
    defined = dict(
        hub.owner(
            "select table_name, array_agg(column_name::text order by ordinal_position)"
            " from information_schema.columns"
            " where table_schema = 'memsteward_reporting' group by 1"
        )
    )
    assert defined == DOCUMENTED
    assert len(EXAMPLES) == 22


@pytest.mark.parametrize(
    "query", EXAMPLES, ids=lambda query: query.splitlines()[0].strip("- ")[:37]
)
def test_each_example_finds_something(reporter, query):
    assert reporter.execute(query).fetchall()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("agent, awaiting_host, awaiting_review from inbox_backlog", [("acme-bot", 2, 1)]),
        (
            "decision, latency from review_latency where not automatic",
            [("approved", timedelta(hours=2))],
        ),
        (
            "day, approved, approved_automatically, rejected, folded, held from daily_decisions"
            " where agent is not null",
            [(NOW.date(), 2, 1, 1, 1, 1)],
        ),
        (
            "gate, candidates from gate_findings",
            [("duplicate", 1), ("injection", 1), ("policy", 1), ("secret", 1), ("source", 1)],
        ),
        (
            "gate, rule, held, approved, waiting from rule_holds",
            [("injection", None, 1, 1, 0), ("policy", None, 1, 0, 1), ("source", None, 1, 1, 0)],
        ),
        ("verdict, outcome from memory_votes", [("helpful", None), (None, "waiting")]),
        (
            "state, memories from memory_inventory",
            [("current", 3), ("deprecated", 1), ("expired", 1), ("past", 1)],
        ),
        ("reason from stale_memories", [("expired",), ("past",), ("unused",)]),
        ("reads, agents from most_read_memories", [(3, 1)]),
        (
            "sum(searches), sum(empty_searches), sum(empty_rate * searches) from empty_search_rate",
            [(4, 1, pytest.approx(Decimal(1), abs=Decimal("0.001")))],
        ),
        (
            "awaiting_host, date_trunc('hour', pull_lag), date_trunc('hour', pull_p95_last_day),"
            " last_push_at is not null from sync_lag",
            [(2, timedelta(hours=1), timedelta(hours=1), True)],
        ),
        ("count(*) from audit_trail", [(8,)]),
    ],
    ids=lambda value: value.rpartition("from ")[2].split()[0] if isinstance(value, str) else "",
)
def test_the_figures_are_right(reporter, query, expected):
    assert reporter.execute(f"select {query} order by 1").fetchall() == expected


@pytest.mark.parametrize("view", DOCUMENTED)
def test_a_view_shows_one_tenant_and_no_text(hub, reporter, view):
    rows = reporter.cursor(row_factory=dict_row).execute(f"select * from {view}").fetchall()
    assert {row["tenant"] for row in rows} == {"acme"}
    assert "acme2" not in str(rows)
    everything = hub.owner(f"select * from memsteward_reporting.{view}")
    assert {row[0] for row in everything} >= {"acme", "acme2"}
    assert SECRET not in str(everything)


@pytest.mark.parametrize("view", DOCUMENTED)
def test_a_reporters_own_function_is_shown_no_other_tenants_row(reporter, view):
    reporter.execute(
        "create or replace function pg_temp.only_acme(text) returns bool immutable cost 0.0001"
        " language plpgsql as $$ begin assert $1 = 'acme/web', $1; return true; end $$"
    )
    assert reporter.execute(f"select from {view} where pg_temp.only_acme(namespace)").rowcount


def test_a_reporter_reaches_no_table_function_write_or_other_role(hub, reporter):
    with sign_in(hub, "eve", "acme2") as other:
        roles = [other.info.user, "anon", "authenticated", "service_role", "postgres"]
    statements = [f"set role {role}" for role in roles]
    statements += [f"create table {name}.t ()" for name in ("public", "memsteward_reporting")]
    statements += ["select public.memory_whoami()", "select public.memsteward_host_hello('{}')"]
    for (name,) in hub.owner(
        "select oid::regclass::text from pg_class"
        " where relnamespace = 'memsteward'::regnamespace and relkind in ('r', 'v')"
    ):
        statements += [f"select from {name}", f"delete from {name}"]
    for statement in statements:
        with refused("42501"):
            reporter.execute(statement)
    assert not hub.owner(
        "select relname from pg_class where relnamespace = 'memsteward_reporting'::regnamespace"
        " and has_table_privilege(%(login)s, oid, 'insert, update, delete, truncate, trigger')"
        " union all select proname from pg_proc"
        " where pronamespace::regnamespace::text in ('public', 'memsteward')"
        " and has_function_privilege(%(login)s, oid, 'execute')"
        " and oid not in (select objid from pg_depend where deptype = 'e')",
        {"login": reporter.info.user},
    )
    assert not reporter.execute("select from pg_stats where schemaname = 'memsteward'").rowcount


def test_a_reporter_keeps_its_views_through_an_upgrade(hub, reporter):
    hub.owner("drop view memsteward_reporting.sync_lag")
    schema.migrate(hub.database.url, reinstall=True)
    assert reporter.execute("select tenant from sync_lag").fetchall() == [("acme",)]


@pytest.mark.parametrize("owns_something", [False, True])
def test_removal_ends_access_at_once_and_frees_the_name(hub, owns_something):
    owner_url, name = hub.database.url, "A.very-long_name" * 4
    url = reporters.add_reporter(owner_url, name, "acme")
    with pytest.raises(HubRefusedError, match="exists already"):
        reporters.add_reporter(owner_url, name, "acme2")
    assert (name, "acme") in [(r.name, r.tenant) for r in reporters.list_reporters(owner_url)]
    with psycopg.connect(url, autocommit=True) as session:
        if owns_something:
            session.execute("set default_transaction_read_only = off")
            session.execute("create temporary table mine ()")
        reporters.remove_reporter(owner_url, name)
        with refused("42501"):
            session.execute("select from memsteward_reporting.sync_lag")
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(url)
    with pytest.raises(NotFoundError):
        reporters.remove_reporter(owner_url, name)


@pytest.mark.parametrize(("name", "tenant"), [('a"; drop', "acme"), ("a", "acme/web"), ("a", "")])
def test_a_bad_name_is_a_usage_error(hub, name, tenant):
    with pytest.raises(UsageError, match="1 to 64 letters"):
        reporters.add_reporter(hub.database.url, name, tenant)
