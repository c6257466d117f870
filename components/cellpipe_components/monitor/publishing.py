"""Monitoring's result: with the registry's history, in its folder, and in MLflow."""

import shlex
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from cellpipe import storage, versions
from cellpipe.errors import CellpipeError
from cellpipe.report import monitor_page
from cellpipe.versions import Format
from cellpipe_components.monitor import monitoring
from cellpipe_components.monitor.monitored import Monitored
from cellpipe_components.monitor.monitoring import Asked
from cellpipe_components.registry import models, timeline, tracking
from cellpipe_components.work.folder import check_writable

FIGURES, PAGE = "monitor.json", "monitor.html"
FORMAT = Format("monitoring results")


def monitor(
    model: str,
    asked: Asked,
    out: str,
    given: Mapping[str, Any],
    work_root: str = "",
    tracking_uri: str = "",
) -> dict[str, Any]:
    """Returns what monitor.json holds. An MLflow that is down costs only its own part."""
    check_writable(out := storage.absolute(out))
    with models.opened(model, tracking_uri) as file:
        monitored, sha = Monitored.at(file.onnx), models.sha256(storage.read(file.onnx))
    content = monitoring.assess(monitored, asked, given, work_root)
    content["model"] = {"uri": model, "name": file.name or None, "version": file.version}
    content["versions"] = []
    try:
        with tracking.connected(tracking_uri):
            if name := file.name or timeline.name_of(sha):
                content["model"]["name"], content["versions"] = name, timeline.of(name)
                _use_the_registry(content, name)
            _record(content, files := as_files(content), tracking_uri)
    except CellpipeError as error:
        content["warnings"].append(f"These figures are not in MLflow. {error}")
        files = as_files(content)
    storage.write_together(out, files)
    return content


def as_files(content: dict[str, Any]) -> dict[str, bytes]:
    page = monitor_page.render(content).encode()
    return {PAGE: page, FIGURES: storage.json_bytes(content, FORMAT)}


def _use_the_registry(content: dict[str, Any], name: str) -> None:
    """A run's folder goes by its hash, until its number is known. Only a number can be promoted."""
    shadow, oldest_first = content["shadow"], models.tagged(name, models.SHA, "%")[::-1]
    numbers = {one.tags[models.SHA][:12]: models.number(one) for one in oldest_first}
    shadows = [shadow, *shadow["earlier"]] if shadow else []
    for one in (content["model"], *content["answered"], *shadows):
        one["version"] = numbers.get(one["version"], one["version"])
    registered = {one["version"]: one for one in content["versions"]}
    for one in shadows:
        if one["promote"] and (known := registered.get(one["version"])) and not known["champion"]:
            force = " --force" * (known["verdict"] != models.PASSED or known["rolled_back"])
            one["command"] = (
                f"cellpipe promote {shlex.quote(name)} --version {one['version']}{force}"
            )


def _record(content: Mapping[str, Any], files: Mapping[str, bytes], tracking_uri: str) -> None:
    """A run of its own, with a step for each period."""
    from mlflow.entities import Metric

    model, client = content["model"], tracking.client()
    tags = {
        "cellpipe.version": versions.version(),
        "cellpipe.pipeline": "monitor",
        "cellpipe.data": content["data"],
        "cellpipe.monitored": f"{model['uri']}, version {model['version']}",
    }
    title = f"{model['name'] or 'cellpipe'} monitor"
    run_id = client.create_run(tracking.experiment_id(tracking_uri), None, tags, title).info.run_id
    points = []
    for step, entry in enumerate(content["periods"]):
        start = datetime.fromisoformat(f"{entry['period']}-01"[:10]).replace(tzinfo=UTC)
        figures = entry | {
            "alerts": sum(alert["period"] == entry["period"] for alert in content["alerts"]),
            "largest_field_psi": max(field["psi"] or 0 for field in entry["fields"]),
        }
        points += [
            Metric(name, value, max(1000 * int(start.timestamp()), 0), step)
            for name, value in figures.items()
            if isinstance(value, int | float) and not name.endswith(("_low", "_high"))
        ]
    client.log_batch(run_id, points)
    for name, text in files.items():
        client.log_text(run_id, text.decode(), name)
    client.set_terminated(run_id)
