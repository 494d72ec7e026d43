"""Account, card, identity and phone numbers.

A number with a wrong check digit is still most of somebody's number, so its shape or its label is enough.
"""

import re
from collections.abc import Callable

from rhapsode.text.contacts import PHONE
from rhapsode.text.secrets.rules import Group, Kind, Rule

_BEFORE = r"(?<![\w$€£+])(?<!\d[.,])"
_AFTER = r"(?!\w|[.,]\d)"
_YEAR_OR_ROUND = re.compile(r"1\d{3}(?<!1111)|20\d\d|[1-9]\d00")


def _digits(number: str) -> str:
    return re.sub(r"\D", "", number)


def _has_digits(fewest: int) -> Callable[[str], bool]:
    return lambda number: (
        len(_digits(number)) >= fewest and not re.fullmatch(r"\d{4}-\d\d-\d\d|20\d\d-20\d\d", number)
    )


def _is_iban(number: str) -> bool:
    """Or the start of one."""
    from stdnum import numdb

    (_, country), *_ = numdb.get("iban").info(number[:2].upper())
    return bool(country) and len(_digits(number)) >= 6


def _is_card(number: str) -> bool:
    from stdnum import luhn

    return number[0] in "23456" and bool(luhn.is_valid(_digits(number)))


def _is_piece_of_card(number: str) -> bool:
    return not all(map(_YEAR_OR_ROUND.fullmatch, re.findall(r"\d{4}", number)))


def _is_no_amount_or_book(number: str) -> bool:
    from stdnum import isbn

    return not number.endswith("000") and not isbn.is_valid(number)


def _labelled(kind: Kind, labels: str, fewest: int = 6) -> Rule:
    filler = r"(?:[ :#=.]{1,3}(?:number|num|no|nr|id|is|was|je|me|us|on|at)\b){0,3}[ :#=.]{1,3}"
    number = r"(?P<secret>[A-Z]{0,5}\d(?:[ /-]?\d|(?-i:[A-Z])){3,30}+)"
    return Rule(kind, rf"(?i)\b(?:{labels}){filler}{number}", _has_digits(fewest))


_IDENTITY_SHAPES = (
    r"\d{3}([ -])\d\d\1\d{4}",  # United States
    r"[A-CEGHJ-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]",  # United Kingdom
    r"\d\d[0156]\d[0-3]\d ?/ ?\d{3,4}",  # Czechia and Slovakia
    r"(?:\d\d)?\d\d[01]\d[0-3]\d-\d{4}",  # Sweden
    r"(?:\d{8}|[XYZ]\d{7})-?[A-Z]",  # Spain
    r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]",  # Italy
    r"[12] \d\d \d\d \d\d \d{3} \d{3}(?: \d\d)?",  # France
    r"\d{3}\.\d{3}\.\d{3}-\d\d",  # Brazil
)

_RULES = [
    _labelled(Kind.ACCOUNT, r"account|acct|a/c|iban|routing|sort code|bsb|konto\w*|účet|účtu"),
    _labelled(Kind.CARD, r"card|visa|mastercard|amex|kart[ay]"),
    _labelled(
        Kind.IDENTITY,
        r"ssn|social security|passport|licen[cs]e|insurance|nhs|medicare|tax|identity|id|rodné číslo|rč",
    ),
    _labelled(Kind.PHONE, r"(?:tele)?phone|tel|mobile?|cell|call|text|ring|whatsapp|fax|my number", fewest=7),
    Rule(
        Kind.CARD,
        r"(?i)\b(?:card|visa|mastercard|amex|account) end(?:ing|s)(?: in| with)? (?P<secret>\d{4})\b",
    ),
    Rule(
        Kind.ACCOUNT,
        r"\b(?:[A-Z]{2}\d\d(?:[ -]?[A-Z0-9]{4}){1,7}(?: ?[A-Z0-9]{1,3})?"
        r"|[a-z]{2}\d\d(?: ?[a-z]{4})?(?: ?\d){8,26})\b",
        _is_iban,
    ),
    Rule(Kind.CARD, rf"{_BEFORE}(?:\d{{13,19}}|\d{{4}}(?:[ .-]\d{{4}}){{3}}){_AFTER}", _is_card),
    Rule(Kind.CARD, rf"{_BEFORE}3\d{{3}}[ -]\d{{6}}[ -]\d{{4,5}}{_AFTER}"),
    Rule(Kind.IDENTITY, rf"{_BEFORE}(?:{'|'.join(_IDENTITY_SHAPES)}){_AFTER}"),
    Rule(Kind.ACCOUNT, rf"{_BEFORE}(?:\d{{1,6}}-)?\d{{6,10}}/\d{{4}}{_AFTER}"),  # Czechia
    Rule(Kind.PHONE, PHONE),
    Rule(Kind.CARD, rf"{_BEFORE}\d{{4}}(?:(?:[ -]\d{{4}}){{2,7}}| \d{{4}}){_AFTER}", _is_piece_of_card),
    Rule(Kind.ACCOUNT, rf"{_BEFORE}\d{{12,34}}{_AFTER}", _is_no_amount_or_book),
]

# Six digits close together, or the last four of a card. A year alone is no hint.
_HINT = re.compile(r"[0-9](?:(?:[ a-z()./-]{0,7}[0-9]){5}|[0-9]{3}(?<=(?:ing| in|ith|nds) ....))")
GROUPS = [Group(_RULES, hint=_HINT)]
