"""Spark or one process."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from cellpipe.errors import CellpipeError
from cellpipe.preparation.engine import Engine, LocalEngine
from cellpipe.settings import Settings
from cellpipe_spark import java

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Below this, one process is done in about the time that Spark takes to start.
SPARK_CELLS = 200_000_000
NO_JAVA = f"Spark needs Java {java.OLDEST} or newer, and none was found"


def choose(settings: Settings, cells: int) -> tuple[str, list[str]]:
    """("spark" or "local", warnings)."""
    if settings.engine != "auto":
        return settings.engine, []
    if not settings.spark.master.startswith("local"):
        return "spark", []
    if cells < SPARK_CELLS:
        return "local", []
    if java.is_available():
        return "spark", []
    return "local", [f"{NO_JAVA}, so the local engine prepared this table."]


def at_hand(name: str) -> str:
    """A comparison trains each model in one pod, which has no Spark. The result is the same."""
    return name if name == "local" or (find_spec("pyspark") and java.is_available()) else "local"


def require_java() -> None:
    if not java.is_available():
        raise CellpipeError(
            f"{NO_JAVA}. Install it and check JAVA_HOME, or use --engine local on files."
        )


@contextmanager
def spark(settings: Settings) -> Iterator["SparkSession"]:
    require_java()
    from cellpipe_spark.session import session

    with session(settings.spark) as started:
        yield started


@contextmanager
def start(name: str, settings: Settings) -> Iterator[Engine]:
    if name == "local":
        yield LocalEngine()
        return
    from cellpipe_spark.engine import SparkEngine

    with spark(settings) as started:
        yield SparkEngine(started.sparkContext)
