"""Clients of four tiers, with a pair that tells only two of them apart."""

import numpy as np
import pandas as pd

TIERS = ["<b>gold</b>", "bronze", "none", "silver, old"]


def tiers(rows=8000, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)).round(2), columns=["spend", "rest", "noise"])
    frame = frame.assign(
        shop=random.choice(list("pqrs"), rows), plan=random.choice(list("tu"), rows)
    )
    pair = np.where(frame.shop.isin(["p", "q"]) ^ (frame.plan == "t"), 1, -1)
    margins = np.column_stack([1.5 * frame.spend, pair, 1.5 * frame.rest, -pair])
    return frame.assign(y=np.array(TIERS)[(margins + random.gumbel(size=(rows, 4))).argmax(axis=1)])
