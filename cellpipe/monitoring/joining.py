"""Giving scored rows the labels that came later, by their keys."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.settings import InputSettings
from cellpipe.sources.arrow_types import EXACT_INTEGERS
from cellpipe.values import cells, hashing
from cellpipe.values.cells import Numbers
from cellpipe.values.hashing import Hashes

NO_KEY = 0
# Such as 007 and 12e3, which are not the keys 7 and 12000.
_CODE = r"^0\d+$|\d[eE]"


def key_hashes(rows: Mapping[str, pa.Array], keys: Sequence[str], options: InputSettings) -> Hashes:
    """By meaning, so that CSV joins Parquet. A row that lacks a part of its key has `NO_KEY`."""
    hashes, missing = zip(*(_of_column(key, rows[key], options) for key in keys), strict=True)
    total = np.zeros(len(hashes[0]), np.uint64)
    for part in hashes:
        total = hashing.mix(total + part)
    return np.where(np.any(missing, axis=0), np.uint64(NO_KEY), total)


def join(scored: Hashes, keys: Hashes, labels: Numbers) -> tuple[Numbers, Counter[str]]:
    """(each scored row's label or NaN, what was amiss). Labels that disagree cancel each other."""
    has_label = ~np.isnan(labels)
    order = np.lexsort((labels[has_label], keys[has_label]))
    keys, labels = keys[has_label][order], labels[has_label][order]
    distinct, firsts, copies = np.unique(keys, return_index=True, return_counts=True)
    is_keyed = distinct != NO_KEY
    agrees = labels[firsts] == labels[firsts + copies - 1]
    places = np.searchsorted(distinct, scored)
    is_matched = (np.append(distinct, np.uint64(NO_KEY))[places] == scored) & (scored != NO_KEY)
    is_used = np.bincount(places[is_matched], minlength=len(distinct)) > 0
    keyed = np.sort(scored[scored != NO_KEY])
    counts = Counter(
        labels=len(labels),
        unmatched_labels=int(copies[~is_used].sum()),
        duplicate_labels=int((copies[is_keyed] - 1).sum()),
        conflicting_keys=int((is_keyed & ~agrees).sum()),
        unmatched_rows=int((~is_matched).sum()),
        duplicate_rows=int((keyed[1:] == keyed[:-1]).sum()),
    )
    settled = np.append(np.where(agrees, labels[firsts], np.nan), np.nan)
    return np.where(is_matched, settled[places], np.nan), counts


def _of_column(name: str, array: pa.Array, options: InputSettings) -> tuple[Hashes, cells.Mask]:
    """The split's hash of a text has 32 bits, which would mix up thousands of ten million keys."""
    from pandas.util import hash_array

    array = cells.plain(name, array)
    if pa.types.is_floating(array.type):
        numbers = cells.numbers(name, array, options)
        return hashing.of_numbers(numbers), np.isnan(numbers)
    values, index = cells.texts(name, array, options)
    numbers, _ = cells.parse(values, options)
    is_code = pc.match_substring_regex(values, _CODE).to_numpy(zero_copy_only=False)
    is_text = is_code | ~(np.abs(numbers) < EXACT_INTEGERS)
    hashes, texts = hashing.of_numbers(numbers), values.filter(is_text)
    hashes[is_text] = hash_array(texts.to_numpy(zero_copy_only=False), categorize=False)
    return hashes[index], pc.equal(values, "").to_numpy(zero_copy_only=False)[index]
