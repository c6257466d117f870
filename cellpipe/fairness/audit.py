"""What a run finds out about its model's fairness: for model.onnx, and for metrics.json."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cellpipe.evaluation import cutoffs
from cellpipe.evaluation.merit import Judged
from cellpipe.evaluation.metrics import Scored
from cellpipe.fairness import figures, impact, proxies
from cellpipe.fairness.alternatives import Search
from cellpipe.fairness.impact import FEWEST_JUDGED, Members
from cellpipe.labels.weights import mean
from cellpipe.models.interface import Model
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.records.protected import Grouping, Groups, Protected
from cellpipe.settings import Settings

_ROWS, _CELLS = 100_000, 10_000_000
# Where nearly all are accepted, every ratio is near 1, whatever the model.
_MOST_ACCEPTED = 0.8


def accepted_share(table: EncodedTable, settings: Settings) -> float:
    """By default, that of the report's cut-off which is nearest to the share of good rows."""
    rows = table.side("train", table.fields[:1]).first(_ROWS)
    good = min(mean(rows.labels != (settings.adverse_sign > 0), rows.weights), _MOST_ACCEPTED)
    return settings.fairness.accepted or min(cutoffs.ACCEPTED, key=lambda one: abs(one - good))


def reference(
    table: EncodedTable, groupings: list[Grouping], valid: Scored, settings: Settings
) -> Protected:
    """`valid` holds the probabilities of the first validation rows."""
    share, sign, lowest = accepted_share(table, settings), settings.adverse_sign, {}
    rows, groups = _with_groups(table, "valid", valid)
    for one, own in zip(groupings, groups, strict=True):
        found = Members.of(one, own, rows).impact(impact.accepted(rows, share, sign), rows)
        if ratio := found.lowest:
            lowest[one.column] = ratio.value, ratio.error
    cutoff = impact.cutoff(rows, share, sign)
    return Protected(
        groupings=groupings, accepted=share, adverse_sign=sign, cutoff=cutoff, lowest=lowest
    )


def of_model(
    model: Model,
    table: EncodedTable,
    groupings: Sequence[Grouping],
    scored: Mapping[str, Scored],
    settings: Settings,
) -> dict[str, Any]:
    """`scored` holds the logits of the validation rows, and last of those that measure."""
    share, sign, side = accepted_share(table, settings), settings.adverse_sign, [*scored][-1]
    measured, groups = _with_groups(table, side, scored[side])
    most = min(_ROWS, _CELLS // sum(field.slots for field in model.fields))
    coded = table.side("valid", model.fields).first(most)
    valid, valid_groups = _with_groups(table, "valid", scored["valid"].take(slice(most)))
    plain = table.named([field.name for field in model.fields if not field.length], fine=True)
    content = {}
    for at, one in enumerate(groupings):
        found = figures.of_groups(one, groups[at], measured, share, sign)
        found |= {"gap": None, "proxies": [], "baseline": None, "alternatives": []}
        members = Members.of(one, valid_groups[at], valid)
        seen = members.impact(impact.accepted(valid, share, sign), valid)
        if ends := seen.ends:
            worse, better = (members.places[end] for end in ends)
            gap, found["proxies"] = proxies.ranked(model, coded, worse, better, sign)
            names = [one.names[end] for end in ends]
            found["gap"] = {"groups": names, "log_odds": gap, "clear": seen.is_clear}
            # Otherwise the search would only fit the validation rows' noise.
            if seen.is_clear and plain and settings.fairness.search:
                found |= Search(table, plain, groupings, at, share, settings).run(found["proxies"])
        content[one.column] = found
    return content


def warnings(content: Mapping[str, Any]) -> Iterator[str]:
    for column, found in content.items():
        if found["impact_ratio"] is None:
            yield (
                f"The protected column {column!r} has no impact ratio, which needs two groups "
                f"with {FEWEST_JUDGED} held-out rows or clients each."
            )


def _with_groups(table: EncodedTable, side: str, scored: Scored) -> tuple[Judged, Groups]:
    """(a side's first rows with their clients, their groups in each column)."""
    rows = table.side(side, table.fields[:1]).first(len(scored.labels))
    assert rows.groups is not None
    return Judged(*scored, rows.clients), rows.groups.T
