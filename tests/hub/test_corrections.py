"""The read log, and who learns that a memory changed."""

import pytest

from tests.support.hub import refused

LOG_READ = "select memsteward.log_read('memory_search', 'acme/web', %s, %s)"


def serve(hub, token, *memories):
    columns = [[memory[key] for memory in memories] for key in ("id", "revision")]
    hub.sql(LOG_READ, columns, token)


def changes(hub, token, **arguments):
    told = hub.call("memory_corrections", token, **arguments)
    return [(one["memory_id"], one["change"], one["replacement_id"]) for one in told]


@pytest.fixture
def ana(hub):
    return hub.add_agent("ana")


@pytest.mark.parametrize("log", ["unmirrored", "mirrored", "pruned"])
def test_each_change_reaches_those_who_were_served_before_it(hub, ana, log):
    ben, cam = hub.add_agent("ben"), hub.add_agent("cam")
    edited, old, deprecated, archived, erased, untouched = (hub.publish() for _ in range(6))
    serve(hub, ana, edited, old, deprecated, archived, erased, untouched)
    new = hub.publish()
    hub.revise(edited, body="Now on Friday.")
    hub.revise(old, status="superseded", superseded_by=new["id"])
    hub.revise(deprecated, status="deprecated")
    hub.withdraw(archived)
    hub.withdraw(erased, forgotten=True)
    hub.revise(untouched, revision=1, body=None)
    serve(hub, ben, edited, old, deprecated)
    if log != "unmirrored":
        hub.mirror_reads()
    if log == "pruned":
        assert hub.host("prune", before="2999-01-01") == {"removed": 2}

    assert changes(hub, ana) == [
        (edited["id"], "edited", None),
        (old["id"], "superseded", new["id"]),
        (deprecated["id"], "withdrawn", None),
        (archived["id"], "withdrawn", None),
        (erased["id"], "forgotten", None),
    ]
    assert changes(hub, ben) == changes(hub, cam) == changes(hub, None) == []


def test_since_is_exclusive_so_the_last_answer_is_the_next_cursor(hub, ana):
    memory = hub.publish()
    serve(hub, ana, memory)
    hub.revise(memory)
    [first] = hub.call("memory_corrections", ana)
    assert first.keys() == {"memory_id", "change", "replacement_id", "at"}
    assert changes(hub, ana, since=first["at"]) == []
    hub.withdraw(memory)
    assert changes(hub, ana, since=first["at"]) == [(memory["id"], "withdrawn", None)]


def test_a_hidden_replacement_is_not_named(hub, ana):
    old, new = hub.publish(), hub.publish(scope="private", owner="ben")
    serve(hub, ana, old)
    hub.revise(old, status="superseded", superseded_by=new["id"])
    assert changes(hub, ana) == [(old["id"], "superseded", None)]
    assert hub.sql("select * from memsteward.successions", token=ana) == []
    assert len(hub.sql("select * from memsteward.successions", token=hub.add_agent("ben"))) == 1


def test_a_change_that_hides_reads_as_withdrawn_and_later_edits_stay_unseen(hub, ana):
    memory = hub.publish()
    serve(hub, ana, memory)
    hub.revise(memory, sensitivity="high")
    told = hub.call("memory_corrections", ana)
    assert [one["change"] for one in told] == ["withdrawn"]
    hub.revise(memory, body="Edited out of sight.")
    hub.revise(memory, status="superseded", superseded_by=hub.publish()["id"])
    assert hub.call("memory_corrections", ana) == told
    hub.withdraw(memory, forgotten=True)
    assert changes(hub, ana, since=told[0]["at"]) == [(memory["id"], "forgotten", None)]


def test_an_agent_that_lost_its_grant_still_learns_of_an_erasure(hub, ana):
    memory = hub.publish()
    serve(hub, ana, memory)
    hub.add_agent("ana", "other/web", token=ana)
    hub.withdraw(memory)
    hub.withdraw(memory, forgotten=True)
    assert changes(hub, ana) == [(memory["id"], "forgotten", None)]


def test_a_memory_that_comes_back_is_announced(hub, ana):
    memory = hub.publish()
    serve(hub, ana, memory)
    # As when the host stops publishing it for a while: the revision stays.
    hub.apply(withdrawals=[{"id": memory["id"], "version": hub.version(), "revision": 1}])
    hub.revise(memory, revision=1)
    ben = hub.add_agent("ben")
    serve(hub, ben, memory)
    assert [change for _, change, _ in changes(hub, ana)] == ["withdrawn", "edited"]
    assert changes(hub, ben) == []


def test_claiming_to_have_read_a_hidden_memory_subscribes_to_nothing(hub, ana):
    hidden = hub.publish(scope="private", owner="ben")
    serve(hub, ana, hidden)
    hub.withdraw(hidden, forgotten=True)
    assert changes(hub, ana) == []
    assert [read["served"] for read in hub.mirror_reads()] == [[]]


def test_the_log_is_mirrored_once_and_only_mirrored_rows_are_pruned(hub, ana):
    memory = hub.publish(scope="public")
    assert not hub.host("hello")["unmirrored_reads"]
    serve(hub, ana, memory)
    serve(hub, ana)
    assert hub.host("hello")["unmirrored_reads"]
    assert hub.host("prune", before="2999-01-01") == {"removed": 0}
    reads = hub.mirror_reads()
    assert [(read["agent"], read["rpc"], read["served"]) for read in reads] == [
        ("ana", "memory_search", [{"id": memory["id"], "revision": 1}]),
        ("ana", "memory_search", []),
    ]
    hub.apply(mirrored_reads=[read["id"] for read in reads])
    assert hub.owner("select times from memsteward.served") == [(1,)]
    assert hub.mirror_reads() == []
    assert not hub.host("hello")["unmirrored_reads"]
    assert hub.host("prune", before=reads[0]["at"]) == {"removed": 0}
    assert hub.host("prune", before="2999-01-01", limit=1) == {"removed": 1}


def test_a_read_only_transaction_skips_the_log_but_get_is_refused(hub, ana):
    connection = hub.connection("anon")
    connection.execute("set default_transaction_read_only = on")
    serve(hub, ana)
    assert hub.mirror_reads() == []
    connection.execute("set request.method = 'GET'")
    with refused(405, "POST"):
        serve(hub, ana)
