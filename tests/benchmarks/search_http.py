"""Search over HTTP, with the query's embedding, against mem0 on pgvector in its own process.
Both use the same model, the same memories and the same Postgres server."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import mean

from memsteward import Client
from memsteward._embedding import default_model_folder
from memsteward_syncd.home import Home
from memsteward_syncd.models.embedding import default_embedder, for_queries
from tests.benchmarks import corpora
from tests.benchmarks.search_quality import recall
from tests.benchmarks.timing import interleaved, progress
from tests.support.host import command, connect_home, daemon
from tests.support.postgres import start_postgres

PEER_ENVIRONMENT = Path(".bench/mem0")
# With the extra, mem0 fetches spaCy's English model on first use, for lemmas and entities.
PEER_PACKAGES = ["mem0ai[nlp]==2.2.1", "fastembed", "psycopg[binary,pool]"]
PLAIN_GATEWAY = """
import sys
from memsteward_syncd.gateway import DatabaseBackend, GatewayServer, create_app
with GatewayServer(create_app(DatabaseBackend(sys.argv[1]), anon_key=sys.argv[2])) as server:
    print(server.url, flush=True)
    sys.stdin.read()
"""


@contextmanager
def mem0(database, folder, without_spacy):
    """A function that sends the peer a request. The pipe adds some hundredths of a millisecond."""
    python = PEER_ENVIRONMENT / "bin" / "python"
    if not any(PEER_ENVIRONMENT.glob("lib/*/site-packages/mem0")):
        subprocess.run([sys.executable, "-m", "venv", PEER_ENVIRONMENT], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEER_PACKAGES], check=True)
    quiet = {"MEM0_TELEMETRY": "False", "ORT_DISABLE_TELEMETRY": "1", "MEM0_DIR": str(folder)}
    script = Path(__file__).with_name("mem0_peer.py")
    with subprocess.Popen(
        [python, "-I", script, database.url, default_model_folder()],
        env=os.environ | quiet | {"WITHOUT_SPACY": "1" if without_spacy else ""},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as peer:

        def ask(**request):
            print(json.dumps(request), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        yield ask


@contextmanager
def plain_gateway(database, key):
    """Its URL."""
    with subprocess.Popen(
        [sys.executable, "-c", PLAIN_GATEWAY, database.authenticator_url, key],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield process.stdout.readline().strip()


def run(home, *arguments):
    done = command(home, *arguments, "--json")
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return json.loads(done.stdout)


def load(home, peer, talk):
    """Import one conversation into both, and return the token of an agent that reads it."""
    namespace, file = f"bench/{talk.name}", home.root / "memories.jsonl"
    file.write_text("".join(f"{json.dumps(memory)}\n" for memory in talk.memories))
    counts = run(home, "import", file, "--namespace", namespace, "--approve")
    began = time.perf_counter()
    peer(user=talk.name, memories=talk.memories)
    rate = len(talk.memories) / (time.perf_counter() - began)
    print(
        f"{talk.name}: {counts['approved']} of {counts['read']} approved; mem0 added {rate:.0f}/s"
    )
    return run(home, "agent", "add", talk.name, "--namespace", namespace)["token"]


def compare(talks, routes, peer):
    """`routes` has, for each way to search, a client for each conversation."""
    questions = [(talk.name, *question) for talk in talks for question in talk.questions]
    embedder, recalls = for_queries(default_embedder()), {name: {} for name in (*routes, "mem0")}

    def ours(route, question):
        name, query, evidence = question
        found = [hit.source for hit in routes[route][name].search(query)]
        recalls[route][name, query] = recall(found, evidence)

    def theirs(question):
        name, query, evidence = question
        recalls["mem0"][name, query] = recall(peer(user=name, query=query), evidence)

    subjects = {route: partial(ours, route) for route in routes} | {
        "mem0 in process": theirs,
        "our embedding alone": lambda question: embedder.embed_query(question[1]),
    }
    times = interleaved(subjects, questions)
    for route in routes:
        print(f"{route}: {times['mem0 in process'] / times[route]:.2f}x as fast as mem0")
    for name, by_question in recalls.items():
        print(f"recall@10, {name}: {mean(by_question.values()):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", help="LoCoMo's JSON file, or its folder")
    parser.add_argument("--conversations", type=int, help="use only the first so many")
    parser.add_argument("--without-spacy", action="store_true", help="mem0 without its nlp extra")
    options = parser.parse_args()
    talks = corpora.locomo(options.locomo)[: options.conversations]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(start_postgres())
        ours, theirs = postgres.migrated_database(), postgres.empty_database("public")
        home = connect_home(Home(folder / "home").create(), ours, word_vectors=True)
        peer = stack.enter_context(mem0(theirs, folder / "mem0", options.without_spacy))
        progress("Loading both")
        run(home, "sync")
        tokens = {talk.name: load(home, peer, talk) for talk in talks}
        for database in (ours, theirs):
            with database.connect() as connection:
                connection.execute("analyze")
        address = stack.enter_context(daemon(home)).address
        key = address["anon_key"]
        # As on Supabase: an API that embeds nothing, in a process of its own.
        plain = stack.enter_context(plain_gateway(ours, key))
        routes = {
            route: {
                name: stack.enter_context(Client(url, key, token)) for name, token in tokens.items()
            }
            for route, url in (("HTTP, the model", address["url"]), ("HTTP, word vectors", plain))
        }
        progress("Searching")
        compare(talks, routes, peer)


if __name__ == "__main__":
    main()
