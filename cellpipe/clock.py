"""When the work in hand must end, under a time limit. Loops ask, and stop with what they have."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_end = ContextVar("end", default=math.inf)


@contextmanager
def within(seconds: float) -> Iterator[None]:
    token = _end.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _end.reset(token)


def left() -> float:
    """In seconds. Without a limit, it is infinite."""
    return _end.get() - time.monotonic()


def is_late() -> bool:
    return left() <= 0
