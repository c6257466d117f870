"""The page, from a run's figures and its plots."""

from collections.abc import Mapping
from typing import Any

from cellpipe.errors import listing
from cellpipe.evaluation import drift, metrics
from cellpipe.report import curves, drawing, heat_maps, split_notes, templates
from cellpipe.report.fairness.plots import of_alternatives
from cellpipe.settings import Settings

_OPERATIONS = {
    "sum": "their effects add up",
    "product": "one field strengthens, weakens or reverses the other's effect",
    "product_ff": "one field changes the other's effect, but only past a threshold",
    "concat_ff": "the two act together, past a threshold",
}
_MEMBERS = {
    "network": "A neural network over the fields and pairs that the search found",
    "trees": "Boosted trees on the fields, and on the history of each category",
    "cross_trees": "Boosted trees on numbers, and on the history of categories and their crosses",
}
_REASONS = {
    "kept": "In the model",
    "dropped by request": "Left out by the settings",
    "protected": "It only tells the groups whose treatment is compared",
    "time column": "Used to split the rows",
    "weight": "It says how much each row counts",
    "split key": "Used to split the rows",
    "unsupported type": "A record, or a list of lists",
    "pandas index": "An index that pandas saved",
    "empty": "It has no values",
    "constant": "It has one value",
    "unique id": "Nearly every row differs, so nothing carries over to new rows",
    "duplicate": "Its cells are those of another column",
    "replaced by days": "Its days before the row's time say as much, and do not go stale",
    "free text": "The model reads its words",
    "no clear signal": "A derived field that does not say enough to be worth a further input",
    "low IV": "Alone, it says less about the label than the fields that went on",
    "screened out": "Other fields say more, alone or in pairs",
    "pruned by the search": "The search found no use for it, alone or in a pair",
    "not read by this model": "It is in none of this model's views, or it added nothing",
    "not in the genome": "Retraining takes only the champion's fields",
}


def render(
    content: Mapping[str, Any], settings: Settings, verdict: Mapping[str, Any] | None
) -> str:
    """`verdict` is the gate's, once there is one."""
    drifted, side = "", "test" if "test" in content["figures"] else "valid"
    if verdict and verdict["score_psi"] is not None:
        with drawing.styled():
            drifted = drawing.as_svg(curves.of_drift(verdict["score_psi"], verdict["field_psi"]))
    return templates.rendered(
        "page.html.jinja",
        **{"classes": (), **content},
        verdict=verdict,
        drifted=drifted,
        trade_offs=of_alternatives(content["figures"].get("fairness", {}), side),
        listing=listing,
        split_notes=[
            *split_notes.of(content["figures"]),
            *split_notes.of_related(content["figures"]),
        ],
        refit_note=split_notes.of_refit(content["figures"]),
        titles=metrics.TITLES,
        operations=_OPERATIONS,
        reasons=_REASONS,
        members=_MEMBERS,
        settings=settings,
        is_binary=content["threshold"] is None,
        side=side,
        side_name="test" if side == "test" else "validation",
        fewest_rows=heat_maps.FEWEST_ROWS,
        thin_rows=heat_maps.THIN_ROWS,
        moved=drift.MOVED,
    )
