"""The test rows that are new to both models, and what the champion knows of today's table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cellpipe.evaluation import significance
from cellpipe.evaluation.merit import Judged
from cellpipe.evaluation.significance import ClientHashes
from cellpipe.preparation.funnel import UNSUPPORTED
from cellpipe.preparation.splitting import clients
from cellpipe.preparation.splitting.sides import NO_SIDE, TEST, TRAIN, VALID, Marks, Splitter
from cellpipe.preparation.table import Chunk, Table
from cellpipe.records.baseline import KnownClients
from cellpipe.settings import InputSettings
from cellpipe.values import hashing
from cellpipe.values.categories import Category
from cellpipe.values.cells import Mask
from cellpipe.values.dates import Date
from cellpipe.values.hashing import Hashes
from cellpipe.values.numbers import Number
from cellpipe.values.schema import AnyNotation
from cellpipe_components.registry.models import RegisteredModel

# The design effect from which a client's rows tell of each other's labels.
_REPEATED = 1.1
_SAMPLE, _SAMPLE_SALT = 200_000, 15


@dataclass(frozen=True)
class HeldOut:
    champion: RegisteredModel
    table: Table
    splitter: Splitter
    options: InputSettings
    """As the champion reads."""

    def rows(self) -> Iterator[tuple[Chunk, Marks, Mask, ClientHashes]]:
        """Each chunk with test rows, its marks, the rows that judge, and every row's client."""
        baseline = self.champion.baseline
        for chunk, marks in self._marked():
            if not (judged := marks.sides == TEST).any():
                continue
            if identity := baseline.summary.identity_among(self.readable(chunk)):
                judged &= baseline.is_new(self.as_it_knows(chunk), identity, self.options)
            if marks.clients is not None:
                judged &= ~np.isin(marks.clients, self._clients_of_its_rows)
            if (theirs := self._its_clients(chunk, marks)) is not None:
                judged[judged] = baseline.is_new_client(theirs[judged])
                judged &= ~np.isin(theirs, self._its_clients_in_our_training)
            yield chunk, marks, judged, theirs if marks.clients is None else marks.clients

    def readable(self, chunk: Chunk) -> set[str]:
        return {name for name in chunk.columns() if self.table.left_out.get(name) != UNSUPPORTED}

    @cached_property
    def everywhere(self) -> set[str]:
        """The columns of every file."""
        return set.intersection(*map(self.readable, self.table.chunks))

    @property
    def may_recall_outcomes(self) -> bool:
        """Whether a client's rows share an outcome, and the champion's split divided them."""
        known = self.champion.baseline.summary.clients
        had_a_key = self.champion.settings.get("split", {}).get("key")
        return not (known.is_together if known else had_a_key) and self._share_outcomes

    @property
    def test_clients(self) -> int:
        """Call only where clients recur."""
        parts = [np.asarray(marks.clients)[marks.sides == TEST] for _, marks in self._marked()]
        return len(np.unique(np.concatenate(parts)))

    @cached_property
    def has_learnt_young_rows(self) -> bool:
        """Whether it learnt from rows whose labels are not yet known even today."""
        latest = -np.inf
        for _, marks in self._marked():
            if marks.times is None:
                return False
            latest = np.fmax.reduce(marks.times[marks.sides != NO_SIDE], initial=latest)
        for chunk, marks in self._marked():
            is_young = (np.asarray(marks.times) > latest) & ~np.isnan(marks.values)
            if is_young.any() and self._has_learnt(chunk, as_shipped=True)[is_young].any():
                return True
        return False

    def as_it_knows(self, chunk: Chunk) -> Chunk:
        """Its categories stay as they are written, as does all that it never read as a value."""
        its = self.champion.predictor.inputs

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

    def _marked(self) -> Iterator[tuple[Chunk, Marks]]:
        return ((chunk, self.splitter.marks(chunk)) for chunk in self.table.chunks)

    def _has_learnt(self, chunk: Chunk, as_shipped: bool = False) -> Mask:
        baseline = replace(self.champion.baseline, is_of_shipped=as_shipped)
        if identity := baseline.summary.identity_among(self.readable(chunk)):
            return baseline.has_learnt(self.as_it_knows(chunk), identity, self.options)
        return np.zeros(chunk.rows, bool)

    @cached_property
    def _share_outcomes(self) -> bool:
        """Whether this run keeps clients together, and to know a client is to know its label."""
        if not self.splitter.is_together:
            return False
        parts = []
        for _, marks in self._marked():
            whose = np.asarray(marks.clients)
            is_sampled = hashing.uniform(whose, _SAMPLE_SALT) < _SAMPLE / self.table.rows
            rows = Judged(marks.values, marks.values, marks.weights, whose)
            parts.append(rows.take(is_sampled & (marks.sides != NO_SIDE)))
        _, labels, weights, sampled = Judged.joined(parts)
        return len(labels) > 1 and significance.repetition(labels, weights, sampled) >= _REPEATED

    @cached_property
    def _known(self) -> KnownClients | None:
        """The champion's clients, if they are to be left out and the table still names them."""
        known = self.champion.baseline.summary.clients
        matter = known and (known.is_together or self._share_outcomes)
        return known if known and matter and self.everywhere.issuperset(known.columns) else None

    def _its_clients(self, chunk: Chunk, marks: Marks) -> ClientHashes:
        if not self._known:
            return None
        key = self.as_it_knows(chunk).read(self._known.columns)
        return clients.hashes(key, marks.hashes, self.options)

    @cached_property
    def _clients_of_its_rows(self) -> Hashes:
        """Today's clients that the champion does not remember as such, but knows a row of."""
        ours, found = self.splitter.clients, [np.empty(0, np.uint64)]
        if ours and self._share_outcomes and ours.columns != (self._known and self._known.columns):
            for chunk, marks in self._marked():
                found.append(np.unique(np.asarray(marks.clients)[self._has_learnt(chunk)]))
        return np.unique(np.concatenate(found))

    @cached_property
    def _its_clients_in_our_training(self) -> Hashes:
        """A challenger that divides the champion's clients would be flattered by them."""
        found = [np.empty(0, np.uint64)]
        for chunk, marks in [] if self.splitter.is_together else self._marked():
            theirs = np.asarray(self._its_clients(chunk, marks))
            found.append(np.unique(theirs[np.isin(marks.sides, [TRAIN, VALID])]))
        return np.unique(np.concatenate(found))
