"""Reaching MLflow: the embedded store or a server."""

import logging
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources.readers import passwords
from cellpipe.storage import home

if TYPE_CHECKING:
    from mlflow import MlflowClient

EXPERIMENT = "cellpipe"

_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_RECORD_ENV_VARS_IN_MODEL_LOGGING": "false",
    # MLflow's own default keeps trying a dead server for minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
}
# MLflow has one store for the whole process, and a server's threads come and go in any order.
_stores: list[str | None] = []
"""The user's own, and then that of each block under way."""
_changing = threading.Lock()


def resolve(tracking_uri: str) -> str:
    uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI")
    return passwords.checked_store(uri) if uri else f"sqlite:///{home()}/mlflow.db"


@contextmanager
def connected(tracking_uri: str) -> Iterator[None]:
    """Point MLflow at the store, and explain its failures."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    with _changing:  # Its imports run in circles, so two threads would meet half-made modules.
        import mlflow
    from requests import RequestException
    from sqlalchemy.exc import SQLAlchemyError

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    uri = resolve(tracking_uri)
    database = _database(uri)
    folders = [*([str(database.parent)] if database else []), tempfile.gettempdir()]
    try:
        with storage.needing_room(f"MLflow's files in {' or '.join(folders)}"):
            if database:
                _create(database)
            with _pointed_at(uri):
                yield
    except (mlflow.MlflowException, RequestException, SQLAlchemyError) as error:
        reason = str(error).splitlines()[0]
        raise CellpipeError(f"MLflow at {uri} failed: {reason}") from None


@contextmanager
def _pointed_at(uri: str) -> Iterator[None]:
    import mlflow

    with _changing:
        if len(_stores) < 2:
            _stores[:] = [os.environ.get("MLFLOW_TRACKING_URI")]
        mlflow.set_tracking_uri(uri)
        _stores.append(uri)
    try:
        yield
    finally:
        with _changing:
            del _stores[len(_stores) - 1 - _stores[::-1].index(uri)]
            # Setting the URI also exports it, and a later call must not take that for the user's.
            mlflow.set_tracking_uri(_stores[-1])  # type: ignore[arg-type]


def _database(uri: str) -> Path | None:
    """The file of a SQLite store."""
    file = uri.partition("sqlite:///")[2].partition("?")[0]
    return Path(file).resolve() if file not in ("", ":memory:") else None


def _create(database: Path) -> None:
    """A new store is made aside, and by one process.

    MLflow makes its tables in many steps. A second process that joins in, or an interruption,
    would leave a store that never opens.
    """
    if _is_there(database):
        return
    import mlflow
    from filelock import FileLock

    with FileLock(f"{database}.lock"):
        if not _is_there(database):
            with tempfile.TemporaryDirectory(prefix=".", dir=database.parent) as aside:
                draft = Path(aside, database.name)
                mlflow.MlflowClient(f"sqlite:///{draft}").get_experiment_by_name(EXPERIMENT)
                draft.replace(database)


def _is_there(database: Path) -> bool:
    return database.exists() and database.stat().st_size > 0


def client() -> "MlflowClient":
    """Call inside `connected`."""
    import mlflow

    return mlflow.MlflowClient()


def experiment_id(tracking_uri: str) -> str:
    """Call inside `connected`. The experiment is made on first use."""
    import mlflow

    if not (experiment := mlflow.get_experiment_by_name(EXPERIMENT)):
        # Left alone, a SQLite store would put its artifacts in whatever folder is current.
        database = _database(resolve(tracking_uri))
        beside = database.with_name("artifacts").as_uri() if database else None
        try:
            return mlflow.create_experiment(EXPERIMENT, beside)
        except mlflow.MlflowException:
            # Another first run may have made it in the meantime.
            if not (experiment := mlflow.get_experiment_by_name(EXPERIMENT)):
                raise
    if experiment.lifecycle_stage != "active":
        raise CellpipeError(f"The MLflow experiment {EXPERIMENT!r} is deleted. Restore it.")
    return experiment.experiment_id
