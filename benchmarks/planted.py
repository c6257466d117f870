"""Synthetic tables whose true pairs are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

WEIGHTS = np.linspace(0.3, 0.8, 5)


@dataclass(frozen=True)
class Planted:
    frame: pd.DataFrame
    """The fields, and the label y."""
    logit: np.ndarray
    pairs: set[frozenset[str]]


def planted(rows: int, fields: int, seed: int, weights: np.ndarray = WEIGHTS) -> Planted:
    """Five main effects and five products, three of them between fields with no main effect.

    Every second field is a number. The others are categories of 5 to 50 levels, each level with
    a value of its own.
    """
    random = np.random.default_rng(seed)
    columns, values = {}, {}
    for at in range(fields):
        name = f"f{at}"
        if at % 2:
            levels = random.normal(size=random.integers(5, 51))
            codes = random.integers(len(levels), size=rows)
            columns[name] = np.char.add("v", codes.astype(str))
            values[name] = (levels[codes] - levels.mean()) / levels.std()
        else:
            columns[name] = values[name] = random.normal(size=rows).round(3)
    names = random.permutation(list(columns)).tolist()
    pairs = [(names[a], names[b]) for a, b in ((0, 1), (2, 5), (6, 7), (8, 9), (10, 11))]
    logit = -1 + sum(random.uniform(0.3, 0.8) * values[name] for name in names[:5])
    for (left, right), weight in zip(pairs, random.permutation(weights), strict=False):
        logit += weight * values[left] * values[right]
    frame = pd.DataFrame(columns).assign(y=(random.logistic(logit) > 0).astype(int))
    return Planted(frame, logit, set(map(frozenset, pairs[: len(weights)])))


def hidden_pairs(rows: int, fields: int, seed: int, levels: int = 0, bias: float = -3) -> Planted:
    """Ten main effects, and three products of fields that have no effect alone.

    With `levels`, the paired fields and every fourth other one are categories of that many values.
    """
    random = np.random.default_rng(seed)
    names = [f"f{at}" for at in random.permutation(fields)]
    columns, values = {}, []
    for at, name in enumerate(names):
        if levels and (at < 6 or at % 4 == 0):
            codes, value = random.integers(levels, size=rows), random.normal(size=levels)
            columns[name] = pd.Categorical.from_codes(codes, [f"v{n}" for n in range(levels)])
            values.append(((value - value.mean()) / value.std())[codes])
        else:
            columns[name] = random.standard_normal(rows).round(3)
            values.append(columns[name])
    logit = bias + sum(random.uniform(0.2, 0.5) * value for value in values[6:16])
    for at, weight in ((0, 0.3), (2, 0.45), (4, 0.6)):
        logit += weight * values[at] * values[at + 1]
    columns = dict(sorted(columns.items()), y=(random.logistic(logit) > 0).astype(int))
    return Planted(
        pd.DataFrame(columns), logit, {frozenset(names[at : at + 2]) for at in (0, 2, 4)}
    )


def poly2(rows: int, seed: int, switched: bool) -> Planted:
    """Section V-E of the paper: six fields, 4481 categories, two sums and two products.

    The paper draws its fields from Criteo. Here a field's levels follow Zipf's law.
    """
    random = np.random.default_rng(seed)
    sizes = [64, 112, 305, 583, 1460, 1957]
    codes = [random.choice(n, rows, p=(p := 1 / np.arange(1, n + 1)) / p.sum()) for n in sizes]
    values = [random.normal(size=n)[code] for n, code in zip(sizes, codes, strict=True)]
    values = [(value - value.mean()) / value.std() for value in values]
    sums, products = [(0, 2), (1, 3)], [(2, 4), (4, 5)]
    if switched:
        sums, products = products, sums
    score = sum(values[i] + values[j] for i, j in sums)
    score += sum(values[i] * values[j] for i, j in products)
    frame = pd.DataFrame({f"f{i}": np.char.add("v", c.astype(str)) for i, c in enumerate(codes)})
    frame["y"] = (score + 0.05 * random.normal(size=rows) >= np.median(score)).astype(int)
    return Planted(frame, score, {frozenset([f"f{i}", f"f{j}"]) for i, j in products})


def recurring_ids(rows: int, ids: int, seed: int) -> pd.DataFrame:
    """Each `user` has an effect of its own, `amount` a weak one, and the id `noise` none."""
    random = np.random.default_rng(seed)
    user, noise = random.integers(ids, size=(2, rows))
    amount = random.normal(size=rows).round(4)
    logit = np.random.default_rng(0).normal(0, 1.5, ids)[user] + 0.1 * amount - 1
    frame = pd.DataFrame({"user": user, "noise": noise, "amount": amount})
    frame = frame.assign(user="u" + frame.user.astype(str), noise="n" + frame.noise.astype(str))
    return frame.assign(y=(random.logistic(logit) > 0).astype(int))


def with_ratios(rows: int, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """(a table whose label follows two ratios of amounts that vary far more, the true logits)."""
    random = np.random.default_rng(seed)
    income, limit = random.lognormal(10, 1.2, rows), random.lognormal(8, 1.2, rows)
    burden, used = random.lognormal(-1.2, 0.5, rows), random.beta(2, 3, rows)
    frame = pd.DataFrame({"income": income, "debt": income * burden, "limit": limit})
    frame = frame.assign(balance=limit * used, age=random.integers(18, 80, rows)).round(2)
    frame[["visits", "distance"]] = random.lognormal(size=(rows, 2))
    logits = 1.5 * np.tanh(5 * (burden - 0.35)) + 4 * used**2 - 2
    return frame.assign(y=(random.logistic(logits) > 0) * 1), logits
