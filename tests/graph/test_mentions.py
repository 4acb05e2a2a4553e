import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsteward_syncd.governance.graph.mentions import MENTION_LIMIT, find_mentions


def found(text, kind=None, title="T", source="s", titled=True):
    mentions = find_mentions(title, text, source, titled=titled)
    if kind:
        return [mention.object for mention in mentions if mention.type == kind]
    return [f"{it.subject}|{it.type}|{it.object}" for it in mentions if it.subject]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The payments team owns the billing service.", ["payments team|owns|billing service"]),
        ("Billing is owned by Team Atlas since May.", ["Team Atlas|owns|Billing"]),
        ("- `api-v2.1` depends on **Redis** for sessions", ["api-v2.1|depends_on|Redis"]),
        ("Note: [[Shop|the shop]] also uses [Node.js](https://x.example).", ["Shop|uses|Node.js"]),
        ("Web uses Vite, Go and Nginx.", ["Web|uses|Vite", "Web|uses|Go", "Web|uses|Nginx"]),
        ("Ana and Bo own checkout.", ["Ana|owns|checkout", "Bo|owns|checkout"]),
        ("Web uses Redis and depends on auth.", ["Web|uses|Redis", "Web|depends_on|auth"]),
        ("Web uses Redis and Ana owns auth.", ["Web|uses|Redis"]),
        ("Web uses Redis, not Memcached.", ["Web|uses|Redis"]),
        ("Web uses Redis and the cache is cold.", ["Web|uses|Redis"]),
        ("Web uses Redis, which depends on luck.", ["Web|uses|Redis"]),
        ("It rained. Workers use SQS; IT owns VPN.", ["Workers|uses|SQS", "IT|owns|VPN"]),
        (
            "结算服务依赖于Redis。张伟负责支付网关。",
            ["结算服务|depends_on|Redis", "张伟|owns|支付网关"],
        ),
    ],
)
def test_plain_statements_are_found(text, expected):
    assert found(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Billing no longer uses Redis.",
        "Billing doesn't use Redis.",
        "Billing uses neither Redis nor Kafka.",
        "Billing is not owned by Ana.",
        "Services should use Redis.",
        "Never use Redis.",
        "Billing uses Redis?",
        "If billing uses Redis, restart it.",
        "Billing uses Redis or Kafka.",
        "It depends on the weather.",
        "Memory use grows.",
        "For caches, use Redis.",
        "Ana thinks billing uses Redis.",
        "Billing uses Redis only…",
        "~~Billing uses Redis~~",
        "```\nBilling uses Redis.\n```",
        "结算服务不依赖Redis。",
        "请使用Redis。",
        "内存使用率很高。",
    ],
)
def test_what_is_denied_doubted_or_ordered_is_no_statement(text):
    assert found(text) == []


def test_wiki_links_outside_code_name_notes():
    text = "[[Kiln#Heat|it]], ![[../log/Glaze.md]], [[kiln]], `[[ -f x ]]`\n```\n[[code]]\n```"
    assert found(text, "links_to") == ["Kiln", "log/Glaze"]


def test_only_a_note_answers_to_its_file():
    assert found("x", "named", "Heat", "log/kiln.md (Ana)") == ["Heat", "kiln", "log/kiln"]
    assert found("x", "named", "Heat", "log/kiln.md", titled=False) == ["Heat"]


@pytest.mark.parametrize("place", ["", ":12", ":3-9 (1a2b3c4)", "#L3-L9", ", line 4", "@1a2b3c4d"])
def test_places_in_one_file_are_one_source(place):
    assert found("x", "source", source=f"docs/kiln.md{place}") == ["docs/kiln.md"]


def test_a_memory_has_a_bounded_number_of_mentions():
    text = "".join(f"App{n} uses [[Lib{n}]].\n" for n in range(3 * MENTION_LIMIT))
    assert len(found(text)) == len(found(text, "links_to")) == MENTION_LIMIT


PIECES = st.sampled_from([" uses ", " and ", "[[", "]]", "依赖", ", ", ". ", "`", "\n", "A", "b "])


@given(st.lists(PIECES | st.text(max_size=3), max_size=30).map("".join))
def test_any_text_gives_short_names_that_are_not_blank(text):
    for mention in find_mentions("T", text, "s", titled=True):
        assert all(0 < len(name) <= 120 for name in (mention.subject or "-", mention.object))
