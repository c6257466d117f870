"""Training the two kinds of trees in a blend. They are unlike on purpose, as such blend best.

`trees` split on categories themselves, and on each category's history. `cross_trees` split at
random places, on the history of categories and of crosses, and never on a category itself.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from cellpipe.evaluation.losses import row_losses
from cellpipe.fields.bins import special_codes
from cellpipe.fields.field import MISSING, Field
from cellpipe.fields.rates import RateTable
from cellpipe.labels.objective import OBJECTIVES
from cellpipe.labels.weights import Weights, effective_rows, mean, spread
from cellpipe.models import interface
from cellpipe.models.features import Features
from cellpipe.models.trees import Trees
from cellpipe.preparation.encoded import EncodedTable, Shard, Side
from cellpipe.progress import track
from cellpipe.settings import Settings
from cellpipe.training import boosting

MOST_CELLS = 150_000_000
VALID_ROWS, PROBE_ROWS = 200_000, 50_000
# Below this many rows, the folds' noise is worth averaging out.
SHORT, DRAWS = 100_000, 3
# More fields must lower the validation loss by this many standard errors.
WIDER_Z = 1.28
# Of what the further fields give the quick trees, the ones that are taken give this share.
WIDER_SHARE = 0.95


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
        | {"extra_trees": True, "max_bin": 63, "min_data_in_leaf": 10},
        for_many_classes={"feature_fraction": 0.6},
    ),
}


@dataclass(frozen=True)
class TreeTask:
    """What the trees learn from. `table` holds the fine fields."""

    table: EncodedTable
    rates: Sequence[RateTable]
    settings: Settings

    def features(
        self, names: Sequence[str], recipe: Recipe, most_rows: int
    ) -> tuple[Features, Shard]:
        """With the training rows that fit in memory beside them."""
        fields = self.table.named(names)
        direct = [f.name for f in fields if recipe.has_categories or f.kind == "number"]
        tables = [
            one
            for one in self.rates
            if set(one.cross) <= set(names) and (recipe.has_crosses or len(one.cross) == 1)
        ]
        margins = self.table.objective.width
        width = len(fields) + len(direct) + (1 + margins) * len(tables)
        train = self.table.learning("train", fields).first(min(most_rows, MOST_CELLS // width))
        apart = {
            field.name: [MISSING, *special_codes(field, self.settings.special(field.name))]
            for field in fields
            if field.name in self.settings.monotone
        }
        return Features.fitted(fields, direct, tables, train, apart, margins), train

    def valid(self, fields: Sequence[Field]) -> Shard:
        most = min(VALID_ROWS, self.settings.trees.rows, MOST_CELLS // 10 // len(self.table.fields))
        return self.table.learning("valid", fields).first(most)


def choose_fields(task: TreeTask, narrow: list[str], others: list[str]) -> list[str]:
    """`narrow`, and those of the `others` that quick trees use most, if that clearly pays."""
    room = (task.settings.trees.max_fields or math.inf) - len(narrow)
    if not others or room <= 0:
        return narrow
    wide, wide_losses, _ = _probe(task, narrow + others)
    gains = dict.fromkeys(narrow + others, 0.0)
    importance = wide.boosters[0].feature_importance("gain")
    for (name, *_), gain in zip(wide.features.sources, importance, strict=True):
        gains[name] += gain
    useful = sorted(filter(gains.get, others), key=lambda name: -gains[name])
    given = np.cumsum([0, *map(gains.__getitem__, useful)])
    useful = useful[: np.searchsorted(given, WIDER_SHARE * given[-1])]
    if len(useful) > room:
        useful = useful[: int(room)]
        _, wide_losses, _ = _probe(task, narrow + useful)
    _, narrow_losses, weights = _probe(task, narrow)
    fall = narrow_losses - wide_losses
    error = spread(fall, weights) / math.sqrt(effective_rows(weights, len(fall)))
    pays = mean(fall, weights) > WIDER_Z * error
    return narrow + useful if pays else narrow


def learn(task: TreeTask, names: Sequence[str], recipe: Recipe) -> tuple[Trees, int]:
    """(the trees, the rows that they learnt from)."""
    settings = task.settings
    features, train = task.features(names, recipe, settings.trees.rows)
    # Each of many classes has trees of its own, which take time and average out noise too.
    has_many = task.table.objective.width > 1
    is_short = len(train[1]) < SHORT and not has_many
    draws = max(round(DRAWS * min(settings.effort, 1)), 1) if is_short and recipe.has_crosses else 1
    rate = settings.trees.rate or min((0.04 if is_short else 0.08) / settings.effort**0.5, 0.2)
    parameters = recipe.parameters | {"learning_rate": rate}
    parameters |= recipe.for_many_classes if has_many else {}
    return _boosted(task, features, train, parameters, draws), len(train[1])


def _probe(task: TreeTask, names: list[str]) -> tuple[Trees, np.ndarray, Weights]:
    """(quick trees, their loss on each validation row, those rows' weights)."""
    recipe = RECIPES["trees"]
    features, train = task.features(names, recipe, min(PROBE_ROWS, task.settings.trees.rows))
    quick = recipe.parameters | {"learning_rate": 0.04 if len(train[1]) < PROBE_ROWS / 5 else 0.12}
    trees = _boosted(task, features, train, quick, 1)
    margins, labels, weights = interface.scored(trees, Side.of(task.valid(features.fields)))
    return trees, row_losses(margins, labels, OBJECTIVES[task.settings.objective]), weights


def _boosted(
    task: TreeTask, features: Features, train: Shard, parameters: dict[str, Any], draws: int
) -> Trees:
    codes, *others = task.valid(features.fields)
    valid, boosters = (features.of_new(codes), *others), list[lightgbm.Booster]()
    if features.apart:
        signs = [task.settings.signs.get(name, 0) for name in features.direct]
        parameters = parameters | {
            "monotone_constraints": signs + [0] * (features.width - len(signs)),
            # The default, "basic", forbids more than it must.
            "monotone_constraints_method": "intermediate",
        }
    # A round grows a tree for each of many classes, and those that are easy to part never stop.
    width = task.table.objective.width
    rounds = math.ceil(task.settings.trees.rounds * min(2 / width, 1))
    # A lower effort has a higher rate, which shows sooner that the trees are done.
    patience = round(boosting.PATIENCE * min(task.settings.effort, 1) ** 0.5)
    for draw in track(range(draws), "boosting", draws):
        seed = (task.settings.seed * DRAWS + draw) % 2**31
        booster = boosting.fit(
            (features.of_training(train, seed), *train[1:]),
            valid,
            task.settings,
            [parameters | {"seed": seed}],
            features.categories,
            rounds,
            width,
            patience,
        )
        boosters.append(booster)
    return Trees(features, boosters)
