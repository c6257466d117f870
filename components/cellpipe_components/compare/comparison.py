"""A comparison: which models enter, and where their results are.

The preparing steps run once. Each model and seed then has a work folder of its own.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe import settings, storage
from cellpipe.catalog import MODELS
from cellpipe.errors import CellpipeError, suggestion
from cellpipe.fields import views
from cellpipe.labels.weights import Weights
from cellpipe.settings import Settings
from cellpipe.values.cells import Numbers
from cellpipe_components.work.folder import Work

RESULT, SCORES, SUMMARY, TABLE = "result.json", "scores.parquet", "compare.json", "compare.md"
_PLAN, _ENTRIES = "plan.json", "models"

NETWORK = "cell-network"
"""The paper's model. The ablations are of it, and other networks are tested against it too."""
_UNPRUNED = {"genome.enabled": False, "genome.max_pairs": None}
ABLATIONS: dict[str, Mapping[str, object]] = {
    "cell-no-dna": {"dna.enabled": False},
    "cell-no-genome": _UNPRUNED,
    "cell-no-search": {"dna.enabled": False, **_UNPRUNED},
    "cell-no-mutation": {"genome.mutate_chance": 0},
    "cell-single": {"retrain.members": 1},
}
_NAMES = list(MODELS)
DEFAULT = [*_NAMES[: _NAMES.index("lightgbm") + 1], *ABLATIONS]


def entrants(models: str, seeds: int, base: Settings) -> dict[str, list[Settings]]:
    """Each name's settings, one for each seed. `models` has commas between the names."""
    if not 1 <= seeds <= 100:
        raise CellpipeError(f"The number of seeds must be from 1 to 100, not {seeds}.")
    names = ["cell"]
    is_many = base.objective == "multiclass"
    usual = [
        name
        for name in DEFAULT
        if not is_many or MODELS.get(name, MODELS[NETWORK]).takes_many_classes
    ]
    for name in [name.strip() for name in models.split(",") if name.strip()] or usual:
        names += ABLATIONS if name == "ablations" else [name]
    if ABLATIONS.keys() & set(names):
        names.insert(1, NETWORK)
    by_model = {}
    for name in names:
        if name not in (known := [*MODELS, *ABLATIONS]):
            hint = suggestion(name, known)
            raise CellpipeError(f"There is no model {name!r}; `cellpipe models` lists them.{hint}")
        overrides = {"model": NETWORK, **ABLATIONS[name]} if name in ABLATIONS else {"model": name}
        by_model[name] = [
            # No model is refitted, so that all learn from the same rows.
            settings.changed(base, overrides | {"seed": base.seed + n, "refit": False})
            for n in range(seeds)
        ]
        views.check_needs(by_model[name][0])
    return by_model


def plan(work: Work, by_model: Mapping[str, Sequence[Settings]]) -> list[Work]:
    """A work folder for each model and seed; every model's first seed comes first."""
    folders: dict[str, list[str]] = {name: [] for name in by_model}
    for name, seeds in by_model.items():
        for run_settings in seeds:
            entry = Work(work.path(_ENTRIES, f"{name}.{run_settings.seed}"))
            request = work.request.model_copy(
                update={"settings": run_settings, "prepared": work.uri}
            )
            entry.ask(request)
            folders[name].append(entry.uri)
    storage.write_json(work.path(_PLAN), {"models": folders})
    return [Work(uri) for turn in zip(*folders.values(), strict=True) for uri in turn]


def planned(work: Work) -> dict[str, list[Work]]:
    folders = storage.read_json(work.path(_PLAN))["models"]
    return {name: list(map(Work, uris)) for name, uris in folders.items()}


def begin(work: Work) -> None:
    """What a finished run has left in the same folder has no shards to train on."""
    if work.is_cleared:
        work.empty()


def clear(work: Work) -> None:
    """Once every model has a result, remove all that holds any of the table."""
    is_finished = all(result(one) for seeds in planned(work).values() for one in seeds)
    if is_finished and not work.settings.keep_work:
        storage.remove(work.path(_ENTRIES))
        work.empty()


def write_scores(entry: Work, scores: Numbers, labels: Numbers, weights: Weights) -> None:
    """Many classes' scores follow the first in columns of their own."""
    first, *others = scores.reshape(len(labels), -1).T
    columns = {"label": labels} | ({} if weights is None else {"weight": weights})
    columns |= {"score": first} | {f"score_{at}": one for at, one in enumerate(others, 1)}
    storage.write_table(entry.path(SCORES), pa.table(columns))


def read_scores(entry: Work) -> tuple[Numbers, Numbers, Weights]:
    table = storage.read_table(entry.path(SCORES))
    columns = {name: table[name].to_numpy() for name in table.schema.names}
    scores = [columns[name] for name in columns if name.startswith("score")]
    joined = np.column_stack(scores) if len(scores) > 1 else scores[0]
    return joined, columns["label"], columns.get("weight")


def result(entry: Work) -> dict[str, Any] | None:
    """What was stored for the entry's present data and settings."""
    if not storage.info(entry.path(RESULT)).is_file:
        return None
    stored = storage.read_json(entry.path(RESULT))
    return stored if stored.pop("key") == entry.request.key("export") else None
