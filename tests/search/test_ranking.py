"""Fusion, threads, filters, validity and paging."""

import pytest

from memsteward_syncd.models.embedding import default_embedder
from tests.support.hub import refused
from tests.support.search import open_library

FACTS = [
    "My car is a red Toyota Corolla.",
    "Her puppy is called Biscuit.",
    "It is best to deploy early.",
]


@pytest.fixture(scope="module")
def three(postgres):
    with open_library(postgres, default_embedder()) as library:
        for fact in FACTS:
            library.add(fact)
        yield library


@pytest.mark.parametrize(
    ("query", "place"), [("what vehicle do I drive?", 0), ("name of the dog", 1)]
)
def test_a_paraphrase_with_no_shared_word_is_found(three, query, place):
    assert three.texts(query)[0] == FACTS[place]
    assert three.texts(query, keyword=True) == []


@pytest.mark.parametrize("keyword", [True, False])
@pytest.mark.parametrize(
    "query",
    ["What is the best telescope for Saturn?", "boiling point of mercury", "今天天气怎么样"],
)
def test_off_topic_finds_nothing_among_three(three, query, keyword):
    assert three.search(query, keyword=keyword) == []


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ({"embedding": [1.0] * 383}, 400, "383 dimensions; the hub's model has 384"),
        ({"embedding": []}, 400, "embedding"),
        ({"embedding": [0] * 384}, 400, "zero vector"),
        ({"embedding": ["NaN"] * 384}, 400, "finite"),
        ({"embedding": ["-Infinity", *[1] * 383]}, 400, "finite"),
        ({"embedding": [None, *[1] * 383]}, 400, "finite"),
        ({"embedding": [[1] * 192] * 2}, 400, "flat list"),
        ({"max_results": 101}, 400, "max_results"),
        ({"max_results": 0}, 400, "max_results"),
        ({"skip": -1}, 400, "skip"),
        ({"kind": "rumour"}, 400, "kind"),
        ({"layer": "L9"}, 400, "layer"),
        ({"tags": ["t"] * 33}, 400, "tags"),
        ({"as_of": "infinity"}, 400, "as_of"),
        ({"query": None}, 400, "query"),
        ({"query": "x" * 8001}, 413, "query"),
    ],
)
def test_bad_arguments_are_named(three, arguments, status, cause):
    with refused(status, cause):
        three.hub.call("memory_search", three.token(), **{"query": "car", **arguments})


@pytest.mark.parametrize("scale", [1e-9, 1, 1e30])
def test_an_embedding_of_any_length_is_a_direction(three, scale):
    embedding = [round(float(x), 6) * scale for x in three.embedder.embed_query("my vehicle")]
    assert three.texts("unknown", embedding=embedding)[0] == FACTS[0]


def test_another_models_embedding_is_ignored(three):
    for embedding in (three.embedder.embed_query(FACTS[0]), [1, 2, 3]):
        (hit,) = three.search("puppy", embedding=embedding, embedding_model="another")
        assert (hit["summary"], hit["signals"]["similarity"]) == (FACTS[1], None)


def test_the_baseline_moves_the_off_topic_bar(library):
    library.use_model("crowded", 2, baseline=0.75)
    memory = library.add("Heron.", [1, 0])

    assert library.ids("unrelated", embedding=[0.77, 0.64]) == []
    assert library.ids("bird", embedding=[0.9, 0.44]) == [memory["id"]]


def test_a_memory_without_a_vector_ranks_by_its_words(library):
    library.use_model("test", 2)
    library.add("The billing team meets daily.", [1, 0.3])
    library.add("Invoices are exported.", [1, 0.1])
    fresh = library.add("The billing port is 8443.")

    hits = library.search("billing port", embedding=[1, 0])

    assert hits[0]["id"] == fresh["id"]
    for hit in hits:
        parts = [hit["signals"][name] for name in ("keyword", "vector", "neighbours")]
        assert hit["score"] == pytest.approx(sum(parts), abs=1e-3)


def test_an_answer_is_found_through_its_thread(library):
    turns = ["Nice weather.", "Indeed.", "Quite.", "Where was the offsite held?", "In Lisbon."]
    for place, turn in enumerate(turns):
        library.add(turn, thread="chat", thread_index=place)
    library.add("In Oslo.", thread="another", thread_index=4)

    found = library.texts("offsite")

    assert found[:2] == turns[3:]
    assert set(found[2:]) == {"Indeed.", "Quite."}


@pytest.mark.parametrize(
    "hiding",
    [
        {"sensitivity": "high"},
        {"sensitivity": "restricted", "owner": "other"},
        {"scope": "private", "owner": "other"},
        {"namespace": "acme/api"},
    ],
)
def test_hidden_memories_change_no_result_and_no_score(library, hiding):
    library.use_model("test", 2)
    library.add("The offsite is planned.", [1, 1])
    library.add("In Lisbon.", [0, 1], thread="chat", thread_index=1)
    before = library.search("offsite venue", embedding=[1, 0], include_shared=True)

    hidden = library.hub.memory
    rows = [hidden("Offsite venue?", thread="chat", thread_index=0, **hiding) for _ in range(100)]
    library.add_all(rows, [[1, 0]] * 100)

    assert library.search("offsite venue", embedding=[1, 0], include_shared=True) == before != []


def test_an_expired_neighbour_lends_nothing(library):
    library.add("Offsite venue?", thread="chat", thread_index=0, expires_at="2020-01-01")
    library.add("In Lisbon.", thread="chat", thread_index=1)
    assert library.search("offsite venue") == []


def test_the_private_rankers_take_the_caller_from_the_request(library):
    library.add("The launch code is heron.", scope="private", owner="ana", layer="L1")
    ana, ben = (library.hub.add_agent(name) for name in ("ana", "ben"))
    arguments = "'heron', ('acme/web', true, null, null, null, null, null, null), null, null"
    query = (
        f"select cardinality(memsteward.rank_memories({arguments}, 10)),"
        f" cardinality(memsteward.context_candidates({arguments}, null, 10))"
    )

    counts = [library.hub.sql(query, token=token)[0] for token in (ana, ben, None)]

    assert counts == [(1, 2), (0, 0), (0, 0)]


def test_include_shared_adds_only_the_tenants_shared_and_public(library):
    for namespace in ("acme/web", "acme/api", "globex/api"):
        for scope in ("project", "shared", "public"):
            library.add(f"heron {scope} {namespace}", namespace=namespace, scope=scope)
    both = library.hub.add_agent("both", "acme/web", "acme/api")

    added = set(library.texts("heron", both, include_shared=True)) - set(
        library.texts("heron", both)
    )

    assert added == {"heron shared acme/api", "heron public acme/api"}
    (public,) = library.hub.call("memory_search", query="heron", namespace="acme/web")
    assert public["summary"] == "heron public acme/web"


def test_as_of_finds_what_held_then(library):
    new = library.add("Ana works at Globex.")
    retired = {"status": "superseded", "superseded_by": new["id"], "valid_until": "2022-01-01"}
    old = library.add("Ana works at Acme.", valid_from="2020-01-01", **retired)
    library.add("Ana works at Initech.", valid_from="2999-01-01")
    library.add("Ana works at Hooli.", expires_at="2023-01-01")

    assert library.ids("Ana") == library.ids("Ana", as_of="2022-01-01") == [new["id"]]
    assert library.ids("Ana", as_of="2021-01-01") == [old["id"]]
    assert library.ids("Ana", as_of="2019-01-01") == []


@pytest.fixture(scope="module")
def crowd(postgres):
    """600 good matches, and three poor ones that each pass one filter."""
    with open_library(postgres) as library:
        library.use_model("test", 2)
        memory = library.hub.memory
        many = [
            memory(f"heron lake {n}", tags=["a", f"third-{n % 3}"], thread="t", thread_index=n * 2)
            for n in range(600)
        ]
        library.add_all(many, [[1, n / 600] for n in range(600)])
        library.add("heron tagged", [1, 2], tags=["a", "b"])
        library.add("heron ruled", [1, 2], kind="rule", layer="L1")
        library.add("heron dated", [1, 2], created_at="2020-06-01")
        yield library


@pytest.mark.parametrize(
    ("query", "embedding"), [("heron lake", None), ("heron lake", [1, 0]), ("bird", [1, 0])]
)
def test_filters_hold_before_the_cut(crowd, query, embedding):
    def found(**filters):
        return crowd.search(query, embedding=embedding, **filters)

    for filters, summary in [
        ({"tags": ["a", "b"]}, "heron tagged"),
        ({"kind": "rule"}, "heron ruled"),
        ({"layer": "L1"}, "heron ruled"),
        ({"since": "2020-01-01", "until": "2021-01-01"}, "heron dated"),
    ]:
        assert [hit["summary"] for hit in found(**filters)] == [summary]
    assert [hit["tags"][1] for hit in found(tags=["third-1"], max_results=100)] == ["third-1"] * 100


def test_pages_continue_each_other(crowd):
    def page(skip, size):
        return crowd.search("heron lake 77", embedding=[1, 0.5], skip=skip, max_results=size)

    small = [hit for skip in range(0, 301, 7) for hit in page(skip, 7)][:300]

    assert small == page(0, 100) + page(100, 100) + page(200, 100)
    assert len({hit["id"] for hit in small}) == 300
    assert [hit["score"] for hit in small] == sorted((hit["score"] for hit in small), reverse=True)


def test_stale_best_matches_do_not_crowd_out_the_current_ones(library):
    library.use_model("test", 2)
    retired = {"status": "superseded", "valid_until": "2020-01-01"}
    rows = [library.hub.memory("Billing port.", **retired) for _ in range(700)]
    rows += [library.hub.memory("Billing.", **retired if n % 5 == 0 else {}) for n in range(50)]
    library.add_all(rows, [[1, n / 750] for n in range(750)])

    for query, embedding in (("billing port", None), ("unknown", [1, 0])):
        assert library.texts(query, embedding=embedding, max_results=100) == ["Billing."] * 40
