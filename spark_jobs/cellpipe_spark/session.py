"""Starting and stopping Spark."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from cellpipe import limits
from cellpipe.errors import CellpipeError
from cellpipe.settings import SparkSettings

_LOGGING = Path(__file__).with_name("log4j2.properties").as_uri()
_EXECUTOR_POD = str(Path(__file__).with_name("executor.yaml"))
# In one container: for each Python worker, and for the driver with its JVM.
_WORKER_BYTES, _DRIVER_BYTES = limits.GIB, 2 * limits.GIB


@contextmanager
def session(settings: SparkSettings) -> Iterator[SparkSession]:
    # Workers do not inherit the driver's sys.path.
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    # The jobs use Arrow alone.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    java_options = f"-Dlog4j2.configurationFile={_LOGGING}"
    conf = {
        "spark.ui.showConsoleProgress": "false",
        "spark.python.worker.memory": "256m",
        # The work is in the Python workers, which Kubernetes counts against the executor's pod.
        "spark.executor.memoryOverhead": "2g",
        "spark.executorEnv.OMP_NUM_THREADS": "1",
    }
    if settings.master.startswith("local"):
        # The JVM only passes bytes along, so quick start-up is worth more than its best compiler.
        java_options += " -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
        conf |= {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    else:
        conf |= _from_pod() | {"spark.kubernetes.executor.podTemplateFile": _EXECUTOR_POD}
    conf["spark.driver.defaultJavaOptions"] = java_options
    master = settings.master.replace("[*", f"[{limits.workers(_WORKER_BYTES, _DRIVER_BYTES)}")
    builder = SparkSession.builder.appName("cellpipe").master(master)
    try:
        spark = builder.config(map={**conf, **settings.conf}).getOrCreate()
    except (Py4JError, PySparkException) as error:
        reason = " ".join(str(error).splitlines()[:2])
        raise CellpipeError(
            f"Spark did not start on {settings.master}: {reason} Check spark.master and "
            "spark.conf, or use --engine local."
        ) from None
    try:
        yield spark
    finally:
        spark.stop()


def _from_pod() -> dict[str, str]:
    """The driver runs in the step's pod. Executors must find it, and end when it does."""
    variables = {
        "spark.driver.host": "CELLPIPE_POD_IP",
        "spark.kubernetes.driver.pod.name": "CELLPIPE_POD_NAME",
        "spark.kubernetes.namespace": "CELLPIPE_POD_NAMESPACE",
        "spark.kubernetes.container.image": "CELLPIPE_IMAGE",
        "spark.kubernetes.container.image.pullPolicy": "CELLPIPE_PULL_POLICY",
        "spark.kubernetes.container.image.pullSecrets": "CELLPIPE_PULL_SECRET",
    }
    return {key: os.environ[name] for key, name in variables.items() if name in os.environ}
