"""The conditions of Supabase's advisor lints that are errors or warnings, asked of the catalog.

Each is as strict as the lint of the same name, or stricter. Each is also shown to catch a fault.
"""

import pytest

OURS = "('public', 'memsteward', 'memsteward_reporting')"
RELATIONS = f"from pg_class c where relnamespace::regnamespace::text in {OURS}"
FUNCTIONS = f"from pg_proc p where pronamespace::regnamespace::text in {OURS}"
POLICIES = "from pg_policies p where true"
API_ROLES = "unnest('{anon,authenticated}'::text[]) api"
FUNCTION = "create function public.f() returns int language sql"

# Name: what finds offenders, and a statement that makes one.
LINTS = {
    "rls_disabled_in_public, policy_exists_rls_disabled": (
        f"select relname {RELATIONS} and relkind in ('r', 'p') and not relrowsecurity",
        "alter table memsteward.memories disable row level security",
    ),
    "sensitive_columns_exposed, materialized_view_in_api, foreign_table_in_api": (
        f"select relname {RELATIONS} and relnamespace = 'public'::regnamespace",
        "create materialized view public.m as select 1",
    ),
    "security_definer_view, auth_users_exposed": (
        f"select relname {RELATIONS} and relkind in ('v', 'm')"
        " and not coalesce(reloptions && '{security_invoker=true,security_invoker=on}', false)"
        f" and exists (select from {API_ROLES} where has_table_privilege(api, c.oid, 'select'))",
        "grant select on memsteward_reporting.audit_trail to authenticated",
    ),
    "function_search_path_mutable": (
        f"select proname {FUNCTIONS} and not exists"
        " (select from unnest(proconfig) setting where setting like 'search_path=%')",
        f"{FUNCTION} return 1",
    ),
    "anon_ and authenticated_security_definer_function_executable": (
        f"select proname {FUNCTIONS} and pronamespace = 'public'::regnamespace and prosecdef and"
        f" exists (select from {API_ROLES} where has_function_privilege(api, p.oid, 'execute'))",
        "grant execute on function public.memsteward_host_apply to anon",
    ),
    "rls_policy_always_true": (
        f"select policyname {POLICIES} and (cmd <> 'SELECT' or qual = 'true')",
        "create policy p on memsteward.inbox for insert to anon with check (true)",
    ),
    "auth_rls_initplan, rls_references_user_metadata": (
        f"select policyname {POLICIES} and qual ~ 'auth\\.|user_metadata|current_setting'",
        "create policy p on memsteward.inbox for select using (type = current_setting('a.b'))",
    ),
    "multiple_permissive_policies": (
        f"select tablename {POLICIES} and permissive = 'PERMISSIVE' group by 1 having count(*) > 1",
        "create policy p on memsteward.memories for select using (false)",
    ),
    "duplicate_index": (
        f"select tablename from pg_indexes where schemaname in {OURS}"
        " group by tablename, replace(indexdef, indexname, '') having count(*) > 1",
        "create index twin on memsteward.memories (namespace_id, subject_id, created_at)",
    ),
    "unsupported_reg_types": (
        f"select relname {RELATIONS} and exists (select from pg_attribute"
        " where attrelid = c.oid and atttypid::regtype::text like 'reg%')",
        "alter table memsteward.hub add column f regproc",
    ),
    "extension_in_public": (
        "select extname from pg_extension where extnamespace = 'public'::regnamespace",
        "create extension pg_trgm schema public",
    ),
    "no_primary_key": (
        f"select relname {RELATIONS} and relkind = 'r'"
        " and not exists (select from pg_index where indrelid = c.oid and indisprimary)",
        "create table memsteward.t (n int)",
    ),
    "unindexed_foreign_keys": (
        "select conname from pg_constraint k where contype = 'f' and not exists (select from"
        " pg_index i where i.indrelid = k.conrelid"
        " and (i.indkey::int2[])[0:cardinality(k.conkey) - 1] @> k.conkey)",
        "alter table memsteward.reads add foreign key (namespace_id)"
        " references memsteward.namespaces",
    ),
}


@pytest.fixture(scope="module", params=[False, True], ids=["explicit grants", "default grants"])
def owner(request, postgres):
    with (
        postgres.migrated_database(default_grants=request.param) as database,
        database.connect() as connection,
    ):
        yield connection


@pytest.mark.parametrize("lint", LINTS)
def test_the_advisor_would_report_nothing(owner, lint):
    offenders, fault = LINTS[lint]
    assert owner.execute(offenders).fetchall() == []
    with owner.transaction(force_rollback=True):
        owner.execute(fault)
        assert owner.execute(offenders).fetchall() != []
