"""Schemathesis sends the gateway what the document allows and what it forbids."""

import subprocess
import sys
from pathlib import Path

import pytest

from memsteward import Client
from memsteward_syncd.models.embedding import default_embedder
from tests.support.gateway import ANON_KEY, serve_gateway

CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"


def known_ids(hub, agent):
    """Random ids are all unknown, and would never get past the look-up."""
    memory = hub.publish("The deploy window opens on Tuesday.\nIt closes on Thursday.")["id"]
    agent.read(memory)
    receipt = agent.propose("Releases are tagged by the pipeline.", "ci.yml").id
    tasks = [agent.task_create(f"Goal {number}", claim=True).id for number in range(20)]
    return {"memory": [memory], "receipt": [receipt], "task": tasks}


@pytest.mark.slow
@pytest.mark.parametrize("ids", ["random", "known"])
def test_no_request_ends_in_a_server_error_or_an_undocumented_answer(ids, hub, database, tmp_path):
    token, embedder = hub.add_agent("fuzzed"), default_embedder()
    hub.host("set_model", model=embedder.model, dimensions=embedder.dimensions)
    with (
        serve_gateway(database, embedder=embedder) as gateway,
        Client(gateway.url, ANON_KEY, token) as agent,
    ):
        (tmp_path / "hooks.py").write_text(HOOKS.format(ids=known_ids(hub, agent)))
        (tmp_path / "schemathesis.toml").write_text('hooks = "hooks"' if ids == "known" else "")
        done = subprocess.run(
            [
                Path(sys.executable).with_name("schemathesis"),
                *("run", f"{gateway.url}/openapi.json", "--url", gateway.url, "--checks", CHECKS),
                *("--header", f"apikey:{ANON_KEY}", "--header", f"x-memsteward-token:{token}"),
                *("--phases", "coverage,fuzzing", "--max-examples", "100", "--seed", "1"),
                *("--generation-database", "none", "--continue-on-failure", "--no-color"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    print(done.stdout[-1500:])
    assert done.returncode == 0, done.stdout + done.stderr


HOOKS = """
import schemathesis

IDS = {ids!r}


@schemathesis.hook
def before_call(context, case, kwargs):
    if not isinstance(case.body, dict):
        return
    kind = next((kind for kind in ("task", "receipt") if kind in case.path), "memory")
    known = IDS[kind][len(repr(case.body)) % len(IDS[kind])]
    valid = dict(id=known, supersedes=known, after=known, namespace="acme/web", revision=1)
    case.body.update((name, value) for name, value in valid.items() if name in case.body)
"""
