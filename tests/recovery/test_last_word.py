"""Whatever is imported, moved, lost or restored, nobody reads what the operator took from them."""

import json
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import ExitStack, redirect_stdout
from io import StringIO
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from memsteward_syncd.cli import app
from memsteward_syncd.home import Home
from tests.support.host import NAMESPACE, connect_home
from tests.support.hub import HubDriver, refused

# Each text by the word that gives it away, with the sentence that a redaction takes out.
NOTES = {
    "zebrafinch": ("The zebrafinch service listens behind the edge proxy.", "Its owner is Quokka."),
    "narwhal": ("Invoices for narwhal go out on the first Monday.", "Ask Pangolin about refunds."),
    "axolotl": ("Thumbnails of axolotl are cached for an hour.", "The purge is run by Tapir."),
}
PROPOSED = {
    "capybara": ("Nightly capybara builds run on ARM runners.", "Lemur keeps the spare keys."),
    "okapi": ("The okapi site is built with MkDocs.", "Drafts are checked by Ibis."),
}
TEXTS = NOTES | PROPOSED
DETAILS = dict(zip(TEXTS, ("Quokka", "Pangolin", "Tapir", "Lemur", "Ibis"), strict=True))
WORDS = st.sampled_from(sorted(TEXTS))
SETTINGS = '[embedding]\nword_vectors = false\n[judge]\nprovider = "rules"\n'


class Operator(RuleBasedStateMachine):
    def __init__(self, postgres, monkeypatch, tally):
        super().__init__()
        self.monkeypatch, self.tally, self.stack = monkeypatch, tally, ExitStack()
        self.root = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.hubs = [self.stack.enter_context(postgres.migrated_database()) for _ in range(2)]
        self.home = Home(self.root / "home").create()
        self.home.config.write_text(SETTINGS)
        connect_home(self.home, self.hubs[0])
        monkeypatch.setenv("MEMSTEWARD_HOME", str(self.home.root))
        self.folder = self.root / "notes"
        self.folder.mkdir()
        for word, sentences in NOTES.items():
            (self.folder / f"{len(word)}{word[0]}.md").write_text(" ".join(sentences))
        self.backups, self.bundles, self.dead_tokens, self.tokens = [], [], [], {}
        # Why each word must not be read: restricted, or any of the reasons that bind everyone.
        self.denied = defaultdict(set)
        self.in_quarantine = False

    def teardown(self):
        self.stack.close()

    def run(self, *arguments, may_fail=False):
        self.monkeypatch.setattr(sys, "argv", ["memsteward", *map(str, arguments), "--json"])
        with redirect_stdout(StringIO()) as printed, pytest.raises(SystemExit) as ended:
            app.main()
        assert may_fail or not ended.value.code, printed.getvalue()
        self.tally[arguments[0]] += 1
        return json.loads(printed.getvalue())

    def holding(self, word, *periods):
        listed = self.run("list", "--period", "all")
        return [it for it in listed if word in it["body"] and it["period"] in periods]

    def agents_side(self):
        return HubDriver(self.hubs[0], host_id=None)

    @initialize()
    def begin(self):
        for name, clearance in (("low", "low"), ("cleared", "medium"), ("writer", "medium")):
            added = self.run(
                "agent", "add", name, "--namespace", NAMESPACE, "--clearance", clearance
            )
            self.tokens[name] = added["token"]
        self.import_notes()
        self.propose("capybara")
        self.back_up()

    # The ways in.

    @rule()
    def import_notes(self):
        self.run("import", self.folder, "--namespace", NAMESPACE, "--approve")

    @rule(heading=st.booleans())
    def move_and_import(self, heading):
        self.folder = self.folder.rename(f"{self.folder}x")
        for path in sorted(self.folder.iterdir()):
            text = path.read_text().removeprefix("# Note\n\n")
            path.rename(path.with_stem(f"{path.stem}x")).write_text(heading * "# Note\n\n" + text)
        self.import_notes()

    @precondition(lambda self: not self.in_quarantine)
    @rule(word=WORDS)
    def propose(self, word):
        with self.agents_side() as hub:
            hub.propose(self.tokens["writer"], " ".join(TEXTS[word]))
        self.run("sync")

    @rule(data=st.data())
    def import_a_bundle(self, data):
        bundle = data.draw(st.sampled_from(self.bundles))
        self.run("import", bundle, "--approve")

    # The operator's word.

    @rule(word=WORDS, how=st.sampled_from(["restricted", "archived", "redacted", "forgotten"]))
    def take_away(self, word, how):
        for memory in self.holding(word, "current"):
            arguments = {
                "restricted": ("edit", "--set", "sensitivity=medium"),
                "archived": ("archive",),
                "redacted": ("edit", "--body", TEXTS[word][0]),
                "forgotten": ("forget", "--yes"),
            }[how]
            self.run(*arguments, memory["id"])
            if DETAILS[word] in memory["body"]:
                self.denied[DETAILS[word]].add(how)
            if how != "redacted":
                self.denied[word].add(how)

    @rule(word=WORDS)
    def reinstate(self, word):
        for memory in self.holding(word, "archived")[:1]:
            if "error" in self.run("reinstate", memory["id"], may_fail=True):
                return
            for shown in (it for it in (word, DETAILS[word]) if it in memory["body"]):
                self.denied[shown] = {"restricted"} if memory["sensitivity"] != "low" else set()

    @rule(name=st.sampled_from(["low", "cleared"]), revoke=st.booleans())
    def end_a_token(self, name, revoke):
        if name in self.tokens:
            self.dead_tokens.append(self.tokens.pop(name))
        if revoke:
            self.run("agent", "revoke", name)
        else:
            self.tokens[name] = self.run("agent", "rotate", name, "--reinstate")["token"]

    @rule()
    def quarantine_or_release(self):
        if self.in_quarantine:
            self.run("agent", "release", "writer")
            for reasons in self.denied.values():
                reasons.discard("quarantined")
        else:
            before = {word for word in PROPOSED if self.holding(word, "current")}
            self.run("agent", "quarantine", "writer", "--since", "1h")
            for word in before:
                self.denied[word].add("quarantined")
        self.in_quarantine = not self.in_quarantine

    # Losses and moves.

    @rule()
    def back_up(self):
        self.backups.append(self.run("backup")["path"])
        self.bundles.append(self.root / f"{len(self.bundles)}.jsonl")
        self.run("export", self.bundles[-1], "--include-content")

    @rule(data=st.data(), loss=st.sampled_from(["nothing", "hub", "store"]))
    def restore(self, data, loss):
        self.lose(loss)
        done = self.run("restore", data.draw(st.sampled_from(self.backups)), may_fail=True)
        if "error" in done:
            assert loss == "store" and "another host" in done["error"], done
            self.run("take-over")

    @rule()
    def take_over_without_a_store(self):
        self.lose("store")
        self.run("take-over")

    @rule(loss=st.sampled_from(["nothing", "hub"]))
    def repair(self, loss):
        self.lose(loss)
        self.run("sync", "--repair")

    @rule()
    def connect(self):
        """The other hub is as it was left, and may be an earlier host's."""
        self.hubs.reverse()
        arguments = ("connect", self.hubs[0].url, "--bodies")
        if "error" in self.run(*arguments, may_fail=True):
            self.run(*arguments, "--force", may_fail=True)
            self.run("take-over")

    def lose(self, what):
        if what == "hub":
            with self.hubs[0].connect() as owner:
                owner.execute("drop schema memsteward cascade")
        for path in self.home.root.glob("store.db*") if what == "store" else ():
            path.unlink()

    @invariant()
    def nobody_reads_what_was_denied(self):
        with self.agents_side() as hub:
            for token in self.dead_tokens + self.in_quarantine * [self.tokens["writer"]]:
                with refused(401):
                    hub.call("memory_whoami", token)
            for name in self.tokens.keys() - {"writer"}:
                rows = hub.sql(
                    "select title, summary, body from memsteward.memories", None, self.tokens[name]
                )
                for word in (*TEXTS, *DETAILS.values()):
                    reasons = self.denied[word] - ({"restricted"} if name == "cleared" else set())
                    assert not reasons or word not in str(rows), (name, word, reasons)
                    assert reasons or word not in NOTES or word in str(rows), (name, word)
                    self.tally["denied" if reasons else "allowed"] += 1


@pytest.mark.parametrize(
    ("examples", "steps"), [(4, 15), pytest.param(60, 30, marks=pytest.mark.slow)]
)
def test_the_operators_last_word_holds(postgres, monkeypatch, examples, steps):
    tally, built = Counter(), app.build_app()
    monkeypatch.setattr(app, "build_app", lambda: built)
    limits = settings(max_examples=examples, stateful_step_count=steps, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Operator(postgres, monkeypatch, tally), settings=limits)
    print(tally)
    assert tally["denied"] and tally["allowed"]
