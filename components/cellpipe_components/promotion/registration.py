"""Record the run's results in MLflow and register its model as the challenger."""

import contextlib
import io
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.preparation.table import Table
from cellpipe.records import baseline, run_folder
from cellpipe_components.promotion import recording, scoring_code
from cellpipe_components.registry import models, tracking
from cellpipe_components.steps.ingesting import raw_table
from cellpipe_components.steps.publishing import run_files
from cellpipe_components.work import Work
from cellpipe_serving.predictor import REFER, Predictor

_IN_THE_MODEL = (
    run_folder.MODEL,
    run_folder.MEASURED,
    "genome.json",
    "settings.yaml",
    *baseline.FILES,
    run_folder.ESTIMATOR,
)


def register(work: Work, tracking_uri: str = "") -> str:
    """Returns the version's number. The store is no setting: its URI may hold a password."""
    try:
        with tracking.connected(tracking_uri), tempfile.TemporaryDirectory() as local:
            return _register(work, Path(local))
    except CellpipeError as error:
        raise CellpipeError(
            f"{error}\nThe model is in {work.out}. Run this again to register it."
        ) from None


def _register(work: Work, local: Path) -> str:
    recording.log_figures(work)
    for file, content in run_files(work).items():
        (local / file).write_bytes(content)
    (local / "plots").mkdir()
    for image in work.manifest("evaluate")["images"]:
        (local / "plots" / image).write_bytes(storage.read(work.path("evaluate", image)))
    return add_version(local, work.settings.name, recording.current(work), raw_table(work))


def add_version(local: Path, name: str, run_id: str, table: Table) -> str:
    """Of the run's files in `local`, tried on the table. Call inside `tracking.connected`."""
    import mlflow

    client = tracking.client()
    client.log_artifacts(run_id, str(local))
    sha = models.sha256((local / "model.onnx").read_bytes())
    if same := models.tagged(name, models.SHA, sha):
        version = same[0]
    else:
        # Logging a model needs an active run, and this one must go on afterwards.
        mlflow.start_run(run_id)
        try:
            # MLflow announces the new version itself, in the middle of the progress display.
            with contextlib.redirect_stderr(io.StringIO()):
                logged = _log_model(local, table)
                version = mlflow.register_model(logged, name, tags={models.SHA: sha})
        finally:
            mlflow.end_run("RUNNING")
    client.set_registered_model_alias(name, models.CHALLENGER, version.version)
    client.set_tag(run_id, "cellpipe.model", models.uri(version))
    return models.number(version)


def _log_model(local: Path, table: Table) -> str:
    """Log the model, and see that it scores raw rows after loading, before it is registered."""
    import mlflow
    from mlflow.types.schema import AnyType, ColSpec, Schema

    predictor = Predictor(str(local / "model.onnx"))
    types = {"f": "float", "d": "double", "U": "string"}
    # Any type: MLflow would refuse an int64 column for a double, or ids that pandas made floats.
    # All are required, or else `spark_udf` would not find them by their names.
    signature = mlflow.models.ModelSignature(
        Schema([ColSpec(AnyType(), name) for name in predictor.columns]),
        Schema(
            [
                *(ColSpec(types[kind.char], name) for name, kind in predictor.outputs.items()),
                ColSpec("string", REFER),
            ]
        ),
    )
    script, package = scoring_code.copy(local)
    # An input example would put the user's rows in the registry.
    warnings.filterwarnings("ignore", ".*An input example was not provided")
    logged = mlflow.pyfunc.log_model(
        name="model",
        python_model=str(script),
        artifacts={file: str(local / file) for file in _IN_THE_MODEL if (local / file).exists()},
        code_paths=[str(package)],
        signature=signature,
        pip_requirements=scoring_code.requirements(),
    )
    chunk = table.chunks[0]
    raw = {name: column[:100] for name, column in chunk.read(predictor.columns)}
    # MLflow would make floats of integers beside None, and so round long ids.
    frame = pa.table(raw).to_pandas(types_mapper=pd.ArrowDtype)
    expected = predictor.predict(raw).reshape(len(frame), -1)
    loaded = mlflow.pyfunc.load_model(logged.model_uri).predict(frame)
    if not np.allclose(loaded.iloc[:, : expected.shape[1]], expected, atol=1e-5, rtol=1e-6):
        raise CellpipeError("The model scored differently once loaded back from MLflow.")
    return logged.model_uri
