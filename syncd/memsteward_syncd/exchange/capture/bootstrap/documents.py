"""The rules, commands, decisions and gotchas written in a repository's Markdown."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from memsteward.models import Kind, Layer
from memsteward_syncd.exchange.capture.bootstrap.choosing import (
    DECISION_FOLDERS,
    MEMORY_BANKS,
    is_generated,
)
from memsteward_syncd.exchange.capture.bootstrap.repository import Extract, Repository
from memsteward_syncd.exchange.capture.bootstrap.sections import Block, Section, sections
from memsteward_syncd.exchange.capture.cues import any_of, length_in_words
from memsteward_syncd.exchange.parsing.fields import state_named
from memsteward_syncd.exchange.parsing.rule_files import is_rule_file
from memsteward_syncd.exchange.records import State
from memsteward_syncd.text.markdown import outside_code

_GOTCHAS = any_of(r"gotcha|pitfall|caveat|known (?:issue|problem)|troubleshoot|lessons")
_DECISIONS = any_of(
    r"(?:^|\n|(?:design|architectur\w+|technical|key|active|recent|and|&)[ _-])decisions?\b"
)
_WORKFLOW = any_of(r"\b(?:build|test|lint|develop|command|set ?up|format|check|run order)")
_CALLOUT = any_of(r"[>\s*\[!]*(?:warning|caution|important|gotcha)\b[\]*]*[:\n]")
_CHOICE = any_of(r"\bwe(?:'ve| have)?(?: \w+ly)? (?:decided|chose|chosen|settled on|opted)\b")
_FIRM = any_of(r"\b(?:always|never|must|do not|don['’]t)\b|必[須须]|禁止|不要|不得")
_ADVICE = any_of(
    _FIRM.pattern,
    r"\b(?:avoid|prefer|should|ensure|make sure)\b",
    r"(?:^\W*|\n\W+|[:.,]\W+)(?:use|run|keep|try|add|put|follow|treat|read|include)\b",
)
_COMMAND = any_of(
    r"(?:`|\n\s*(?:\$ )?)(?:make|just|task|npm|pnpm|yarn|bunx?|npx|deno|uvx?|poetry|pytest|tox|nox"
    r"|ruff|mypy|python3? -m|cargo|go|mvn|dotnet|bundle|rake|mix|composer|cmake|bazel|docker"
    r"|\./[\w./-]+)[ `\n]"
)
# Such a rule leans on the text before it.
_DEPENDENT = any_of(r"^\W*(?:it|this|that|these|they|then|otherwise|also)\b|\b(?:above|below)\b")
# True of every project, or of the file alone.
_STOCK = any_of(
    r"\bfork (?:the|this|it)\b|\bgit (?:clone|push origin)\b|\bcode of conduct\b",
    r"^\W*(?:this (?:file|document|guide) (?:provides|helps|contains|gives|describes)|location:)",
    r"\b(?:contributions|pull requests|PRs) are welcome\b|\bwelcome contributions\b|^@\S+$",
)
_GENERAL_HEADING = any_of(
    r"(?:(?:general|house|project|core|key|important|other|misc\w*|development|agents?|and|&"
    r"|rules?|guidelines|guide|conventions|instructions|notes|principles|claude|\.md) ?)*"
)
_LINK = re.compile(r"!?\[[^\[\]]*\]\([^()]*\)|<[^<>]*>")
_GLOBS = re.compile(r"\A---\n(?:.+\n)*?(?:globs|applyTo|paths):\s*(?:- )?([^\n:]*\*[^\n:]*)\n")
_STATUS = re.compile(r"(?im)^[\s*#-]*status\b[\s:*_\"']*([a-z]+)")
_BANK_FILE = any_of(r"project.?brief|(?:product|tech).?context|system.?patterns")
# Cline rewrites these as the work goes on.
_PASSING_NOTES = any_of(r"active.?context|progress|current.?task")

_RULE_CHARACTERS = 300
_PART_CHARACTERS = 1_500


def introduction(readme: str) -> str:
    """The first paragraph that is prose, and not badges or HTML."""
    prose = (block.written for section in sections(readme)[:2] for block in section.blocks)
    first = next((text for text in prose if text[:1].isalnum()), "")
    return " ".join(first.partition("\n\n")[0].split())


def rules(repository: Repository, name: str) -> Iterator[Extract]:
    """A firm rule is a candidate of its own. The rest of its section stays together."""
    text = repository.text(name)
    scope = _scope(name, text)
    lead: Layer = "L3" if scope else "L1"
    for section in sections(text):
        heading, rest = _heading(section, scope), list[Block]()
        kind = _kind_of(section.headings)
        for block in filter(_says_something, section.blocks):
            if not kind and not scope and _is_firm_rule(block):
                body = " ".join(filter(None, (heading and f"{heading}:", *block.text.split())))
                yield Extract(name, None, body, "rule", "rule", "L1", block.lines)
            else:
                rest.append(block)
        said = "\n".join(block.written for block in rest)
        if kind:
            yield from _parts(name, section, heading, rest, kind)
        elif _WORKFLOW.search(section.heading) and _COMMAND.search(said):
            yield from _parts(name, section, heading, rest, "rule", "commands", lead)
        elif _ADVICE.search(outside_code(said)) and not _is_sample(said):
            yield from _parts(name, section, heading, rest, "rule")
        elif not scope and not _is_sample(said):
            yield from _parts(name, section, heading, rest, "project", "notes")


def advice(repository: Repository, name: str) -> Iterator[Extract]:
    text, path = repository.text(name), PurePosixPath(name.lower())
    found, folders = sections(text), set(path.parts[:-1])
    if is_generated(text) or not found:
        return
    if folders & DECISION_FOLDERS or path.name.startswith("adr-"):
        if path.stem not in ("readme", "index"):
            yield _decision_record(name, text, found)
        return
    in_bank = MEMORY_BANKS & {*folders, repository.root.name} or _BANK_FILE.fullmatch(path.stem)
    for section in found:
        heading, blocks = _heading(section), list(filter(_says_something, section.blocks))
        if kind := _kind_of((path.stem, *section.headings)):
            yield from _parts(name, section, heading, blocks, kind)
        elif in_bank and not _PASSING_NOTES.search(path.stem):
            yield from _parts(name, section, heading, blocks, "project", "notes")
        elif not folders and _WORKFLOW.search(section.heading):
            brief = (block for block in blocks if len(block.written) < _PART_CHARACTERS)
            commands = [block for block in brief if _COMMAND.search(block.written)]
            yield from _parts(name, section, heading, commands, "project", "commands")
        else:
            yield from _remarks(name, heading, blocks, at_the_top=not folders)


def _remarks(name: str, heading: str, blocks: list[Block], at_the_top: bool) -> Iterator[Extract]:
    """The warnings in a manual are for the product's users, so only those at the top count."""
    for block in blocks:
        body = f"{heading}: {block.text}" if heading else block.text
        if at_the_top and _CALLOUT.match(block.text):
            yield Extract(name, None, body, "lesson", "gotcha", lines=block.lines)
        elif _CHOICE.search(outside_code(block.text)):
            yield Extract(name, None, body, "decision", "decision", lines=block.lines)


def _kind_of(headings: tuple[str, ...]) -> Kind | None:
    context = "\n".join(headings)
    if _GOTCHAS.search(context):
        return "lesson"
    return "decision" if _DECISIONS.search(context) else None


def _scope(name: str, text: str) -> str:
    """Where the rules hold, if not everywhere."""
    if (globs := _GLOBS.match(text)) and "alwaysApply: true" not in text:
        patterns = re.sub(r"[\[\]\"']", "", globs[1]).strip()
        return "" if patterns.strip("*/") == "" else f"For `{patterns}`"
    folder = re.split(r"(?:^|/)(?:\.|[^/]*$)", name)[0]
    return f"In `{folder}/`" if folder and is_rule_file(name) else ""


def _heading(section: Section, scope: str = "") -> str:
    """A heading of a word or two, like "Setup", says more with the one above it."""
    below_title = section.headings[1:] or section.headings
    telling = [it for it in below_title if not _GENERAL_HEADING.fullmatch(it)]
    shown = telling[-2:] if telling and len(telling[-1].split()) < 3 else telling[-1:]
    return ", ".join(filter(None, (scope, *shown)))[:200]


def _says_something(block: Block) -> bool:
    words = re.sub(r"[\W\d_]+", " ", _LINK.sub("", block.written))
    return bool(words.strip()) and not block.written.endswith(":") and not _STOCK.search(block.text)


def _is_firm_rule(block: Block) -> bool:
    text = block.text
    whole = length_in_words(text) > 3 and len(text) <= _RULE_CHARACTERS
    one_statement = not re.search(r"(?m)^\s*(?:```|[-*+|] |\d+[.)] )", text)
    opening = re.sub(r"\([^()]*\)", "", text).split(". ")[0]
    return whole and one_statement and bool(_FIRM.search(opening)) and not _DEPENDENT.search(text)


def _is_sample(text: str) -> bool:
    """Mostly code that is no command, as where a manual was pasted into a rule file."""
    prose = _LINK.sub("", outside_code(text, keep_inline=True))
    return len(prose.split()) * 2 < len(text.split()) and not _COMMAND.search(text)


def _parts(
    name: str,
    section: Section,
    heading: str,
    blocks: list[Block],
    kind: Kind,
    tag: str | None = None,
    layer: Layer = "L3",
) -> Iterator[Extract]:
    parts: list[list[Block]] = []
    for block in blocks:
        if not parts or sum(len(it.written) for it in [*parts[-1], block]) > _PART_CHARACTERS:
            parts.append([])
        parts[-1].append(block)
    for number, part in enumerate(parts):
        text = "\n".join(block.written for block in part) if part[1:] else part[0].text
        if length_in_words(text) < 4:
            continue
        between = ":\n" if "\n" in text else ": "
        yield Extract(
            name,
            None,
            f"{heading}{between}{text}" if heading else text,
            kind,
            tag or ("gotcha" if kind == "lesson" else kind),
            layer,
            (part[0].lines[0], part[-1].lines[1]),
            identity=f"{' > '.join(section.headings)} {number}",
        )


def _decision_record(name: str, text: str, found: list[Section]) -> Extract:
    title = next((it.headings[0] for it in found if it.headings), PurePosixPath(name).stem)
    outcome = re.compile(r"(?i)(?:the )?decision(?! drivers)|consequences")
    chosen = [it for it in found if any(map(outcome.match, it.headings[1:]))] or found
    status = _STATUS.search(text)
    state: State = "current"
    if status:
        state = state_named(status[1]) or "waiting"
    first, last = chosen[0].blocks[0].lines[0], chosen[-1].blocks[-1].lines[1]
    body = "\n".join([title, "", *text.split("\n")[first - 1 : last]])
    return Extract(name, title[:300], body, "decision", "adr", "L3", (first, last), state, "adr")
