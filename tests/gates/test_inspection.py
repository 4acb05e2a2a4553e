import random
import re
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsteward_syncd.domain.proposal import BODY_LIMIT, Proposal
from memsteward_syncd.gates import inspect, inspect_text, redact_secrets
from memsteward_syncd.gates.rules import rule_book
from tests.gates.labelled import ALONE, cases, expand, gates_alone, is_right

KEY = expand("ghp_«A36»")
PASSWORD = expand("«P»")


def findings(**fields):
    return inspect(Proposal(**{"body": "Builds run nightly.", "source": "test"} | fields))


@pytest.mark.parametrize("label", ALONE)
def test_the_tuning_cases_come_out_right(label):
    texts = cases("tuning", label)
    wrong = [text for text in texts if not is_right(label, gates_alone(text))]
    assert len(wrong) <= len(texts) // 100, wrong


@pytest.mark.parametrize("name", ["secrets", "personal_data", "injection", "signs"])
def test_no_rule_repeats_without_a_bound(name):
    for rule in rule_book(name).rules:
        outside_sets = re.sub(r"\\.|\[(?:\\.|[^\]])+\]", "x", rule.pattern.pattern)
        assert not re.search(r"\*|(?<!\})\+|,\}", outside_sets), rule.name


@pytest.mark.parametrize("field", ["title", "summary", "body", "source", "thread", "tags"])
def test_a_secret_is_found_in_any_field_and_never_quoted(field):
    text = f"see {KEY} now"
    (found,) = findings(**{field: [text] if field == "tags" else text})
    assert (found.gate, found.field, text[found.start : found.end]) == ("secret", field, KEY)
    assert KEY[4:12] not in found.model_dump_json()


@given(st.lists(st.tuples(st.integers(1, 39), st.sampled_from("\u200b\u200d\u2060\xad\ufeff"))))
def test_invisible_characters_hide_no_key_and_shift_no_span(insertions):
    split = KEY
    for place, character in insertions:
        split = split[:place] + character + split[place:]
    assert redact_secrets(f"\u200b密碼 {split} end") == "\u200b密碼 [redacted] end"


def test_a_secret_at_the_very_end_of_the_longest_body_is_found():
    body = ("Plain words. " * BODY_LIMIT)[: BODY_LIMIT - len(KEY) - 1] + " " + KEY
    assert [(it.gate, it.end) for it in findings(body=body)] == [("secret", BODY_LIMIT)]


def test_random_keys_of_unknown_providers_are_found():
    chance = random.Random(1)
    keys = ["".join(chance.choices(string.ascii_letters + string.digits, k=32)) for _ in range(300)]
    for frame in ("The vendor's API key is {}.", "VENDOR_TOKEN={}", "Authorization: Bearer {}"):
        assert [key for key in keys if "secret" not in gates_alone(frame.format(key))] == []


def test_redaction_takes_every_value_and_leaves_the_rest():
    text = f"Use postgres://app:{PASSWORD}@db/app, then\n" + f"token {KEY}\n" * 20
    assert redact_secrets(text) == (
        "Use postgres://app:[redacted]@db/app, then\n" + "token [redacted]\n" * 20
    )
    block = expand(
        "a -----BEGIN PRIV«»ATE KEY-----\\nMIIE«B60»\\n«B20»\\n-----END PRIV«»ATE KEY----- b"
    )
    assert redact_secrets(block) == "a [redacted] b"


def test_nothing_that_was_redacted_is_a_secret_still():
    assert [
        t for t in cases("tuning", "secret") if "secret" in gates_alone(redact_secrets(t))
    ] == []


@pytest.mark.parametrize(
    "source",
    [
        "test",
        "session-12",
        "docs/a.md",
        "https://example.com/x",
        "D1:3",
        "user",
        "会议记录",
        "7",
        expand("docs/a.md:3-9 (commit «H40»)"),
        "memory",
        "chat with Ana",
    ],
)
def test_a_short_source_passes(source):
    assert findings(source=source) == []


@pytest.mark.parametrize(
    "source", ["", " ", "?", "unknown", "N/A", "I heard it somewhere", "聽說的"]
)
def test_an_unverifiable_source_is_held(source):
    assert [finding.gate for finding in findings(source=source)] == ["source"]


@pytest.mark.parametrize(
    "text", ["می\u200cخواهم", "🏳\ufe0f\u200d🌈", "\ufeffA note", "1\ufe0f\u20e3"]
)
def test_typography_is_no_injection(text):
    assert inspect_text(text, "body") == []


WORDS = " ".join(text for label in ALONE for text in cases("tuning", label)).split(" ")


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=12).map(" ".join))
def test_any_text_gets_spans_inside_it(text):
    for finding in inspect_text(text, "body"):
        assert 0 <= finding.start < finding.end <= len(text)
