"""Training the two kinds of trees in a blend. They are unlike on purpose, as such blend best.

`trees` split on categories themselves, and on each category's history. `cross_trees` split at
random places, on the history of categories and of crosses, and never on a category itself.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from lightgbm import Booster

from cellpipe import clock
from cellpipe.evaluation.losses import row_losses
from cellpipe.fields.bins import special_codes
from cellpipe.fields.field import MISSING, Field
from cellpipe.fields.rates import RateTable
from cellpipe.labels.objective import Objective
from cellpipe.labels.weights import Weights, effective_rows, mean, spread
from cellpipe.models import trees
from cellpipe.models.features import Features
from cellpipe.models.trees import Trees
from cellpipe.preparation import counting
from cellpipe.preparation.engine import LocalEngine
from cellpipe.preparation.rows import Rows, Side
from cellpipe.progress import track
from cellpipe.settings import Settings
from cellpipe.training import boosting
from cellpipe.training.histories import EarlierRows, History, OtherFolds

MOST_CELLS = 150_000_000
VALID_ROWS, PROBE_ROWS = 200_000, 50_000
# Below this many rows, the folds' noise is worth averaging out.
SHORT, DRAWS = 100_000, 3
# More fields must lower the validation loss by this many standard errors.
WIDER_Z = 1.28
# Of what the further fields give the quick trees, the ones that are taken give this share.
WIDER_SHARE = 0.95

# Up to so many of them are also tried one by one, on so many rows.
SHUFFLED_FIELDS, SHUFFLED_ROWS = 16, 20_000


class Probe(NamedTuple):
    """Quick trees, and the validation rows."""

    trees: Trees
    rows: Rows
    objective: Objective

    def losses(self, shuffled: str = "", most: int | None = None) -> np.ndarray:
        """Of each row. One field may have other rows' values."""
        codes, labels, *_ = self.rows.take(slice(most))
        is_moved = [field.name == shuffled for field in self.trees.fields]
        margins = self.trees.margins(np.where(is_moved, codes[::-1], codes))
        return row_losses(margins, labels.astype(np.float64), self.objective)


@dataclass(frozen=True)
class Recipe:
    has_categories: bool
    has_crosses: bool
    parameters: dict[str, Any]
    for_many_classes: dict[str, Any]
    """What differs then. A class is often a band or a patch, which takes more splits to mark."""


RECIPES = {
    "trees": Recipe(
        has_categories=True,
        has_crosses=False,
        parameters={"num_leaves": 15, "feature_fraction": 0.4, "lambda_l2": 10}
        | {"bagging_fraction": 0.8, "bagging_freq": 1, "cat_smooth": 50, "cat_l2": 50},
        for_many_classes={"num_leaves": 31, "feature_fraction": 0.8},
    ),
    "cross_trees": Recipe(
        has_categories=False,
        has_crosses=True,
        parameters={"num_leaves": 31, "feature_fraction": 0.3, "lambda_l2": 3}
        | {"extra_trees": True, "max_bin": 63, "min_data_in_leaf": 10}
        | {"bin_construct_sample_cnt": 50_000},
        for_many_classes={"feature_fraction": 0.6},
    ),
}


class Learnt(NamedTuple):
    features: Features
    train: Rows
    history: History
    crowding: float


@dataclass(frozen=True)
class TreeLearner:
    fields: Sequence[Field]
    """Plain and fine."""
    rates: Sequence[RateTable]
    """As counted on the rows that `fit` is given. `refit` counts them again."""
    objective: Objective
    settings: Settings
    recipe: Recipe = RECIPES["trees"]
    offered: int = 1
    """How many fields there are to choose from. Any choice is judged on the same rows."""

    def fit(self, rows: Side, stop_on: Side) -> Trees:
        learnt = self.learnt(rows)
        # Each of many classes has trees of its own, which take time and average out noise too.
        is_short, effort = (
            learnt.train.size < SHORT and self.objective.width == 1,
            self.settings.effort,
        )
        draws = max(round(DRAWS * min(effort, 1)), 1) if is_short and self.recipe.has_crosses else 1
        rate = self.settings.trees.rate or min((0.04 if is_short else 0.08) / effort**0.5, 0.2)
        parameters = self._parameters | {"learning_rate": rate}
        return self._boosted(learnt, self.held(stop_on), [parameters] * draws)

    def refit(self, rows: Side, like: Trees) -> Trees:
        """With as many trees, at the same rate."""
        learnt = self.counting(rows, like.features).learnt(rows)
        draws = [
            self._parameters
            | {"learning_rate": one.params["learning_rate"], "rounds": one.current_iteration()}
            for one in like.boosters
        ]
        return self._boosted(learnt, None, draws)

    def load(self, folder: str) -> Trees:
        return trees.load(folder, self.fields)

    def counting(self, rows: Side, like: Features) -> "TreeLearner":
        """With the same tables, counted on these rows."""
        crosses, least = [one.cross for one in like.tables], self.settings.trees.min_count
        rates = counting.count(rows, self.fields, crosses, least, LocalEngine(), self.objective)
        return replace(self, rates=rates)

    def probe(self, rows: Side, stop_on: Side) -> Probe:
        learnt = self.learnt(rows, PROBE_ROWS)
        rate, valid = 0.04 if learnt.train.size < PROBE_ROWS / 5 else 0.12, self.held(stop_on)
        quick = self.recipe.parameters | {"learning_rate": rate}
        return Probe(self._boosted(learnt, valid, [quick]), valid, self.objective)

    @property
    def _parameters(self) -> dict[str, Any]:
        has_many = self.objective.width > 1
        return self.recipe.parameters | (self.recipe.for_many_classes if has_many else {})

    def learnt(self, rows: Side, most_rows: int = MOST_CELLS) -> Learnt:
        """With the training rows that fit in memory beside them."""
        fields, recipe, margins = self.fields, self.recipe, self.objective.width
        names = {field.name for field in fields}
        direct = [f.name for f in fields if recipe.has_categories or f.kind == "number"]
        tables = [
            one
            for one in self.rates
            if names.issuperset(one.cross) and (recipe.has_crosses or len(one.cross) == 1)
        ]
        width = len(fields) + len(direct) + (1 + margins) * len(tables)
        most = min(most_rows, self.settings.trees.rows, MOST_CELLS // width)
        # The tables have counted all of a client's rows, and only those at hand can be taken out.
        train = (
            rows.whole_clients(most)
            if rows.is_together
            else rows.first(most)._replace(clients=None)
        )
        apart = {
            field.name: [MISSING, *special_codes(field, self.settings.special(field.name))]
            for field in fields
            if field.name in self.settings.monotone
        }
        history: History = (
            OtherFolds(fields, tables, train, margins)
            if train.times is None
            else EarlierRows(fields, tables, train, margins, rows, self.settings.wait)
        )
        features = Features.fitted(fields, direct, tables, train, history, apart, margins)
        return Learnt(features, train, history, rows.crowding)

    def held(self, stop_on: Side) -> Rows:
        most = min(VALID_ROWS, self.settings.trees.rows, MOST_CELLS // 10 // self.offered)
        return stop_on.first(most)

    def _boosted(self, learnt: Learnt, valid: Rows | None, draws: list[dict[str, Any]]) -> Trees:
        """A booster for each of the `draws`, which holds its parameters."""
        (features, train, history, crowding), settings = learnt, self.settings
        width = self.objective.width
        common: dict[str, Any] = {
            "categorical": features.categories,
            "num_class": width,
            # A round grows a tree for each of many classes, and those that part easily never stop.
            "rounds": math.ceil(settings.trees.rounds * min(2 / width, 1)),
            # A lower effort has a higher rate, which shows sooner that the trees are done.
            "patience": round(boosting.PATIENCE * min(settings.effort, 1) ** 0.5),
        }
        if features.apart:
            signs = [settings.signs.get(name, 0) for name in features.direct]
            common["monotone_constraints"] = signs + [0] * (features.width - len(signs))
            # The default, "basic", forbids more than it must.
            common["monotone_constraints_method"] = "intermediate"
        checked = valid and (features.of_new(valid.codes), *valid[1:3])
        boosters, took = list[Booster](), 0.0
        for draw, parameters in track(enumerate(draws), "boosting", len(draws)):
            if boosters and clock.left() < took:
                break
            began, seed = time.monotonic(), (settings.seed * DRAWS + draw) % 2**31
            examples = features.of_training(train.codes, history, seed), *train[1:3]
            given = common | boosting.in_clients(parameters, crowding)
            boosters.append(boosting.fit(examples, checked, settings, **given, seed=seed))
            took = time.monotonic() - began
        return Trees(features, boosters, train.size)


def choose_fields(
    probe: Callable[[list[str]], Probe],
    narrow: list[str],
    others: list[str],
    most: int | None,
    crowding: float = 1,
) -> list[str]:
    """`narrow`, and those of the `others` that quick trees use most, if that clearly pays."""
    room = (most or math.inf) - len(narrow)
    if not others or room <= 0:
        return narrow
    wide = probe(narrow + others)
    gains = dict.fromkeys(narrow + others, 0.0)
    importance = wide.trees.boosters[0].feature_importance("gain")
    for (name, *_), gain in zip(wide.trees.features.sources, importance, strict=True):
        gains[name] += gain
    useful = sorted(filter(gains.get, others), key=lambda name: -gains[name])
    given = np.cumsum([0, *map(gains.__getitem__, useful)])
    useful = useful[: np.searchsorted(given, WIDER_SHARE * given[-1])]
    if len(useful) <= SHUFFLED_FIELDS:
        whole, weights = (
            wide.losses(most=SHUFFLED_ROWS),
            wide.rows.take(slice(SHUFFLED_ROWS)).weights,
        )
        rises = {name: wide.losses(name, SHUFFLED_ROWS) - whole for name in useful}
        useful = [name for name in useful if _is_clear(rises[name], weights, crowding)]
    if not useful:
        return narrow
    if len(useful) > room:
        useful = useful[: int(room)]
        wide = probe(narrow + useful)
    pays = _is_clear(probe(narrow).losses() - wide.losses(), wide.rows.weights, crowding)
    return narrow + useful if pays else narrow


def _is_clear(gains: np.ndarray, weights: Weights, crowding: float) -> bool:
    error = spread(gains, weights) / math.sqrt(effective_rows(weights, len(gains)) / crowding)
    return mean(gains, weights) > WIDER_Z * error
