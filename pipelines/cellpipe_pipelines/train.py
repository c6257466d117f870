"""The training pipeline's graph, and its YAML."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kfp import compiler, dsl

from cellpipe.versions import version
from cellpipe_components import pods


def to_yaml(registry: str = "") -> str:
    """The images are `cellpipe-spark` and `cellpipe-train` of this version, under `registry`."""

    def pod(function: Callable[..., str], image: str, **arguments: Any) -> dsl.PipelineTask:
        name = f"{registry.rstrip('/')}/cellpipe-{image}:{version()}".removeprefix("/")
        task = dsl.component(function, base_image=name, install_kfp_package=False)(**arguments)
        # The cache key holds a URI, not the data behind it: a cached step would be a stale one.
        return task.set_caching_options(False)

    @dsl.pipeline(name="cellpipe-train")
    def train(
        data: str,
        label: str,
        positive: str = "",
        valid: str = "",
        test: str = "",
        drop: str = "",
        categorical: str = "",
        time_column: str = "",
        name: str = "",
        settings: str = "",
        work_root: str = "",
        out: str = "",
        tracking_uri: str = "",
        gpu_count: int = 1,
        gpu_type: str = "nvidia.com/gpu",
    ) -> str:
        """From a raw table to a registered ONNX model, by the CELL method.

        Args:
            data: A CSV, TSV or Parquet file, folder or glob, or table:db.name.
            label: The column to predict. It has two values.
            positive: The label's positive value, unless it is 1, yes or true.
            valid: Validation data. Empty: split off from the data.
            test: Test data. Empty: split off from the data, unless valid is given.
            drop: Columns to leave out, with commas between them.
            categorical: Columns of numbers to treat as categories, with commas between them.
            time_column: Validate and test on the latest rows by this column.
            name: The registered model's name. Empty: cellpipe.
            settings: Any other settings, as YAML text.
            work_root: A folder that every pod can reach, such as s3://bucket/cellpipe.
                Empty: the folder work under CELLPIPE_HOME.
            out: Where the run's folder goes. Empty: inside the work folder.
            tracking_uri: The MLflow server. Empty: MLFLOW_TRACKING_URI, or the embedded store.
            gpu_count: GPUs for each of the four training steps; 0 trains on the CPU.
            gpu_type: The GPU's resource name in Kubernetes.
        """
        task = pod(
            pods.ingest,
            "spark",
            data=data,
            label=label,
            positive=positive,
            valid=valid,
            test=test,
            drop=drop,
            categorical=categorical,
            time_column=time_column,
            name=name,
            settings=settings,
            work_root=work_root,
            out=out,
            tracking_uri=tracking_uri,
        )
        for step in (pods.profile, pods.encode):
            task = pod(step, "spark", work=task.output)
        for step in (pods.screen, pods.dna, pods.genome, pods.retrain):
            task = pod(step, "train", work=task.output)
            task.set_accelerator_type(gpu_type).set_accelerator_limit(gpu_count)
        for step in (pods.export, pods.evaluate):
            task = pod(step, "train", work=task.output)
        return pod(pods.register, "train", work=task.output, tracking_uri=tracking_uri).output

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.yaml")
        compiler.Compiler().compile(train, str(path))
        return path.read_text(encoding="utf-8")
