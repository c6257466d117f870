"""The table of a comparison's results."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cellpipe import settings, storage
from cellpipe.evaluation import metrics, significance
from cellpipe.evaluation.metrics import Vector
from cellpipe.evaluation.significance import ClientHashes
from cellpipe.labels.objective import OBJECTIVES, Objective
from cellpipe.labels.weights import Weights
from cellpipe.versions import Format
from cellpipe_components.compare import comparison
from cellpipe_components.compare.comparison import NETWORK, SUMMARY, TABLE
from cellpipe_components.promotion import recording
from cellpipe_components.registry import tracking
from cellpipe_components.steps.preparation import encoded_table
from cellpipe_components.work.folder import Work

FORMAT = Format("comparisons")
_BASES = {"cell": "against_cell", NETWORK: "against_network"}


def summarise(work: Work, is_final: bool = True) -> dict[str, Any]:
    """Write compare.json and compare.md from the results that there are. Tests come at the end."""
    objective, models, scores, labels = OBJECTIVES[work.settings.objective], {}, {}, np.empty(0)
    weights = None
    for name, entries in comparison.planned(work).items():
        runs = {one: comparison.result(one) or {"error": "It has not finished."} for one in entries}
        good = [one for one, run in runs.items() if "error" not in run]
        models[name] = _over_seeds([runs[one] for one in good], objective) if good else {}
        if errors := [run["error"] for run in runs.values() if "error" in run]:
            models[name]["error"] = errors[0]
        # Until the end, only the number of rows is wanted.
        scored = good if is_final else good[: not len(labels)]
        if stored := list(map(comparison.read_scores, scored)):
            scores[name], (_, labels, weights) = [one[0] for one in stored], stored[0]
    side = next((standing["side"] for standing in models.values() if "side" in standing), None)
    clients = _clients(work, side) if is_final and side else None
    for base, key in _BASES.items() if is_final else ():
        for name, lead in _against(base, scores, labels, weights, clients, objective).items():
            models[name][key] = lead
    summary = {"objective": objective.name, "side": side, "rows": len(labels)}
    summary |= {} if clients is None else {"clients": len(np.unique(clients))}
    summary["models"] = dict(sorted(models.items(), key=lambda item: _rank(item[1])))
    header, *rows = as_rows(summary)
    lines = [header, ["---"] * len(header), *rows]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines).encode()
    storage.write_together(work.out, {TABLE: table, SUMMARY: storage.json_bytes(summary, FORMAT)})
    return summary


def log_comparison(work: Work, summary: dict[str, Any], tracking_uri: str) -> None:
    """End the comparison's run, with a run inside it for each model, for MLflow's charts."""
    from mlflow.entities import Metric

    with tracking.connected(tracking_uri):
        client, parent = tracking.client(), recording.current(work)
        about = client.get_run(parent).info
        for name, standing in summary["models"].items():
            tags = {"mlflow.parentRunId": parent, "cellpipe.model_name": name}
            tags |= {"cellpipe.error": standing["error"]} if "error" in standing else {}
            run_id = client.create_run(about.experiment_id, None, tags, name).info.run_id
            figures = {
                k: v for k, v in settings.flatten(standing).items() if isinstance(v, int | float)
            }
            client.log_batch(
                run_id, [Metric(*item, about.start_time, 0) for item in figures.items()]
            )
            client.set_terminated(run_id, "FINISHED" if "runs" in standing else "FAILED")
        for file in (SUMMARY, TABLE):
            client.log_text(parent, storage.read(f"{work.out}/{file}").decode(), file)
        client.set_terminated(parent, "FINISHED" if summary["rows"] else "FAILED")


def as_rows(summary: Mapping[str, Any]) -> list[list[str]]:
    """A header, and a row for each model."""
    first, second = OBJECTIVES[summary["objective"]].figures
    titles = metrics.TITLES[first], metrics.TITLES[second]
    bases = [base for base in _BASES if base in summary["models"]]
    leads = [title for base in bases for title in (f"Lead on {base}", "p")]
    rows = [["Model", *titles, *leads, "Size (kB)", "Training (s)", "Latency (ms)"]]
    for name, standing in summary["models"].items():
        if "runs" not in standing:
            rows.append([name, "no result", *[""] * (len(rows[0]) - 2)])
            continue
        spread = "" if standing[f"{first}_std"] is None else f" ± {standing[f'{first}_std']:.4f}"
        main = "–" if standing[first] is None else f"{standing[first]:.4f}{spread}"
        lead = []
        for against in (standing.get(_BASES[base]) for base in bases):
            lead += [f"{against['gain']:+.4f}", f"{against['p']:.3f}"] if against else ["", ""]
        costs = (
            f"{standing['bytes'] / 1000:,.0f}",
            f"{standing['seconds']:.0f}",
            f"{standing['latency_ms']:.2f}",
        )
        rows.append([name, main, f"{standing[second]:.4f}", *lead, *costs])
    return rows


def _over_seeds(runs: list[dict[str, Any]], objective: Objective) -> dict[str, Any]:
    figures, statistics = objective.figures, {}
    for name in (*figures, "seconds", "bytes", "latency_ms"):
        values = [run[name] for run in runs if run[name] is not None]
        statistics[name] = float(np.mean(values)) if values else None
        if name in figures:
            statistics[f"{name}_std"] = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return {**statistics, "side": runs[0]["side"], "runs": runs}


def _clients(work: Work, side: str) -> ClientHashes:
    """In the order in which every model scored the rows."""
    table = encoded_table(work)
    rows = table.side(side, table.fields[:1])
    return rows.first(rows.rows).clients if table.split.splitter.clients else None


def _against(
    base: str,
    scores: Mapping[str, list[Vector]],
    labels: Vector,
    weights: Weights,
    clients: ClientHashes,
    objective: Objective,
) -> dict[str, dict[str, float]]:
    groups = [labels == 0, labels == 1] if objective.loss == "logistic" else [np.isfinite(labels)]
    fewest = min(significance.counted(rows, None, clients) for rows in groups)
    if base not in scores or fewest < 2:
        return {}
    gains = {
        name: significance.gain(seed_scores, scores[base], labels, objective, "", weights, clients)
        for name, seed_scores in scores.items()
        if name != base
    }
    p = significance.holm({name: gain.p for name, gain in gains.items()})
    return {n: {"gain": g.gain, "low": g.low, "high": g.high, "p": p[n]} for n, g in gains.items()}


def _rank(standing: Mapping[str, Any]) -> float:
    if "auc" in standing:
        return -(standing["auc"] or -np.inf)
    return standing.get("rmse", standing.get("logloss", np.inf))
