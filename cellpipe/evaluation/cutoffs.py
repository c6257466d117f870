"""What happens when only the rows on the good side of a score are accepted."""

import numpy as np

from cellpipe.evaluation.metrics import Scored
from cellpipe.labels.weights import mean, taken

ACCEPTED = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)


def table(scored: Scored, adverse_sign: int) -> list[dict[str, float]]:
    """A row at the cut-off is accepted. A *bad* row is one of the class that is adverse."""
    logits, labels, weights = scored
    risks, is_bad = adverse_sign * logits, labels == (adverse_sign > 0)
    rows = []
    for cutoff in np.unique(np.quantile(risks, ACCEPTED, method="inverted_cdf", weights=weights)):
        is_accepted = risks <= cutoff
        rows.append(
            {
                "logit": float(adverse_sign * cutoff),
                "accepted": mean(is_accepted, weights),
                "bad_rate": mean(is_bad[is_accepted], taken(weights, is_accepted)),
                "bads_caught": mean(is_bad & ~is_accepted, weights) / (mean(is_bad, weights) or 1),
            }
        )
    return rows
