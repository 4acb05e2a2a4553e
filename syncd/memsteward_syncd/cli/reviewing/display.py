"""A card on the terminal. Agents' text is set off by a bar, so that it cannot pose as ours."""

from rich.console import Console
from rich.text import Text

from memsteward_syncd.cli.operating import local_time
from memsteward_syncd.cli.output import printable
from memsteward_syncd.domain.excerpts import title_of
from memsteward_syncd.domain.fields import fields_of
from memsteward_syncd.domain.proposal import Finding, Proposal
from memsteward_syncd.domain.records import Candidate, Memory
from memsteward_syncd.governance.cards import Card
from memsteward_syncd.text.diff import word_diff
from memsteward_syncd.text.folding import spell_out_invisible

_SHOWN_LINES = 16
_CONTEXT = 80
# The marks keep a diff readable without colour.
_CHANGES = {"removed": ("[-{}-]", "red"), "added": ("{{+{}+}}", "green")}


def show(console: Console, shown: Card, others: list[Memory | Candidate], *, whole: bool) -> None:
    candidate, content = shown.candidate, shown.content

    def quote(heading: str, text: Text) -> None:
        console.print(Text(heading, "bold"))
        lines = text.wrap(console, max(console.width - 2, 10), overflow="fold")
        for line in lines if whole else lines[:_SHOWN_LINES]:
            console.print(Text.assemble(("│ ", "dim"), line))
        if not whole and len(lines) > _SHOWN_LINES:
            console.print(Text(f"{len(lines) - _SHOWN_LINES} more lines: v shows all", "yellow"))

    origin = f"{candidate.namespace}, from {candidate.proposer}"
    origin += f", for {candidate.subject}" if candidate.subject else ""
    console.print(Text(f"{origin}, {local_time(candidate.submitted_at)}", "dim"))
    if content:
        if content.title:
            quote("Title", _plain(content.title))
        quote("Proposed" if candidate.content else "The memory", _marked(shown, content.body))
        if shown.publication and shown.publication.summary != content.body:
            quote("Summary that agents get", _plain(shown.publication.summary))
        quote("Source and labels", _plain(f"{content.source}\n{_labels(content)}"))
    if candidate.note:
        quote("The agent's note", _plain(candidate.note))
    for other in others:
        if content and other.content:
            what = "memory" if isinstance(other, Memory) else "waiting candidate"
            quote(f"Changes from {what} {other.id}", _diff(other.content, content, whole))
    for gate, message in dict.fromkeys((it.gate, it.message) for it in candidate.findings):
        console.print(Text.assemble((f"{gate}: ", "yellow"), _plain(message)))
    console.print(Text(f"Approving will {shown.effect}."))
    if candidate.content:
        console.print(Text(_audience(shown)))


def _plain(text: str, style: str = "") -> Text:
    return Text(spell_out_invisible(printable(text)).expandtabs(4), style)


def _marked(shown: Card, body: str) -> Text:
    text, done = Text(), 0
    for start, end in sorted(filter(None, map(_span, shown.candidate.findings))):
        if end > done and end - start < len(body.strip()):
            text += _plain(body[done:start]) + _plain(body[max(start, done) : end], "reverse")
            done = end
    return text + _plain(body[done:])


def _span(finding: Finding) -> tuple[int, int] | None:
    if finding.field != "body" or finding.start is None or finding.end is None:
        return None
    return finding.start, finding.end


def _diff(old: Proposal, new: Proposal, whole: bool) -> Text:
    before, after = old.body, new.body
    if (old.title or new.title) and title_of(old) != title_of(new):
        before, after = f"{title_of(old)}\n{before}", f"{title_of(new)}\n{after}"
    text = Text()
    for change, words in word_diff(before, after):
        if change != "same":
            marks, style = _CHANGES[change]
            text += _plain(marks.format(words), style)
        elif whole or len(words) <= 3 * _CONTEXT:
            text += _plain(words)
        else:
            text += _plain(f"{words[:_CONTEXT]} … {words[-_CONTEXT:]}")
    return text


def _labels(content: Proposal) -> str:
    labels: list[str] = [content.kind, content.layer, content.scope, content.sensitivity]
    labels += [f"#{tag}" for tag in content.tags]
    labels += [f"thread {content.thread}"] if content.thread else []
    for field in fields_of("time"):
        if moment := getattr(content, field):
            labels.append(f"{field.replace('_', ' ')} {moment:%Y-%m-%d %H:%M} UTC")
    return ", ".join(labels)


def _audience(shown: Card) -> str:
    if shown.publication is None:
        return "It stays on the host: no agent can read it."
    part = (
        "" if shown.publication.body is not None else " Only its title and summary are published."
    )
    return f"Readers: {shown.readers}.{part}"
