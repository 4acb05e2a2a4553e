import os
import zipfile

import pytest

from memsteward_syncd.domain.publication import PublishSettings
from memsteward_syncd.governance import agents, erasure, lifecycle, review
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import FencedError
from memsteward_syncd.host import Host
from memsteward_syncd.operations.recovery import backups, takeover
from memsteward_syncd.store import audit, memories
from tests.support.host import connect_home
from tests.support.hub import refused
from tests.support.leaks import places_holding

BUILDS = "Nightly builds run on ARM runners."
DOCS = "The docs site is built with MkDocs."
LOCKER = "The locker by the entrance is labelled zebrafinch."
THUMBNAILS = "Thumbnails are cached for an hour at the edge."
RULE = "Releases need two approvals from the platform team."


@pytest.fixture
def token(loop):
    return loop.agent("builder")


def bodies(cli):
    return {it["body"] for it in cli("list")}


def test_an_older_store_neither_wipes_the_hub_nor_brings_anything_back(loop, token, cli, tmp_path):
    leaver = loop.agent("leaver")
    builds, docs, locker = (loop.remember(token, it) for it in (BUILDS, DOCS, LOCKER))
    decided = loop.propose(token, RULE, kind="rule")["id"]
    cli("backup", tmp_path / "backup.zip")

    loop.do(lifecycle.edit, builds, {"body": "Nightly builds run on x86 runners."})
    loop.do(lifecycle.archive, docs)
    loop.do(review.reject, decided, "No.")
    loop.do(agents.revoke, "leaver")
    cli("forget", locker, "--yes")
    newcomer = loop.agent("newcomer")
    loop.remember(newcomer, THUMBNAILS)
    lost = loop.propose(token, "Refunds need a receipt from the customer.", kind="rule")["id"]

    assert cli("restore", tmp_path / "backup.zip")["lost_candidates"] == [lost]
    assert bodies(cli) == {"Nightly builds run on x86 runners.", THUMBNAILS}
    assert cli("review", "list") == []
    assert places_holding(loop, "zebrafinch") == []
    assert loop.found(newcomer, "thumbnails") != []
    assert loop.found(token, "MkDocs") == []
    assert (
        "Propose it again" in loop.call("memory_receipt", token, id=lost)["findings"][0]["message"]
    )
    with refused(401):
        loop.call("memory_whoami", leaver)
    cli("doctor")


def test_rewind_returns_to_the_backup_except_for_what_was_forgotten(loop, token, cli):
    builds, docs, locker = (loop.remember(token, it) for it in (BUILDS, DOCS, LOCKER))
    path = cli("backup")["path"]
    loop.do(lifecycle.edit, builds, {"body": "Nightly builds run on x86 runners."})
    loop.do(lifecycle.archive, docs)
    loop.do(erasure.erase, locker)
    loop.remember(token, THUMBNAILS)
    cli("restore", path, "--rewind")
    assert bodies(cli) == {BUILDS, DOCS}
    assert loop.found(token, "thumbnails") == []
    assert loop.call("memory_read", token, id=builds)["revision"] > 2
    cli("doctor")


def test_an_erasure_that_the_hub_has_not_heard_of_survives_a_restore(loop, token, cli):
    locker = loop.remember(token, LOCKER)
    path = cli("backup")["path"]
    erasure.erase(loop.steward, locker)
    cli("restore", path)
    assert (bodies(cli), loop.found(token, "locker")) == (set(), [])


def test_a_destroyed_store_is_restored_and_obeys_the_hubs_tombstones(loop, token, cli):
    loop.remember(token, BUILDS)
    locker = loop.remember(token, LOCKER)
    path = cli("backup")["path"]
    cli("forget", locker, "--yes")
    loop.host.close()
    loop.host.home.store.write_bytes(b"not a database" * 500)
    assert "store" in cli("status", exits=1)["error"]
    assert cli("restore", path)["forgotten"] == [locker]
    assert bodies(cli) == {BUILDS}


@pytest.mark.parametrize("damage", ["cut", "flipped", "swapped", "other"])
def test_a_damaged_backup_replaces_nothing(loop, token, cli, tmp_path, damage):
    loop.remember(token, BUILDS)
    good, bad = tmp_path / "good.zip", tmp_path / "bad.zip"
    cli("backup", good)
    data = good.read_bytes()
    if damage == "swapped":
        with zipfile.ZipFile(good) as source, zipfile.ZipFile(bad, "w") as target:
            for name in source.namelist():
                target.writestr(name, source.read(name).replace(b"ARM", b"x86"))
    else:
        middle = len(data) // 2
        flipped = data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]
        bad.write_bytes({"cut": data[:middle], "flipped": flipped, "other": b"hello"}[damage])
    loop.remember(token, DOCS)
    head = audit.head(loop.store)
    assert "damaged" in cli("restore", bad, exits=1)["error"]
    assert audit.head(loop.store) == head
    assert cli("restore", good, "--check") == {"valid": True}


def test_an_empty_host_takes_over_without_losing_what_is_published(loop, token, database, tmp_path):
    PublishSettings().save(loop.host.home)
    short = loop.remember(token, BUILDS)
    long = loop.remember(token, "Workers drain the queue in order. " * 60, title="Queue")
    home = connect_home(Home(tmp_path / "new"), database, publish_everything=False)
    with Host(home) as successor:
        agents.add(successor.steward, "made-meanwhile", ["acme/web"])
        adopted = takeover.take_over(successor)
        assert (set(adopted.memories), adopted.summary_only) == ({short, long}, [long])
        receipt_id = loop.submit(token, DOCS)
        assert successor.sync().stuck == []
        assert memories.require(successor.store, short).owner == "builder"
        assert audit.first_fault(successor.store) is None
    assert loop.found(token, "nightly") == [short]
    assert loop.call("memory_receipt", token, id=receipt_id)["status"] == "approved"
    with pytest.raises(FencedError):
        loop.host.sync()


def test_scheduled_backups_keep_the_newest_and_leave_manual_ones(loop, token, cli):
    manual = cli("backup")["path"]
    assert backups.back_up_if_due(loop.host) is None
    backups.BackupSettings(every_hours=1e-9, keep=2).save(loop.host.home)
    made = [backups.back_up_if_due(loop.host) for _ in range(3)]
    kept = list((loop.host.home.root / "backups").iterdir())
    assert set(map(str, kept)) == {manual, *map(str, made[1:])}
    assert not any(path.stat().st_mode & 0o077 for path in kept)

    backups.BackupSettings(every_hours=1, keep=2).save(loop.host.home)
    assert backups.back_up_if_due(loop.host) is None
    os.utime(made[-1], (0, 0))
    assert backups.back_up_if_due(loop.host)


def test_a_rewind_of_one_change_reaches_the_hub(loop, token, cli):
    builds = loop.remember(token, BUILDS)
    path = cli("backup")["path"]
    # Two changes leave the hub's version where the restored store's own counter gets to.
    for chip in ("x86", "RISC-V"):
        loop.do(lifecycle.edit, builds, {"body": f"Nightly builds run on {chip} runners."})
    cli("restore", path, "--rewind")
    assert loop.call("memory_read", token, id=builds)["text"] == BUILDS


def test_rewind_brings_back_a_supersession_that_was_rolled_back(loop, token, cli):
    old = loop.remember(token, BUILDS)
    new = loop.remember(token, "Nightly builds run on x86 runners.", supersedes=old)
    path = cli("backup")["path"]
    loop.do(lifecycle.rollback, new)
    cli("restore", path, "--rewind")
    assert loop.found(token, "nightly") == [new]


def test_a_take_over_finishes_an_erasure_of_which_the_hub_has_only_the_event(
    loop, token, database, tmp_path
):
    locker = loop.remember(token, LOCKER)
    erasure.erase(loop.steward, locker)
    with loop.host.step().turn() as link:
        link.apply()
    with Host(connect_home(Home(tmp_path / "new"), database)) as successor:
        takeover.take_over(successor)
        successor.sync()
        assert memories.is_forgotten(successor.store, locker)
    assert loop.found(token, "locker") == []


@pytest.mark.parametrize("in_backup", [False, True])
def test_a_supersession_that_came_after_the_backup_can_be_rolled_back(loop, token, cli, in_backup):
    old = loop.remember(token, BUILDS)
    if in_backup:
        new = loop.remember(token, "Nightly builds run on x86 runners.")
        path = cli("backup")["path"]
        loop.do(lifecycle.supersede, old, new)
    else:
        path = cli("backup")["path"]
        new = loop.remember(token, "Nightly builds run on x86 runners.", supersedes=old)
    cli("restore", path)
    cli("rollback", new)
    assert set(loop.found(token, "nightly")) == ({old, new} if in_backup else {old})


def test_decisions_that_were_undone_after_the_backup_stay_undone(loop, token, cli):
    undone = loop.remember(token, RULE, kind="rule")
    reversed_ = loop.propose(token, DOCS, kind="rule")["id"]
    loop.do(review.reject, reversed_, "No.")
    path = cli("backup")["path"]
    loop.do(review.undo, undone)
    loop.do(review.undo, reversed_)
    loop.do(review.approve, reversed_)
    cli("restore", path)
    assert ([it["id"] for it in cli("review", "list")], bodies(cli)) == ([undone], {DOCS})
    receipt = loop.call("memory_receipt", token, id=reversed_)
    assert (receipt["status"], receipt["findings"]) == ("approved", [])
    cli("review", "undo", reversed_)
    cli("review", "approve", undone)
    assert bodies(cli) == {RULE}


def test_a_quarantine_that_ended_after_the_backup_does_not_return(loop, token, cli):
    loop.remember(token, BUILDS)
    cli("agent", "quarantine", "builder", "--since", "1h")
    path = cli("backup")["path"]
    cli("agent", "release", "builder")
    cli("restore", path)
    assert [it["state"] for it in cli("agent", "list")] == ["active"]
    assert bodies(cli) == {BUILDS}


def test_rewind_brings_back_an_approval_that_was_undone(loop, token, cli):
    undone = loop.remember(token, RULE, kind="rule")
    path = cli("backup")["path"]
    loop.do(review.undo, undone)
    cli("restore", path, "--rewind")
    assert (cli("review", "list"), bodies(cli)) == ([], {RULE})
    assert loop.call("memory_receipt", token, id=undone)["status"] == "approved"
