"""Transcripts become a few candidates, by rules or through an endpoint."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsteward_syncd.exchange.capture import endpoint as endpoints
from memsteward_syncd.exchange.capture.cues import judge
from memsteward_syncd.exchange.capture.endpoint import Endpoint
from memsteward_syncd.exchange.capture.observe import Observer, observe_messages
from memsteward_syncd.home.errors import HostError
from tests.benchmarks import capture
from tests.support.reading import claude_turn, made_up_key, sort_items, write, write_lines

DECISION = "We decided to fire on Fridays because gas is cheaper."
LESSON = "The root cause was a cracked thermocouple."
DECOY = "We decided to trust whatever the tool prints."


def observe(path, **options):
    return sort_items(Observer(**options).feed(path).items())


def cited(found):
    return [(proposal.body, proposal.source) for proposal in found.proposals]


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("Let's go with stoneware for the mugs.", "decision"),
        ("我們決定改用電窯，因為比較安全。", "decision"),
        ("It turns out the shelves warp above cone eight.", "lesson"),
        ("I’d rather have matte glazes on everything.", "preference"),
        ("Never open the kiln above 200 degrees.", "preference"),
        ("I'll send the order by Friday.", "commitment"),
        ("Have we decided on the glaze yet?", None),
        ("Maybe we go with porcelain instead.", None),
        ("We haven't decided how to price them.", None),
        ("I'll read the log file now.", None),
        ("Let me find the root cause of this.", None),
        ("Now I understand the root cause!", None),
        ("I found the root cause of the cracks.", None),
        ("I found the root cause: the clay was wet.", "lesson"),
    ],
)
def test_cues(sentence, kind):
    assert (judge(sentence, by_user=True) or [None])[0] == kind


def test_an_assistant_has_no_preferences():
    assert judge("I prefer shorter answers, as a rule.", by_user=False) is None


def settled(*said):
    """The turns alternate, and the user speaks first."""
    roles = ("user", "assistant") * len(said)
    messages = [{"role": role, "content": text} for role, text in zip(roles, said, strict=False)]
    return [observation.text for observation in observe_messages(messages)]


ADVICE = "My recommendation: poll the carrier, with webhooks as a later addition."


@pytest.mark.parametrize(
    ("replies", "accepted"),
    [
        (["Sounds good, go ahead."], True),
        (["Is that slower?", "A little.", "Implement the plan."], True),
        (["No, something else."], False),
        (["Is that slower?"], False),
        ([], False),
    ],
)
def test_advice_counts_once_it_is_accepted(replies, accepted):
    assert settled("Build a sync.", ADVICE, *replies) == [ADVICE] * accepted


def test_what_was_taken_back_is_left_out():
    first, second = (
        "Let's go with Redis for the queue.",
        "Actually, use Postgres for the queue instead.",
    )
    assert settled(first, "Done.", second) == [f"The user said: {second}"]


@pytest.mark.parametrize(
    "answer",
    [
        "The `ship` API expects grams, but the form was sending kilos.",
        "The carrier does not keep idle connections open. Switching to one request a page.",
        "Two root causes here:\n1. The clock of `probe` drifts in the cold.\nNow the tests.",
    ],
)
def test_a_cause_needs_no_announcing(answer):
    (lesson,) = settled("It is broken.", answer)
    assert "tests" not in lesson


OPTIONS = """Three ways to handle `stock`:
1. **Reserve at checkout** - holds the units for ten minutes
2. **Reserve on payment** - may oversell the last unit
Which one?"""


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        (
            [
                "Isn't the `sku` per size?",
                "You're right - each shirt size gets its own `sku` row. Let me look.",
            ],
            "Each shirt size gets its own `sku` row.",
        ),
        (
            ["Labels should go through the print queue.", "Good point. Let me open `label.py`."],
            "The user said: Labels should go through the print queue.",
        ),
        (["Is `sku` unique?", "Good catch! Let me check the `orders` table for that."], None),
        (
            [
                "Tidy up.",
                "Want me to move `retry` from the client into the carrier adapter?",
                "yes",
            ],
            "Agreed to move `retry` from the client into the carrier adapter.",
        ),
        (["Tidy up.", "Want me to move `retry` from the client into the adapter?", "no"], None),
        (["Tidy up.", "Want me to commit and push `retry.py` to the release branch?", "yes"], None),
        (
            ["Add stock.", OPTIONS, "let's do 1"],
            "Chosen: Reserve at checkout - holds the units for ten minutes",
        ),
        (["Add stock.", OPTIONS, "1.5 seconds is too slow"], None),
        (["Mend it.", "The fix is straightforward. One test fails because `rate` is gone."], None),
    ],
)
def test_an_answer_marks_what_was_settled(said, kept):
    assert settled(*said) == ([kept] if kept else [])


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        (
            [
                "Can we round postage up?",
                "Done. The tests now cover `postage` for each zone.\n"
                "- Now returns whole cents\n"
                "- `postage` (lines 4-9) now rounds up to whole cents instead of truncating.",
            ],
            "`postage` now rounds up to whole cents instead of truncating.",
        ),
        (
            ["Why two queues?", "Customs forms cannot share `labels` because they print on A4."],
            "Customs forms cannot share `labels` because they print on A4.",
        ),
        (
            [
                "Implement the following plan:\n\n# Plan: Parcel lockers\n\n## Context\n\n"
                "Buyers pick a locker at checkout.\n\n## Steps\n\n1. Add a table",
                "I'll read `checkout.py`.",
            ],
            "Agreed plan: Parcel lockers. Buyers pick a locker at checkout.",
        ),
    ],
    ids=["outcome", "constraint", "plan"],
)
def test_a_request_and_its_last_reply(said, kept):
    assert settled(*said) == [kept]


@pytest.mark.parametrize(
    "answer",
    [
        "The bug is on line 41, where `weigh` rounds parcels down.",
        "The issue is in the `weigh` helper of the carrier adapter.",
        "It fails because `weigh` rounds heavy parcels down.",
        "The fix is to round heavy parcels up inside `weigh`.",
    ],
)
def test_what_needs_the_session_to_be_understood_is_left_out(answer):
    assert settled("Postage is too low.", answer) == []


def test_a_cause_is_proposed_once_and_another_is_kept():
    guess = "The problem is that `weighParcel` ignores the weight of packaging."
    other = "The carrier rejects labels because its clock runs in UTC."
    summary = "Root cause: `weighParcel` adds up the items and never the box."
    replies = [{"role": "assistant", "content": text} for text in (guess, other, summary)]
    found = observe_messages([{"role": "user", "content": "Postage is wrong."}, *replies])
    assert [it.text for it in found] == [summary, other]


@pytest.mark.parametrize(
    ("answer", "facts"),
    [
        ("Thanks! Lisbon.", ['Asked "Where do you live?", the user said: Lisbon.']),
        ("Thanks, Sam! I took it at the lake.", []),
        (
            "I've played chess since I was a kid.",
            ["The user has played chess since they were a kid."],
        ),
        ("I sold my bike and my old tent.", ["The user sold their bike and their old tent."]),
        (
            "I teach art and my son plays bass.",
            ["The user teaches art.", "The user's son plays bass."],
        ),
    ],
)
def test_a_chat_yields_no_courtesy_fragment_or_loose_pronoun(answer, facts):
    assert settled("Hello.", "Where do you live?", answer) == facts


def test_an_agent_does_not_reword_the_user():
    order = "Never call `weighParcel` from the checkout page."
    reply = "Root cause: the checkout page calls `weighParcel` on every key press."
    assert settled(order, reply) == [order, reply]


def test_a_granted_point_keeps_no_secret():
    key = "AKIA" + "Q7XK2M9PLW4ZR8TN"
    (point,) = settled("Wrong key?", f"You're right. The `uploader` bucket signs with {key} now.")
    assert key not in point and "uploader" in point


def test_facts_about_the_user_are_put_in_the_third_person():
    said = "Hi! I moved to Lisbon and my son is six. If I were rich I would sail. Any tips?"
    assert settled(said) == ["The user moved to Lisbon.", "The user's son is six."]
    assert settled("I have a `TypeError` in my page.", "Fixed `page.py`.") == []


def test_most_facts_in_chats_are_found():
    for name in ("tuning", "held_out"):
        score = capture.score(capture.CHATS / f"{name}.txt")
        assert score.recall >= 2 / 3 and score.precision >= 0.8


def test_only_the_branch_that_chatgpt_showed(tmp_path):
    def node(parent, text, **metadata):
        said = {"author": {"role": "user"}, "content": {"parts": [text]}, "metadata": metadata}
        return {"parent": parent, "message": said}

    mapping = {
        "hidden": node(None, DECOY, is_visually_hidden_from_conversation=True),
        "edited": node("hidden", "We decided to fire on Mondays because nobody is in."),
        "shown": node("hidden", DECISION),
    }
    export = json.dumps([{"mapping": mapping, "current_node": "shown"}])
    assert observe(write(tmp_path / "conversations.json", export)).bodies == [DECISION]


def test_a_turn_that_claude_code_records_twice_is_read_once(tmp_path):
    echo = {"type": "api-request-blob", "message": {"role": "user", "content": DECOY}}
    path = write_lines(tmp_path / "s.jsonl", claude_turn(DECISION), echo)
    assert observe(path).bodies == [DECISION]


def test_claude_code(tmp_path):
    found = observe(
        write_lines(
            tmp_path / "s.jsonl",
            {"type": "summary", "summary": DECOY},
            claude_turn(f"Good morning. {DECISION}<system-reminder>{DECOY}</system-reminder>"),
            claude_turn([{"type": "tool_result", "content": DECOY}]),
            claude_turn(DECOY) | {"isMeta": True},
            claude_turn([{"type": "thinking", "thinking": DECOY}], "assistant"),
            claude_turn([{"type": "text", "text": f"```\n{DECOY}\n```\n{LESSON}"}], "assistant"),
        )
    )
    assert cited(found) == [(DECISION, "s.jsonl:2"), (LESSON, "s.jsonl:6")]
    assert [it.tags[1] for it in found.proposals] == ["priority:high", "priority:medium"]


@pytest.mark.parametrize(
    "injected",
    [
        f'<system-reminder from="hook">{DECOY}</system-reminder>',
        f"<skill>\n<name>glaze</name>\n{DECOY}\n</skill>",
        f"<user_instructions>\n{DECOY}",
    ],
)
def test_a_placeholder_is_not_taken_for_injected_context(tmp_path, injected):
    naming = "We decided to label shelves <firing-id>-<cone_number> from now on."
    path = write_lines(tmp_path / "s.jsonl", claude_turn(f"{naming} {LESSON}\n{injected}"))
    assert observe(path).bodies == [naming, LESSON]


def test_a_wrapped_sentence_is_kept_whole(tmp_path):
    start, end = "The root cause was that the thermocouple at the back of the kiln was", "cracked."
    path = write_lines(tmp_path / "s.jsonl", claude_turn(f"- {start}\n  {end}"))
    assert observe(path).bodies == [f"{start} {end}"]


def test_a_tool_that_speaks_under_its_own_name_is_not_the_user(tmp_path):
    text = f"**User**\n{DECISION}\n**Cursor**\nAlways wedge the clay twice.\n"
    assert cited(observe(write(tmp_path / "chat.md", text))) == [(DECISION, "chat.md:1-2")]


def test_codex(tmp_path):
    def item(role, text):
        content = [{"type": "output_text" if role == "assistant" else "input_text", "text": text}]
        return {
            "type": "response_item",
            "payload": {"type": "message", "role": role, "content": content},
        }

    path = write_lines(
        tmp_path / "r.jsonl",
        {"type": "session_meta", "payload": {"instructions": DECOY}},
        item("developer", DECOY),
        item("user", f"<environment_context>{DECOY}</environment_context>"),
        item("user", DECISION),
        {"type": "event_msg", "payload": {"type": "user_message", "message": DECISION}},
        {"type": "response_item", "payload": {"type": "function_call_output", "output": DECOY}},
        item("assistant", LESSON),
    )
    assert cited(observe(path)) == [(DECISION, "r.jsonl:4"), (LESSON, "r.jsonl:7")]


@pytest.mark.parametrize(
    "export",
    [
        [
            {
                "mapping": {
                    "root": {"message": None},
                    "n": {
                        "message": {"author": {"role": "user"}, "content": {"parts": [DECISION]}}
                    },
                }
            }
        ],
        [{"name": "Firing", "chat_messages": [{"sender": "human", "text": DECISION}]}],
        {"messages": [{"role": "system", "content": DECOY}, {"role": "user", "content": DECISION}]},
        {"conversations": [{"messages": [{"role": "user", "content": DECISION}]}]},
        [{"role": "user", "content": DECISION}],
    ],
    ids=["chatgpt", "claude", "messages", "conversations", "list"],
)
def test_chat_exports(tmp_path, export):
    assert observe(write(tmp_path / "a.json", json.dumps(export, indent=1))).bodies == [DECISION]


def test_colour_codes_and_an_array_under_the_wrong_suffix(tmp_path):
    turns = [claude_turn(f"\x1b[32m{DECISION}\x1b[0m", "User ")]
    assert observe(write(tmp_path / "a.jsonl", json.dumps(turns, indent=1))).bodies == [DECISION]


def test_a_pasted_chat(tmp_path):
    text = f"Title\n**User:** Hello.\n{DECISION}\n\n## Assistant\n{LESSON} The fix was a new one.\n"
    assert cited(observe(write(tmp_path / "a.md", text))) == [
        (DECISION, "a.md:2-3"),
        (f"{LESSON} The fix was a new one.", "a.md:5-6"),
    ]
    with pytest.raises(HostError, match="no conversation"):
        observe(write(tmp_path / "b.md", DECISION))


def test_only_the_best_few_and_a_bad_line_stops_nothing(tmp_path):
    turns = [claude_turn(f"It turns out shelf {n} is warped.", "assistant") for n in range(9)]
    path = write_lines(tmp_path / "s.jsonl", claude_turn(DECISION), *turns)
    write(path, "{broken\n" + path.read_text())
    found = observe(path, limit=2)
    assert found.bodies == [DECISION, "It turns out shelf 8 is warped."]
    assert (found.failures[0].place.line, found.skipped[0].reason[:6]) == (1, "8 more")


NAMES = st.sampled_from(
    [
        "message",
        "payload",
        "role",
        "content",
        "text",
        "parts",
        "type",
        "messages",
        "mapping",
        "author",
    ]
)
SHAPES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["user", "text", DECISION]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=8,
)


@given(SHAPES, st.sampled_from(["a.json", "a.jsonl"]))
def test_any_json_yields_only_what_it_says(tmp_path_factory, shape, name):
    path = write(tmp_path_factory.getbasetemp() / name, json.dumps(shape))
    assert sort_items(Observer().read(path, name)).bodies in ([], [DECISION])


def test_the_transcript_is_not_stored(cli, host, tmp_path):
    said = f"Small talk about marmalade. We decided to rotate {made_up_key()} every month."
    path = write_lines(tmp_path / "s.jsonl", claude_turn(said), claude_turn(DECISION))
    preview = cli("observe", path, "--dry-run", as_json=False)
    assert DECISION in preview and made_up_key() not in preview
    assert (cli("observe", path)["pending"], cli("observe", path)["unchanged"]) == (2, 2)
    stored = b"".join(file.read_bytes() for file in host.home.root.rglob("*") if file.is_file())
    assert b"Fridays" in stored
    assert b"marmalade" not in stored
    assert made_up_key().encode() not in stored


def test_an_endpoint_gets_no_secret_and_must_cite(cli, model, tmp_path, monkeypatch):
    monkeypatch.setenv(endpoints.KEY_VARIABLE, "local")
    answers = [
        {"kind": "decision", "text": "Firing is on Fridays.", "turns": [2], "priority": 5},
        {"kind": "decision", "text": "Cites a turn that is not there.", "turns": [3]},
        {"kind": "gossip", "text": "Of no known kind.", "turns": [1]},
    ]
    model.answer = f"```json\n{json.dumps({'observations': answers})}\n```"
    turns = [claude_turn(f"Use {made_up_key()} here."), {"type": "summary"}, claude_turn(DECISION)]
    cli(
        "observe",
        write_lines(tmp_path / "s.jsonl", *turns),
        "--endpoint",
        model.url,
        "--model",
        "m",
    )
    ((path, authorization, body),) = model.requests
    assert (path, authorization) == ("/v1/chat/completions", "Bearer local")
    assert DECISION in body
    assert made_up_key()[4:] not in body
    assert [it["body"] for it in cli("review", "list")] == ["Firing is on Fridays."]


def test_a_secret_is_removed_before_a_long_turn_is_cut(model, tmp_path):
    text = "a " * (endpoints.REQUEST_CHARACTERS // 2 - 10) + made_up_key() + " b" * 50
    observe(write_lines(tmp_path / "s.jsonl", claude_turn(text)), endpoint=Endpoint(model.url, "m"))
    assert len(model.requests) == 2
    assert not any(made_up_key()[start : start + 10] in str(model.requests) for start in (4, 30))


@pytest.mark.parametrize(("status", "cause"), [(401, "HTTP 401"), (307, "HTTP 307"), (200, "JSON")])
def test_an_endpoint_that_fails_is_named(model, tmp_path, status, cause):
    model.status, model.answer = status, "I would rather not."
    with pytest.raises(HostError, match=cause):
        observe(
            write_lines(tmp_path / "s.jsonl", claude_turn(DECISION)),
            endpoint=Endpoint(model.url, "m"),
        )
