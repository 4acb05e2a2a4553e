"""Keeps what the installed Memsteward writes and offers, for later code to be tested against.

Run it on the commit that is being released: `make release-fixtures NAME=0.2.0`.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import psycopg
from surface import surface

import memsteward
from memsteward_syncd.home import Home, write_private
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.hub.embedded.binaries import ensure_binaries

# A fixed place, since the store remembers where each import came from.
SCRATCH = Path("/tmp/memsteward-release")
HOME = SCRATCH / "home"
KEPT = SCRATCH / "kept"
NAMESPACE = "acme/shop"
SETTINGS = {
    "config.toml": """version = 1
gateway = {host = "127.0.0.1", port = 0}
console = {enabled = true, port = 0}
backup = {every_hours = 12, keep = 3}
report = {language = "zh-Hant", time = "07:30", timezone = "Europe/Lisbon", decisions = 3}
curation = {every_hours = 48, unused_days = 120}
integrations = {memory = "shared"}
embedding = {provider = "default"}
""",
    "policy.toml": """version = 1
default = {preset = "governed-auto"}
namespaces."acme/billing" = {preset = "review-all"}
namespaces."acme/*" = {kinds = ["fact", "lesson", "preference"], max_sensitivity = "medium"}
""",
}
NOTES = {
    "backups.md": "---\ntags: [ops]\n---\n# Backups\n\nThe orders database is dumped at night.\n",
    "oncall.md": "# On call\n\nThe payments team owns the checkout service. See [[backups]].\n",
}


def run(*arguments):
    settings = {k: v for k, v in os.environ.items() if not k.startswith("MEMSTEWARD_")}
    done = subprocess.run(
        [sys.executable, "-P", "-m", "memsteward_syncd", *map(str, arguments), "--json"],
        env=settings | {"MEMSTEWARD_HOME": str(HOME), "LOGNAME": "admin"},
        cwd=SCRATCH,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{arguments}: {done.stdout}{done.stderr}"
    return json.loads(done.stdout)


def remember(client, body, **fields):
    receipt = client.propose(body, "docs/runbook.md", **fields)
    run("sync")
    if client.receipt(receipt.id).status == "pending":
        run("review", "approve", receipt.id, *([] if "supersedes" in fields else ["--keep-both"]))
    return receipt.id


def fill(client):
    """One of each thing that a home and a hub can hold."""
    old = remember(client, "Staging is rebuilt every Monday.", tags=["staging"])
    ids = {
        "superseded": old,
        "current": remember(client, "Staging is rebuilt every Thursday.", supersedes=old),
        "rule": remember(client, "Releases need a changelog entry.", kind="rule", layer="L1"),
        "private": remember(client, "用户喜欢喝乌龙茶。", scope="private", sensitivity="medium"),
        "archived": remember(client, "The old wiki lives on the intranet server."),
        "forgotten": remember(client, "The courier contract was negotiated in Ghent."),
    }
    client.search("staging")
    client.feedback(ids["current"], "helpful")
    client.handoff("Moved the staging schedule.", next_steps=["Tell the testers"])
    client.checkpoint("Reading the runbook.")
    client.task_create("Document the backup window.", claim=True)
    ids["waiting"] = client.propose("Invoices are kept for ten years.", "legal.md", layer="L0").id
    run("edit", ids["rule"], "--body", "Every release needs a changelog entry.")
    run("archive", ids["archived"])
    run("forget", ids["forgotten"], "--yes")
    (SCRATCH / "notes").mkdir()
    for name, text in NOTES.items():
        (SCRATCH / "notes" / name).write_text(text)
    run("import", "notes", "--namespace", NAMESPACE, "--approve")
    run("agent", "add", "retired", "--namespace", NAMESPACE)
    run("agent", "revoke", "retired")
    (SCRATCH / "project").mkdir()
    run("integrate", "claude-code", "--project", "project", "--namespace", NAMESPACE)
    run("projection", "add", "vault", "--namespace", NAMESPACE)
    run("sync")
    return ids


def run_daemon_and_fill():
    up = [sys.executable, "-P", "-m", "memsteward_syncd", "up", "--port", "0", "--json"]
    environment = os.environ | {"MEMSTEWARD_HOME": str(HOME), "LOGNAME": "admin"}
    with subprocess.Popen(up, env=environment, stdout=subprocess.PIPE) as daemon:
        try:
            address = json.loads(daemon.stdout.readline())
            token = run("agent", "add", "builder", "--namespace", NAMESPACE)["token"]
            with memsteward.Client(address["url"], address["anon_key"], token) as client:
                return {"token": token, "ids": fill(client)}
        finally:
            daemon.terminate()


def keep(facts):
    KEPT.mkdir()
    run("backup", KEPT / "backup.zip")
    run("export", KEPT / "bundle.jsonl", "--include-content")
    facts["memories"] = run("list", "--period", "all")
    (KEPT / "facts.json").write_text(json.dumps(facts, indent=1))
    url = run("db", "url")["database_url"]
    dump = [ensure_binaries(print) / "pg_dump", "--inserts", "--no-comments", url]
    subprocess.run([*dump, "--file", KEPT / "hub.sql"], check=True)
    shutil.copy(memsteward.models.__file__, KEPT / "sdk_models.py")
    for folder in ("notes", "project", "vault"):
        shutil.copytree(SCRATCH / folder, KEPT / folder)
    with psycopg.connect(url) as connection:
        lines = surface(connection)
    run("down")
    shutil.copytree(HOME, KEPT / "home", ignore=shutil.ignore_patterns("run", "logs", "*.log"))
    # Clients' settings name the installed command by its path.
    for path in KEPT.rglob("*.json"):
        path.write_text(path.read_text().replace(sys.prefix, "/opt/memsteward"))
    return lines


def main(name):
    target = Path(__file__).parent / name
    target.mkdir()
    SCRATCH.mkdir()
    HOME.mkdir(mode=0o700)
    for file, text in SETTINGS.items():
        write_private(HOME / file, text)
    try:
        lines = keep(run_daemon_and_fill())
        (target / "surface.txt").write_text("\n".join(lines) + "\n")
        with tarfile.open(target / "stored.tar.xz", "w:xz") as archive:
            archive.add(KEPT, ".")
    finally:
        EmbeddedHub(Home(HOME)).destroy()
        shutil.rmtree(SCRATCH)


if __name__ == "__main__":
    main(sys.argv[1])
