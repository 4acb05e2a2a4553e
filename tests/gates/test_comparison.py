import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsteward_syncd.gates import Comparer, Neighbour
from memsteward_syncd.gates.judges import RULES
from memsteward_syncd.governance.twins import above_baseline
from memsteward_syncd.models.embedding import default_embedder
from tests.gates.labelled import PAIRED, cases, gates_paired, is_right, outcomes

compare = Comparer().compare


def rules(old, new):
    return [finding.rule for finding in compare(new, [Neighbour("old", old, None, False)])]


@pytest.mark.parametrize(
    ("judge", "label", "least"),
    [
        (None, "conflict", 0.9),
        (None, "duplicate", 0.8),
        (None, "compatible", 0.75),
        (RULES, "conflict", 0.8),
    ],
)
def test_held_out_cases_come_out_right(judge, label, least):
    # It shows no case, so that they stay held out.
    found = outcomes("held_out", label, default_embedder(), judge)
    assert sum(is_right(label, gates) for _, gates in found) / len(found) >= least


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Sessions are stored in Redis.", "Sessions are stored in DynamoDB.", ["conflict"]),
        ("The deposit is refundable.", "The deposit is non-refundable.", ["conflict"]),
        ("EU parcels ship with DHL.", "EU parcels ship with UPS.", ["conflict"]),
        ("Order extends BaseModel.", "BaseModel extends Order.", ["conflict"]),
        ("Logs are kept for one year.", "We keep logs for 12 months.", ["duplicate"]),
        ("`make test` - Run all tests", "`make test:unit` - Run unit tests only", []),
        ("The Team plan costs $49 a month.", "The Team plan includes ten seats.", []),
    ],
)
def test_plain_cases_with_the_model(old, new, expected):
    assert [*gates_paired([f"{old} || {new}"], default_embedder())[0]] == expected


def test_a_contradiction_is_named_among_other_sentences():
    chance = random.Random(1)
    filler = [it for it in cases("tuning", "ordinary")[:900] if it.endswith(".") and it.isascii()]

    def padded(pair):
        old, new = pair.split(" || ")
        sentences = chance.sample(filler, 3)
        sentences.insert(chance.randrange(4), new)
        return f"{old} || {' '.join(sentences)}"

    pairs = [padded(it) for it in cases("held_out", "conflict") if it.isascii()][:120]
    found = gates_paired(pairs, default_embedder())
    assert sum("conflict" in gates for gates in found) / len(found) >= 0.85


def test_a_model_that_finds_everything_alike_is_read_from_its_baseline():
    old, new = "The team standup is at 9:30.", "The team lunch starts at 12:15."
    assert compare(new, [Neighbour("old", old, 0.85, False)])
    assert not compare(new, [Neighbour("old", old, above_baseline(0.85, 0.8), False)])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Favourite colour is blue", "Blue is her favourite colour", ["paraphrase"]),
        ("Favourite colour is blue", "Favourite colour is not blue", ["negation"]),
        ("My name is Ana", "My name is Anna", ["name"]),
        ("Sessions last 2 hours", "Sessions last 120 minutes", ["paraphrase"]),
        ("We need Python 3.1", "We need Python 3.10", ["number"]),
        ("The demo is at 2pm", "The demo is at 14:00", ["paraphrase"]),
        ("The demo is on 2026-03-04", "The demo is on March 5, 2026", ["date"]),
        ("The bucket is public", "The bucket is private", ["opposite"]),
        ("备份保留三十天", "備份保留30天", ["paraphrase"]),
        ("备份保留30天", "Backups are kept for 30 days", ["paraphrase"]),
        ("Priya reports to Marcus", "Marcus reports to Priya", ["opposite"]),
        ("张伟向李娜汇报", "李娜向张伟汇报", ["opposite"]),
        ("We support Linux, macOS and BSD", "We support BSD, macOS and Linux", ["paraphrase"]),
        ("Priya is the team lead", "The team lead is Priya", ["paraphrase"]),
        ("Cache the fonts\n\nFixes #12", "Retry failed uploads\n\nFixes #15", []),
        ("Fonts are cached. Follow-up to 0e567fc.", "Uploads retry. Follow-up to 9a1b2c3.", []),
        ("docs: mend broken chapter links", "docs: explain retry limits", []),
        ("Server 1 has 8 GB", "Server 2 has 16 GB", []),
    ],
)
def test_wording_alone_decides_without_a_model(old, new, expected):
    assert rules(old, new) == expected


def test_points_at_the_sentence_and_names_a_waiting_neighbour_as_a_candidate():
    note = "Lunch is catered. The worker retries 5 times. Badges open the side door."
    (finding,) = compare(note, [Neighbour("c1", "The worker retries 3 times.", 0.4, True)])
    assert note[finding.start : finding.end] == "The worker retries 5 times."
    assert (finding.gate, finding.candidate_id, finding.memory_id) == ("conflict", "c1", "c1")


def test_a_note_that_lists_several_values_does_not_contradict_its_own_copy():
    note = "The pool has 5 workers. At night the pool has 2 workers. Ask Ana."
    assert rules(note, note + " Thanks.") == ["paraphrase"]


def test_a_high_cosine_between_chinese_texts_counts_for_nothing():
    assert compare("用户喜欢爬山", [Neighbour("old", "服务监听端口", 0.99, False)]) == []


WORDS = " ".join(text for label in PAIRED for text in cases("tuning", label)).split(" ")
TEXTS = st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=10).map(" ".join)


@given(TEXTS, TEXTS, TEXTS, st.none() | st.floats(-1, 1))
def test_any_two_texts_can_be_compared(shared, old, new, cosine):
    body = f"{shared} {new}"
    for finding in compare(body, [Neighbour("old", f"{shared} {old}", cosine, False)]):
        assert 0 <= finding.start < finding.end <= len(body)
    assert set(rules(body, body)) <= {"paraphrase"}
