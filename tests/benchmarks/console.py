"""How long the console's pages take on a large synthetic store, against a small one."""

import argparse
import random
import tempfile
import time
import uuid
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from statistics import median

from memsteward_syncd.domain.proposal import Finding, Proposal
from memsteward_syncd.domain.records import Candidate
from memsteward_syncd.governance import agents, decisions
from memsteward_syncd.home import Home, clock
from memsteward_syncd.host import Host
from tests.console.client import Document, operating
from tests.support.host import connect_home
from tests.support.postgres import start_postgres

AGENTS = [f"agent-{number}" for number in range(10)]
WORDS = [f"{start}{end}" for start in ("de", "ro", "ca", "mi", "su") for end in range(2000)]
# Rows alone, without search terms or vectors: listing as an agent reads nothing else.
FILL_HUB = """
insert into memsteward.memories (id, version, revision, namespace_id, tenant_id, created_at,
    updated_at, namespace, scope, sensitivity, status, kind, layer, allowed_agents, tags, title,
    source, summary, body)
select gen_random_uuid(), 1, 1, n.id, n.tenant_id, now(), now() - i * interval '1 minute', n.name,
    'project', 'low', 'active', 'fact', 'L3', '{}', '{}', 'Note ' || i, 'notes',
    repeat('word ', 50), repeat('word ', 50)
from memsteward.namespaces n, generate_series(1, %s) i
"""


def fill(host, database, memories, waiting):
    """Texts of 40 words over 90 days. Every fifth waiting one conflicts with a memory."""
    chance, steward, known = random.Random(1), host.steward, []
    for name in AGENTS:
        agents.add(steward, name, ["acme/web"])
    host.flush()
    with host.store.transaction():
        for number in range(memories + waiting):
            candidate = Candidate(
                id=str(uuid.UUID(int=chance.getrandbits(128))),
                namespace="acme/web",
                via="import",
                agent=chance.choice(AGENTS),
                content=Proposal(body=" ".join(chance.choices(WORDS, k=40)), source="notes"),
                submitted_at=clock.now() - timedelta(days=90 * chance.random()),
            )
            if number < memories:
                known.append(decisions.approve(steward, candidate, None).id)
                continue
            other = None if number % 5 else chance.choice(known)
            finding = Finding(
                gate="conflict" if other else "policy", message="Held.", memory_id=other
            )
            decisions.hold(steward, candidate.model_copy(update={"findings": (finding,)}), None)
        host.store.connection.execute("DELETE FROM outbox")
    host.flush()
    with database.connect() as owner:
        owner.execute(FILL_HUB, [memories])
        owner.execute("analyze memsteward.memories")
    return known[0]


def subjects(operator, memory, memories, waiting):
    """Each returns the seconds that it took."""
    paths = {
        "Today": "/",
        "Review, first page": "/review",
        "Review, last page": f"/review?page={waiting // 20}",
        "Review, bulk list": "/review/bulk",
        "Review, groups": "/review/groups",
        "Policy": "/policy",
        "Review, decided": "/review/decided",
        "Memories, first page": "/memories",
        "Memories, last page": f"/memories?page={memories // 25}",
        "Memories, a word in 1 of 250": "/memories?q=ca1234",
        "Memories, a word in none": "/memories?q=zebra",
        "Memories, a question": "/memories?q=why+does+ca1234+need+de1777+and+ro1500",
        "One memory": f"/memories/{memory}",
        "View as agent, list": "/memories/as-agent?agent=agent-0",
        "Agents": "/agents",
        "Audit, newest": "/audit",
        "Audit, of one memory": f"/audit?id={memory}",
        "Audit, verified": "/audit?verify=1",
    }

    def timed(method, url, **options):
        began = time.perf_counter()
        response = operator.http.request(method, url, **options).raise_for_status()
        return time.perf_counter() - began, response

    def approve():
        page = operator.get("/review")
        form = next(form for form in page.forms if form["action"].endswith(page.cards[0]))
        url = page.response.url.join(form["action"])
        taken, response = timed("POST", url, data=form["fields"] | {"decision": "approve"})
        assert page.cards[0] not in Document(response).cards
        return taken

    loads = {
        name: lambda path=path: timed("GET", operator.base + path)[0]
        for name, path in paths.items()
    }
    return loads | {"Approve, publish, next page": approve}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--waiting", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with ExitStack() as stack:
        server = stack.enter_context(start_postgres(settings={}))
        stores = []
        for size in [(1_000, 100), (options.memories, options.waiting)]:
            database = stack.enter_context(server.migrated_database())
            home = Home(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            with Host(connect_home(home, database)) as host:
                memory = fill(host, database, *size)
            stores.append(subjects(stack.enter_context(operating(home)), memory, *size))
        print(f"{'median ms':32}{'1,000':>8}{options.memories:>10,}   ratio")
        for name in stores[0]:
            rounds = [[store[name]() for store in stores] for _ in range(options.rounds + 1)]
            small, large = (median(times) * 1000 for times in zip(*rounds[1:], strict=True))
            print(f"{name:32}{small:8.0f}{large:10.0f}{large / small:8.1f}", flush=True)


if __name__ == "__main__":
    main()
