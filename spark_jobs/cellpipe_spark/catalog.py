"""Catalog tables (Hive, Delta, Iceberg): Spark reads them once, into Parquet for the tasks."""

from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
from pyspark import TaskContext
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from cellpipe import storage
from cellpipe.data.ingest import in_chunks
from cellpipe.errors import CellpipeError


def stage(spark: SparkSession, name: str, folder: str) -> None:
    try:
        table = spark.table(name)
        names = table.columns
    except AnalysisException as error:
        reason = str(error).splitlines()[0]
        raise CellpipeError(f"Spark cannot read the table {name!r}: {reason}") from None
    # mapInArrow fails on names with dots, so columns travel by position. pyarrow writes the
    # files because pip's Spark has no S3 connector.
    by_position = table.toDF(*(f"c{place}" for place in range(len(names))))
    by_position.mapInArrow(partial(_write, names, folder), "done boolean").collect()


def _write(
    names: list[str], folder: str, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    task = TaskContext.get()
    assert task is not None
    for number, rows in enumerate(in_chunks(batches)):
        uri = f"{folder}/part-{task.partitionId():05}-{number:05}.parquet"
        storage.write_table(uri, rows.rename_columns(names))
    return iter(())
