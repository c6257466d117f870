"""Fields with rare values are coded by a salted hash of the cell, so the graph lists no value."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper
from sklearn.utils import murmurhash3_32

from cellpipe import storage
from cellpipe.fields.field import OTHER, Field
from cellpipe.models.derived_graph import MICROSOFT
from cellpipe.models.nodes import ML, Nodes

# A key is one signed hash times the first, plus another, plus the field's place times the second.
_HIGH, _APART = 2**31, 2**40


def add(
    nodes: Nodes, cells: str, fields: Sequence[Field], codes: Sequence[Mapping[Any, int]]
) -> str:
    """One look-up for all of these hidden fields, whose (N, slots) `cells` have one type.

    `codes` has each cell that a field knows: a text, or a number's bytes.
    """
    salt = storage.digest([field.salt for field in fields])
    seeds = int(salt[:7], 16), int(salt[7:14], 16)
    tags = np.arange(len(fields)) * _APART
    keys = np.concatenate([_keys(own, seeds) + tag for own, tag in zip(codes, tags, strict=True)])
    # In the order of the keys, which tells nothing.
    keys, firsts = np.unique(keys, return_index=True)
    values = np.array([code for own in codes for code in own.values()], np.int64)[firsts]
    high, low = (
        nodes.add(
            "Cast",
            nodes.add("MurmurHash3", cells, domain=MICROSOFT, seed=seed, positive=0),
            to=TensorProto.INT64,
        )
        for seed in seeds
    )
    key = nodes.add("Add", nodes.add("Mul", high, nodes.constant(np.array(_HIGH))), low)
    return nodes.add(
        "LabelEncoder",
        nodes.add("Add", key, nodes.constant(tags.repeat([field.slots for field in fields]))),
        domain=ML,
        keys_tensor=numpy_helper.from_array(keys),
        values_tensor=numpy_helper.from_array(values),
        default_tensor=numpy_helper.from_array(np.array([OTHER])),
    )


def _keys(cells: Mapping[Any, int], seeds: tuple[int, int]) -> NDArray[np.int64]:
    high, low = (np.array([murmurhash3_32(one, seed) for one in cells], np.int64) for seed in seeds)
    return high * _HIGH + low
