"""A warning quotes cells for whoever has the table. The run's files get only their shapes."""

import ast
import re

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


def masked(warning: str) -> str:
    """It quotes its column's name first, and may end in a setting to use.

    >>> masked("'paid' is mostly numbers but also holds 'ann@b.org', '0172 55'.")
    "'paid' is mostly numbers but also holds 'xxx@x.xxx', '9999 99'."
    """
    first = _QUOTED.search(warning)
    if not first:
        return warning
    name = ast.literal_eval(first[0])
    # The name stands bare in a setting, where an apostrophe in it opens no quote.
    parts = re.compile(rf"'?columns\.{re.escape(name)}\..*|({_QUOTED.pattern})", re.DOTALL)
    rest = parts.sub(lambda one: _shape(one[1]) if one[1] else one[0], warning[first.end() :])
    return warning[: first.end()] + rest


def _shape(quoted: str) -> str:
    return repr(re.sub(r"\d", "9", re.sub(r"[^\W\d_]", "x", ast.literal_eval(quoted))))
