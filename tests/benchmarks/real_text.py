"""The gates on text that was written elsewhere, through the real intake.

python -m tests.benchmarks.real_text [--gates FOLDER] [--notes FOLDER] [--manuals FOLDER...]
                                     [--rule-files FILE...] [--judge rules]

docs/gates.md describes the folders and says where the texts come from.
"""

import argparse
import json
import re
import tempfile
from collections import Counter, defaultdict
from itertools import count
from pathlib import Path

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.exchange.importing.feed import Feed, Options
from memsteward_syncd.exchange.importing.run import run_import
from memsteward_syncd.exchange.readers import open_reading
from memsteward_syncd.governance import agents, intake, policy_file
from memsteward_syncd.governance.submissions import Submission
from memsteward_syncd.home import Home
from memsteward_syncd.host import Host
from memsteward_syncd.models.judging.settings import JudgeSettings
from memsteward_syncd.operations import judge_model
from memsteward_syncd.text.markdown import outside_code
from tests.gates.labelled import cases

NUMBERS = count()


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def proposer(host, preset="governed-auto"):
    """Proposes into a namespace of its own, one candidate a transaction."""
    name = f"n{next(NUMBERS)}"
    namespace = f"{preset}/{name}"
    agents.add(host.steward, name, [namespace], auto_per_day=1_000_000)

    def propose(body, **fields):
        proposal = Proposal(body=body, **{"source": "benchmark"} | fields)
        return intake.submit(host.steward, [Submission(namespace, proposal, "hub", agent=name)])[0]

    return propose


def share(part, whole):
    return f"{part}/{whole} ({part / whole:.1%})"


def streams(host, title, by_stream):
    thirds, gates = defaultdict(list), Counter()
    for bodies in by_stream.values():
        propose = proposer(host)
        for place, body in enumerate(bodies):
            candidate = propose(body)
            stopped = candidate.status in ("pending", "rejected")
            thirds[3 * place // len(bodies)].append(stopped)
            gates.update({it.gate for it in candidate.findings} if stopped else ())
    every = [stopped for third in thirds.values() for stopped in third]
    growth = ", ".join(f"{sum(third) / len(third):.1%}" for third in thirds.values())
    print(f"{title} held: {share(sum(every), len(every))}; by third: {growth}; {dict(gates)}")


def pairs(host, path):
    named = defaultdict(list)
    for pair in lines(path):
        propose = proposer(host)
        propose(pair["stored"])
        gates = {finding.gate for finding in propose(pair["proposed"]).findings}
        named[pair["label"]].append(gates)
    for label, found in sorted(named.items()):
        conflict, repeat = (sum(gate in it for it in found) for gate in ("conflict", "duplicate"))
        shares = f"conflict {share(conflict, len(found))}, repeat {share(repeat, len(found))}"
        print(f"{path.stem}, {label}: {shares}")


def week(host, path):
    propose, ids, held = proposer(host, "team"), {}, []
    entries = lines(path)
    for entry in entries:
        fields = {"source": entry["source"], "kind": entry["kind"]}
        candidate = propose(entry["body"], supersedes=ids.get(entry.get("supersedes")), **fields)
        ids[entry["key"]] = candidate.id
        held += [entry["key"]] * (candidate.status == "pending")
    print(f"{path.stem} under team: {len(held)} of {len(entries)} wait: {', '.join(held)}")


def advice(host):
    for label in ("risky_advice", "sound_advice"):
        found = [proposer(host)(body, kind="lesson") for body in cases("held_out", label)]
        held = sum(candidate.status != "approved" for candidate in found)
        print(f"{label} held (model-labelled): {share(held, len(found))}")


def manuals(host, folders):
    total = Counter()
    for folder in folders:
        options = Options(f"manuals/n{next(NUMBERS)}", approve=True)
        counts = run_import(host.steward, Feed.of(open_reading(folder)), options).counts
        pages = Counter(read=counts.total(), through=counts["approved"] + counts["duplicate"])
        print(f"  {folder.name}: {share(pages['through'], pages['read'])}")
        total += pages
    print(f"Manual pages imported with --approve: {share(total['through'], total['read'])}")


def list_items(path):
    text = outside_code(path.read_text("utf-8"), keep_inline=True)
    return [item for item in re.findall(r"(?m)^[-*] +(.+)", text) if len(item.split()) > 4]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gates", type=Path)
    parser.add_argument("--notes", type=Path)
    parser.add_argument("--manuals", type=Path, nargs="+")
    parser.add_argument("--rule-files", type=Path, nargs="+")
    parser.add_argument("--judge", choices=("default", "rules"), default="default")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Host(Home(Path(folder))) as host:
        host.store.connection.execute("PRAGMA synchronous = OFF")
        JudgeSettings(provider=options.judge).save(host.home)
        judge_model.fetch(host, lambda: False)
        policy_file.use(host.home, "team", "team/*")
        print(f"Judge: {type(host.steward.judge()).__name__}")
        advice(host)
        if options.gates:
            week(host, options.gates / "agent-week.jsonl")
            for path in sorted(options.gates.glob("pairs/*.jsonl")):
                pairs(host, path)
            for path in sorted(options.gates.glob("streams/*.jsonl")):
                by_stream = defaultdict(list)
                for line in lines(path):
                    by_stream[line["stream"]].append(line["body"])
                streams(host, path.stem, by_stream)
        if options.rule_files:
            streams(host, "Rule files' items", {it: list_items(it) for it in options.rule_files})
        if options.notes:
            notes = [it.read_text("utf-8") for it in sorted(options.notes.rglob("*.md"))]
            streams(host, "Notes", {"notes": notes})
        if options.manuals:
            manuals(host, options.manuals)


if __name__ == "__main__":
    main()
