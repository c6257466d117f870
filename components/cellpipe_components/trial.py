"""Champion and challenger, as the registry holds them, on the test rows that are new to both."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cellpipe import drift, gate
from cellpipe.data.split import TEST, Split
from cellpipe.data.table import Table
from cellpipe.errors import CellpipeError, listing
from cellpipe.gate import Check
from cellpipe.settings import InputSettings, Settings
from cellpipe_components import registry
from cellpipe_components.registry import Stored
from cellpipe_components.work import Work

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

_SERVED_ROWS = 1000


@dataclass
class Verdict:
    challenger: str
    champion: str
    checks: list[Check] = field(default_factory=list)
    figures: dict[str, object] = field(default_factory=dict)
    score_psi: float | None = None
    field_psi: dict[str, float] = field(default_factory=dict)
    """Most moved first."""

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def reason(self) -> str:
        if not self.passed:
            return "; ".join(check.finding for check in self.checks if not check.passed)
        gains = (check.finding for check in self.checks if check.name in ("auc", "rmse"))
        return next(gains, "there was no champion")

    def outcome(self, is_automatic: bool) -> str:
        if not self.passed:
            text = "is refused"
        else:
            text = "is the new champion" if is_automatic else "waits for cellpipe promote"
        moved = [name for name, psi in self.field_psi.items() if psi > drift.MOVED]
        note = f" Drifted since the champion's training: {listing(moved)}." if moved else ""
        return f"Version {self.challenger} {text}: {self.reason}.{note}"


def judge(work: Work, challenger: "ModelVersion", champion: "ModelVersion | None") -> Verdict:
    verdict = Verdict(registry.number(challenger), registry.number(champion))
    table, stage = work.result("ingest", "table", Table), "serves"
    try:
        new = registry.load(challenger)
        verdict.checks.append(_serves(new, table))
        if champion:
            stage = "comparable"
            old = registry.load(champion)
            _check_comparable(old, table, work.settings)
            _compare(verdict, new, old, work, table)
    except CellpipeError as error:
        verdict.checks.append(Check(stage, False, str(error).rstrip(".")))
    return verdict


def _serves(model: Stored, table: Table) -> Check:
    columns = table.chunks[-1].read(model.predictor.columns)
    scores = model.predictor.predict({name: column[:_SERVED_ROWS] for name, column in columns})
    sound = int(np.isfinite(scores).sum())
    finding = f"loaded from the registry, it scored {sound:,} of {len(scores):,} raw rows"
    return Check("serves", sound == len(scores), finding)


def _check_comparable(champion: Stored, table: Table, settings: Settings) -> None:
    summary, its = champion.baseline.summary, champion.predictor.inputs
    is_turned = any(table.classes.get(text) == 0 for text in summary.positive)
    if (its.label, its.objective) != (settings.label, settings.objective) or is_turned:
        meaning = f"being {summary.positive[0]!r}" if summary.positive else "as a number"
        raise CellpipeError(
            f"the champion predicts another label ({its.label!r} {meaning}); "
            "give this model a --name of its own"
        )
    needed = {*champion.predictor.columns, *summary.identity.columns}
    if absent := sorted({name for chunk in table.chunks for name in needed - chunk.columns()}):
        raise CellpipeError(
            f"the champion needs {listing(absent)}, which this table lacks; give this model a "
            "--name of its own, or promote it with --force"
        )


def _compare(verdict: Verdict, new: Stored, old: Stored, work: Work, table: Table) -> None:
    options, parts, codes = work.settings.input, [np.empty((3, 0))], defaultdict(list)
    old_options = _as_it_read(old, options)
    for labels, columns in _held_out(new, old, work, table):
        scores = (
            new.predictor.predict(columns, options),
            old.predictor.predict(columns, old_options),
        )
        parts.append(np.stack([labels, *scores]))
        for one in old.baseline.fields:
            codes[one].append(one.encode(columns[one.name], old_options))
    labels, challenger, champion = np.concatenate(parts, axis=1)
    verdict.checks.append(gate.enough_rows(labels, work.settings.objective))
    if not verdict.checks[-1].passed:
        return
    bar, objective = work.settings.gate, work.settings.objective
    checks, verdict.figures = gate.compare(challenger, champion, labels, bar, objective)
    verdict.checks += checks
    summary = old.baseline.summary
    found = drift.score_counts(summary.score_edges, champion)
    verdict.score_psi = drift.psi(np.array(summary.score_counts), found)
    psi = {one.name: drift.of_field(one, np.concatenate(own)) for one, own in codes.items()}
    verdict.field_psi = dict(sorted(psi.items(), key=lambda item: -item[1]))


def _as_it_read(champion: Stored, options: InputSettings) -> InputSettings:
    """Text is a list to the champion only where it was one, or it would not know its own rows."""
    lists = champion.predictor.inputs.options.lists
    known = {*lists, *(one.name for one in champion.baseline.fields if one.length)}
    shared = {name: separator for name, separator in options.lists.items() if name in known}
    return options.model_copy(update={"lists": lists | shared})


def _held_out(
    new: Stored, old: Stored, work: Work, table: Table
) -> Iterator[tuple[np.ndarray, dict[str, pa.Array]]]:
    """(labels, both models' columns) of the challenger's test rows that the champion never saw."""
    splitter = work.result("profile", "split", Split).splitter
    names = list(dict.fromkeys([*new.predictor.columns, *old.predictor.columns]))
    options = _as_it_read(old, work.settings.input)
    for chunk in table.chunks:
        marks = splitter.marks(chunk)
        if (is_test := marks.sides == TEST).any():
            rows = np.flatnonzero(is_test & old.baseline.is_new(chunk, options))
            yield marks.values[rows], {name: cells.take(rows) for name, cells in chunk.read(names)}
