"""How often monitoring finds a small lasting fault, and how often a sound year has an alert:
python benchmarks/lasting_faults.py

Each run fits and calibrates a model of its own, so its scores are a little off, as real ones are.
"""

import argparse

import numpy as np
import pyarrow as pa
from scipy import special
from sklearn.linear_model import LogisticRegression

from cellpipe.fields.field import Field
from cellpipe.labels.objective import BINARY
from cellpipe.monitoring import groups, referencing
from cellpipe.monitoring.assessment import Assessment
from cellpipe.monitoring.census import Layout
from cellpipe.monitoring.findings import Policy
from cellpipe.settings import InputSettings
from markdown_tables import line, table

SHARES = {"broker": 0.2, "web": 0.45, "branch": 0.35}
TRAINING, VALIDATION, MONTHLY = 32_000, 4000, 3000


def applicants(rows: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(inputs, segments, true risks). About 7% default."""
    x, segments = random.normal(size=rows), random.choice(3, rows, p=[*SHARES.values()])
    return np.column_stack([x, np.eye(3)[segments]]), segments, special.expit(x - 3)


def monitored(seed: int, months: int, times: tuple[float, ...] | None = None) -> dict:
    """Each segment defaults so many `times` its score, or else at its true risk."""
    random = np.random.default_rng(seed)
    inputs, _, risks = applicants(TRAINING, random)
    model = LogisticRegression().fit(inputs, random.random(TRAINING) < risks)
    field = Field("x", "number", np.quantile(inputs[:, 0], np.arange(1, 10) / 10).tolist())
    rows = np.bincount(field.of_numbers(inputs[:, 0]))
    field = field.with_counts(np.column_stack([rows, 0 * rows]))

    inputs, _, risks = applicants(VALIDATION, random)
    margins, labels = model.decision_function(inputs)[:, None], random.random(VALIDATION) < risks
    calibrated = LogisticRegression(C=1e6).fit(margins, labels)
    scores = calibrated.predict_proba(margins)[:, 1]
    reference = referencing.of_scores(scores, labels * 1.0, None, BINARY)
    reference.columns = referencing.of_fields([field]).columns
    layout = Layout(reference, BINARY, {})

    inputs, segments, risks = applicants(months * MONTHLY, random)
    scores = calibrated.predict_proba(model.decision_function(inputs)[:, None])[:, 1]
    risks = risks if times is None else scores * np.take(times, segments)
    labels = (random.random(len(risks)) < risks) * 1.0
    starts = (np.datetime64("2025-01") + np.arange(months)).astype("M8[s]").astype(float)
    places = layout.places({"x": pa.array(inputs[:, 0])}, scores, InputSettings())
    censuses, outcomes = {}, {}
    for group, at in groups.members(groups.of_rows(starts.repeat(MONTHLY), "month", segments)):
        censuses[group] = layout.census(places[:, at], scores[at], np.ones(len(at)), None)
        outcomes[group] = layout.judge.outcomes(scores[at], labels[at], np.ones(len(at)))
    assessment = Assessment(layout, censuses, outcomes, "month", [*SHARES], Policy.of({}))
    return assessment.content({}, {group: {} for group in assessment.censuses})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    seeds = range(parser.parse_args().runs)
    table(f"Of {len(seeds)} runs", "Months", "Target", "With an alert", "With an alert or a watch")
    for title, target, months, times, segments in (
        ("Six, a fifth at 1.4 times its score", "90% or more", 6, (1.4, 1, 1), {"broker"}),
        ("Six, all at 1.4 times their score", "", 6, (1.4, 1.4, 1.4), {None}),
        ("Twelve sound ones", "5% or fewer", 12, None, {None, *SHARES}),
    ):
        told = [
            [any(one["segment"] in segments for one in result[key]) for key in ("alerts", "watch")]
            for result in (monitored(seed, months, times) for seed in seeds)
        ]
        line(title, target, str(sum(alert for alert, _ in told)), str(sum(map(any, told))))


if __name__ == "__main__":
    main()
