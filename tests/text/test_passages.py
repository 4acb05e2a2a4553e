from hypothesis import given
from hypothesis import strategies as st

from memsteward_syncd.text.passages import MOST_CHARACTERS, split_passages

PIECES = ["\n", "\n\n", "\r\n", " ", "# Title\n", "## Part\n", "```\n", "word ", "End. ", "茶", "x"]


@given(
    st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([1, 1, 3, 90, 1500])), max_size=12)
)
def test_passages_fit_lose_no_letter_and_know_their_lines(parts):
    text = "".join(piece * times for piece, times in parts)

    passages = split_passages(text)

    shown = [text[it.start : it.end] for it in passages]
    assert "".join("".join(shown).split()) == "".join(text.split())
    lines = text.split("\n")
    for passage, content in zip(passages, shown, strict=True):
        assert len(content) <= MOST_CHARACTERS
        assert content.removesuffix("\n") in "\n".join(
            lines[passage.from_line - 1 : passage.to_line]
        )


def test_a_passage_has_the_headings_above_it_and_code_has_none():
    filler = "Some words about the matter at hand. " * 15
    setup = f"## Setup\n\n```sh\n# a comment\n```\n{filler}"
    text = f"# Guide\n\n{filler}\n\n{setup}\n\n## Use\n\n{filler}"

    assert [it.headings for it in split_passages(text)] == ["Guide", "Guide > Setup", "Guide > Use"]
