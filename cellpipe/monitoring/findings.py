"""What one test of one group says."""

from typing import NamedTuple


class Finding(NamedTuple):
    kind: str
    fields: tuple[str, ...]
    """Those at fault: none, one, or a pair."""
    p: float
    matters: bool
    """Whether it is large enough to act on, if it is real."""
    message: str


def percent(share: float) -> str:
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"
