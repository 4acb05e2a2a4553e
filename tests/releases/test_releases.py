"""What each release stored still opens whole, and what it offered is still there."""

import json
import re
import runpy
import sqlite3
import tarfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import psycopg
import pytest
from pydantic import TypeAdapter

from memsteward._credentials import Credentials
from memsteward_syncd.hub import schema
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.hub.embedded.cluster import SUPERUSER
from tests.releases.surface import REQUIRED, surface
from tests.support.host import command, connect_home
from tests.support.hub import HubDriver

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.txt"))
assert RELEASES
# The dump has no comments, and the installer knows its own objects by one.
MARKED = """
select 'schema ' || nspname from pg_namespace where nspname like 'memsteward%' union all
select 'function ' || oid::regprocedure from pg_proc
where pronamespace::regnamespace::text like 'memsteward%' or proname ~ '^(memory|memsteward)_'
"""


class Release:
    """The files that `make.py` kept, unpacked."""

    def __init__(self, source, folder):
        self.surface = set((source / "surface.txt").read_text().splitlines())
        self.folder = folder
        with tarfile.open(source / "stored.tar.xz") as archive:
            archive.extractall(folder, filter="tar")
        with closing(sqlite3.connect(folder / "home/store.db")) as store, store:
            store.execute("update projections set path = ?", [str(folder / "vault")])
        facts = json.loads((folder / "facts.json").read_text())
        self.token, self.ids, self.memories = facts["token"], facts["ids"], facts["memories"]

    def load_hub(self, admin_url):
        dump = (self.folder / "hub.sql").read_text()
        # The target is shaped like Supabase already, and psql's own commands are no SQL.
        dump = re.sub(r"^(\\.*|CREATE SCHEMA extensions;)$", "", dump, flags=re.M)
        with psycopg.connect(admin_url, autocommit=True) as admin:
            admin.execute(dump.encode())
            for (target,) in admin.execute(MARKED).fetchall():
                admin.execute(f"comment on {target} is 'Installed by Memsteward.'")

    def assert_memories_are_in(self, home):
        listed = {it["id"]: it for it in run(home, "list", "--period", "all")}
        assert len(listed) == len(self.memories) > 5
        for memory in self.memories:
            assert {name: listed[memory["id"]][name] for name in memory} == memory


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, tmp_path):
    return Release(request.param, tmp_path / "release")


def run(home, *arguments):
    done = command(home, *arguments, "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_every_name_is_still_offered_and_nothing_more_is_required(release, database):
    with database.connect() as connection:
        today = set(surface(connection))
    assert {it for it in release.surface - today if not it.endswith(REQUIRED)} == set()
    newly_required = {it for it in today - release.surface if it.endswith(REQUIRED)}
    assert {it for it in newly_required if it.rsplit(" ", 2)[0] in release.surface} == set()


def test_the_home_opens_on_its_own_hub_and_passes_doctor(release, new_home):
    home = new_home("release/home")
    identity = json.loads((home.root / "hub/hub.json").read_text())
    owner_url = EmbeddedHub(home).start()
    admin = f"{SUPERUSER}:{identity['admin_password']}"
    release.load_hub(owner_url.replace(f"postgres:{identity['owner_password']}", admin))

    run(home, "sync")
    run(home, "doctor")
    release.assert_memories_are_in(home)
    assert [it["id"] for it in run(home, "review", "list")] == [release.ids["waiting"]]
    assert [it["conflicts"] for it in run(home, "projection", "list")] == [0]
    (integrated,) = (home.root / "integrations").rglob("*claude-code*.json")
    signed_in = replace(Credentials.read(integrated), home=str(home.root))
    integrated.write_text(signed_in.dumps())
    hits = run(home, "search", "when is staging rebuilt?", "--credentials", integrated)
    assert hits[0]["id"] == release.ids["current"]


def test_the_hub_migrates_and_its_answers_suit_the_released_sdk(release, empty_database):
    release.load_hub(empty_database.admin_url)
    schema.migrate(empty_database.url)
    models = runpy.run_path(str(release.folder / "sdk_models.py"))
    with empty_database.connect() as connection:
        (host_id,) = connection.execute("select host_id from memsteward.hub").fetchone()

    with HubDriver(empty_database, host_id) as hub:

        def ask(rpc, returns, **arguments):
            answer = hub.call(f"memory_{rpc}", release.token, **arguments)
            model = models[returns]
            adapter = TypeAdapter(list[model] if isinstance(answer, list) else model)
            adapter.rebuild(_types_namespace=models)
            return adapter.validate_python(answer)

        current, ids = release.ids["current"], release.ids
        assert ask("whoami", "Identity").agent == "builder"
        assert ask("search", "Hit", query="when is staging rebuilt?")[0].id == current
        assert ask("search", "Hit", query="乌龙茶")[0].id == ids["private"]
        assert ask("search", "Hit", query="courier Ghent") == []
        assert ask("read", "Memory", id=ids["superseded"]).superseded_by == current
        assert "Thursday" in ask("context", "Context", query="staging").text
        assert ask("related", "Related", id=current).links
        assert "changelog entry" in ask("wake", "Briefing").text
        assert ask("receipt", "Receipt", id=ids["waiting"]).findings
        assert ask("propose", "Receipt", body="Builds use make.", source="a").status == "submitted"
        assert ask("feedback", "Receipt", id=current, verdict="helpful").id
        assert ask("handoff", "Handoff", working_on="Upgrading.").type == "handoff"
        task = ask("task_create", "Task", goal="Finish the upgrade.")
        assert task.id in [it.id for it in ask("task_list", "Task")]
        assert ask("task_read", "TaskWithHistory", id=task.id).history
        assert ask("task_close", "ClosedTask", id=task.id, revision=task.revision).status == "done"
        ask("corrections", "Correction")


def test_the_backup_restores_on_a_new_machine(release, new_home, database):
    home = connect_home(new_home(), database)
    run(home, "restore", release.folder / "backup.zip", "--yes")
    release.assert_memories_are_in(home)
    run(home, "audit", "verify")


def test_the_bundle_imports(release, new_home, database):
    home = connect_home(new_home(), database)
    run(home, "import", release.folder / "bundle.jsonl", "--approve")
    release.assert_memories_are_in(home)
