"""One look at each source. Only what has changed since the last look is read."""

import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from memsteward_syncd.exchange.capture.endpoint import Endpoint
from memsteward_syncd.exchange.capture.observe import Observer, observed_feed, transcript_files
from memsteward_syncd.exchange.capture.transcripts import (
    claude_folder_name,
    measure,
    working_folder,
)
from memsteward_syncd.exchange.importing.feed import Feed, Options, Report
from memsteward_syncd.exchange.importing.run import run_import
from memsteward_syncd.exchange.parsing.folders import display_name
from memsteward_syncd.exchange.parsing.json_file import LINE_SUFFIXES
from memsteward_syncd.exchange.readers import open_reading
from memsteward_syncd.exchange.readers.notes import note_files
from memsteward_syncd.exchange.records import Failure
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import Home, clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.store import sources
from memsteward_syncd.store.sources import Mark, Source

_REST = timedelta(minutes=5)


def follow_sources(
    host: Host, stopping: Callable[[], bool] = bool, *, retry_now: bool = False
) -> int:
    """Returns how many candidates were proposed. A source's fault goes into its status."""
    steward, proposed = host.steward, 0
    for source in sources.every(steward.store):
        if _is_resting(source) and not retry_now:
            continue
        follower, error = _Follower(steward, source, stopping), None
        try:
            follower.look(host.home)
        except _StoppingError:
            return proposed + follower.proposed
        except HostError as fault:
            error = str(fault)
        except OSError as fault:
            error = fault.strerror or str(fault)
        sources.checked(steward.store, source.name, clock.now(), error)
        proposed += follower.proposed
    return proposed


def _is_resting(source: Source) -> bool:
    """Observing can cost money at an endpoint, so a failure is not repeated at every look."""
    failed = source.kind == "transcripts" and source.error is not None
    return failed and (source.checked_at or "") > clock.stamp(clock.now() - _REST)


class _StoppingError(Exception):
    """The daemon is shutting down. The next look goes on from here."""


class _Follower:
    def __init__(self, steward: Steward, source: Source, stopping: Callable[[], bool]) -> None:
        self.proposed = 0
        self._steward, self._source, self._stopping = steward, source, stopping
        self._root = Path(source.path)
        self._marks = {mark.file: mark for mark in sources.marks(steward.store, source.name)}

    def look(self, home: Home) -> None:
        if not self._root.is_dir():
            raise HostError("The folder is missing. Nothing is archived for that.")
        if self._source.kind == "notes":
            self._look_at_notes()
            return
        observer = Observer(Endpoint.chosen(home))
        for path in self._transcripts():
            file = self._steward.store.keyed_hash(str(path))
            try:
                self._look_at_transcript(observer, path, self._marks.pop(file, Mark(file)))
            except (PermissionError, FileNotFoundError):
                self._save(Mark(file, failed=1))
        for file in self._marks:
            sources.unmark(self._steward.store, self._source.name, file)

    def _look_at_notes(self) -> None:
        digest, notes = hashlib.sha256(), 0
        for path in note_files(self._root):
            if isinstance(path, Path):
                digest.update(os.fsencode(f"{path} {_signature(path)}\n"))
                notes += 1
        earlier = self._marks.get("", Mark(""))
        mark = Mark("", self._steward.store.keyed_hash(digest.hexdigest()), size=notes)
        if earlier.size > 1 and not notes:
            raise HostError(
                "Every note is gone, as on a drive that is not mounted. "
                "To archive them all, run `memsteward import` on the folder."
            )
        if mark.signature != earlier.signature:
            report = self._import(Feed.of(open_reading(self._root)))
            self._save(replace(mark, failed=report.counts["failed"]))

    def _transcripts(self) -> Iterator[Path]:
        for found in transcript_files(self._root):
            if isinstance(found, Path):
                yield found
            elif isinstance(found, Failure) and found.place.file == self._root.name:
                raise HostError(found.cause)

    def _look_at_transcript(self, observer: Observer, path: Path, earlier: Mark) -> None:
        signature = _signature(path)
        if signature == earlier.signature:
            return
        self._go_on()
        mark, lines = Mark(earlier.file, signature), None
        if not self._is_of_the_project(path):
            self._save(mark)
            return
        if path.suffix in LINE_SUFFIXES:
            size, whole = measure(path)
            if size >= earlier.size > 0:
                mark = replace(earlier, signature=signature)
            # The last line may be half written. It is read now, and again next time.
            lines = range(mark.lines + 1, whole + 2)
            mark = replace(mark, size=size, lines=whole)
        items = [
            item
            for item in observer.read(path, display_name(path, self._root), lines)
            if not (lines and isinstance(item, Failure) and item.place.line == lines[-1])
        ]
        failed = self._import(observed_feed(self._root, items)).counts["failed"] if items else 0
        self._save(replace(mark, failed=mark.failed + failed))

    def _is_of_the_project(self, transcript: Path) -> bool:
        if self._source.project is None:
            return True
        project = Path(self._source.project)
        if transcript.suffix not in LINE_SUFFIXES:
            return False
        if folder := working_folder(transcript):
            return folder.is_relative_to(project)
        return self._root.name == claude_folder_name(project)

    def _import(self, feed: Feed) -> Report:
        source = self._source
        options = Options(source.namespace, source.approve)
        report = run_import(self._steward, feed, options, lambda *_: self._go_on())
        if proposed := report.counts["approved"] + report.counts["pending"]:
            sources.changed(self._steward.store, source.name, clock.now(), proposed)
        self.proposed += proposed
        return report

    def _save(self, mark: Mark) -> None:
        sources.mark(self._steward.store, self._source.name, mark)

    def _go_on(self) -> None:
        if self._stopping():
            raise _StoppingError


def _signature(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
