"""From a finished search to a genome."""

import math
from collections.abc import Sequence
from dataclasses import replace

from scipy import stats
from torch import Tensor

from cellpipe.records.genome import OPERATIONS, Genome, Interaction, MainEffect
from cellpipe.search import evidence
from cellpipe.search.candidates import Candidates
from cellpipe.search.evidence import Evidence
from cellpipe.search.genome import GenomeSearch
from cellpipe.search.pairs import Genes
from cellpipe.training.batches import Batch

# The standard errors of evidence that a pair needs when the scan could not see it.
CLEAR = 5


def of_search(
    search: GenomeSearch, valid: Batch, names: Sequence[str], candidates: Candidates | None
) -> Genome:
    """The fields and pairs with a relevance, less the pairs that do not hold."""
    settings, alpha = search.settings, search.alpha.value
    alive = _strongest(search.beta.value, int(search.beta.value.count_nonzero()))
    genes, beta = _some(search.genes, alive), search.beta.value[alive]
    # A score's sign is arbitrary, so relevance is the size alone.
    alone, sizes = alpha.abs().tolist(), beta.abs().tolist()
    pairs: list[Interaction] = []
    p_values = []
    weighed = evidence.weigh(search.network, valid, alpha, genes, beta)
    for at, (measured, additive) in enumerate(weighed):
        holds, stability = True, None
        if candidates:
            holds, stability, measured = _by_the_scan(candidates, int(alive[at]), measured)
        if settings.min_evidence is not None:
            holds = holds and measured.exceeds(settings.min_evidence)
        if holds and len(pairs) != settings.max_pairs:
            named = _named(genes, at, names)
            pairs.append(Interaction(*named, sizes[at], measured.rise, measured.error, stability))
            p_values.append(measured.p_value)
            continue
        # What the pair carried of its fields' main effects goes back to them.
        for field, part in zip((genes.left[at], genes.right[at]), additive, strict=True):
            alone[int(field)] = math.hypot(alone[int(field)], part)
    mains = [MainEffect(name, value) for name, value in zip(names, alone, strict=True) if value]
    if not mains and not pairs:
        # A model needs an input, so the field that came closest stays.
        value, best = search.alpha.accumulator.abs().max(dim=0)
        mains = [MainEffect(names[int(best)], value.item())]
    q_values = stats.false_discovery_control(p_values).tolist()
    pairs = [replace(pair, q_value=q) for pair, q in zip(pairs, q_values, strict=True)]
    return Genome(sorted(mains, key=lambda main: -main.relevance), pairs)


def unpruned(genes: Genes, weight: Tensor, names: Sequence[str], max_pairs: int | None) -> Genome:
    """Without genome search all are equally relevant. `weight` only says which fit `max_pairs`."""
    kept = _strongest(weight, max_pairs).tolist()
    pairs = [Interaction(*_named(genes, at, names), 1.0) for at in kept]
    return Genome([MainEffect(name, 1.0) for name in names], pairs)


def _by_the_scan(
    candidates: Candidates, place: int, in_the_search: Evidence
) -> tuple[bool, float | None, Evidence]:
    """(whether the pair holds, its stability, its evidence)."""
    if stability := float(candidates.stability[place]):
        return True, stability, candidates.evidence_of(place)
    holds = bool(candidates.is_unseen[place]) and in_the_search.exceeds(CLEAR)
    return holds, None, in_the_search


def _strongest(values: Tensor, count: int | None) -> Tensor:
    return values.abs().argsort(descending=True, stable=True)[:count]


def _some(genes: Genes, places: Tensor) -> Genes:
    return Genes(genes.left[places], genes.right[places], genes.operation[places])


def _named(genes: Genes, at: int, names: Sequence[str]) -> tuple[str, str, str]:
    left, right = int(genes.left[at]), int(genes.right[at])
    return names[left], names[right], OPERATIONS[genes.operation[at]]
