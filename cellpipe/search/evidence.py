"""What each pair adds on validation rows, beyond what its two fields can say apart.

A pair's score g(a, b) is an additive part A(a) + B(b), which main effects could carry as well,
and a true interaction. Evidence is the rise in log loss when only the additive part is left.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from cellpipe.evaluation.calibration import calibrate
from cellpipe.labels.objective import Objective
from cellpipe.search.network import SearchNetwork
from cellpipe.search.pairs import Genes
from cellpipe.search.pairs.interface import EPSILON
from cellpipe.training import losses
from cellpipe.training.batches import Batch

ROWS = 50_000
# A(a) is the mean of g(a, b) over the b of this many rows.
PARTNERS = 128
_CODES_AT_A_TIME = 1024
# A smaller rise is rounding, whatever its standard error.
_ROUNDING = 1e-7


class Evidence(NamedTuple):
    rise: float
    error: float
    """The standard error of the rise."""
    p_value: float
    """The chance that rows without the interaction would lean its way as far as these do."""

    def exceeds(self, errors: float) -> bool:
        return self.rise > errors * self.error + _ROUNDING


def of_term(margins: Tensor, term: Tensor, labels: Tensor, objective: Objective) -> Evidence:
    """For one of the terms that add up to the margins."""
    without = margins - term
    with_it, without_it = (
        losses.loss(one, labels, objective, "none") for one in (margins, without)
    )
    rise = without_it - with_it
    # A score test: unlike the rise, it asks nothing of the term's size, only of its direction.
    expected = objective.scores(without.cpu().numpy())
    leaning = term.cpu().numpy() * (labels.cpu().numpy() - expected)
    z = leaning.sum() / max(np.linalg.norm(leaning), _ROUNDING)
    error = rise.std(correction=0) / len(rise) ** 0.5
    return Evidence(float(rise.mean()), float(error), float(stats.norm.sf(z)))


@torch.no_grad()
def weigh(
    network: SearchNetwork, rows: Batch, alpha: Tensor, genes: Genes, beta: Tensor
) -> list[tuple[Evidence, tuple[float, float]]]:
    """For each gene, its evidence, and how far A and B move the logit as standard deviations."""
    logits = network(rows.codes, alpha, genes, beta).double()
    labels, objective, spans = rows.labels.double(), network.objective, network.embedding.spans
    scale, shift = calibrate(logits.cpu().numpy(), labels.cpu().numpy(), objective)
    embedded, per_pair = network.embedding(rows.codes), []
    described = genes.left.tolist(), genes.right.tolist(), genes.operation.tolist(), beta.tolist()
    for left, right, operation, relevance in zip(*described, strict=True):
        codes = [rows.codes[:, spans[field]] for field in (left, right)]
        whole, a, b = _parts(network, operation, embedded[:, [left, right]], codes)
        gain = relevance * torch.rsqrt(whole.var(correction=0) + EPSILON)
        interaction = (gain * (whole - a - b)).double()
        term = scale * (interaction - interaction.mean())
        additive = abs(float(gain * a.std())), abs(float(gain * b.std()))
        per_pair.append((of_term(scale * logits + shift, term, labels, objective), additive))
    return per_pair


def _parts(
    network: SearchNetwork, operation: int, embedded: Tensor, codes: list[Tensor]
) -> tuple[Tensor, Tensor, Tensor]:
    """g(a, b), A(a) and B(b) for each row of one pair's (rows, 2, size) embeddings."""

    def score(left: Tensor, right: Tensor) -> Tensor:
        combined = network.operations(operation, *torch.broadcast_tensors(left, right))
        return combined @ network.pair_readout[operation]

    def averaged(side: int) -> Tensor:
        side_codes = codes[side].squeeze(1)
        distinct, index = side_codes.unique(
            return_inverse=True, dim=0 if side_codes.ndim > 1 else None
        )
        vectors = embedded.new_empty(len(distinct), embedded.shape[2])
        vectors[index] = embedded[:, side]
        partners = embedded[:PARTNERS, 1 - side]
        means = [
            (score(partners, block) if side else score(block, partners)).mean(dim=1)
            for block in vectors[:, None].split(_CODES_AT_A_TIME)
        ]
        return torch.cat(means)[index]

    return score(*embedded.unbind(1)), averaged(0), averaged(1)
