"""The reports in the home's `reports/` folder: DATE.json, and DATE.md made from it."""

import logging
from datetime import date, timedelta
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from memsteward_syncd.home import Home, clock, write_private
from memsteward_syncd.home.errors import HostError, NotFoundError
from memsteward_syncd.operations.report.model import Decision, Entry, Report
from memsteward_syncd.operations.report.rendering import render
from memsteward_syncd.operations.report.settings import ReportSettings
from memsteward_syncd.store import candidates, memories
from memsteward_syncd.store.database import Store

log = logging.getLogger(__name__)

_DATE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"


def lock(home: Home) -> FileLock:
    """Held from reading the store to writing the files, so that no erasure slips between."""
    return FileLock(home.lock("reports"), mode=0o600)


def load(home: Home, day: date) -> Report:
    path = _folder(home) / f"{day}.json"
    try:
        return Report.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        days = sorted(path.stem for path in _folder(home).glob(f"{_DATE}.json"))
        known = f"The latest are of {', '.join(days[-5:])}." if days else "None is stored yet."
        raise NotFoundError(f"No report of {day} is stored. {known}") from None
    except ValidationError:
        raise HostError(f"{path} is damaged, or from a newer Memsteward.") from None


def latest(home: Home) -> date | None:
    """The newest, but for any that a wrong clock dated ahead."""
    tomorrow = str(clock.now().date() + timedelta(days=1))
    days = [it.stem for it in _folder(home).glob(f"{_DATE}.json") if it.stem <= tomorrow]
    return date.fromisoformat(max(days)) if days else None


def save(home: Home, day: date, report: Report, settings: ReportSettings) -> None:
    _write(home.folder("reports") / f"{day}.json", report, settings)


def remove_before(home: Home, day: date) -> None:
    for path in _ours(home):
        if path.stem < day.isoformat():
            path.unlink()


def erase_forgotten(home: Home, store: Store) -> None:
    """Take whatever has been forgotten out of every report. A file that cannot be read goes."""
    with lock(home):
        for unfinished in _folder(home).glob(f".{_DATE}.*"):
            unfinished.unlink()
        for path in {path.with_suffix(".json") for path in _ours(home)}:
            try:
                report = Report.model_validate_json(path.read_bytes())
                cleaned = _without_forgotten(store, report)
                if cleaned != report:
                    _write(path, cleaned, ReportSettings.load(home))
            except (FileNotFoundError, ValidationError, HostError):
                log.warning("Removed the report of %s, which could not be cleaned.", path.stem)
                path.with_suffix(".md").unlink(missing_ok=True)
                path.unlink(missing_ok=True)


def _write(path: Path, report: Report, settings: ReportSettings) -> None:
    # The JSON goes last: while it names a forgotten memory, the next erasure rewrites both.
    text = render(report, settings.language, settings.zone(), markdown=True)
    write_private(path.with_suffix(".md"), text)
    write_private(path, report.model_dump_json(indent=1) + "\n")


def _without_forgotten(store: Store, report: Report) -> Report:
    def has_text(item_id: str) -> bool:
        candidate = candidates.get(store, item_id)
        about = candidate.target_id if candidate and candidate.action != "revise" else None
        return bool((candidate and candidate.content) or memories.get(store, about or item_id))

    def cleaned(entry: Entry) -> Entry:
        if isinstance(entry, Decision) and entry.related_id and not has_text(entry.related_id):
            return entry.model_copy(update={"related_title": None})
        return entry

    lists = {
        name: [cleaned(entry) for entry in getattr(report, name) if has_text(entry.id)]
        for name in ("remembered", "decisions", "conflicts", "stale")
    }
    return report.model_copy(update=lists)


def _folder(home: Home) -> Path:
    return home.root / "reports"


def _ours(home: Home) -> list[Path]:
    return [path for end in ("json", "md") for path in _folder(home).glob(f"{_DATE}.{end}")]
