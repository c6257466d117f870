"""The units that a number may carry, and the factors between those of one measure."""

import re
from decimal import Decimal

PERCENT = "%"
MULTIPLES = frozenset("k m mm mn b bn thousand million billion lakh crore 万".split())  # noqa: SIM905
"""Units that may be a factor, so that a number with one cannot stand for a number without."""

SIGN = "[$£¥¢\u20a0-\u20cf]"
CURRENCY = (
    rf"(?i:[a-z]{{0,3}}{SIGN}|AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR"
    r"|ILS|INR|JPY|KES|KRW|MXN|MYR|NGN|NOK|NZD|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH"
    r"|USD|VND|ZAR)|(?:Rs|Rp|kr|Fr)\.?|zł|Kč"
)
_MEASURES = [
    {"mg": "0.001", "g gram": "1", "kg kilogram": "1000", "oz": "28.349523125", "lb": "453.59237"},
    {"mm": "0.001", "cm": "0.01", "m": "1", "km": "1000", "ft": "0.3048", "mi mile": "1609.344"},
    {"ml": "1", "cl": "10", "l litre liter": "1000"},
    {"ms": "0.001", "s sec second": "1", "min minute": "60", "h hr hour": "3600", "day": "86400"}
    | {"week": "604800"},
    {"mo month": "1", "yr year": "12"},
    {"$ usd us$": "1"},
    {"€ eur euro": "1"},
    {"£ gbp": "1"},
]
_SIZES = {
    unit: (measure, Decimal(size))
    for measure, sizes in enumerate(_MEASURES)
    for spellings, size in sizes.items()
    for unit in spellings.split()
}


def named(written: str) -> str:
    """In lower case and the singular."""
    return re.sub("([a-z][a-z])s$", r"\1", written.strip(". ").lower())


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(CURRENCY, unit))


def is_measure(unit: str) -> bool:
    return unit in _SIZES


def factor(unit: str, wanted: str) -> Decimal | None:
    """How many of `wanted` one `unit` is. None if they measure different things."""
    (measure, size), (other, per) = (_SIZES.get(one, (one, Decimal(1))) for one in (unit, wanted))
    return size / per if measure == other else None
