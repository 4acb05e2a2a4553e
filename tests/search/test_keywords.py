"""Search by keyword alone."""

import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.search import open_library

TEXTS = [
    "Raise max_connections before the sale.",
    "The max number of connections is a guess.",
    "ERR-4012 means that the card was declined.",
    "ERR-4013 means that the card has expired.",
    "The proxy reads /etc/nginx/sites/shop.conf at start.",
    "Call fetchUserProfile only after the login.",
    "We meet at the Café Zürich in the Hauptstraße.",
    "Ana bought the tickets for her children.",
    "The codec is written in C++.",
    "The installer is written in C#.",
    "IT owns the laptops.",
    "用户喜欢喝乌龙茶",
    "重启docker服务",
    "データベースは毎晩バックアップされます",
    "회의는 서울에서 열립니다",
    "Пароль меняют в Пятницу",
]


@pytest.fixture(scope="module", params=[{}, {"icu": True, "vector_schema": "public"}])
def shelf(postgres, request):
    with open_library(postgres, **request.param) as library:
        library.add_all([library.hub.memory(text) for text in TEXTS])
        yield library


@pytest.mark.parametrize(
    ("query", "part"),
    [
        ("max_connections", "Raise max_"),
        ("db.maxConnections", "Raise max_"),
        ("what does err-4012 mean?", "ERR-4012"),
        ("4013", "ERR-4013"),
        ("/etc/nginx/sites/shop.conf", "proxy"),
        ("shop.conf", "proxy"),
        ("fetch_user_profile", "fetchUser"),
        ("fetchuserprofile", "fetchUser"),
        ("cafe zurich", "Café"),
        ("HAUPTSTRASSE", "Café"),
        ("Cafe\u0301", "Café"),
        ("What did Ana's child buy?", "tickets"),
        ("c++", "codec"),
        ("C#", "installer"),
        ("IT", "laptops"),
        ("乌龙茶", "乌龙茶"),
        ("茶", "乌龙茶"),
        ("用户喜欢喝什么？", "乌龙茶"),
        ("docker", "重启"),
        ("ＤＯＣＫＥＲ", "重启"),
        ("バックアップはいつですか", "毎晩"),
        ("ﾃﾞｰﾀﾍﾞｰｽ", "毎晩"),
        ("서울", "회의"),
        ("회의는 어디에서 하나요?", "회의"),
        ("ПЯТНИЦУ", "Пароль"),
    ],
)
def test_the_first_result(shelf, query, part):
    assert part in shelf.texts(query)[0]


@pytest.mark.parametrize(
    "query",
    [
        "",
        "  ",
        "?!",
        "what is the",
        "How do volcanoes form?",
        "今天天气怎么样",
        "猫が好きです",
        "날씨가 좋습니다",
    ],
)
def test_off_topic_finds_nothing(shelf, query):
    assert shelf.search(query) == []


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\x00") | st.sampled_from("&|!():*'\\"))
)
@example("'); drop table memsteward.memories; --")
@example("!laptops & (a | b):* <-> %_")
def test_a_query_is_never_syntax(shelf, noise):
    assert "IT owns the laptops." in shelf.texts(f"IT owns laptops {noise}", max_results=100)


def test_the_score_is_bm25(library):
    library.add("heron heron " + "lake " * 98, title="")
    library.add("heron " + "pond " * 39, title="")
    library.add("reed " * 40, title="")

    hits = library.search("heron")

    idf = math.log(1 + (3 - 2 + 0.5) / (2 + 0.5))
    expected = [
        idf * count * 1.7 / (count + 0.7 * (0.1 + 0.9 * length / 60))
        for count, length in ((1, 40), (2, 100))
    ]
    assert sorted(hit["signals"]["bm25"] for hit in hits) == pytest.approx(
        sorted(expected), abs=1e-4
    )
    assert hits[0]["signals"]["terms"] == ["heron"]


def test_title_summary_and_tags_are_searched(library):
    memory = library.add("Body.", title="Heron", summary="Egret", tags=["ibis"])
    only_summary = library.add(None, title="Note", summary="Stork")

    assert [library.ids(word) for word in ("heron", "egret", "ibis")] == [[memory["id"]]] * 3
    assert library.ids("stork") == [only_summary["id"]]


def test_the_end_of_the_longest_body_is_found(library):
    words = " ".join(f"w{number:x}" for number in range(40_000))
    memory = library.add(f"{words[:199_990]} albatross")
    unbroken = library.add("a" * 200_000)

    assert library.ids("albatross") == [memory["id"]]
    assert library.ids("a" * 8000) == [unbroken["id"]]
    assert library.ids(words[:8000]) == [memory["id"]]
