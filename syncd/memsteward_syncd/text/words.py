"""A sentence as comparable words: stemmed, with synonyms joined and quantities in one unit."""

import re
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from memsteward_syncd.text.folding import HAN
from memsteward_syncd.text.lexicon import lexicon, stem

WordKind = Literal["plain", "inflected", "name", "quantity", "negation", "function"]


class Word(NamedTuple):
    term: str
    kind: WordKind
    # For a quantity: what it measures ("duration", "clock", ...); empty for a bare number.
    dimension: str = ""
    value: float = 0


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10_000, "亿": 100_000_000}
_NUMERAL = "[零〇一二两三四五六七八九十百千万亿]{1,12}"
_COUNT = rf"(?:\d{{1,4}}|{_NUMERAL})"
_MEASURE = (
    "[个位名次天日周月年秒台条份人元块倍层楼岁页张件项轮遍核路套种批行笔家间期级号]"
    "|分钟|小时|毫秒|星期|美元|季度|副本|字符|公里|工作日"
)
_UNIT = "ms|[sdhkmgx]|[kmgt]i?b|secs?|mins?|hrs?|days?|px"
_TOKEN = re.compile(
    rf"""
    \s*+(?:
    (?P<plain>[a-z]++(?=\ [^\d]|[,!?]|\.?$))
    |(?P<han>(?![上下中早晚傍凌夜清百第零〇一二两三四五六七八九十千万])[{HAN}])
    |(?P<iso>\d{{4}}[-/]\d\d?[-/]\d\d?)(?!\d)
    |(?P<month_day>{_MONTH}\.?\ \d\d?(?:st|nd|rd|th)?)\b(?!:)
    |(?P<day_month>\d\d?(?:st|nd|rd|th)?\ (?:of\ )?{_MONTH})
    |(?P<clock>\d\d?(?::\d\d){{0,2}}\ ?(?:[ap]\.?m\b|o'clock)|\d\d?(?::\d\d){{1,2}}(?![\d点]))
    |(?P<han_clock>(?:(?:[上下中]午|早上|晚上|傍晚|凌晨|夜里|清晨|早|晚)\ ?)?
        (?:{_COUNT}\ ?点(?:半|钟|整|\ ?{_COUNT}\ ?分)?|\d\d?:\d\d))
    |(?P<han_date>{_COUNT}\ ?(?:月份?|[日号](?![机楼线服仓会志节])))
    |(?P<percent>百分之{_COUNT})
    |(?P<han_number>第{_NUMERAL}|{_NUMERAL}(?:个(?!月)|(?={_MEASURE}))|(?<=[是为到成]){_NUMERAL}(?![{HAN}]))
    |(?P<number>(?:(?<![^\s(=])-)?[$€£¥]?v?\d{{1,15}}(?:,\d{{3}}){{0,5}}(?:\.\d{{1,9}})?)(?:st|nd|rd|th)?
        (?=(?:{_UNIT})?(?![a-z\d_]|\.\d))
    |(?P<channel>\#[a-z][a-z\d_-]{{0,60}})
    |(?P<latin>(?:(?<![\w`])[`/])?[^\W{HAN}]++(?:[./:@]{{1,3}}[^\W{HAN}]++|-(?=[a-z]{{0,12}}-?\d)[^\W{HAN}]++)*+
        (?:\+\+|\#|'[a-z]{{1,2}}\b)?)
    |(?P<other>[{HAN}%,;:(])
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_START = Word("", "function")
_CURRENCIES = {"$": "dollars", "€": "euros", "£": "pounds", "¥": "yuan"}
_IRREGULAR_NEGATIONS = {"can't": "can", "cannot": "can", "won't": "will", "shan't": "shall"}


def read_words(sentence: str) -> list[Word]:
    """The words of a folded sentence."""
    words: list[Word] = []
    for token in _TOKEN.finditer(sentence):
        shape = token.lastgroup or ""
        text = token[shape]
        if shape in ("han", "other"):
            words.append(Word(text, "plain"))
        elif shape == "channel":
            words.append(Word(text.lower(), "name"))
        elif shape in ("plain", "latin"):
            words += _latin(text[:200], not words or words[-1].term == ":")
        else:
            words += _quantities(shape, text.lower())
    return _with_units(_with_phrases(words))


def _quantity(dimension: str, value: float) -> Word:
    return Word(f"{value:.15g} {dimension}", "quantity", dimension, value)


@lru_cache(maxsize=20_000)
def _latin(text: str, opens_sentence: bool) -> tuple[Word, ...]:
    if text[0] in "`/":
        return tuple(word._replace(kind="name") for word in _latin(text[1:], False)[:1])
    lower = "golang" if text == "Go" else text.lower()
    if lower.endswith("n't") or lower == "cannot":
        verb = _IRREGULAR_NEGATIONS.get(lower, lower[:-3])
        return Word(stem(verb), "plain"), Word("not", "plain")
    lower, _, clitic = lower.partition("'")
    if re.fullmatch(r"v?\d+(?:\.\d+)+", lower):
        return (Word(lower.lstrip("v"), "quantity"),)
    if "_" in lower and lower.replace("_", "").isalpha():
        if text.isupper():  # An environment variable, which no one writes as words.
            return (Word(lower, "name"),)
        return tuple(Word(stem(part), "plain") for part in lower.split("_") if part)
    if text.isupper() and lower != stem(lower) and stem(lower) in lexicon().classes["functions"]:
        return (Word(lower, "name"),)  # UPS is no form of "up".
    capitalised = not text[1:].islower() if opens_sentence and not clitic else not text.islower()
    is_name = not lower.isalpha() or (capitalised and text != text.lower())
    inflected = lower.endswith(("s", "ed"))
    return (Word(stem(lower), "name" if is_name else "inflected" if inflected else "plain"),)


def _quantities(shape: str, text: str) -> list[Word]:
    if shape == "number":
        sign, text = -1 if text[0] == "-" else 1, text.lstrip("-")
        value = sign * float(text.lstrip("$€£¥v").replace(",", ""))
        if "." in text and text.endswith("0") and value % 1 and text[0] not in _CURRENCIES:
            return [Word(text.lstrip("v"), "quantity", "", value)]  # 3.10 is not 3.1
        return [_quantity(_CURRENCIES.get(text[0], ""), value)]
    numbers = [_integer(digits) for digits in re.findall(rf"\d+|{_NUMERAL}", text)]
    if shape == "iso":
        return list(map(_quantity, ("year", "month", "day"), numbers))
    if shape in ("month_day", "day_month"):
        month = next(place for place, name in enumerate(_MONTHS, 1) if name in text)
        return [_quantity("month", month), _quantity("day", numbers[0])]
    if shape == "han_date":
        return [_quantity("month" if "月" in text else "day", numbers[0])]
    if shape in ("clock", "han_clock"):
        hour, minute = numbers[0], 30 if "半" in text else [*numbers, 0][1]
        if re.search(r"p\.?m|下午|晚", text):
            hour = hour % 12 + 12
        elif re.search(r"a\.?m|凌晨", text):
            hour %= 12
        return [_quantity("clock", hour * 60 + minute)]
    return [_quantity("percent" if shape == "percent" else "", numbers[-1])]


def _integer(numeral: str) -> int:
    if numeral.isdecimal():
        return int(numeral)
    total = section = digits = 0
    for character in numeral:
        if character in _DIGITS:
            digits = digits * 10 + _DIGITS[character]
        elif (power := _POWERS[character]) < 10_000:
            section, digits = section + (digits or 1) * power, 0
        else:
            total, section, digits = total + (section + digits or 1) * power, 0, 0
    return total + section + digits


def _with_phrases(words: list[Word]) -> list[Word]:
    """Join the longest known phrase at each place, and mark function words and negations."""
    known = lexicon()
    terms = tuple([word.term for word in words])
    joined, place = [], 0
    while place < len(words):
        word, length = words[place], 1
        if longest := known.longest.get(word.term):
            # 不过敏 denies 过敏; it does not start with 不过, "however".
            if word.term == "不" and terms[place + 1 : place + 3] in known.phrases:
                longest = 1
            for length in range(min(longest, len(words) - place), 0, -1):
                if term := known.phrases.get(terms[place : place + length]):
                    word = _known_word(term, word.kind)
                    break
        joined.append(word)
        place += length
    return joined


@cache
def _known_word(term: str, kind: WordKind) -> Word:
    known = lexicon()
    if term in known.classes["negations"]:
        return Word(term, "negation")
    if term in known.classes["functions"]:
        return Word(term, "function")
    # `API` and `Project` are ordinary words despite their capitals.
    return Word(term, "plain" if kind == "name" and term in known.common else kind)


def _with_units(words: list[Word]) -> list[Word]:
    """Make `2 hours`, `120 min` and `两个小时` one word, and `daily` the same as `every 24 h`."""
    known = lexicon()
    done: list[Word] = []
    for word in words:
        last = done[-1] if done else _START
        counted = last.kind == "quantity" and not last.dimension and bool(last.value)
        if word.term in known.numerals:
            value = known.numerals[word.term]
            if counted and last.value >= 20 and last.value % 10 == 0 and value < 10:
                value += done.pop().value
            done.append(_quantity("", value))
        elif word.term in known.fixed_quantities:
            done.append(_quantity(*known.fixed_quantities[word.term]))
        elif last.dimension in _CURRENCIES.values() and word.term in known.classes["multiples"]:
            done[-1] = _quantity(last.dimension, last.value * known.units[word.term][1])
        elif last.dimension in _CURRENCIES.values() and word.term == "m":
            done[-1] = _quantity(last.dimension, last.value * 1_000_000)
        elif word.term in known.units:
            _add_unit(done, word, counted)
        elif word.kind == "quantity" and not word.dimension and _is_year(word, last):
            done.append(_quantity("year", word.value))
        elif not (counted and word.term in known.classes["classifiers"]):
            done.append(word)
    return done


def _is_year(number: Word, before: Word) -> bool:
    dated = before.dimension in ("month", "day") or before.term in ("in", "sinc", "until", ",")
    return dated and 1900 <= number.value <= 2100 and number.value % 100 != 0


def _add_unit(done: list[Word], unit: Word, counted: bool) -> None:
    known = lexicon()
    dimension, size = known.units[unit.term]
    before = done[-1].term if done else ""
    if counted:
        count = done.pop().value
    elif dimension == "duration" and before in known.classes["every"]:
        count = 1
    elif dimension == "duration" and before == "a":
        count = 1
        done.pop()
        if any(
            word.kind == "quantity" or word.term == "onc" for word in done[-2:]
        ):  # 100 requests a minute
            dimension = "period"
    else:
        done.append(unit)
        return
    if size == known.units["month"][1] and count % 12 == 0:
        count, size = count / 12, known.units["year"][1]
    if unit.term == "年" and count >= 1900:
        dimension, size = "year", 1
    elif dimension == "duration" and done and done[-1].term in known.classes["every"]:
        done.pop()
        dimension = "period"
    done.append(_quantity("" if dimension == "count" else dimension, count * size))
