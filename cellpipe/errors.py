"""The one exception that is shown to users without a traceback."""

import difflib
from collections.abc import Iterable


class CellpipeError(Exception):
    """A fault that the user can mend. Its message names the cause and the remedy."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, quoted, for a message."""
    shown = [repr(item[:60] if isinstance(item, str) else item) for item in items]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """' Did you mean ...?' with the nearest known name, or nothing when none is near."""
    folded = {name.casefold(): name for name in known}
    near = difflib.get_close_matches(wrong.casefold(), folded, n=1)
    return f" Did you mean {folded[near[0]]!r}?" if near else ""
