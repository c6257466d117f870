"""Accuracy against the impact ratio, for each protected column's alternatives."""

from collections.abc import Mapping
from typing import Any

from cellpipe.report import drawing
from cellpipe.report.drawing import BLUE, GREY, ORANGE


def of_alternatives(fairness: Mapping[str, Any], side: str) -> dict[str, str]:
    """As SVG, for the columns that have any."""
    plots = {}
    for column, found in fairness.items():
        points = [("now", GREY, found["baseline"])] + [
            (str(number), ORANGE if one["dropped"] else BLUE, one)
            for number, one in enumerate(found["alternatives"], 1)
        ]
        if not points[1:] or any(one[side]["impact_ratio"] is None for *_, one in points):
            continue
        with drawing.styled():
            axes = drawing.framed(2.75, 1.9, (0.8, 0.5, 0.2, 0.15))
            axes.set(xlabel="Lowest impact ratio", ylabel="Accuracy at the cut-off")
            for text, colour, one in points:
                place = one[side]["impact_ratio"], one[side]["accuracy"]
                axes.plot(*place, "o", color=colour)
                axes.annotate(text, place, (0, 5), textcoords="offset points", ha="center")
            axes.margins(0.12)
            axes.locator_params(nbins=5)
            plots[column] = drawing.as_svg(axes)
    return plots
