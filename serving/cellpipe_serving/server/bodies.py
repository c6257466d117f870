"""A request's JSON, read in bounded time and memory, and the keys in it that mean nothing."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from fastapi import HTTPException
from pydantic import BaseModel
from pydantic_core import from_json

from cellpipe.errors import listing
from cellpipe_serving.server.admission import Limits

MOST_KEYS = 2**15
_KEYS_NAMED = 8
_NO_PART_OF_THE_OUTLINE = bytes(set(range(256)) - set(b'"[{}:,'))


def parsed(text: bytes, limits: Limits) -> dict[str, Any]:
    if len(text) > MOST_KEYS:  # No shorter text can pass a limit.
        _check_size(_outline(text), limits)
    try:
        content = from_json(text)
    except ValueError as error:
        raise HTTPException(400, f"In the body: Invalid JSON: {error}.") from None
    if not isinstance(content, dict):
        raise HTTPException(400, "In the body: Input should be an object.")
    return content


def unknown_keys(objects: Iterable[tuple[dict[str, Any], type[BaseModel]]]) -> str:
    """A warning that names the first few keys which their object's model lacks, or nothing."""
    keys: dict[str, None] = {}
    for content, model in objects:
        known = model.model_fields
        keys |= dict.fromkeys(islice((key for key in content if key not in known), _KEYS_NAMED + 1))
        if len(keys) > _KEYS_NAMED:
            return f"Unknown keys were ignored: {listing(islice(keys, _KEYS_NAMED))} and more."
    return f"Unknown keys were ignored: {listing(keys)}." if keys else ""


def _check_size(outline: bytes, limits: Limits) -> None:
    """The two bytes [] become some 80 in Python, and one huge object is slow to build."""
    lists, objects, commas = (outline.count(mark) for mark in b"[{,")
    limits.check_pieces(lists, "lists")
    limits.check_pieces(objects, "objects", 2**17 + limits.rows)
    # Each of these marks stands before a value.
    limits.check_pieces(lists + objects + commas, "values", 3 * 2**20)
    if (keys := _most_keys(outline)) > MOST_KEYS:
        raise HTTPException(413, f"An object has {keys:,} keys; the limit is {MOST_KEYS:,}.")


def _outline(text: bytes) -> bytes:
    """The JSON's opening brackets, braces, colons and commas, without those inside its strings."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    marks = np.frombuffer(text.translate(None, _NO_PART_OF_THE_OUTLINE), np.uint8)
    is_quote = marks == ord('"')
    return marks[~(is_quote | np.logical_xor.accumulate(is_quote))].tobytes()


def _most_keys(outline: bytes) -> int:
    """In any one object."""
    marks = np.frombuffer(outline.translate(None, b"[,"), np.uint8)
    opens, closes = marks == ord("{"), marks == ord("}")
    # A byte is enough: the parser stops at a depth of 200.
    depths = opens.cumsum(dtype=np.uint8) - closes.cumsum(dtype=np.uint8)
    # Sorted by depth, each object's { is followed by its own colons, and then by the next {.
    starts = np.flatnonzero(opens[~closes][depths[~closes].argsort(kind="stable")])
    return int(np.diff(starts, append=np.count_nonzero(~closes)).max(initial=1)) - 1
