"""monitor.html, from what monitor.json holds."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cellpipe.labels.objective import OBJECTIVES
from cellpipe.monitoring import assessment, episodes, shifts
from cellpipe.report import drawing, templates
from cellpipe.report.drawing import BLUE, GREY, ORANGE, RED

Entry = Mapping[str, Any]

_TITLES = {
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
_SHOWN_PERIODS, _SHOWN_SEGMENT_ROWS, _TICKS = 36, 500, 4


def render(content: Mapping[str, Any]) -> str:
    objective, periods = OBJECTIVES[content["objective"]], content["periods"]
    titles = {name: title for name, title in _TITLES.items() if name in content["figures"]}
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
        alerted={(alert["period"], alert["segment"]) for alert in content["alerts"]},
        at_fault={(a["period"], a["field"]) for a in content["alerts"] if not a["segment"]},
        is_binary=objective.has_classes,
        main=content["figures"][0],
        titles=titles,
        kinds=episodes.KINDS,
        false_alerts=assessment.FALSE_ALERTS,
        least_psi=shifts.LEAST_PSI,
        least_pair_psi=shifts.LEAST_PAIR_PSI,
    )


def _plots(content: Mapping[str, Any], main: str) -> Iterator[dict[str, str]]:
    periods, training = content["periods"], content["training"]
    alerted = {alert["period"] for alert in content["alerts"]}
    lines = {
        "performance": (_TITLES[main], (main, "measured"), (f"estimated_{main}", "estimated")),
        "level": ("Mean score and label", ("mean_label", "label"), ("mean_score", "score")),
    }
    for name, (title, observed, modelled) in lines.items():
        usual = main if name == "performance" else "mean_score"
        axes = _timeline(title, periods, alerted)
        _draw(axes, periods, *modelled, BLUE, "--")
        _draw(axes, periods, *observed, ORANGE, "-")
        if training.get(usual) is not None:
            axes.axhline(training[usual], color=GREY, linestyle=":", linewidth=1, label="training")
        if axes.get_legend_handles_labels()[0]:
            axes.legend(ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.12))
        caption = "Shaded periods have an alert. A band is a 95% interval."
        yield {"name": name, "svg": drawing.as_svg(axes), "caption": caption}


def _timeline(title: str, periods: Sequence[Entry], alerted: set[str]) -> Axes:
    axes = drawing.framed(4.2, 2, (0.8, 0.65, 0.45, 0.3))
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
