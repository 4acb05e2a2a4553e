"""The secret gate: keys by their shape, and passwords by what stands around them."""

import re
from base64 import b64decode
from collections.abc import Iterator
from functools import cache
from itertools import chain

from memsteward_syncd.gates.rules import Hit, rule_book
from memsteward_syncd.gates.samples import Samples
from memsteward_syncd.gates.secret_values import (
    is_model_name,
    is_name,
    is_placeholder,
    is_random,
    is_value,
    is_wording,
)
from memsteward_syncd.text.folding import Folded

_RUN = re.compile(r"[A-Za-z0-9_+/=.:~%$-]{14,}")
_BARE = re.compile(r"(?<![\w+/=.%-])[A-Za-z0-9_+/-]{20,}+={0,2}", re.ASCII)
_JOINED_NAME = re.compile(
    r"[A-Za-z](?=(?i:passw)|(?<=[a-z])(?:Pass|Pwd|Secret|Token|Key|ApiKey)\b)"
)
_KEY_HEADER = re.compile(
    r"-{0,5}BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?[- ]{0,6}|PuTTY-User-Key-File-\d"
)
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{16}")
_KEY_REST = re.compile(r"(?:[^-]++|-(?!---))*+(?:-+ ?END [A-Z0-9 ]{0,50}-*)?")


def find_secrets(text: Folded) -> Iterator[Hit]:
    """Spans cover the whole value, because they are also what gets redacted."""
    yield from _private_keys(text.text)
    yield from _provider_keys(text.text)
    yield from _in_context(text)
    yield from _named_afterwards(text)
    yield from _near_a_login(text)
    yield from _in_other_languages(text)
    yield from _bare_passwords(text)
    yield from _random_strings(text)


def decode_base64(run: str) -> str:
    """The ASCII text that a run encodes; empty if it encodes anything else."""
    run = run.rstrip("=-")
    try:
        decoded = b64decode(run + "=" * (-len(run) % 4), validate=True).decode("ascii")
    except ValueError:
        return ""
    return decoded if "".join(decoded.split()).isprintable() else ""


def _private_keys(text: str) -> Iterator[Hit]:
    place = 0
    while header := _KEY_HEADER.search(text, place):
        place = header.end()
        ahead = text[place : place + 200].partition("---")[0]
        cut_short = re.match(r"(?:\s|\\n)*+(?:MI[IGH]|MHc|MC4|b3Bl)", ahead)
        keyed = any(not run.istitle() and not run.islower() for run in _KEY_MATERIAL.findall(ahead))
        closed = ahead.strip().isalnum() and text.startswith("-----END", place + len(ahead))
        if (cut_short or keyed or closed) and (rest := _KEY_REST.match(text, place)):
            place = rest.end()
            yield rule_book("secrets").hit("private_key", header.start(), place)


@cache
def _providers() -> tuple[list[str], re.Pattern[str]]:
    shapes: dict[str, str] = rule_book("providers").tables["shapes"]
    groups = "|".join(f"({shape})" for shape in shapes.values())
    return list(shapes), re.compile(rf"(?<![A-Za-z0-9])(?:{groups})[\w+/=-]*+", re.ASCII)


def _provider_keys(text: str) -> Iterator[Hit]:
    for run in _RUN.finditer(text):
        names, shapes = _providers()
        for found in shapes.finditer(text, run.start(), run.end()):
            # `sk-learn-based-model-selection` has a key's shape, but is only words.
            wordy = re.fullmatch(r"(?:[a-z]{1,14}\d?[-_.]){2,}+[a-z]{0,14}\d?", found[0])
            if not wordy and not is_placeholder(found[0], shaped=True):
                says = f"contains what looks like {names[(found.lastindex or 1) - 1]}"
                yield Hit("provider_key", says, *found.span())


def _in_context(text: Folded) -> Iterator[Hit]:
    book, samples = rule_book("secrets"), Samples(text.text)
    # Cut `bindPassword` into words, keeping every offset.
    cut = _JOINED_NAME.sub("_", text.text).lower()
    for rule, found in chain(
        book.matches(text.lower), book.matches(cut) if cut != text.lower else ()
    ):
        start, end = found.span("value")
        value = text.text[start:end]
        quoted = len(value) > 2 and value[0] in "\"'`" and value[-1] == value[0]
        if quoted:
            start, end = start + 1, end - 1
        bare = value[1:-1] if quoted else value.rstrip(".,;:)]}\"'`")
        bare = _without_emphasis(bare, start, text.text)
        if _is_stock(bare, start, samples):
            continue
        before = text.text[max(0, found.start() - 40) : found.start()]
        after = text.lower[start + len(bare) : start + len(bare) + 80]
        if is_value(bare, rule.check, quoted=quoted, before=before, after=after):
            if bare.isalpha() and not quoted and (words := book.part("more_words").match(after)):
                end += words.end()
            yield book.hit(rule.name, start, end)


def _without_emphasis(value: str, start: int, text: str) -> str:
    """The stars of "**Password Hashing**: argon2" make no word a password."""
    near = text[max(0, start - 80) : start] + text[start + len(value) : start + len(value) + 80]
    paired = "*" in near or value.endswith("**") or value[:1] == value[-1:] == "*"
    return value.strip("*").rstrip(":") if paired and value.strip("*") else value


def _is_stock(value: str, start: int, samples: Samples) -> bool:
    """What a manual writes where a password goes."""
    if not samples.in_code(start):
        return samples.is_page and value in rule_book("secrets").lists["stock_passwords"]
    basic = decode_base64(value).strip().split(":", 1)[-1]
    stock = rule_book("secrets").part("stock_password").fullmatch((basic or value).lower())
    cut_short = samples.text.startswith(("...", "…"), start + len(value))
    shown = samples.in_block_of_a_page(start) and is_wording(value)
    return bool(stock or cut_short or shown) or _is_a_shown_hash(start, samples)


def _is_a_shown_hash(start: int, samples: Samples) -> bool:
    word = re.search(r"\S*$", samples.text[max(0, start - 120) : start])
    near = f"{word and word[0]}{samples.text[start : start + 20]}"
    is_hash = rule_book("secrets").part("password_hash").search(near)
    return bool(is_hash) and samples.in_block_of_a_page(start)


def _named_afterwards(text: Folded) -> Iterator[Hit]:
    """As in "hunter2 is the admin password"."""
    if "pass" not in text.lower and "密码" not in text.lower:
        return
    book = rule_book("secrets")
    for found in book.part("named_afterwards").finditer(text.lower):
        value = text.text[slice(*found.span("value"))].strip("\"'`")
        if is_value(value, "nearby"):
            yield book.hit("prose", *found.span("value"))


def _near_a_login(text: Folded) -> Iterator[Hit]:
    """However the sentence is built: "sign in to the router with admin and ..."."""
    book, searched = rule_book("secrets"), 0
    for cue in book.part("login_near").finditer(text.lower):
        start, end = max(searched, cue.start() - 50), cue.end() + 80
        for found in book.part("password_shape").finditer(text.text, start, end + 45):
            between = text.text[min(found.end(), cue.end()) : max(found.start(), cue.start())]
            one_sentence = found.start() < end and not re.search(r"[.!?] |[。\n]", between)
            before = text.lower[max(0, found.start() - 40) : found.start()]
            public = book.part("public_before").search(before) or is_name(found[0])
            value = _without_emphasis(found[0], found.start(), text.text)
            if one_sentence and not public and is_value(value, "nearby"):
                yield book.hit("prose", *found.span())
        searched = end


@cache
def _word_for_password() -> re.Pattern[str]:
    words = rule_book("secrets").lists["password_elsewhere"]
    return re.compile("|".join(sorted(re.escape(Folded(word).lower) for word in words)))


def _in_other_languages(text: Folded) -> Iterator[Hit]:
    """No grammar is needed: the word for a password, and beside it letters mixed with digits."""
    book, searched = rule_book("secrets"), 0
    for cue in _word_for_password().finditer(text.lower):
        start, searched = max(searched, cue.start() - 40), cue.end() + 90
        for found in book.part("mixed_word").finditer(text.text, start, searched + 45):
            value = found[0]
            between = text.text[min(found.end(), cue.end()) : max(found.start(), cue.start())]
            if re.search(r"[.!?] |[。\n]", between) or is_name(value) or is_model_name(value):
                continue
            if is_value(value, "nearby") if value.isascii() else not value[0].isdigit():
                yield book.hit("prose", *found.span())


def _bare_passwords(text: Folded) -> Iterator[Hit]:
    """Capitals, small letters, digits and a symbol in one word of prose need no label."""
    book, samples = rule_book("secrets"), Samples(text.text)
    for found in book.part("unmistakable").finditer(text.text):
        if not samples.in_code(found.start()) and not book.part("notation").search(found[0]):
            yield book.hit("prose", *found.span())


def _random_strings(text: Folded) -> Iterator[Hit]:
    book, samples = rule_book("secrets"), Samples(text.text)
    for found in _BARE.finditer(text.text):
        run, (start, end) = found[0], found.span()
        before = text.lower[max(0, start - 60) : start]
        if decoded := decode_base64(run):
            if any(_provider_keys(decoded)) or any(_private_keys(decoded)):
                yield book.hit("encoded", start, end)
            continue
        if (
            not is_random(run)
            or is_model_name(run)
            or run.count("-") > 6
            or is_placeholder(run, shaped=True)
        ):
            continue
        if book.part("public_before").search(before) or book.part("public_shape").match(run):
            continue
        if _is_a_shown_hash(start, samples) or book.part("public_after").match(text.lower, end):
            continue
        named = book.part("credential_near").search(before + " " + text.lower[end : end + 40])
        mixed = run != run.lower() and run != run.upper()
        in_address = re.search(r"://\S*$", before) or run.count("/") > 2
        # Commit hashes and digests have other lengths.
        hex_key = len(run) == 32 and book.part("key_before").search(before)
        if not in_address and (hex_key or (mixed and (named or len(run) >= 32))):
            yield book.hit("random", start, end)
