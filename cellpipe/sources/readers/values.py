"""A typed cell as the text that a clean CSV file would hold. It needs only the standard library."""

import re
from datetime import datetime, timedelta
from json import dumps

AS_IF_GROUPED = re.compile(r"^-?[1-9]\d{0,2}\.\d{3}$")
"""A zero after such a number shows that its mark stands before decimals, and not thousands."""


def as_text(value: object, decimal: str = ".") -> str:
    match value:
        case str():
            return value.strip()
        case bool():
            return "true" if value else "false"
        case float() if value != value:
            return ""
        case float():
            return AS_IF_GROUPED.sub(r"\g<0>0", repr(value).removesuffix(".0")).replace(
                ".", decimal
            )
        case datetime():
            return value.isoformat(" ")
        case timedelta():
            return f"{value.days} days {(datetime.min + value % timedelta(1)).time()}"
        case bytes():
            return value.hex()
        case list() | dict():
            return dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)
