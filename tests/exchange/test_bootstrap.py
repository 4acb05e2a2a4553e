"""What `bootstrap` proposes from a real git repository, and when that goes stale."""

import json
import subprocess

import pytest

from memsteward_syncd.exchange.capture.bootstrap import read_repository
from memsteward_syncd.exchange.importing.citations import possibly_stale
from tests.support.reading import sort_items, write

ADR = "# Use SQLite\n\n## Status\n\n{}\n\n## Context\n\nOne kiln.\n\n"
ADR += "## Decision\n\nFirings go in {}.\n"
FILES = {
    "README.md": "# Kiln\n\n[![ci](x)](y)\n\nLogs kiln firings.\n\n"
    "## Testing\n\nRun:\n\n```\nmake test\n```\n",
    "AGENTS.md": "# Agents\n\n- Never edit generated files.\n- The office is upstairs.\n\n"
    "## Gotchas\n\n- The probe reads high\n  after rain.\n",
    "Makefile": "CC := cc\ntest: build\n\ttrue\nbuild:\n\ttrue\nobscure:\n",
    "package.json": json.dumps({"scripts": {"lint": "eslint ."}}),
    "pnpm-lock.yaml": "",
    "docs/adr/0001-files.md": ADR.format("Superseded by 0002", "files"),
    "docs/adr/0002-sqlite.md": ADR.format("Accepted", "SQLite"),
    "src/probe/read.py": "",
    ".gitignore": "private.md\n",
    "private.md": "## Gotchas\n\n- Ignored files are not read.\n",
}


def git(root, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", "-C", root, *identity, *arguments], text=True).strip()


@pytest.fixture
def repository(tmp_path):
    root = tmp_path / "kiln"
    for name, text in FILES.items():
        write(root / name, text)
    (root / "docs/gotchas.md").symlink_to(write(tmp_path / "outside.md", "Links are not followed."))
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        git(root, *command)
    return root


def test_each_record_cites_path_lines_and_commit(repository):
    commit = f" (commit {git(repository, 'rev-parse', 'HEAD')})"
    records = sort_items(read_repository(repository)).records
    found = {record.proposal.source.removesuffix(commit): record for record in records}
    assert {source: (it.proposal.kind, it.state) for source, it in found.items()} == {
        "README.md": ("project", "current"),
        "README.md:9-13": ("project", "current"),
        "Makefile": ("project", "current"),
        "package.json": ("project", "current"),
        "AGENTS.md:3": ("rule", "current"),
        "AGENTS.md:4": ("project", "current"),
        "AGENTS.md:8-9": ("lesson", "current"),
        "docs/adr/0001-files.md:13": ("decision", "superseded"),
        "docs/adr/0002-sqlite.md:13": ("decision", "current"),
    }
    assert "Logs kiln firings." in found["README.md"].proposal.body
    assert "`src/` mostly .py files; holds probe" in found["README.md"].proposal.body
    assert found["Makefile"].proposal.body.endswith("- `make test`\n- `make build`")
    assert "`pnpm run lint`" in found["package.json"].proposal.body


def test_a_citation_says_when_no_commit_holds_the_text(repository, tmp_path):
    write(repository / "Makefile", "check:\n")
    write(repository / "package.json", "{broken")
    found = sort_items(read_repository(repository))
    assert [it.source[:8] for it in found.proposals if "uncommitted" in it.source] == ["Makefile"]
    assert [failure.place.file for failure in found.failures] == ["package.json"]
    plain = write(tmp_path / "plain/go.mod", "module kiln").parent
    assert {it.source for it in sort_items(read_repository(plain)).proposals} == {
        "go.mod (no commit)"
    }


def test_a_changed_file_makes_its_memories_possibly_stale(cli, host, repository):
    def stale():
        return [(it.memory.content.kind, it.change) for it in possibly_stale(host.store)]

    assert cli("bootstrap", repository, "--approve")["approved"] == 8
    git(repository, "commit", "-q", "--allow-empty", "-m", "Nothing")
    assert (cli("bootstrap", repository)["unchanged"], stale()) == (9, [])

    write(repository / "docs/adr/0002-sqlite.md", ADR.format("Accepted", "one SQLite file"))
    write(repository / "AGENTS.md", FILES["AGENTS.md"] + "\n")
    assert sorted(stale()) == [(it, "changed") for it in ("decision", "lesson", "project", "rule")]
    assert (cli("bootstrap", repository)["pending"], stale()) == (1, [("decision", "changed")])
    cli("review", "approve", cli("review", "list")[0]["id"])
    assert stale() == []

    (repository / "docs/adr/0002-sqlite.md").unlink()
    assert stale() == [("decision", "gone")]
    cli("forget", possibly_stale(host.store)[0].memory.id, "--yes")
    assert b"0002-sqlite" not in host.home.store.read_bytes()


RULE = "Never edit a migration after it has been merged."
GOTCHA = "## Troubleshooting\n\nThe probe reads high after rain, so dry it first.\n"


def proposed(root, files):
    for name, text in files.items():
        write(root / name, text)
    found = sort_items(read_repository(root)).proposals
    return [it for it in found if it.tags[0] != "project-map"]


@pytest.mark.parametrize(
    "name",
    [
        "CLAUDE.md",
        ".cursorrules",
        ".cursor/rules/general.mdc",
        ".github/copilot-instructions.md",
        ".clinerules/style.md",
    ],
)
def test_each_tools_rule_file_is_read(tmp_path, name):
    (rule,) = proposed(tmp_path, {name: f"---\nalwaysApply: true\n---\n# Rules\n\n- {RULE}\n"})
    assert (rule.body, rule.kind, rule.layer) == (RULE, "rule", "L1")


@pytest.mark.parametrize("pointer", [None, "@notes/house.md\n", "Read [this](notes/house.md).\n"])
def test_a_rule_file_may_lead_to_another(tmp_path, pointer):
    if pointer is None:
        (tmp_path / "AGENTS.md").symlink_to("notes/house.md")
    files = {"notes/house.md": f"- {RULE}\n", "CLAUDE.md": pointer or f"* {RULE}\n"}
    assert [it.body for it in proposed(tmp_path, files) if it.layer == "L1"] == [RULE]


def test_rules_for_some_files_say_which(tmp_path):
    files = {
        "web/AGENTS.md": f"- {RULE}\n",
        ".cursor/rules/rust.mdc": '---\nglobs: ["*.rs"]\n---\n- Never call `unwrap` in a library.',
    }
    assert {(it.body, it.layer) for it in proposed(tmp_path, files)} == {
        (f"In `web/`: {RULE}", "L3"),
        ("For `*.rs`: Never call `unwrap` in a library.", "L3"),
    }


def test_what_no_maintainer_would_keep(tmp_path):
    ours = f"<!-- memsteward:begin v1 for codex -->\n- {RULE}\n<!-- memsteward:end -->\n"
    steps = "## Development\n\n1. Fork the project\n2. Run `make test` (`git push origin mine`)\n"
    files = {
        "README.md": f"# Kiln\n\n{steps}",
        "README.de.md": GOTCHA.replace("probe", "Sonde"),
        "AGENTS.md": f"This file provides guidance to agents.\n\n- [Rules](#rules)\n\n{ours}",
        "docs/agents.md": f"# Agents\n\n- {RULE}\n",
        "docs/api.md": f"<!-- By a tool. DO NOT EDIT -->\n{GOTCHA.replace('rain', 'fog')}",
        "docs/probe.md": GOTCHA,
        "docs/pt-BR/probe.md": GOTCHA.replace("probe", "sonda"),
    }
    assert [it.source for it in proposed(tmp_path, files)] == ["docs/probe.md:3 (no commit)"]


def test_each_candidate_stands_on_its_own(tmp_path):
    files = {
        "AGENTS.md": "# Guide\n\n## Testing\n\n- One test:\n  ```\n  pytest -k NAME\n  ```\n",
        "docs/design.md": "# Design decisions\n\n**Storage:**\n\n- Each kiln has one SQLite file.",
        "memory-bank/techContext.md": "# Context\n\n## Probes\n\nType K, read once a second.\n",
    }
    assert [it.body for it in proposed(tmp_path, files)] == [
        "Testing:\nOne test:\n  ```\n  pytest -k NAME\n  ```",
        "Storage: Each kiln has one SQLite file.",
        "Probes: Type K, read once a second.",
    ]
