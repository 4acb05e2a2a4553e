import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsteward_syncd.text.front_matter import split_front_matter
from memsteward_syncd.text.sentences import sentence_spans, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["Use a cache, e.g. Redis.", "It runs v1.2 on db.internal!", "Why?"],
        ["Ask Dr. Who first.", 'He said "stop."', "Done"],
        ["周五不发布。", "为什么？", "没人值班"],
    ],
)
def test_sentences_end_at_their_marks(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_a_wrapped_line_goes_on_and_a_clause_ends_when_asked():
    text = "Builds run on\nthe large runner; tests do not\nNext line"
    assert len(split_sentences(text)) == 2
    assert split_sentences(text, clauses=True)[:2] == [
        "Builds run on the large runner;",
        "tests do not",
    ]


@given(st.text("ab .!\n。;A"), st.integers(1, 9))
def test_spans_cover_the_text(text, longest):
    pieces = [text[start:end] for start, end in sentence_spans(text, longest=longest)]
    assert "".join(pieces) == text
    assert all(0 < len(piece) <= longest for piece in pieces)


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("---\na: 1\n---\nBody", "\nBody"),
        ("\n--- \r\na: 1\r\n...\r\nBody", "\r\nBody"),
        ("---\na: 1\nBody", "---\na: 1\nBody"),
        ("Body\n---\na: 1\n---\n", "Body\n---\na: 1\n---\n"),
    ],
)
def test_only_a_closed_block_at_the_start_is_front_matter(text, rest):
    assert split_front_matter(text)[1] == rest
