"""`cellpipe monitor`: from a model and the rows that it scored to monitor.json and its page."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, get_args

import numpy as np

from cellpipe.errors import CellpipeError, listing, redact
from cellpipe.fairness import periods
from cellpipe.fields.transforms import DatePart, Part
from cellpipe.monitoring import episodes, recurrence
from cellpipe.monitoring.assessment import Assessment
from cellpipe.monitoring.census import Census
from cellpipe.monitoring.findings import Policy
from cellpipe.monitoring.groups import Every
from cellpipe.records import predictions
from cellpipe.settings import InputSettings, Settings
from cellpipe.sources import table_files
from cellpipe.sources.table_files import DataFile
from cellpipe.values.dates import Date
from cellpipe.values.fitting.columns import examine, settle
from cellpipe.values.fitting.sample import Sample
from cellpipe.values.notation import UnreadableError
from cellpipe_components.monitor import counting, explaining, labelling, reading, shadowing
from cellpipe_components.monitor.counting import Others
from cellpipe_components.monitor.monitored import Monitored
from cellpipe_components.monitor.plan import Plan
from cellpipe_components.monitor.recognising import Recogniser
from cellpipe_components.score import relating, scoring
from cellpipe_components.work import engines, locations
from cellpipe_serving import data_files

_OF_JUDGING, _OF_READING = (
    ("alert", "watch", "gate"),
    ("input", "columns", "related", "engine", "spark"),
)
_AMISS = {
    "unmatched_labels": "{} of the labels match no scored row.",
    "duplicate_labels": "{} of the labels repeat an earlier key.",
    "conflicting_keys": "{} of the keys have labels that disagree, so none of those is used.",
    "duplicate_rows": "{} of the scored rows repeat an earlier key, and share its label.",
}
_LEFT_OUT = {
    "trained": "trained the model",
    "of_trained_clients": "repeat the outcome of a client that trained the model",
}


@dataclass(frozen=True)
class Asked:
    data: str
    time_column: str
    every: Every = "month"
    labels: str = ""
    keys: Sequence[str] = ()
    by: str = ""
    since: str = ""

    def __post_init__(self) -> None:
        if self.every not in get_args(Every):
            raise CellpipeError(f"--every takes day, week, month or quarter, not {self.every!r}.")
        if bool(self.labels) != bool(self.keys):
            raise CellpipeError("--labels and --keys go together: the keys join labels to rows.")

    @property
    def start(self) -> float:
        if not self.since:
            return -np.inf
        try:
            return float(Date().of_text(self.since.strip()).value)
        except UnreadableError:
            raise CellpipeError(
                f"--since takes a date such as 2025-09-01, not {self.since!r}."
            ) from None


def assess(
    model: Monitored, asked: Asked, given: Mapping[str, Any], work_root: str = ""
) -> dict[str, Any]:
    """What monitor.json holds, apart from what the registry knows."""
    predictor, label = model.predictor, model.predictor.inputs.label
    if unknown := sorted(given.keys() - {*_OF_JUDGING, *_OF_READING}):
        known = ", ".join([*_OF_JUDGING, *_OF_READING])
        raise CellpipeError(f"Only these settings apply: {known}. Leave out {unknown[0]!r}.")
    policy, bar = Policy.of(given), model.gate_settings(given)
    of_input = {key: given[key] for key in _OF_READING if key in given}
    run_settings, since = scoring.settings_for(predictor, of_input), asked.start
    predictor.schema = predictor.schema.overruled(run_settings)
    with scoring.scratch(work_root) as folder:
        files, notes = _scored_files(model, asked, run_settings, folder)
        label_files = _label_files(label, asked, run_settings, folder)
        name = scoring.engine_for(run_settings, files, lighter_by=10)
        has_labels = any(label in file.names for file in [*label_files, *files])
        plan = Plan(
            folder,
            run_settings,
            asked.time_column,
            asked.every,
            since,
            asked.keys,
            has_labels,
            _times(model, asked.time_column, files, run_settings),
            model.client_columns(files),
            Recogniser.of(model, files, run_settings),
        )
        if name == "local":
            plan = replace(plan, at_hand=model)
        else:
            model.share(folder)
        tasks, segments = reading.tasks(files, name), list[str]()
        with engines.start(name, run_settings) as engine:
            if asked.by:
                field, segments = counting.segments(asked.by, plan, tasks, engine)
                plan = replace(plan, segments=field)
            censuses, others = counting.count(plan, tasks, engine)
            if not (rows := sum(census.rows for census in censuses.values())):
                later = f" from {asked.since} on" if asked.since else ""
                raise CellpipeError(f"{asked.data} has no row with a time{later} to monitor.")
            label_tasks = reading.tasks(label_files, name) if label_files else []
            marked = plan.recogniser.marked(others.states)
            shadows = shadowing.wanted(others.shadows)
            outcomes, joined, shadowed = labelling.join(
                plan, label_tasks, rows, marked, shadows, engine
            )
            counted_by, rows_each = _evidence(plan, censuses)
            fairness, unfair = (
                periods.assessed(protected, others.approvals, asked.every, rows_each)
                if (protected := model.layout.reference.protected)
                else ({}, {})
            )
            assessment = Assessment(
                model.layout,
                censuses,
                outcomes,
                asked.every,
                segments,
                policy,
                _of_the_calendar(asked),
                rows_each,
                unfair,
            )
            trials = explaining.try_causes(
                plan, assessment.suspects, assessment.censuses, tasks, engine
            )
    left_out = plan.recogniser.counts(others.states)
    content, reference = assessment.content(trials, left_out), model.layout.reference
    return {
        **content,
        "episodes": episodes.of(content["alerts"], content["periods"]),
        "watch_episodes": episodes.of(content["watch"], content["periods"]),
        "fairness": fairness,
        "thresholds": policy._asdict(),
        "shadow": shadowing.judged(model, others.shadows, shadowed, bar, bool(counted_by)),
        "label": label,
        "objective": predictor.inputs.objective,
        "data": redact(asked.data),
        "every": asked.every,
        "by": asked.by or None,
        "engine": name,
        "rows": rows,
        "clients": {"columns": counted_by, "rows_each": rows_each},
        "undated_rows": others.undated,
        "join": dict(joined) if asked.labels else None,
        "training": {
            "mean_score": reference.scores and reference.scores.mean,
            **(reference.held_out.figures if reference.held_out else {}),
        },
        "figures": list(model.layout.judge.names),
        "assumption": model.layout.judge.assumption,
        "answered": [
            {"version": version, "rows": count, "from": _written(first), "until": _written(last)}
            for version, (count, first, last) in others.versions.items()
        ],
        "warnings": [*notes, *_warnings(model, others, joined), *_left_out(content["periods"])],
    }


def _scored_files(
    model: Monitored, asked: Asked, run_settings: Settings, folder: str
) -> tuple[list[DataFile], list[str]]:
    """(the files, a warning if some are left out). Other versions' logs may lack a field."""
    data, needed = (
        locations.as_files(asked.data, run_settings, f"{folder}/table"),
        model.predictor.columns,
    )
    found = data_files.files(
        model.predictor,
        data,
        run_settings.input,
        [asked.time_column, *asked.keys, asked.by, *model.telling],
    )
    found = relating.with_aggregates(model.predictor.inputs.relations, found, run_settings, folder)
    files = [f for f in found if predictions.DAY not in f.partition or {*needed} <= {*f.names}]
    for file in files or found:
        file.require(needed, "which the model needs")
    named = {
        "--time-column": [asked.time_column],
        "--keys": asked.keys,
        "--by": [asked.by] * bool(asked.by),
    }
    for flag, names in named.items():
        # A file without one counts as having no value in it.
        max(files, key=lambda f: len({*names} & {*f.names})).require([*names], f"named in {flag}")
    lacking = {name for file in found for name in needed if name not in file.names}
    warning = (
        f"{len(found) - len(files):,} of the log's files lack {listing(sorted(lacking))}, which "
        "the model needs, and are left out."
    )
    return files, [warning] * bool(lacking)


def _evidence(plan: Plan, censuses: Mapping[int, Census]) -> tuple[list[str], float | None]:
    """(the columns that tell the clients, or else a client's rows in a period of training's)."""
    if plan.client_columns:
        return list(plan.client_columns), None
    sketched = np.sum([census.clients for census in censuses.values()], axis=0)
    squares = sum(census.squares for census in censuses.values())
    if recurrence.sketched_rows_each(sketched, squares) > recurrence.RECURS:
        return list(plan.keys), None
    clients = plan.model.layout.reference.clients
    return [], clients.rows_each[plan.every] if clients else 1


def _left_out(periods: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for key, text in _LEFT_OUT.items():
        if rows := sum(entry[key] or 0 for entry in periods):
            yield f"{rows:,} of the rows {text}, so the measured performance leaves them out."


def _times(
    model: Monitored, name: str, files: list[DataFile], run_settings: Settings
) -> Date | None:
    """A time column that training did not read as dates is examined as training would.

    None stands for numbers, whose sizes `groups` checks.
    """
    notations, options = model.predictor.schema.columns, run_settings.input
    if isinstance(trained := notations.get(name), Date):
        return trained
    given, samples = run_settings.of_column(name), []
    for rows in (rows for file in files if name in file.names for rows in file.batches([name])):
        samples.append(Sample.of(name, rows[name], options))
        found = examine(Sample.joined(samples), given, options)
        if not found.doubt and (len(samples[-1].texts) or samples[-1].typed):
            break
    if not samples or not isinstance(found.notation, Date):
        return None
    orders = (one for one in notations.values() if isinstance(one, Date) and one.order)
    settled = settle({name: found}, dict(zip([name], orders, strict=False)), [name])[0][name]
    return settled if isinstance(settled, Date) else None


def _of_the_calendar(asked: Asked) -> set[str]:
    """The fields that differ between periods because the periods do."""
    parts: tuple[Part, ...] = ("weekday", "day", "month")
    return {DatePart(asked.time_column, part).name for part in parts}


def _label_files(label: str, asked: Asked, run_settings: Settings, folder: str) -> list[DataFile]:
    """They come from elsewhere, so they need not be laid out as training's files were."""
    if not asked.labels:
        return []
    options = InputSettings(encoding=run_settings.input.encoding)
    files = table_files.find(
        locations.as_files(asked.labels, run_settings, f"{folder}/given"),
        options,
        [label, *asked.keys],
    )
    files = [file.knowing([label, *asked.keys]) for file in files]
    for file in files:
        file.require([*asked.keys], "named in --keys")
        file.require([label], "which is the model's label")
    return files


def _warnings(model: Monitored, others: Others, joined: Counter[str]) -> Iterator[str]:
    if others.undated:
        yield f"{others.undated:,} of the rows have no time, and are left out."
    yield from (text.format(f"{joined[key]:,}") for key, text in _AMISS.items() if joined[key])
    if not model.layout.reference.held_out:
        yield (
            "An earlier release stored this model, without its ranges, its pairs' counts or its "
            "validation figures, so those are not checked. `cellpipe retrain` stores them."
        )


def _written(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()
