"""`memsteward quickstart`, by flags and at a terminal."""

import os
import pty
import subprocess
import sys

import pytest

from memsteward_syncd.home.errors import EmbeddingError
from memsteward_syncd.integrations.record import IntegrationSettings
from memsteward_syncd.operations.report.settings import ReportSettings
from tests.support.gateway import ANON_KEY, SECRET_KEY, serve_service_api


def traces(home):
    return [path for path in home.root.glob("store.db*") if b"smoke check" in path.read_bytes()]


def test_flags_are_saved_and_the_check_leaves_no_memory(cli, loop, tmp_path):
    vault, project = tmp_path / "vault", tmp_path / "app"
    vault.mkdir()
    project.mkdir()
    flags = ["--language", "zh-Hant", "--memory", "own", "--report-time", "7:30"]
    first = cli("quickstart", *flags, "--obsidian", vault)

    assert len(first["smoke_check"]) == 4
    assert cli("quickstart") == first
    report = ReportSettings.load(loop.host.home)
    assert (report.language, report.time) == ("zh-Hant", "07:30")
    assert cli("list", "--namespace", "local/default") == cli("review", "list") == []
    assert loop.hub.owner("select id from memsteward.memories") == []
    assert not traces(loop.host.home)

    cli("integrate", "codex", "--project", project)
    shown = sorted(path.parent.name for path in vault.glob("Memsteward/local/*/index.md"))
    assert shown == ["app-codex", "default"]


def test_the_check_passes_when_everything_is_reviewed(cli):
    cli("quickstart")
    cli("agent", "update", "local", "--auto-per-day", 0)
    assert len(cli("quickstart")["smoke_check"]) == 4
    assert cli("review", "list") == []


def test_a_broken_embedder_fails_the_check_and_leaves_nothing(cli, host, monkeypatch):
    def broken(*_):
        raise EmbeddingError("The model is missing.")

    monkeypatch.setattr(type(host.embedder), "embed", broken)
    monkeypatch.setattr(type(host.embedder), "embed_query", broken)
    assert "step 2: The model is missing" in cli("quickstart", exits=1)["error"]
    assert not traces(host.home)


@pytest.mark.parametrize(
    ("flags", "exits", "cause"),
    [
        (["--report-time", "25:00"], 2, "time of day"),
        (["--obsidian", "no/such/vault"], 2, "not a folder"),
        (["--supabase", "https://project.example"], 2, "--anon-key"),
        (["--supabase", "mysql://db/x"], 1, "not valid"),
    ],
)
def test_a_wrong_answer_changes_nothing(flags, exits, cause, cli, host):
    assert cause in cli("quickstart", "--language", "zh-Hans", *flags, exits=exits)["error"]
    assert ReportSettings.load(host.home).language == "en"


def test_a_supabase_project_is_connected_and_checked(cli, postgres, monkeypatch):
    monkeypatch.setenv("MEMSTEWARD_SECRET_KEY", SECRET_KEY)
    with postgres.migrated_database() as other, serve_service_api(other) as project:
        result = cli("quickstart", "--supabase", project.url, "--anon-key", ANON_KEY)
    assert (result["hub"]["hub"], len(result["smoke_check"])) == ("supabase", 4)
    assert SECRET_KEY not in str(result)


@pytest.mark.slow
def test_a_terminal_is_asked_and_a_wrong_answer_asked_again(new_home, tmp_path):
    home, (ours, theirs) = new_home("asked"), pty.openpty()
    os.write(ours, f"fr\nzh-hans\nown\nobsidian\n{tmp_path}\nnoon\n\n".encode())
    done = subprocess.run(
        [sys.executable, "-m", "memsteward_syncd", "quickstart"],
        env=os.environ | {"MEMSTEWARD_HOME": str(home.root)},
        stdin=theirs,
        capture_output=True,
        text=True,
        timeout=600,
    )
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 0, done.stderr
    assert "at 08:00, in zh-Hans" in done.stdout
    assert done.stderr.count("Language of") == done.stderr.count("Time of") == 2
    assert IntegrationSettings.load(home) == IntegrationSettings(memory="own", vault=tmp_path)
