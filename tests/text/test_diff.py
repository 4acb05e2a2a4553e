from hypothesis import given
from hypothesis import strategies as st

from memsteward_syncd.text.diff import word_diff

TEXTS = st.lists(st.sampled_from(["a", "bb", " ", "\n", ".", "茶", "水", "。", "é"])).map("".join)


def joined(pieces, without):
    return "".join(text for change, text in pieces if change != without)


@given(TEXTS, TEXTS)
def test_the_pieces_give_back_both_texts(old, new):
    pieces = word_diff(old, new)
    assert (joined(pieces, "added"), joined(pieces, "removed")) == (old, new)


def test_marks_words_and_chinese_characters():
    assert word_diff("runs at 2 am daily", "runs at 4 pm daily") == [
        ("same", "runs at "),
        ("removed", "2 am"),
        ("added", "4 pm"),
        ("same", " daily"),
    ]
    assert word_diff("喜欢喝茶", "不喜欢喝茶") == [("added", "不"), ("same", "喜欢喝茶")]


def test_finds_single_words_in_a_text_at_the_limit():
    old = "".join(f"Line {number} says little.\n" for number in range(8000))
    new = old.replace("Line 10 ", "Row 10 ").replace("Line 7990 ", "Row 7990 ")
    changed = [text for change, text in word_diff(old, new) if change != "same"]
    assert changed == ["Line", "Row", "Line", "Row"]
