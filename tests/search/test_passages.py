"""Long notes are found, shown and quoted by the passage that answers."""

ANSWER = "The signing key is rotated every ninety days by the release captain."
SECTIONS = [
    f"## Topic {number}\n\n" + f"Queue {number} retries its failed jobs after a short pause. " * 8
    for number in range(40)
]
KEYS = f"## Keys\n\n{ANSWER} " + "Old certificates and secrets are revoked a week later. " * 6
PAGE = "\n\n".join(["# Handbook", *SECTIONS[:30], KEYS, *SECTIONS[30:]])


def test_a_hit_shows_the_passage_and_its_lines_are_those_of_read(library):
    memory = library.add(PAGE)

    (hit,) = library.search("how often is the signing key rotated?")

    passage = hit["passage"]
    lines = {name: passage[name] for name in ("from_line", "to_line")}
    assert ANSWER in passage["text"]
    read = library.hub.call("memory_read", library.token(), id=memory["id"], **lines)
    assert read["text"].strip() == passage["text"]
    pack = library.context("how often is the signing key rotated?")
    assert ANSWER in pack["text"]
    assert pack["memories"][0]["from_line"] == passage["from_line"]


def test_a_long_note_does_not_crowd_out_others(library):
    page = library.add(PAGE * 5)
    short = library.add_all([library.hub.memory(f"Queue of shop {n}.") for n in range(9)])

    found = library.ids("queue retries failed jobs")

    assert sorted(found) == sorted(memory["id"] for memory in [page, *short])


def test_a_shorter_revision_leaves_no_passage_behind(library):
    library.use_model("test", 2)
    memory = library.add(PAGE, [1, 0])

    library.hub.revise(memory, body="Nothing is left.", summary="Nothing is left.", title="")

    assert library.search("signing key", embedding=[1, 0]) == []
    assert library.hub.host("inspect")["indexes_are_sound"]


def test_the_host_embeds_every_passage(loop):
    token = loop.agent("ana")
    loop.remember(token, PAGE)
    meant = loop.host.embedder.embed_query("who changes cryptographic credentials?").tolist()

    (hit,) = loop.call("memory_search", token, query="cryptographic", embedding=meant)

    assert ANSWER in hit["passage"]["text"]


def test_an_older_index_is_rebuilt_and_serves_meanwhile(loop, cli):
    token = loop.agent("ana")
    memory_id = loop.remember(token, PAGE)
    # As the migration leaves a hub of the first release: one entry for the whole text.
    loop.hub.owner(
        "select memsteward.unindex_memories(array(select key from memsteward.memories));"
        "update memsteward.memories set passages = null;"
        "select memsteward.index_memories(array(select key from memsteward.memories));"
        "update memsteward.hub set reindex_is_due = true"
    )
    assert cli("status")["warming"] == ["search index"]
    assert loop.found(token, "signing key") == [memory_id]

    cli("sync")

    assert cli("status")["warming"] == []
    assert ANSWER in loop.call("memory_search", token, query="signing key")[0]["passage"]["text"]
    assert loop.call("memory_corrections", token) == []


def test_the_receipt_and_the_import_say_when_only_a_summary_went(loop, cli, tmp_path):
    from memsteward_syncd.domain.publication import PublishSettings

    PublishSettings().save(loop.host.home)
    token = loop.agent("ana")
    (tmp_path / "page.md").write_text("# Ferries\n\n" + "The ferry leaves at noon. " * 100)

    receipt = loop.call("memory_receipt", token, id=loop.remember(token, PAGE))
    report = cli("import", tmp_path / "page.md", "--namespace", "acme/web", "--approve")

    assert (receipt["published"], receipt["summary_only"]) == (True, True)
    assert report["summary_only"] == 1
    assert "only a summary" in " ".join(report["notices"])
    assert loop.found(token, "signing key") == []
