"""The scan's pairs, which the searches start from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cellpipe.fields.field import Codes, Field, spans
from cellpipe.labels.objective import OBJECTIVES
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.preparation.rows import Side
from cellpipe.records.genome import Genome
from cellpipe.scan import near_copies, nesting, selection
from cellpipe.scan.additive import Additive
from cellpipe.scan.levels import OWN_LEVELS, ROWS, Sample
from cellpipe.search import evidence
from cellpipe.search.evidence import Evidence
from cellpipe.settings import Settings

_STORED = "candidates."


class Candidates(NamedTuple):
    """One row for every pair of the fields, in the order of the search's genes."""

    stability: Tensor
    """0 for a pair that is no candidate."""
    evidence: Tensor
    """(pairs, 3)."""
    is_unseen: Tensor
    """Whether the pair may hold more than the scan can see."""

    def state_dict(self) -> dict[str, Tensor]:
        return {_STORED + name: tensor for name, tensor in self._asdict().items()}

    @staticmethod
    def of_state(state: Mapping[str, Tensor]) -> "Candidates | None":
        names = [_STORED + name for name in Candidates._fields]
        return Candidates(*(state[name] for name in names)) if names[0] in state else None

    def evidence_of(self, place: int) -> Evidence:
        return Evidence(*self.evidence[place].tolist())


def scan(train: Side, valid: Side, fields: Sequence[Field], settings: Settings) -> Candidates:
    """Training rows choose the pairs, and validation rows only measure their evidence."""
    places = {pair: place for place, pair in enumerate(combinations(range(len(fields)), 2))}
    is_large = [field.length or len(field.values) > OWN_LEVELS for field in fields]
    candidates = Candidates(
        torch.zeros(len(places), dtype=torch.float64),
        torch.zeros(len(places), len(Evidence._fields), dtype=torch.float64),
        torch.tensor([bool(is_large[a] or is_large[b]) for a, b in places], dtype=torch.bool),
    )
    plain = [at for at, field in enumerate(fields) if not field.length]
    if len(plain) < 2:
        return candidates
    slots, objective = [spans(fields)[at].start for at in plain], OBJECTIVES[settings.objective]

    def first(side: Side, rows: int) -> tuple[Codes, np.ndarray]:
        codes, labels, *_ = side.first(rows)
        return codes[:, slots], labels

    scanned, (codes, targets) = [fields[at] for at in plain], first(train, ROWS)
    model = Additive(Sample.fitted(scanned, codes, targets), objective)
    stable = selection.add_stable(model, nesting.other_pairs(scanned, codes), settings.scan)
    held_out = model.sample.of_new_rows(*first(valid, evidence.ROWS))
    labels, margins = map(torch.from_numpy, (held_out.labels, model.margins_of(held_out)))
    for pair, stability in stable.items():
        interaction = torch.from_numpy(model.interaction(pair, held_out))
        place = places[plain[pair[0]], plain[pair[1]]]
        candidates.stability[place] = stability
        measured = evidence.of_term(margins, interaction, labels, objective)
        candidates.evidence[place] = torch.tensor(measured, dtype=torch.float64)
    return candidates


def with_stand_ins(genome: Genome, table: EncodedTable) -> Genome:
    """Each pair names its fields' near-copies, among all the fields that IV kept."""
    plain = [field for field in table.fields if not field.length]
    if not genome.interactions or not plain:
        return genome
    codes, labels, *_ = table.drawn("train", plain).first(near_copies.ROWS)
    sample = Sample.fitted(plain, codes, labels)
    copies = {
        field.name: [plain[at].name for at in np.flatnonzero(is_near) if plain[at] is not field]
        for field, is_near in zip(plain, near_copies.matrix(sample), strict=True)
    }
    pairs = [
        replace(
            pair,
            left_stand_ins=copies.get(pair.left, []),
            right_stand_ins=copies.get(pair.right, []),
        )
        for pair in genome.interactions
    ]
    return Genome(genome.fields, pairs)
