import numpy as np

from cellpipe.fields.bands import bands
from cellpipe.fields.field import Field


def test_bands_are_named_by_their_real_values():
    tiny, counts = np.finfo(float).tiny, np.ones((6, 2), int)
    amount = Field("amount", "number", [0.0, tiny, 2.5, 120_000.5], counts=counts)
    assert bands(amount, 8).names == [
        "< 0",
        "0",
        "> 0, < 2.5",
        "≥ 2.5, < 120000",
        "≥ 120000",
        "(missing)",
    ]
    shop = Field("shop", "id", values=[7.0, 3.0, 5.0, 9.0], counts=counts)
    of_code, names = bands(shop, 2)
    assert [names[at] for at in of_code] == ["(missing)", "(other)", "7", "3", "(other)", "(other)"]
