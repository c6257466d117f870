"""The last step: record the run in MLflow and register its model."""

import contextlib
import io
import tempfile
import time
import warnings
from importlib import metadata
from pathlib import Path

import numpy as np
import pyarrow as pa

import cellpipe
import cellpipe_serving
from cellpipe import settings, storage, versions
from cellpipe.data.table import Table
from cellpipe.errors import CellpipeError
from cellpipe.history import History
from cellpipe_components import tracking
from cellpipe_components.work import MANIFEST, Work
from cellpipe_serving.predictor import Predictor

ALIAS = "challenger"
_SERVING_NEEDS = ("numpy", "onnxruntime", "pandas", "pyarrow", "pydantic", "pyyaml")


def register(work: Work, tracking_uri: str = "") -> str:
    """Returns the model's URI. The store is no setting: its URI may hold a password."""
    try:
        with tracking.connected(tracking_uri), tempfile.TemporaryDirectory() as local:
            registered = _register(work, tracking.experiment_id(tracking_uri), Path(local))
    except CellpipeError as error:
        raise CellpipeError(
            f"{error}\nThe model is in {work.request.out}, but is not registered."
        ) from None
    storage.write_json(work.path("register", MANIFEST), registered)
    return registered["model"]


def _register(work: Work, experiment: str, local: Path) -> dict[str, str]:
    import mlflow

    for name in work.manifest("evaluate")["files"]:
        (local / name).write_bytes(storage.read(f"{work.request.out}/{name}"))
    tags = {"cellpipe.version": versions.version(), "cellpipe.data": work.request.data["data"]}
    with mlflow.start_run(experiment_id=experiment, run_name=work.settings.name, tags=tags) as run:
        _log_figures(work, run.info.run_id)
        mlflow.log_artifacts(str(local))
        model_uri = _log_model(work, local / "model.onnx")
        # MLflow announces the new version itself, in the middle of the progress display.
        with contextlib.redirect_stderr(io.StringIO()):
            version = mlflow.register_model(model_uri, work.settings.name).version
        mlflow.MlflowClient().set_registered_model_alias(work.settings.name, ALIAS, version)
    return {"run_id": run.info.run_id, "model": f"models:/{work.settings.name}/{version}"}


def _log_figures(work: Work, run_id: str) -> None:
    import mlflow
    from mlflow.entities import Metric

    chosen = settings.flatten(settings.shareable(work.settings))
    mlflow.log_params({name: str(value)[:500] for name, value in chosen.items()})
    figures = settings.flatten(storage.read_json(work.path("evaluate", "metrics.json")))
    mlflow.log_metrics({k: v for k, v in figures.items() if isinstance(v, int | float)})
    now = int(1000 * time.time())
    points = [
        Metric(f"{stage}.{name}", value, now, at)
        for stage in ("dna", "genome", "retrain")
        for name, curve in work.result(stage, "history", History).curves.items()
        for at, value in curve
    ]
    mlflow.MlflowClient().log_batch(run_id, points)


def _log_model(work: Work, onnx_file: Path) -> str:
    """Log the model, and see that it scores raw rows after loading, before it is registered."""
    import mlflow
    from mlflow.types.schema import AnyType, ColSpec, Schema

    predictor = Predictor(str(onnx_file))
    # Any type: MLflow would refuse an int64 column for a double, or ids that pandas made floats.
    signature = mlflow.models.ModelSignature(
        Schema([ColSpec(AnyType(), name, required=False) for name in predictor.columns]),
        Schema([ColSpec("float", "probability")]),
    )
    packages = [Path(package.__path__[0]) for package in (cellpipe, cellpipe_serving)]
    # An input example would put the user's rows in the registry.
    warnings.filterwarnings("ignore", ".*An input example was not provided")
    logged = mlflow.pyfunc.log_model(
        name="model",
        python_model=str(packages[1] / "mlflow_model.py"),
        artifacts={"onnx": str(onnx_file)},
        code_paths=list(map(str, packages)),
        signature=signature,
        pip_requirements=[f"{name}=={metadata.version(name)}" for name in _SERVING_NEEDS],
    )
    chunk = work.result("ingest", "table", Table).chunks[0]
    raw = {name: column[:100] for name, column in chunk.read(predictor.columns)}
    frame = pa.table(raw).to_pandas(integer_object_nulls=True)
    loaded = mlflow.pyfunc.load_model(logged.model_uri).predict(frame)
    if not np.allclose(loaded["probability"], predictor.predict(raw), atol=1e-5, rtol=0):
        raise CellpipeError("The model scored differently once loaded back from MLflow.")
    return logged.model_uri
