"""What stands in a published file for a rare value: a salted hash of the value's own type.

A text's has two parts. Its *stem* is the same for every case and spacing of the text, so that
another spelling can still be matched.
"""

import math
import struct
from decimal import Decimal
from hashlib import blake2s
from typing import Any

FEWEST_HOLDERS = 20
"""A value is *rare* if fewer training rows hold it, or fewer clients where rows recur."""

_MARK, _STEM_BYTES, _TAIL_BYTES = "rare:", 7, 3
_STEM_LENGTH = len(_MARK) + 2 * _STEM_BYTES
_LENGTH = _STEM_LENGTH + 2 * _TAIL_BYTES
PATTERN = f"{_MARK}[0-9a-f]{{{_LENGTH - len(_MARK)}}}"
# A number's is far nearer to zero than any id.
_EXPONENT, _LARGEST = -800, 1e-200


def of(value: Any, salt: str) -> Any:
    """Of a text or a number."""
    if isinstance(value, str):
        return stem(value, salt) + _hash(value.encode(errors="replace"), salt)[:_TAIL_BYTES].hex()
    return math.ldexp(int.from_bytes(_hash(struct.pack("<d", value + 0.0), salt)[:8]), _EXPONENT)


def stem(text: str, salt: str) -> str:
    return _MARK + _hash(loosely(text).encode(errors="replace"), salt)[-_STEM_BYTES:].hex()


def stem_in(pseudonym: str) -> str:
    return pseudonym[:_STEM_LENGTH]


def is_one(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) == _LENGTH and value.startswith(_MARK)
    return bool(0 < value < _LARGEST)


def rounded_up(amount: float, size: float) -> float:
    """To the place of the first digit of `size`, so that it is no longer one person's own."""
    if not size:
        return amount
    unit = Decimal(1).scaleb(Decimal(size).adjusted())
    return float(math.ceil(Decimal(str(amount)) / unit) * unit)


def loosely(text: str) -> str:
    """Without case or spaces."""
    return "".join(text.lower().split())


def _hash(content: bytes, salt: str) -> bytes:
    return blake2s(salt.encode() + content).digest()
