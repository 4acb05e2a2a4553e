"""The personal_data gate: e-mail addresses, and numbers that belong to one person."""

import re
from collections.abc import Iterator

from memsteward_syncd.gates.rules import Hit, rule_book
from memsteward_syncd.gates.samples import Samples
from memsteward_syncd.text.folding import Folded

_EMAIL = re.compile(
    r"(?<![\w.+%@-])(?P<user>[\w.+%-]{1,64}+)(?:@| ?[\[(]at[\])] ?)"
    r"(?P<domain>(?:[a-z0-9-]{1,63}+(?:\.| ?[\[(]dot[\])] ?)){1,6}[a-z]{2,24}+)(?![\w-]|:[\w/~])",
    re.ASCII,
)
_CARD = re.compile(
    r"(?<![\w./-])[2-6]\d{3}(?P<gap>[ -]?)(?:\d{4}(?P=gap)\d{4}(?P=gap)\d{4}(?:(?P=gap)\d{3})?"
    r"|\d{6}(?P=gap)\d{4,5})(?![\w]|[.-]\d)",
    re.ASCII,
)
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b", re.ASCII)
_SEVERAL_DIGITS = re.compile(r"\d(?:[ .()-]{0,2}\d){5}")


def find_personal_data(text: Folded) -> Iterator[Hit]:
    book, samples = rule_book("personal_data"), Samples(text.lower)
    if "@" in text.lower or "at]" in text.lower or "at)" in text.lower:
        for found in _EMAIL.finditer(text.lower):
            if _reaches_a_person(found, samples):
                yield book.hit("email", *found.span())
    if _SEVERAL_DIGITS.search(text.lower):
        for hit in _numbers(text, samples):
            made_up = book.part("stock_number").search(text.lower[hit.start : hit.end])
            shown = samples.in_program_of_a_page(hit.start)
            if not (shown or (made_up and samples.in_code(hit.start))):
                yield hit


def _numbers(text: Folded, samples: Samples) -> Iterator[Hit]:
    book = rule_book("personal_data")
    for found in _CARD.finditer(text.lower):
        if _passes_luhn(found[0]):
            yield book.hit("card", *found.span())
    for found in _IBAN.finditer(text.text):
        compact = found[0].replace(" ", "")
        if int("".join(str(int(symbol, 36)) for symbol in compact[4:] + compact[:4])) % 97 == 1:
            yield book.hit("bank_account", *found.span())
    for name in ("national_id", "phone"):
        for found in book.part(name).finditer(text.lower):
            # In a page's code, a bare number is some id.
            if not (found[0].isdigit() and samples.in_block_of_a_page(found.start())):
                yield book.hit(name, *found.span())
    for rule, found in book.matches(text.lower):
        yield book.hit(rule.name, *found.span("value"))


def _reaches_a_person(address: re.Match[str], samples: Samples) -> bool:
    book = rule_book("personal_data")
    before = address.string[max(0, address.start() - 60) : address.start()]
    invented = book.part("stock_user").match(address[0]) or book.part("stock_domain").search(
        address[0]
    )
    # As in `release-bot@` and `security+subscribe@`.
    mailbox = re.sub(r"^u003c|\+.*", "", address["user"])
    return not (
        not book.lists["machine_users"].isdisjoint((mailbox, re.split(r"[-_.]", mailbox)[-1]))
        or not address["user"][-1].isalnum()
        or (invented and samples.in_code(address.start()))
        or samples.in_program_of_a_page(address.start())
        or book.part("reserved_domain").search(address["domain"])
        or book.part("login_before").search(before)
    )


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
