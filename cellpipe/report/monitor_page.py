"""monitor.html, from what monitor.json holds."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cellpipe.labels.objective import OBJECTIVES
from cellpipe.monitoring import episodes
from cellpipe.report import drawing, templates
from cellpipe.report.drawing import BLUE, GREEN, GREY, ORANGE, RED

Entry = Mapping[str, Any]

TITLES = {
    "accuracy": "Accuracy",
    "auc": "AUC",
    "gini": "Gini",
    "ks": "KS",
    "logloss": "Log loss",
    "rmse": "RMSE",
    "calibration": "Labels ÷ scores",
    "mae": "MAE",
    "bias": "Scores − labels",
}
_THRESHOLDS = {
    "calibration": "The mean score's miss, over the rarer class's share or the label's deviation",
    "fall": "The fall of AUC or accuracy",
    "rmse": "The rise of RMSE, as a part of training's",
    "psi": "The PSI of a field or of the score",
    "pair_psi": "The PSI of a pair",
    "rise": "The rise of the share of missing, new or out-of-range values",
    "impact": "The fall of a protected column's lowest impact ratio",
    "chance": "The p-value",
}
_SHOWN_PERIODS, _SHOWN_SEGMENT_ROWS, _TICKS = 36, 500, 3


def render(content: Mapping[str, Any]) -> str:
    objective, periods = OBJECTIVES[content["objective"]], content["periods"]
    titles = {name: title for name, title in TITLES.items() if name in content["figures"]}
    told = [(level, one) for level in ("watch", "alerts") for one in content[level]]
    with drawing.styled():
        plots = list(_plots(content, content["figures"][0]))
    return templates.rendered(
        "monitor.html.jinja",
        **content,
        plots=plots,
        learnt=any(entry["trained"] or entry["of_trained_clients"] for entry in periods),
        by_period={entry["period"]: entry for entry in periods},
        latest=periods[-_SHOWN_PERIODS:],
        latest_segments=content["segments"][-_SHOWN_SEGMENT_ROWS:],
        row_levels={(one["period"], one["segment"]): level for level, one in told},
        field_levels={
            (one["period"], one["field"]): level for level, one in told if one["segment"] is None
        },
        is_binary=objective.has_classes,
        main=content["figures"][0],
        titles=titles,
        kinds=episodes.KINDS,
        meanings=_THRESHOLDS,
    )


def _plots(content: Mapping[str, Any], main: str) -> Iterator[dict[str, str]]:
    periods, training = content["periods"], content["training"]
    alerted = {alert["period"] for alert in content["alerts"]}
    lines = {
        "performance": (TITLES[main], (main, "measured"), (f"estimated_{main}", "estimated")),
        "level": ("Mean score and label", ("mean_label", "label"), ("mean_score", "score")),
    }
    for name, (title, observed, modelled) in lines.items():
        usual = main if name == "performance" else "mean_score"
        axes = _timeline(title, periods, alerted)
        _draw(axes, periods, *modelled, BLUE, "--")
        _draw(axes, periods, *observed, ORANGE, "-")
        if name == "level" and any(0 < entry["labelled"] < entry["rows"] for entry in periods):
            _draw(axes, periods, "labelled_mean_score", "score of the labelled", GREEN, "--")
        if training.get(usual) is not None:
            axes.axhline(training[usual], color=GREY, linestyle=":", linewidth=1, label="training")
        if axes.get_legend_handles_labels()[0]:
            axes.legend(ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.12))
        has_band = any(entry.get(f"{observed[0]}_low") is not None for entry in periods)
        said = {"Shaded periods have an alert.": alerted, "A band is a 95% interval.": has_band}
        caption = " ".join(text for text, is_true in said.items() if is_true)
        yield {"name": name, "svg": drawing.as_svg(axes), "caption": caption}


def _timeline(title: str, periods: Sequence[Entry], alerted: set[str]) -> Axes:
    axes = drawing.framed(2.75, 1.8, (0.6, 0.8, 0.4, 0.3))
    ticks = np.unique(np.linspace(0, len(periods) - 1, _TICKS).round().astype(int))
    axes.set(title=title, xlim=(-0.5, len(periods) - 0.5))
    axes.set_xticks(ticks, [periods[at]["period"] for at in ticks])
    spans = [(at - 0.5, 1) for at, entry in enumerate(periods) if entry["period"] in alerted]
    axes.broken_barh(
        spans, (0, 1), transform=axes.get_xaxis_transform(), color=RED, alpha=0.1, linewidth=0
    )
    return axes


def _draw(
    axes: Axes, periods: Sequence[Entry], name: str, label: str, colour: str, style: str
) -> None:
    values, low, high = (
        np.array([entry.get(name + end) for entry in periods], float)
        for end in ("", "_low", "_high")
    )
    if not np.isnan(values).all():
        axes.plot(values, color=colour, linestyle=style, marker=".", label=label)
    if style == "-" and not np.isnan(low).all():
        axes.fill_between(range(len(periods)), low, high, color=colour, alpha=0.2, linewidth=0)
