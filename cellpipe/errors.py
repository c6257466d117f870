"""The one kind of exception that is shown to users without a traceback."""

import difflib
import re
from collections.abc import Iterable

# A password may hold a slash, as AWS keys do, but "host:5000/" starts none.
_USER = re.compile(r"(?<=://)([^/\s:]*:(?!\d+/)\S*|[^/\s]*)@")
_SECRET_PARAMETER = re.compile(
    r"([?&][\w.-]*(?:password|pwd|secret|token|key|signature|credential)[\w.-]*=)[^&\s]+", re.I
)
QUERY = re.compile(r"#(?=[\s(]*(select|with|values|table)[\s*(]|\s*(--|/\*))", re.I)
"""Where a query begins in DATA."""
_LIKE_A_PASSWORD = re.compile(
    r"""^(?!models:/|/[^/])\s*(
        [\w+.:;='"-]*[/\\]+[^/\\:\[]*:.*@   # any scheme, however mistyped, and user:password@
        | [\w.%@+-]+:(?!//|\s).*@           # no scheme
        | [\w.%@+-]+:\s.*@[\w.-]+(:\d+)?/   # the same, where it might have been YAML
        | [\w+.:-]+//[\w.-]*:(?!\d*([/?\#,]|$))   # a port that is none, as if @host were lost
        | .*\b(ssl|pg)?(pas+w\w*|pwd)\s*=
    )""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_shown_as: dict[str, str] = {}


class CellpipeError(Exception):
    """A fault that the user can mend. Its message names the cause and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class TooFewRowsError(CellpipeError):
    """The validation rows are too few to calibrate on."""


class NoRoomError(CellpipeError, OSError):
    """A disk or a quota is full. It is an OSError too, as Python's own error for that is."""


def may_hold_password(address: str) -> bool:
    """It errs towards yes, since no parser can say what a mistyped address was meant to be."""
    return bool(_LIKE_A_PASSWORD.match(QUERY.split(address)[0]))


def conceal(typed: str, shown: str) -> None:
    """Have `redact` know a URI whose password is too odd for any pattern to find in a text."""
    _shown_as[typed] = shown


def redact(text: str) -> str:
    """The text without the credentials that a URI in it may hold."""
    for typed in sorted(_shown_as, key=len, reverse=True):
        text = text.replace(typed, _shown_as[typed])
    return _SECRET_PARAMETER.sub(r"\1...", _USER.sub("", text))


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
