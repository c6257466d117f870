"""Screening by tensor-based multi-view feature elimination (Cao et al., 2014).

A support tensor machine is fitted over the views, and each view loses its weakest fields, again
and again. A field enters as its few broad shapes, so that many buckets give it no advantage.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from cellpipe.evaluation.metrics import Vector
from cellpipe.fields import views
from cellpipe.fields.field import Field
from cellpipe.labels.objective import BINARY
from cellpipe.preparation.rows import Side
from cellpipe.progress import track
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.scan import field_scores
from cellpipe.settings import Settings
from cellpipe.training import svm

SHAPES = 4
ROWS, KERNEL_ROWS = 10_000, 2000
COST = 0.01
# Of the fields that a view has too many, this share goes in each round.
DROPPED_SHARE = 1 / 3


def screen(
    train: Side, fields: Sequence[Field], settings: Settings
) -> tuple[list[str], LearningCurve]:
    """The names of the fields to keep. One that is in no view stays only if it is forced."""
    options, curve = settings.screen, LearningCurve()
    codes, labels, *_ = train.first(min(options.rows, ROWS))
    labels = labels.astype(np.float32)
    shapes = [field_scores.shapes(field, SHAPES)[codes[:, at]] for at, field in enumerate(fields)]
    named = zip(settings.views, views.places(settings, fields), strict=True)
    groups = {view: places for view, places in named if places}
    wanted = [options.per_view.get(view, max(options.keep // len(groups), 1)) for view in groups]
    alive = list(groups.values())
    weights: list[Vector] = []
    for _ in track(fields, "eliminating"):
        if all(len(places) <= count for places, count in zip(alive, wanted, strict=True)):
            break
        # The constant lets a field matter alone, and not only with one from every other view.
        inputs = [np.column_stack([np.ones(len(labels)), *(shapes[at] for at in a)]) for a in alive]
        start = weights or _start(inputs, labels)
        weights, _bias = svm.fit(inputs, labels, COST, BINARY, start)
        curve.rows_seen += len(labels)
        survivors = []
        for view, count in enumerate(wanted):
            if options.kernel == "rbf" and len(alive[view]) > count:
                rescaled = svm.rescaled(inputs, weights, view)
                ranks = kernel_ranks(rescaled[:KERNEL_ROWS], labels[:KERNEL_ROWS])
            else:
                ranks = np.square(weights[view][1:]).reshape(-1, SHAPES).sum(axis=1)
            dropped = math.ceil(DROPPED_SHARE * max(len(ranks) - count, 0))
            survivors.append(np.sort(np.argsort(ranks, kind="stable")[dropped:]))
        alive = [[places[at] for at in kept] for places, kept in zip(alive, survivors, strict=True)]
        weights = [
            np.append(w[0], w[1:].reshape(-1, SHAPES)[kept])
            for w, kept in zip(weights, survivors, strict=True)
        ]
    kept_names = {fields[at].name for places in alive for at in places} | settings.forced
    return [field.name for field in fields if field.name in kept_names], curve


def _start(inputs: Sequence[Vector], labels: Vector) -> list[Vector]:
    """The two views whose product says most point along it, and the others are constant.

    From all ones, the alternation often settles on noise when no field has a main effect.
    """
    start, strongest = [np.eye(1, x.shape[1])[0] for x in inputs], 0.0
    directions = {}
    for one, other in combinations(range(len(inputs)), 2):
        left, sizes, right = np.linalg.svd(inputs[one].T * (labels - labels.mean()) @ inputs[other])
        if sizes[0] > strongest:
            strongest, directions = sizes[0], {one: left[:, 0], other: right[0]}
    return [directions.get(view, constant) for view, constant in enumerate(start)]


def kernel_ranks(x: Vector, labels: Vector) -> Vector:
    """½ (αᵀHα − αᵀH₍₋ᵢ₎α) for each field, with α held. `x` is a constant and then the shapes."""
    if labels.min() == labels.max():
        return np.zeros(x.shape[1] // SHAPES)
    gamma = 0.5 / max(x.var(axis=0).sum(), 1e-12)
    machine = SVC(gamma=gamma, class_weight="balanced").fit(x, labels)
    support, signed = machine.support_vectors_, machine.dual_coef_[0]
    kernel = rbf_kernel(support, gamma=gamma)
    ranks = []
    for start in range(1, x.shape[1], SHAPES):
        # The kernel is a product over the fields, so one of them can be divided out.
        field_kernel = rbf_kernel(support[:, start : start + SHAPES], gamma=gamma)
        ranks.append(signed @ (kernel - kernel / field_kernel.clip(min=1e-100)) @ signed / 2)
    return np.array(ranks)
