"""One import from start to end: while a batch is embedded, the one before it is decided."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace

from filelock import FileLock

from memsteward_syncd.exchange.bundle.reconcile import BundleReconciler
from memsteward_syncd.exchange.bundle.survey import BundleSurvey
from memsteward_syncd.exchange.importing.feed import Feed, Options, Remark, Report
from memsteward_syncd.exchange.importing.reconcile import Reconciler
from memsteward_syncd.exchange.importing.survey import Entry, Survey, collection_of
from memsteward_syncd.exchange.readers.bundle import BUNDLE
from memsteward_syncd.exchange.records import Failure, Place, Record
from memsteward_syncd.exchange.scratch import Scratch
from memsteward_syncd.gates import redact_secrets
from memsteward_syncd.governance import comparing
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.governance.submissions import Prepared, prepare
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.store.database import Rehearsal, Store

BATCH_RECORDS = 256
BATCH_CHARACTERS = 100_000
_BATCHES_AHEAD = 2
_NOTICE_LIMIT = 50
_UNSURE = "Something could not be read, so nothing was taken to be deleted."
_SUMMARY_ONLY = (
    "Of {:,} only a summary goes to the hub, so agents cannot find or read the rest. To publish "
    "whole texts, set `bodies = true` under [publish] in config.toml."
)

# Called after each batch with the number of entries done and their total.
Progress = Callable[[int, int], None]


def run_import(
    steward: Steward, feed: Feed, options: Options, progress: Progress = lambda *_: None
) -> Report:
    with ExitStack() as stack:
        if not options.dry_run:
            stack.enter_context(_alone(steward.store, feed, options))
        else:
            steward = replace(steward, store=stack.enter_context(closing(Rehearsal(steward.store))))
        surveyor = BundleSurvey if feed.format == BUNDLE.name else Survey
        survey = surveyor(steward.store, feed, options, stack.enter_context(Scratch()))
        return _Import(steward, feed, options, survey).run(progress)


def import_and_push(host: Host, feed: Feed, options: Options, progress: Progress) -> Report:
    """Push each batch while the next is embedded. The caller pushes the rest, and reports that."""
    pushing = not options.dry_run

    def after_batch(done: int, total: int) -> None:
        nonlocal pushing
        try:
            if pushing and done < total:
                host.flush()
        except HostError:
            # It all stays queued. Trying again after every batch would only slow the import.
            pushing = False
        progress(done, total)

    return run_import(host.steward, feed, options, after_batch)


def _alone(store: Store, feed: Feed, options: Options) -> FileLock:
    """The daemon and a command may both be reading the same folder."""
    name = f"import-{collection_of(store, feed, options)[:2]}"
    return FileLock(Home(store.path.parent).lock(name), mode=0o600)


class _Import:
    def __init__(self, steward: Steward, feed: Feed, options: Options, survey: Survey) -> None:
        self._steward, self._feed, self._survey = steward, feed, survey
        self._report = Report(feed.format)
        reconciler = BundleReconciler if feed.format == BUNDLE.name else Reconciler
        self._reconciler = reconciler(steward, feed, options.approve, self._report)
        # Vectors add findings for the reviewer, but change no count.
        self._embedder = None if options.dry_run else steward.embedder()
        self._previews = options.dry_run and feed.via != "import"
        self._read = 0
        self._saw_everything = True

    def run(self, progress: Progress) -> Report:
        ahead: deque[tuple[list[Entry], Future[list[Prepared]], int]] = deque()

        def settle_down_to(remaining: int) -> None:
            while len(ahead) > remaining:
                entries, prepared, done = ahead.popleft()
                self._reconciler.settle(entries, comparing.ahead(self._steward, prepared.result()))
                progress(done, self._survey.total)

        with ExitStack() as stack:
            pool = ThreadPoolExecutor(1, "embed")
            stack.callback(pool.shutdown, cancel_futures=True)
            for entries in self._batches():
                submissions = [entry.submission for entry in entries if entry.submission]
                prepared = pool.submit(prepare, submissions, self._embedder)
                ahead.append((entries, prepared, self._read))
                settle_down_to(_BATCHES_AHEAD)
            settle_down_to(0)
        self._reconciler.retire_changed()
        if self._feed.lists_everything:
            self._retire_deleted()
        if not self._report.namespaces and not self._report.counts:
            self._report.notices["Nothing to import was found."] = None
        if shortened := self._report.changes["summary_only"]:
            self._report.notices[_SUMMARY_ONLY.format(shortened)] = None
        self._report.notices |= self._survey.notices
        self._report.notices = {redact_secrets(notice): None for notice in self._report.notices}
        return self._report

    def _retire_deleted(self) -> None:
        for missing in self._survey.missing():
            if self._saw_everything:
                self._reconciler.retire_deleted(missing)
            elif any(origin.state in ("current", "waiting") for origin in missing):
                self._report.notices[_UNSURE] = None

    def _batches(self) -> Iterator[list[Entry]]:
        batch: list[Entry] = []
        characters = 0
        for entry in self._entries():
            batch.append(entry)
            characters += entry.record.characters
            if len(batch) >= BATCH_RECORDS or characters >= BATCH_CHARACTERS:
                yield batch
                batch, characters = [], 0
        yield batch

    def _entries(self) -> Iterator[Entry]:
        report = self._report
        for item in self._feed.items():
            self._read += 1
            if isinstance(item, Record):
                if entry := self._survey.entry(item):
                    # A bundle's tombstone is in no namespace.
                    report.namespaces.update(filter(None, [entry.namespace]))
                    if item.notices and len(report.notices) < _NOTICE_LIMIT:
                        report.notices |= dict.fromkeys(item.notices)
                    if self._previews and entry.submission and item.proposal:
                        report.found.append(_remark(item.place, item.proposal.body))
                    yield entry
                continue
            if item.key:
                self._survey.keep(item.key)
            if isinstance(item, Failure):
                self._saw_everything &= item.key is not None
                report.counts["failed"] += 1
                report.failures.append(_remark(item.place, item.cause))
            else:
                report.skipped.append(_remark(item.place, item.reason))


def _remark(place: Place, message: str) -> Remark:
    # A message may name a field, and a file with a key for a header has keys for field names.
    return Remark(place, redact_secrets(message))
