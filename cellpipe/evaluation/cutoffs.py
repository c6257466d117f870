"""What happens when only the rows on the good side of a score are accepted."""

import numpy as np

from cellpipe.evaluation.metrics import Vector

ACCEPTED = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)


def table(logits: Vector, labels: Vector, adverse_sign: int) -> list[dict[str, float]]:
    """A row at the cut-off is accepted. A *bad* row is one of the class that is adverse."""
    risks, is_bad = adverse_sign * logits, labels == (adverse_sign > 0)
    rows = []
    for cutoff in np.unique(np.quantile(risks, ACCEPTED, method="inverted_cdf")):
        is_accepted = risks <= cutoff
        rows.append(
            {
                "logit": float(adverse_sign * cutoff),
                "accepted": float(is_accepted.mean()),
                "bad_rate": float(is_bad[is_accepted].mean()),
                "bads_caught": float(is_bad[~is_accepted].sum() / max(is_bad.sum(), 1)),
            }
        )
    return rows
