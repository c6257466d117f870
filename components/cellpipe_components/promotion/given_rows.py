"""A table that only judges: all that a trained model has not learnt from are its test rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe.errors import CellpipeError, listing
from cellpipe.evaluation.merit import Judged
from cellpipe.labels import targets, weights
from cellpipe.labels.objective import OBJECTIVES, AnyObjective, LabelFacts, MultiClass
from cellpipe.preparation.engine import LocalEngine
from cellpipe.preparation.ingest import ingest
from cellpipe.preparation.splitting import cutting, finding, marking, sample
from cellpipe.preparation.splitting.sides import SIDES, TEST, TRAIN, Splitter
from cellpipe.preparation.survey import Champion, survey
from cellpipe.preparation.table import Chunk, Table
from cellpipe.related import given
from cellpipe.related.definitions import Relations
from cellpipe.settings import RelatedSettings, Settings
from cellpipe.values.categories import Category
from cellpipe.values.cells import Mask
from cellpipe.values.schema import Notations, Schema
from cellpipe_components.promotion import retraining
from cellpipe_components.promotion.held_out import HeldOut
from cellpipe_components.registry.models import RegisteredModel
from cellpipe_components.work import aggregates, locations

GROUPS = "(groups)"
"""The column that an estimator's `groups` becomes."""


@dataclass(frozen=True)
class _ByWhatIsNew(Splitter):
    is_new: Mapping[int, Mask] = field(default_factory=dict)
    """The rows of each chunk. The others count as training rows."""

    def places(self, chunk: Chunk, stored: marking.Stored) -> NDArray[np.intp]:
        places = super().places(chunk, stored)
        is_new = self.is_new.get(chunk.number, np.zeros(chunk.rows, bool))
        return np.where((places == TEST) & ~is_new, TRAIN, places)


def read(
    data: str,
    model: RegisteredModel,
    estimator: Mapping[str, Any] | None,
    settings: Settings,
    folder: str,
) -> tuple[Table, Splitter]:
    table = _table(data, model, settings, folder)
    if names := model.predictor.objective.names:
        table = replace(table, classes=_its_classes(table, names, estimator, settings))
    splitter = _all_test_rows(table, names, settings, folder)
    its_table = table
    if (known := model.baseline.summary.clients) and known.columns == [GROUPS]:
        key, chunks = settings.split.key[0], table.chunks
        chunks = [replace(c, renamed=c.renamed | {GROUPS: c.renamed.get(key, key)}) for c in chunks]
        its_table = replace(table, chunks=chunks)
    held_out = HeldOut(model, its_table, splitter, settings.input)
    if not model.baseline.summary.identity_among(held_out.everywhere):
        absent = sorted({*model.baseline.summary.identity.columns} - held_out.everywhere)
        raise CellpipeError(
            f"The data has no column {listing(absent)}, which tells the model's training rows."
        )
    is_new = {chunk.number: judged for chunk, _, judged, _ in held_out.rows()}
    if not any(map(np.any, is_new.values())):
        raise CellpipeError(
            "The data has no labelled row that is new to the model. Give rows, and clients, that "
            "it has not learnt from."
        )
    return table, _weighted(_ByWhatIsNew(**vars(splitter), is_new=is_new), table, settings)


def scored(model: RegisteredModel, table: Table, splitter: Splitter) -> Judged:
    """The test rows."""
    parts = []
    for chunk in table.chunks:
        marks = splitter.marks(chunk)
        scores = model.measured.predict(dict(chunk.read(model.predictor.columns)))
        rows = Judged(scores.astype(np.float64), marks.values, marks.weights, marks.clients)
        parts.append(rows.take(marks.sides == TEST))
    return Judged.joined(parts)


def _table(data: str, model: RegisteredModel, settings: Settings, folder: str) -> Table:
    """The model's columns are read as in its training."""
    relations, files = (
        model.predictor.inputs.relations,
        locations.as_files(data, settings, f"{folder}/data"),
    )
    inputs = [name for name in model.predictor.columns if name not in relations.names]
    table = ingest({"data": files}, settings, folder, inputs, retraining.named_columns(settings))
    if absent := [name for name in inputs if name not in table.columns]:
        raise CellpipeError(f"The data has no column {listing(absent)}, which the model needs.")
    notations: Notations = {
        name: of_values
        for name, one in model.predictor.inputs.notations.items()
        if (of_values := one.of if isinstance(one, Category) else one)
    }
    categorical = [one.name for one in model.baseline.fields if one.kind == "category"]
    found = survey(table, settings, Champion(notations, categorical, inputs))
    table = table.read_by(Schema(found.notations, settings.input))
    return aggregates.added(relations, table, _for_scoring(settings), f"{folder}/related")


def with_aggregates(table: Table, settings: Settings, folder: str, wanted: Relations) -> Table:
    present, places = table.chunks[0].columns(), given.places(settings := _for_scoring(settings))
    lacking = [
        one.name
        for one in wanted.aggregates
        if one.name not in present
        and all(link.name in places for link in wanted.lineage(one.table))
    ]
    return aggregates.added(wanted.only(lacking), table, settings, folder)


def _for_scoring(settings: Settings) -> Settings:
    """Without what training was told of the related tables, which the model now holds."""
    tables = {
        name: RelatedSettings(data=one.data, max_age=one.max_age)
        for name, one in settings.related.items()
    }
    return settings.model_copy(update={"related": tables})


def _its_classes(
    table: Table, names: tuple[str, ...], estimator: Mapping[str, Any] | None, settings: Settings
) -> dict[str, int]:
    """The model's class for each spelling, as the rows need not have all of them."""
    known = {name: at for at, name in enumerate(names)}
    if estimator and (places := estimator.get("places")):
        known = dict(zip(map(str, estimator["classes"]), places, strict=True))
    spelt = pa.array(list(table.classes))
    found = targets.of_new_rows(settings.label, spelt, known, settings.input)
    return {text: int(at) for text, at in zip(table.classes, found, strict=True) if at >= 0}


def _all_test_rows(
    table: Table, names: tuple[str, ...], settings: Settings, folder: str
) -> Splitter:
    engine = LocalEngine()
    marked = marking.mark(table, settings, engine, folder)

    def labels() -> tuple[np.ndarray, np.ndarray]:
        values = np.concatenate([marking.stored(folder, c.number)["label"] for c in table.chunks])
        return (values := np.sort(values[~np.isnan(values)])), np.ones(len(values))

    objective: AnyObjective = MultiClass(names)
    if not names:
        facts = LabelFacts(settings.label, table.classes, labels)
        objective = OBJECTIVES[settings.objective].fitted(facts)
    young_from = float(np.nextafter(marked.newest - settings.wait, np.inf))
    splitter = Splitter(folder, [], [TEST], objective, young_from=young_from)
    drawn = cache(partial(sample.draw, table, settings, engine, folder))
    if not (clients := finding.find(table, drawn, settings, engine, folder)):
        return splitter
    # Which of a client's rows are new is for the two models' records to say.
    return cutting.by_clients(splitter, replace(clients, repeats=False), table, settings, engine)


def _weighted(splitter: Splitter, table: Table, settings: Settings) -> Splitter:
    if not (settings.weight or settings.base_rate):
        return splitter
    rows = np.sum([splitter.marks(chunk).tallied[TEST] for chunk in table.chunks], axis=0)
    of_class = np.ones(len(rows))
    if rate := settings.base_rate:
        of_class = np.array([1 - rate, rate]) * rows.sum() / rows.clip(min=1)
    stored = (marking.stored(splitter.folder, chunk.number) for chunk in table.chunks)
    heaviest = max(np.nanmax(one.get("weight", 1.0), initial=0) for one in stored)
    unit, ones = weights.unit_for(heaviest * of_class.max()), [1.0] * len(rows)
    weighing = weights.Weighing(unit, unit, [of_class.tolist()] * len(SIDES), ones, ones)
    return replace(splitter, weighing=weighing)
