"""Champion and challenger, as the registry holds them, on the test rows that are new to both."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cellpipe.errors import CellpipeError, listing
from cellpipe.evaluation import drift, gate
from cellpipe.evaluation.gate import Check, Verdict
from cellpipe.evaluation.pair_changes import PairChanges
from cellpipe.fields.transforms import Columns
from cellpipe.labels.weights import Weights, joined, taken
from cellpipe.preparation.funnel import UNSUPPORTED
from cellpipe.preparation.split import TEST, Splitter
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import InputSettings, Settings
from cellpipe.values.categories import Category
from cellpipe.values.dates import Date
from cellpipe.values.numbers import Number
from cellpipe.values.schema import AnyNotation
from cellpipe_components.registry.models import RegisteredModel

_SERVED_ROWS, _NEXT_TO_NO_CHANCE = 1000, 1e-4
_OWN_NAME = "give this model a --name of its own"


def serves(model: RegisteredModel, table: Table) -> Check:
    columns = table.chunks[-1].read(model.predictor.columns)
    scores = model.predictor.predict({name: column[:_SERVED_ROWS] for name, column in columns})
    sound = int(np.isfinite(model.predictor.objective.headline(scores)).sum())
    finding = f"loaded from the registry, it scored {sound:,} of {len(scores):,} raw rows"
    return Check("serves", sound == len(scores), finding)


def _check_comparable(champion: RegisteredModel, table: Table, settings: Settings) -> None:
    summary, its = champion.baseline.summary, champion.predictor.inputs
    is_turned = any(table.classes.get(text) == 0 for text in summary.positive)
    if (its.label, its.objective) != (settings.label, settings.objective) or is_turned:
        meaning = f"being {summary.positive[0]!r}" if summary.positive else "as a number"
        meaning = "as many classes" if its.classes else meaning
        raise CellpipeError(
            f"the champion predicts another label ({its.label!r} {meaning}); {_OWN_NAME}"
        )


def compare(
    verdict: Verdict,
    new: RegisteredModel,
    old: RegisteredModel,
    table: Table,
    splitter: Splitter,
    settings: Settings,
) -> None:
    """Add the checks, figures, drift and changes of pairs to the verdict."""
    _check_comparable(old, table, settings)
    verdict.pairs = PairChanges.between(old.genome, new.genome)
    options, objective, parts, codes = settings.input, splitter.objective, [], defaultdict(list)
    old_options = _as_it_read(old, options)
    old.predictor.schema = replace(old.predictor.schema, options=old_options)
    verdict.notes += [*_notes(old, table), *_weighting_notes(old, settings)]
    for labels, weights, columns, old_columns in _held_out(new, old, table, splitter, old_options):
        scores = new.predictor.predict(columns), old.predictor.predict(old_columns)
        parts.append((labels, *scores, weights))
        for one in old.baseline.fields:
            codes[one].append(one.codes_in(old_columns, old_options))
    *arrays, by_part = zip(*parts or [(np.empty(0),) * 3 + (None,)], strict=True)
    labels, challenger, champion = (np.concatenate(one, dtype=np.float64) for one in arrays)
    verdict.checks.append(gate.enough_rows(labels, objective, weights := joined(by_part)))
    if not verdict.checks[-1].passed:
        return
    summary, ranked = old.baseline.summary, old.predictor.objective.ranked(champion)
    champion = _by_the_new_classes(champion, old.predictor.objective.names, objective.names)
    checks, verdict.figures = gate.compare(
        challenger, champion, labels, settings.gate, objective, weights
    )
    verdict.checks += checks
    score_counts = drift.score_counts(summary.score_edges, ranked, weights)
    verdict.score_psi = drift.psi(np.array(summary.score_counts), score_counts)
    psi = {
        one.name: drift.of_field(one, np.concatenate(own), weights) for one, own in codes.items()
    }
    verdict.field_psi = dict(sorted(psi.items(), key=lambda item: -item[1]))


def _by_the_new_classes(scores: np.ndarray, old: Sequence[str], new: Sequence[str]) -> np.ndarray:
    """Classes come and go. The champion gives next to no chance to one that it does not know."""
    if old == new:
        return scores
    known = {name.casefold(): scores[:, at] for at, name in enumerate(old)}
    if not known.keys() & set(map(str.casefold, new)):
        raise CellpipeError(f"the champion predicts other classes ({listing(old)}); {_OWN_NAME}")
    unknown = np.full(len(scores), _NEXT_TO_NO_CHANCE)
    aligned = np.column_stack([known.get(name.casefold(), unknown) for name in new])
    return aligned / aligned.sum(axis=1, keepdims=True)


def _notes(champion: RegisteredModel, table: Table) -> Iterator[str]:
    """What follows from the columns that have left the table."""
    everywhere = set.intersection(*(_readable(table, chunk) for chunk in table.chunks))
    if gone := [name for name in champion.predictor.columns if name not in everywhere]:
        yield f"The table lacks {listing(gone)}, so the champion was judged with that as missing."
    if not champion.baseline.summary.identity_among(everywhere):
        yield (
            "The champion's own rows cannot be recognised in the columns that are left, so any "
            "among the test rows flatter it."
        )


def _weighting_notes(champion: RegisteredModel, settings: Settings) -> Iterator[str]:
    flags = {"weight": "--weight", "base_rate": "--base-rate"}
    had = [flag for name, flag in flags.items() if champion.settings.get(name)]
    if had and not (settings.weight or settings.base_rate):
        yield (
            f"The champion was trained with {had[0]} and this model without. If this table is "
            "down-sampled too, this model's scores are off, and the figures wrongly favour it."
        )


def _readable(table: Table, chunk: Chunk) -> set[str]:
    return {name for name in chunk.columns() if table.left_out.get(name) != UNSUPPORTED}


def _as_it_read(champion: RegisteredModel, options: InputSettings) -> InputSettings:
    """Text is a list to the champion only where it was one, or it would not know its own rows."""
    lists = champion.predictor.inputs.options.lists
    known = {*lists, *(one.name for one in champion.baseline.fields if one.length)}
    shared = {name: separator for name, separator in options.lists.items() if name in known}
    return options.model_copy(update={"lists": lists | shared})


def _held_out(
    new: RegisteredModel,
    old: RegisteredModel,
    table: Table,
    splitter: Splitter,
    options: InputSettings,
) -> Iterator[tuple[np.ndarray, Weights, Columns, Columns]]:
    """(labels, weights, each model's columns) of the test rows that the champion never saw.

    A column that has left the table is missing in every row, as it would be for a server.
    """
    for chunk in table.chunks:
        marks = splitter.marks(chunk)
        if not (judged := marks.sides == TEST).any():
            continue
        present, as_it_was = _readable(table, chunk), _as_it_knows(old, chunk)
        if identity := old.baseline.summary.identity_among(present):
            judged &= old.baseline.is_new(as_it_was, identity, options)
        rows = np.flatnonzero(judged)
        yield (
            marks.values[rows],
            taken(marks.weights, rows),
            _columns(new, chunk, present, rows),
            old.predictor.read(_columns(old, as_it_was, present, rows)),
        )


def _as_it_knows(champion: RegisteredModel, chunk: Chunk) -> Chunk:
    """Its categories stay as they are written, and so does all that it never read as a value."""
    its = champion.predictor.inputs

    def is_alike(name: str, now: AnyNotation) -> bool:
        then = its.notations.get(name)
        if isinstance(then, Number) and then.takes_dates:
            return not isinstance(now, Category)
        if then:
            return type(then) is type(now) and not isinstance(now, Category)
        # Its other columns only tell its rows, and before format 3, 20240314 was a number.
        was_a_number = isinstance(now, Date) and all(map(str.isdecimal, now.shapes or "-"))
        return its.format > 2 or (its.format == 2 and not was_a_number)

    kept = {name: one for name, one in chunk.schema.columns.items() if is_alike(name, one)}
    return replace(chunk, schema=replace(chunk.schema, columns=kept))


def _columns(model: RegisteredModel, chunk: Chunk, present: set[str], rows: np.ndarray) -> Columns:
    names = model.predictor.columns
    read = chunk.read([name for name in names if name in present])
    missing = dict.fromkeys(names, pa.nulls(len(rows), pa.string()))
    return missing | {name: cells.take(rows) for name, cells in read}
