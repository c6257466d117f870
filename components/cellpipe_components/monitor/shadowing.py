"""A *shadow* scored the champion's requests and answered none. The gate's test compares the two."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe.evaluation import gate
from cellpipe.evaluation.gate import Verdict
from cellpipe.records import predictions
from cellpipe.settings import GateSettings, InputSettings
from cellpipe.storage import digest
from cellpipe.values import cells, hashing
from cellpipe.values.cells import Numbers
from cellpipe.values.hashing import Hashes
from cellpipe_components.monitor.monitored import Monitored
from cellpipe_components.monitor.plan import Spells
from cellpipe_serving.predictor import Predictor

STAGED = "shadow"
"""In the scratch files, the column of the version's hash, and the start of the scores' names."""
_MOST_VERSIONS, _MOST_ROWS, _SALT = 4, 1_000_000, 14


@dataclass(frozen=True)
class Shadowed:
    """Labelled rows that both have scored."""

    shadow: Numbers
    champion: Numbers
    labels: Numbers
    weights: Numbers
    clients: Hashes

    def __add__(self, other: "Shadowed") -> "Shadowed":
        both = zip(vars(self).values(), vars(other).values(), strict=True)
        return Shadowed(*map(np.concatenate, both))


def columns(predictor: Predictor) -> list[str]:
    """The log's, for the shadow's version and then its scores."""
    names = [predictions.VERSION, *predictor.outputs][: 1 + predictor.objective.width]
    return [predictions.own_name(f"shadow_{name}", predictor.columns) for name in names]


def staged(
    versions: Mapping[str, np.ndarray], scores: Mapping[str, pa.Array]
) -> dict[str, np.ndarray]:
    """A batch's columns for the scratch file, given the rows of each version in the shadow."""
    if not versions:
        return {}
    each = [cells.numbers(name, column, InputSettings()) for name, column in scores.items()]
    hashes = np.zeros(len(each[0]), np.uint64)
    for version, at in versions.items():
        hashes[at] = _hash(version)
    hashes[~np.isfinite(each).all(axis=0)] = 0
    return {STAGED: hashes} | {f"{STAGED}_{at}": one for at, one in enumerate(each)}


def wanted(spells: Spells) -> dict[str, float]:
    """The latest versions, newest first, each with the share of its clients that memory holds."""
    latest = sorted(spells, key=lambda version: spells[version][:0:-1], reverse=True)
    return {version: _MOST_ROWS / spells[version][0] for version in latest[:_MOST_VERSIONS]}


def sampled(rows: Shadowed, versions: Hashes, shares: Mapping[str, float]) -> dict[str, Shadowed]:
    draws = hashing.uniform(rows.clients, _SALT)
    kept = {name: (versions == _hash(name)) & (draws < shares[name]) for name in shares}
    return {
        name: Shadowed(*(part[at] for part in vars(rows).values())) for name, at in kept.items()
    }


def judged(
    model: Monitored,
    spells: Spells,
    shadowed: Mapping[str, Shadowed],
    bar: GateSettings,
    counts_clients: bool,
) -> dict[str, Any] | None:
    """monitor.json's `shadow`: the newest version's verdict, with those of `earlier` ones."""
    verdicts = [
        {"version": version, "rows": spells[version][0], "command": None}
        | _verdict(model, shadowed.get(version), bar, counts_clients)
        for version in wanted(spells)
    ]
    return verdicts[0] | {"earlier": verdicts[1:]} if verdicts else None


def _verdict(
    model: Monitored, rows: Shadowed | None, bar: GateSettings, counts_clients: bool
) -> dict[str, Any]:
    objective, recurring = model.predictor.objective, model.layout.reference.clients
    if not (rows and len(rows.labels)):
        return _undecided("none of its rows has a label")
    if recurring and recurring.is_together and not counts_clients:
        named = ",".join(recurring.columns)
        return _undecided(f"the log does not tell the clients. Serve with --keys {named}")
    weights = rows.weights if np.ptp(rows.weights) else None
    known = objective, weights, rows.clients if counts_clients else None
    if not gate.enough_rows(rows.labels, *known).passed:
        told = gate.rows_text(len(rows.labels), known[2], "labelled rows")
        return _undecided(f"{told} are too few")
    if np.allclose(rows.shadow, rows.champion, 1e-6, 0):
        return _undecided("its scores are those of the monitored model")
    checks, figures = gate.compare(rows.shadow, rows.champion, rows.labels, bar, *known)
    verdict = Verdict("", "", checks)
    advice = "should be promoted" if verdict.passed else "should not be promoted"
    return {
        "promote": verdict.passed,
        "message": f"{advice}: {verdict.reason}.",
        "checks": [asdict(check) | {"passed": bool(check.passed)} for check in checks],
        "figures": figures,
    }


def _undecided(why: str) -> dict[str, Any]:
    return {"promote": None, "message": f"cannot be judged: {why}.", "checks": [], "figures": {}}


def _hash(version: str) -> np.uint64:
    """Never 0, which stands for a row without a shadow."""
    return np.uint64(int(digest(version)[:15], 16) + 1)
