"""The words of free text, by rules that an ONNX graph can follow too."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.values.cells import LETTER

_ALONE = r"\p{Han}\p{Hiragana}"
WORD = rf"[{_ALONE}\p{{So}}]|[^{_ALONE}\pZ\pP\pS\pC]+"
"""For RE2, which Arrow and onnxruntime share. A Chinese character or an emoji is a word."""


def split(texts: pa.Array) -> pa.Array:
    """A list for each text, of its `folded` words."""
    # The pattern is slow, so it sees each distinct piece between spaces once.
    pieces = pc.ascii_split_whitespace(texts)
    coded = pieces.values.dictionary_encode()
    words = _by_pattern(coded.dictionary).take(coded.indices)
    return pa.LargeListArray.from_arrays(words.offsets.take(pieces.offsets), words.values)


def _by_pattern(texts: pa.Array) -> pa.Array:
    spaced = pc.replace_substring_regex(texts, rf"(?s)({WORD})|.", r"\1 ")
    pieces = pc.ascii_split_whitespace(spaced)
    is_word = pc.not_equal(pieces.values, "").to_numpy(zero_copy_only=False)
    offsets = np.append(0, is_word.cumsum())[pieces.offsets.to_numpy()]
    return pa.LargeListArray.from_arrays(offsets, folded(pieces.values.filter(is_word)))


def folded(words: pa.Array) -> pa.Array:
    """Word and WORD become word. ONNX has no letter case, so it must be able to list them all."""
    lower = pc.utf8_lower(words)
    is_usual = pc.or_(*(pc.equal(words, form) for form in _capitals(lower)))
    return pc.if_else(is_usual, lower, words)


def spellings(words: Sequence[str]) -> dict[str, str]:
    """Each spelling that is folded to one of the words, with that word."""
    given = pa.array(words, pa.string())
    every = pa.concat_arrays([given, *_capitals(given)])
    known = set(words)
    pairs = zip(every.to_pylist(), folded(every).to_pylist(), strict=True)
    return {spelling: word for spelling, word in pairs if word in known}


def are_several(texts: pa.Array) -> bool:
    """Whether most texts have more than one word. An e-mail address or a key does not count."""
    has_several = pc.match_substring_regex(
        texts, rf"{LETTER}\S*\s+{LETTER}|[\x{{3041}}-\x{{9fff}}]{{4}}"
    )
    return bool(pc.mean(has_several).as_py() > 0.5)


def _capitals(words: pa.Array) -> tuple[pa.Array, pa.Array]:
    return pc.utf8_capitalize(words), pc.utf8_upper(words)
