"""Preparation and training at 2257 fields: python benchmarks/wide_table.py

Each measurement has a fresh process, so that one's memory does not count against the next.
"""

import argparse
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from cellpipe import settings, synthetic
from cellpipe.preparation import encoded, funnel, rescue
from cellpipe.preparation.ingest import ingest
from cellpipe.preparation.profile import fit_fields
from cellpipe.preparation.split import split
from cellpipe.preparation.survey import survey
from cellpipe.values.schema import Schema
from cellpipe_components.steps.run import run_through
from cellpipe_components.work import Work
from cellpipe_components.work.request import Request
from cellpipe_spark.engine import SparkEngine
from cellpipe_spark.session import session
from markdown_tables import line, table
from meter import Usage, measured

SETTINGS = settings.load(label=synthetic.LABEL, engine="local")
STOCK = settings.SparkSettings(
    # Spark's own choice of compiler and collector, and the memory that it needs to finish.
    conf={"spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=4", "spark.driver.memory": "8g"}
)


def prepare(data: str, engine: SparkEngine) -> None:
    """The three preparation steps, on a Spark that is already running."""
    with tempfile.TemporaryDirectory() as folder:
        raw = ingest({"data": data}, SETTINGS, folder)
        raw = raw.read_by(Schema(survey(raw, SETTINGS).notations, SETTINGS.input))
        sides = split(raw, SETTINGS, engine, folder)
        fitted, _ = fit_fields(raw, sides, SETTINGS, engine)
        entries, fields = funnel.rank(fitted, {}, SETTINGS), {f.name: f for f, *_ in fitted}
        funnel.cut(entries, fields, SETTINGS, partial(rescue.pairs, raw, sides, SETTINGS, engine))
        fine = {one.field.name: one.fine for one in fitted}
        kept = [fine[entry.field] for entry in entries if entry.status == funnel.KEPT]
        encoded.write(raw, sides, kept, len(kept), SETTINGS.input, engine, folder)


def on_spark(data: str, warm_up: str) -> Usage:
    with session(SETTINGS.spark) as spark:
        prepare(warm_up, SparkEngine(spark.sparkContext))
        with measured() as usage:
            prepare(data, SparkEngine(spark.sparkContext))
    return usage


def stock_counts(spark, data: str) -> None:
    """Buckets, indexes and the counts behind IV. It writes no encoded table."""
    from pyspark.ml.feature import QuantileDiscretizer, StringIndexer
    from pyspark.sql import functions

    frame = spark.read.parquet(data).drop("client_id", "legacy_code")
    numbers = [name for name, kind in frame.dtypes if kind == "double"]
    texts = [name for name, kind in frame.dtypes if kind == "string"]
    frame = frame.na.fill(float("nan"), numbers)
    for stage, names in ((QuantileDiscretizer(numBuckets=32), numbers), (StringIndexer(), texts)):
        coded = [f"{name}_code" for name in names]
        stage.setParams(inputCols=names, outputCols=coded, handleInvalid="keep")
        frame = stage.fit(frame).transform(frame)
    codes = functions.array([f"{name}_code" for name in numbers + texts])
    cells = frame.select(synthetic.LABEL, functions.posexplode(codes))
    cells.groupBy("pos", "col", synthetic.LABEL).count().collect()


def on_stock_spark(data: str, warm_up: str) -> Usage:
    with session(STOCK) as spark:
        stock_counts(spark, warm_up)
        with measured() as usage:
            stock_counts(spark, data)
    return usage


def locally(data: str, root: str) -> tuple[Work, Usage]:
    work = Work.start(root, Request.of(SETTINGS, data))
    with measured() as usage:
        run_through(work, "encode")
    return work, usage


def learn(work: Work, *steps: str) -> Usage:
    from cellpipe_components.steps import learning

    with measured() as usage:
        for step in steps:
            getattr(learning, step)(work)
    return usage


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def report(title: str, rows: int, usage: Usage) -> None:
    times = usage.seconds, usage.cpu_seconds, usage.cpu_seconds / rows * 1e6
    memory = usage.own_mb, usage.worker_mb, usage.java_mb
    line(title, f"{rows:,}", *(f"{figure:,.0f}" if figure else "" for figure in (*times, *memory)))


def against_stock(ours: Usage, rows: int, root: str) -> None:
    stock = alone(on_stock_spark, f"{root}/{rows}", f"{root}/warm")
    report("Counts alone, stock Spark ML", rows, stock)
    print(
        f"\nSpark ML takes {stock.cpu_seconds / ours.cpu_seconds:.1f}× the CPU time and "
        f"{stock.seconds / ours.seconds:.1f}× the wall time (target: 10×)."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=25_000, help="the large table has ten times")
    parser.add_argument("--no-stock", action="store_true", help="leave out Spark ML, the slowest")
    parser.add_argument("--only-spark", action="store_true", help="the first size, on Spark alone")
    options = parser.parse_args()
    sizes = options.rows, 10 * options.rows
    table(
        f"The synthetic table of {synthetic.FIELDS} fields",
        *("Work", "Rows", "Seconds", "CPU seconds", "CPU seconds a million rows"),
        *("Driver MB", "Worker MB", "JVM MB"),
    )
    by_title: dict[str, list[Usage]] = {}
    with tempfile.TemporaryDirectory() as root:
        synthetic.write(f"{root}/warm", 4000, fields=100)
        for rows in sizes:
            data = f"{root}/{rows}"
            alone(synthetic.write, data, rows)
            spark = alone(on_spark, data, f"{root}/warm")
            if options.only_spark:
                report("Prepare, Spark", rows, spark)
                if not options.no_stock:
                    against_stock(spark, rows, root)
                return
            work, local = alone(locally, data, root)
            usages = {
                "Prepare, Spark": spark,
                "Prepare, local engine": local,
                "Screen": alone(learn, work, "screen"),
                "Search and retrain": alone(learn, work, "dna", "genome", "retrain"),
            }
            for title, usage in usages.items():
                by_title.setdefault(title, []).append(usage)
                report(title, rows, usage)
        if not options.no_stock:
            against_stock(by_title["Prepare, Spark"][0], sizes[0], root)
    table("Ten times the rows (targets: 11× and 1.5×)", "Work", "Time", "CPU time", "Memory")
    for title, (small, large) in by_title.items():
        kinds = [kind for kind in ("own_mb", "worker_mb", "java_mb") if getattr(small, kind) > 50]
        growth = max(getattr(large, kind) / getattr(small, kind) for kind in kinds)
        times = large.seconds / small.seconds, large.cpu_seconds / small.cpu_seconds
        line(title, *(f"{ratio:.1f}×" for ratio in times), f"{growth:.2f}×")


if __name__ == "__main__":
    main()
