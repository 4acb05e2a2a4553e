"""A report as Markdown or as plain text. What agents wrote stays text in both."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from memsteward_syncd.operations.report.model import Decision, Entry, Report
from memsteward_syncd.operations.report.phrases import phrases
from memsteward_syncd.operations.report.settings import Language
from memsteward_syncd.text.folding import spell_out_invisible

# Besides markup, whatever a viewer would turn into a link by itself.
_MARKDOWN = re.compile(
    r"[\\`*_\[\]<>&#|~!$@]|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )", re.IGNORECASE
)


def render(report: Report, language: Language, zone: tzinfo | None, *, markdown: bool) -> str:
    return "\n".join(_Writer(report, language, zone, markdown).lines()).rstrip() + "\n"


class _Writer:
    def __init__(
        self, report: Report, language: Language, zone: tzinfo | None, markdown: bool
    ) -> None:
        self.report, self.zone, self.markdown = report, zone, markdown
        self.phrases = phrases(language)
        self.text = self.phrases["text"]

    def lines(self) -> Iterator[str]:
        report, text = self.report, self.text
        yield f"# {text['title']}\n" if self.markdown else text["title"]
        yield text["period"].format(since=self._time(report.since), until=self._time(report.until))
        if not report.health.healthy:
            yield from self._health()
        yield from self._decisions()
        yield self._heading("remembered", report.counts.remembered)
        yield text["counts"].format(**report.counts.model_dump())
        yield from self._list(report.remembered, report.counts.remembered)
        if report.conflict_count:
            yield self._heading("conflicts", report.conflict_count)
            yield from self._conflicts()
        if report.stale_count:
            yield self._heading("stale", report.stale_count)
            yield from self._list(report.stale, report.stale_count)
        if report.health.healthy:
            yield from self._health()

    def _decisions(self) -> Iterator[str]:
        report, text = self.report, self.text
        yield self._heading("decisions", report.waiting)
        for number, decision in enumerate(report.decisions, 1):
            yield from self._item(f"{number}.", decision)
            yield ""
        closing = [text["no_decisions"]] if not report.waiting + report.held_work else []
        if report.waiting > len(report.decisions):
            closing.append(text["more"].format(count=report.waiting - len(report.decisions)))
        if report.deferred:
            closing.append(text["deferred"].format(count=report.deferred))
        if report.waiting:
            closing.append(f"{text['go_through']} {self._code('memsteward review')}")
        yield " ".join(closing)
        if report.held_work:
            held = text["held_work"].format(count=report.held_work)
            yield f"\n{held} {self._code('memsteward work list')}"
        for it in report.relaxations:
            names = {"namespace": self._plain(it.namespace), "rule": self._plain(it.rule)}
            yield f"\n{text['relax'].format(**vars(it) | names)} {self._code(it.command)}"

    def _conflicts(self) -> Iterator[str]:
        for conflict in self.report.conflicts:
            sides = (self._plain(title or "") for title in (conflict.title, conflict.related_title))
            yield f"- {' ↔ '.join(sides)} ({conflict.id[:8]})"
        yield from self._more(self.report.conflict_count - len(self.report.conflicts))

    def _health(self) -> Iterator[str]:
        health, text = self.report.health, self.text
        yield self._heading("healthy" if health.healthy else "unhealthy", 0)
        yield text["sync"].format(
            last_sync=self._time(health.last_sync) if health.last_sync else text["never"],
            inbox=text["unknown"] if health.inbox is None else health.inbox,
            outbox=health.outbox,
        )
        yield from (f"- {self._plain(problem)}" for problem in health.problems)

    def _list(self, entries: Sequence[Entry], total: int) -> Iterator[str]:
        for entry in entries:
            yield from self._item("-", entry)
        yield from self._more(total - len(entries) if entries else 0)

    def _item(self, marker: str, entry: Entry) -> Iterator[str]:
        colon = self.text["colon"]
        reason = self.phrases["reasons"][entry.reason] + colon if entry.reason else ""
        origin = ", ".join(
            filter(None, (entry.namespace, (entry.proposer or "").strip("()"), entry.id[:8]))
        )
        yield f"{marker} {reason}{self._plain(entry.title)} ({self._plain(origin)})"
        details = [self._plain(entry.detail)] if entry.detail else []
        if isinstance(entry, Decision) and entry.related_title:
            details.append(self.text["related"].format(title=self._plain(entry.related_title)))
        for choice in entry.commands:
            action = self.phrases["actions"][choice.action]
            details.append(f"{action}{colon}{self._code(choice.command)}")
        indent = " " * (len(marker) + 1) + ("- " if self.markdown else "  ")
        yield from (indent + detail for detail in details)

    def _more(self, count: int) -> Iterator[str]:
        if count > 0:
            yield "\n" * self.markdown + self.text["more"].format(count=count)

    def _heading(self, key: str, count: int) -> str:
        heading = self.text[key].format(count=count)
        return f"\n## {heading}\n" if self.markdown else f"\n== {heading} =="

    def _time(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M %Z}"

    def _code(self, command: str) -> str:
        return f"`{command}`" if self.markdown else command

    def _plain(self, text: str) -> str:
        line = spell_out_invisible(" ".join(text.split()))
        return _MARKDOWN.sub(r"\\\g<0>", line) if self.markdown else line
