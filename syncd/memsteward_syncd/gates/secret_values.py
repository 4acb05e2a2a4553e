"""Whether what stands in a secret's place is one, or a placeholder, code or an ordinary word."""

import re
from itertools import pairwise

from memsteward_syncd.gates.rules import rule_book
from memsteward_syncd.text.lexicon import lexicon, stem

_TEMPLATE = re.compile(
    r"^(?:[<\[{(]|\$[{(]|#\{|%[({]|\$[A-Z_]+\d?(?:$|[\"'])|\$[a-z_]+$|%\w+%$|%s$|[:@][a-z_]+$)"
)
_MASK = re.compile(r"\$\{\w+\}|\*{3}|\.{3}|…|•|x{4}|X{4}|_{4}|#{4}|0{12}")
# It names the variable that holds the secret, or is Markdown or HTML.
_REFERS = re.compile(
    r"(?<![A-Za-z\d])[A-Z][A-Z\d]{0,20}_(?:KEY|TOKEN|SECRET|PASSWORD|URL|ID)(?![A-Za-z\d])"
    r"|\b(?i:env)\.[A-Z]+_|^[A-Z]{3,9}&\w+=|\]\((?:[#/h]|\.+/|[\w-]+\.md)|^\w+=[\"']|^[A-Z]+(?:_[A-Z]+)+=|^#[a-z][a-z\d-]{11,}$|^\w+\?\.[A-Za-z]+$"
)
# From the manuals of AWS and of JSON Web Tokens, whose `sub` is 1234567890.
_DOCUMENTED = re.compile(r"EXAMPLE(?:KEY)?$|\.eyJzdWIiOiIxMjM0NTY3ODkw")
_CODE = re.compile(
    r":?[A-Za-z_][\w.:]*(?:\(|\[[\"':a-z])"  # a call or a look-up
    r"|\.?[A-Za-z_]+(?:(?:\.|::|->)[A-Za-z_]+\d?)+!?$"  # an attribute, a host or a file
    r"|[A-Z][A-Z0-9]*(?:_[A-Z][A-Z0-9]{0,14})+$"  # an environment variable
    r"|[a-z]+://|[au]rn:|vault:|(?:~|\.{0,2})/[\w.-]+(?:[/#]|$)|[a-z][a-z_.-]*(?:/[a-z0-9_.-]+)+$|--?[a-z][a-z0-9-]*$|![A-Za-z_]+$"
    r"|[\w.+-]+@[\w-]+\.[a-z]{2,}$"
)
_MEASURE = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d?:\d\d|v?\d+(?:\.\d+)+$|\d{1,4}(?:-\d{1,3})?\+?(?:-?[a-z]{1,10}|%)$"
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# Three or more characters in the order of the alphabet or of counting.
_COUNTING = re.compile(
    "|".join(
        row[start:end]
        for row in ("abcdefghijklmnopqrstuvwxyz", "01234567890")
        for start in range(len(row))
        for end in range(len(row), start + 2, -1)
    )
)
_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def is_placeholder(value: str, *, shaped: bool = False) -> bool:
    """`shaped`: the value has a key's shape, so only a plain stand-in counts."""
    lists = rule_book("secrets").lists
    parts = re.split(r"[-_. ]", value.lower())
    if shaped:
        masked = re.search(r"[xX]{8}|(?<![A-Za-z0-9])0{16}", value) or _DOCUMENTED.search(value)
        return bool(masked) or is_spelt_out(value) or not lists["stand_in_words"].isdisjoint(parts)
    if (
        _TEMPLATE.match(value)
        or _MASK.search(value)
        or _REFERS.search(value)
        or _DOCUMENTED.search(value)
        or (len(set(value)) == 1 and not value.isdigit())
    ):
        return True
    words = {part.lower() for part in _PARTS.findall(value)}
    if words <= lists["name_words"]:
        return True
    return not lists["stand_in_words"].isdisjoint(parts if re.search(r"\d", value) else words)


def is_spelt_out(key: str) -> bool:
    """`provider-key`, `sk-tracing-123` or `abc123def456`: a person made it up, no generator did."""
    *_, last = pieces = re.split(r"[-_.:]", key.lower())
    rest = _COUNTING.sub("", last)
    if len(rest) <= min(len(last) // 4, 6) and all(len(it) < 12 for it in pieces[:-1]):
        return len(pieces) < 4 or not is_random(key)
    wordy = all(re.fullmatch(r"[a-z]{0,14}\d?", _COUNTING.sub("", piece)) for piece in pieces)
    return (
        wordy and key.islower() and not rule_book("secrets").lists["key_words"].isdisjoint(pieces)
    )


def is_wording(value: str) -> bool:
    """A few plain words, or an expression such as `$user->password`. Either could be a weak
    password, so this excuses only what a page shows in a block."""
    words = _COUNTING.sub("", value).strip("!")
    if re.fullmatch(r"[a-z]{0,14}(?:[-_,: ][a-z]{1,10}\d?){0,2}", words):
        return True
    is_code = re.search(r"->|::|^\$[a-z]|[a-z][.|(/][A-Za-z]", value)
    return (
        bool(is_code)
        and not re.search(r"[!@%^&*+]|\d\d|\d[A-Za-z]", value)
        and not is_random(value)
    )


def is_random(value: str) -> bool:
    """Random strings switch between digits, capitals and small letters far more than names do."""
    parts = _PARTS.findall(value)
    letters = sum(map(len, parts))
    if not letters or _UUID.search(value):
        return False
    in_words = sum(len(part) for part in parts if len(part) > 3 and re.search("[aeiouy]", part))
    switches = sum(a.isdigit() != b.isdigit() for a, b in pairwise(parts))
    return letters / len(parts) < 3.2 and in_words < letters / 2 and (switches > 1 or letters > 30)


def is_model_name(value: str) -> bool:
    """Such as `Qwen3-235B-A22B` or `gpt-3.5-turbo-16k`. A licence key has groups of one length."""
    sizes = [len(piece) for piece in re.split(r"[-_./]", value)]
    worded = re.search(r"(?<![A-Za-z0-9])[A-Z]?[a-z]{3,}\d?[-/]", value)
    return len(sizes) > 2 and max(sizes) <= 10 and len(set(sizes[1:])) > 1 and bool(worded)


def is_name(value: str) -> bool:
    """Such as `Pbkdf2Sha256Hasher`, `LoginForm2024Test` or `package@18`."""
    if re.fullmatch(r"[a-z-]+@\d{1,2}|\w+#\d+", value):
        return True
    words = [part for part in _PARTS.findall(value) if part.isalpha() and len(part) > 2]
    return len(words) > 2 and not re.search(r"[!#$%^&*@]", value)


def is_value(
    value: str, check: str, *, quoted: bool = False, before: str = "", after: str = ""
) -> bool:
    """`check` says how strongly the context promises a secret; see `data/secrets.toml`."""
    book = rule_book("secrets")
    if check == "certain":
        return bool(value) and not is_placeholder(value)
    if len(value) < 4 or is_placeholder(value) or value.lower() in book.lists["terms"]:
        return False
    if re.fullmatch(r"\w+-(?:[a-z]+ed|only|style|like|compatible|safe)", value):
        return False  # base64-encoded
    if check == "nearby" and re.fullmatch(r"[A-Za-z]+ed!", value):
        return False  # Password required!
    if check == "pin":
        return not book.part("counted").match(after)
    if _CODE.match(value) and not is_random(value):
        return False
    if check in ("key", "weak_key"):
        return _is_key(value, check == "key", quoted, before)
    if _MEASURE.match(value) and not re.fullmatch(r"\d+[a-z]{6,}|\d{3,}[a-z]{3}", value):
        return False
    if _is_password_like(value) and not book.part("counted").match(after):
        return True
    if check == "nearby" and not quoted:
        return False
    return quoted or _is_chosen_word(value, check == "assigned", after)


def _is_key(value: str, named: bool, quoted: bool, before: str) -> bool:
    """A value called a token or a key. Parsers, caches and tables have those too."""
    book = rule_book("secrets")
    if " " in value or book.part("harmless_key").search(before.lower()) or _MEASURE.match(value):
        return False
    if is_spelt_out(value) or (not named and (is_model_name(value) or value.isdigit())):
        return False
    if len(value) >= 16 and (is_random(value) or re.fullmatch("[0-9a-fA-F]+", value)):
        return True
    if not named:
        mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
        return len(value) >= 12 and bool(mixed) and (value.isalnum() or is_random(value))
    return (
        (len(value) >= 6 and _is_password_like(value))
        or (len(value) >= 12 and quoted)
        or (len(value) >= 20 and value.isalpha() and not (is_name(value) and not value.islower()))
    )


def _is_password_like(value: str) -> bool:
    if value.isdigit():
        return True
    has_letter = re.search("[A-Za-z]", value) is not None
    return has_letter and re.search(r"[\d!@#$%^&*+=?~]", value.rstrip("?")) is not None


def _is_chosen_word(value: str, assigned: bool, after: str) -> bool:
    """`swordfish` in "the password is swordfish", but not `rotated` or `case-sensitive`."""
    book = rule_book("secrets")
    words = [part.lower() for part in _PARTS.findall(value)]
    if not words or not value.isascii():
        return False
    ends_clause = book.part("clause_end").match(after) is not None
    if len(words) >= 3 and not book.lists["descriptions"].issuperset((words[0], words[-1])):
        return lexicon().classes["functions"].isdisjoint(words[1:-1]) or assigned
    if not ends_clause:
        more = book.part("more_words").match(after)
        return more is not None and _is_passphrase(words + more[0].split())
    return not _describes(words[0]) and not _describes(words[-1])


def _is_passphrase(words: list[str]) -> bool:
    """Four words or more, with none of those that hold a sentence together."""
    known, book = lexicon(), rule_book("secrets")
    glue = known.classes["functions"] | known.classes["negations"] | book.lists["prepositions"]
    terms = {known.phrases.get((stem(word),), word) for word in words} | set(words)
    return len(words) >= 4 and glue.isdisjoint(terms) and not words[0].endswith(("ed", "ing", "ly"))


def _describes(word: str) -> bool:
    book = rule_book("secrets")
    return (
        word in book.lists["descriptions"]
        or word in book.lists["terms"]
        or stem(word) in lexicon().classes["functions"]
        or lexicon().alternatives.get(stem(word), {"colour"}) != {"colour"}
        or re.search(r"..(?:ed|ing|[^f]ly|[ai]ble|ive|ory|less|ous|ful|al|ic|ent|ant)$", word)
        is not None
    )
