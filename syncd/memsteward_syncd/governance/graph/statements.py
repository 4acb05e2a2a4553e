"""Plain statements of the form "A owns B", in English and Chinese. When in doubt, there is none."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memsteward_syncd.governance.graph.names import NAME_LIMIT, name_key
from memsteward_syncd.text.sentences import split_sentences

StatementType = Literal["owns", "depends_on", "uses"]


class Statement(NamedTuple):
    type: StatementType
    subject: str
    object: str


# Each phrase with its type, and whether its subject comes after it.
_VERBS: dict[str, tuple[StatementType, bool]] = {
    **dict.fromkeys(("owns", "own", "maintains", "maintain", "负责", "拥有"), ("owns", False)),
    **dict.fromkeys(
        ("is the owner of", "is responsible for", "are responsible for"), ("owns", False)
    ),
    **dict.fromkeys(("depends on", "depend on", "relies on", "rely on"), ("depends_on", False)),
    **dict.fromkeys(("依赖于", "依赖"), ("depends_on", False)),
    **dict.fromkeys(("uses", "use", "使用"), ("uses", False)),
    **{
        f"{be} {verb} by": ("owns", True)
        for be in ("is", "are")
        for verb in ("owned", "maintained")
    },
    **{f"{be} used by": ("uses", True) for be in ("is", "are")},
}
# These are also nouns, adjectives and orders, so they count only after a plural.
_BARE = ("own", "maintain", "use", "depend on", "rely on")
_VERB = re.compile("|".join(f" {verb} " if verb.isascii() else verb for verb in _VERBS))

# A name holds none of these. Before the verb, most show that the statement is not a plain fact.
_GRAMMAR_WORDS = """
    i we you he she it they me us them this that these those there here who whom which what
    whatever whether how why where when whenever while if unless until since because although
    though so but then than as not no nor neither either or never none nobody nothing longer
    always also still now only just often sometimes rarely seldom usually probably maybe perhaps
    possibly too instead today currently directly internally heavily anyone someone everyone
    something anything everything each every all both any some other others many much more most
    few several such same one its his her their your my is are was were be been being has have had
    do does did can cannot could may might must shall should will would please let says said
    thinks claims assume suppose ensure check verify confirm make to for in on at by with without
    from into over under via through across per during after before between behind about around
    against like within inside
"""
_GRAMMAR = frozenset(_GRAMMAR_WORDS.split())
_CLAUSE_VERBS = ("is", "are", "was", "were", "has", "have", "does", "can", "must", "will")
_ADVERB = re.compile(r"(?: (?:also|still|now|currently|always|directly|heavily))+$")
_ARTICLE = re.compile(r"^(?:the|an?|our) ", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:if|unless|whether|or)\b|如果|是否|或|吗", re.IGNORECASE)
_CHINESE_GRAMMAR = re.compile(
    "[不没未别勿请应须需要能可会想曾将若我你他她它这那谁在是了被把]|禁止|避免|建议"
)
_CHINESE_NOUN_ENDING = re.compile("[的人者率量权项库包性]|关系|方法|说明")
_WORDS_IN_A_NAME = 5
_SENTENCE_LIMIT = 400

_LINE_START = re.compile(r"^[\s>#]*(?:[-*+] |\d+[.)] )?(?:\[[ x]\] )?")
_LINK = re.compile(r"\[\[([^\[\]|#]++)[^\[\]]*+\]\]|\[([^\[\]]++)\]\([^()]*+\)")
_EMPHASIS = re.compile(r"[*`\"“”「」]")
_AND = re.compile(r",? and |, |、|和|与|以及")
_CLAUSE_END = re.compile(r"[(（，：]|: | [-–—] |—|来|作为|进行")


def find_statements(prose: str) -> Iterator[Statement]:
    for line in filter(_VERB.search, prose.split("\n")):
        for sentence in split_sentences(_LINE_START.sub("", line), clauses=True):
            # An extract ends in "…", and what was cut off may reverse its meaning.
            if len(sentence) <= _SENTENCE_LIMIT and not sentence.endswith(("?", "？", "…")):
                plain = _EMPHASIS.sub("", _LINK.sub(lambda link: link[1] or link[2], sentence))
                yield from _in_sentence(" ".join(plain.rstrip(".!;。！；").split()))


def _in_sentence(sentence: str) -> Iterator[Statement]:
    verbs = list(_VERB.finditer(sentence))
    if not verbs or _CONDITION.search(sentence) or "~~" in sentence:
        return
    # What comes before a colon is a label, as in "Note: A uses B".
    opening = _ADVERB.sub("", re.split(r": |：", sentence[: verbs[0].start()])[-1])
    subjects = [_name(part) for part in _AND.split(opening)]
    if not all(subjects) or (len(subjects) > 1 and not re.search(" and |[、和与]", opening)):
        return
    for verb, following in zip(verbs, [*verbs[1:], None], strict=True):
        phrase = verb[0].strip()
        rest = sentence[verb.end() : following.start() if following else None]
        if phrase in _BARE and len(subjects) == 1 and not opening.endswith("s"):
            return
        if not phrase.isascii() and _CHINESE_NOUN_ENDING.match(rest):
            return
        # "A uses B and owns C" goes on about A. "A uses B and C owns D" does not.
        goes_on = re.search(r"(?:,? and|,|，?并且?|，)$", rest) if following else None
        objects = _names_at_start(
            rest[: goes_on.start()] if goes_on else rest, bool(following and not goes_on)
        )
        kind, backwards = _VERBS[phrase]
        for one in filter(None, subjects):
            for other in (it for it in objects if name_key(it) != name_key(one)):
                yield Statement(kind, other, one) if backwards else Statement(kind, one, other)
        if not goes_on:
            return


def _names_at_start(text: str, ends_in_a_subject: bool) -> list[str]:
    """The names that a list begins with, up to the first word of grammar."""
    clause = _CLAUSE_END.split(text, maxsplit=1)[0]
    parts = _AND.split(clause)
    if ends_in_a_subject and clause == text and len(parts) > 1:
        parts.pop()
    # Without an "and", a comma begins a remark and not a list.
    if not re.search(" and |[、和与]|以及", clause):
        parts = parts[:1]
    names: list[str] = []
    for part in parts:
        words = part.split()
        end = next((at for at, word in enumerate(words) if _is_grammar(word)), len(words))
        # In "... and the cache is cold", the last part is a clause of its own.
        is_clause = names and end < len(words) and words[end] in _CLAUSE_VERBS
        name = _name(" ".join(words[:end]))
        if name is None or is_clause:
            break
        names.append(name)
        if end < len(words):
            break
    return names


def _name(text: str) -> str | None:
    name = _ARTICLE.sub("", text.strip(" ,:'"))
    words = name.split()
    plain = not any(map(_is_grammar, words)) and not _CHINESE_GRAMMAR.search(name)
    whole = not re.search(r"[|，=<>{}()\[\]]|^(?:the|an?|our|of)$|^of | (?:the|an?) ", name)
    fits = 0 < len(words) <= _WORDS_IN_A_NAME and len(name) <= NAME_LIMIT
    return name if plain and whole and fits and any(map(str.isalpha, name)) else None


def _is_grammar(word: str) -> bool:
    """An acronym such as IT or US is a name, but NOT is not."""
    lower = word.lower()
    acronym = word in ("IT", "US")
    return not acronym and (lower in _GRAMMAR or lower.endswith(("n't", "n’t")))
