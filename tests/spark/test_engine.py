import contextlib

import pandas as pd
import pytest

import client_tables
import shop
from cellpipe import synthetic
from cellpipe.errors import CellpipeError
from cellpipe.settings import SparkSettings
from cellpipe_spark import engine as spark_engine
from cellpipe_spark.session import session
from helpers import clients, prepare, prepared, saved, split_of

pytestmark = pytest.mark.usefixtures("java")

# Fewer fields are kept than there are, so that pairs are tested too.
SAMPLED = "profile.sample_rows=1000", "profile.keep=12"


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """A table in parts, and what one process makes of the same rows shuffled into one file."""
    folder = tmp_path_factory.mktemp("wide")
    synthetic.write(str(folder / "whole"), 12_000, fields=120)
    frame = pd.read_parquet(folder / "whole").rename(columns={"age": "a.b", "income": "A.B"})
    for part in range(5):
        saved(frame[part::5], folder / f"parts/{part}.parquet")
    single = saved(frame.sample(frac=1, random_state=0), folder / "single.parquet")
    local = prepare(folder, single, *SAMPLED, "engine=local", label=synthetic.LABEL)
    assert any(entry.rescued_by for entry in prepared(local)["iv"])
    return folder / "parts", prepared(local)


def on_spark(folder, parts, master):
    given = *SAMPLED, "engine=spark", f"spark.master={master}"
    return prepared(prepare(folder, parts, *given, label=synthetic.LABEL))


@pytest.mark.parametrize(
    "master", ["local[2]", pytest.param("local-cluster[2,1,1024]", marks=pytest.mark.heavy)]
)
def test_every_engine_gives_the_same_edges_vocabularies_iv_and_codes(master, wide, tmp_path):
    parts, expected = wide
    assert on_spark(tmp_path, parts, master) == expected


@pytest.mark.heavy
def test_tasks_that_fail_once_change_nothing(wide, tmp_path, monkeypatch):
    spread = spark_engine.SparkEngine._collect

    def failing(engine, job, description):
        def once(partition, results):
            from pyspark import TaskContext

            # The task has done all its work, and written its files, by the time it fails.
            results = list(results)
            if TaskContext.get().attemptNumber() == 0 and partition == 0:
                (tmp_path / f"failed {description}").touch()
                raise OSError("lost the executor")
            return results

        return spread(engine, job.mapPartitionsWithIndex(once), description)

    monkeypatch.setattr(spark_engine.SparkEngine, "_collect", failing)
    parts, expected = wide
    assert on_spark(tmp_path, parts, "local[2,3]") == expected
    assert len(list(tmp_path.glob("failed *"))) == 7


@pytest.mark.heavy
def test_a_mistake_in_the_data_comes_back_as_a_message(tmp_path):
    data = saved(clients().assign(w=-1), tmp_path / "t.csv")
    with pytest.raises(CellpipeError, match="A weight must be a finite number"):
        prepare(tmp_path, data, "engine=spark", "weight=w")


@pytest.mark.heavy
@pytest.mark.parametrize("told", [["time_column=month"], []])
def test_both_engines_find_the_same_clients(told, tmp_path):
    frame = client_tables.snapshots(1500, 6, seed=0).drop(columns="client")
    for month, rows in frame.groupby(frame.month.dt.month % 2):
        saved(rows, tmp_path / f"parts/{month}.parquet")
    one = prepare(tmp_path, saved(frame, tmp_path / "t.parquet"), "engine=local", *told)
    two = prepare(tmp_path, tmp_path / "parts", "engine=spark", *told)
    assert split_of(one).splitter.clients.repeats
    assert split_of(one).splitter.clients == split_of(two).splitter.clients
    assert prepared(one) == prepared(two)


def test_a_wrong_master_is_named(tmp_path):
    data = saved(clients(), tmp_path / "t.csv")
    with pytest.raises(CellpipeError, match="Spark did not start on local-typo"):
        prepare(tmp_path, data, "engine=spark", "spark.master=local-typo")


@pytest.mark.heavy
def test_a_catalog_table(tmp_path):
    data = saved(clients().rename(columns={"age": "age.years"}), tmp_path / "t.parquet")
    conf = {
        "spark.sql.catalogImplementation": "hive",
        "spark.sql.warehouse.dir": str(tmp_path / "warehouse"),
        "spark.hadoop.javax.jdo.option.ConnectionURL": f"jdbc:derby:{tmp_path}/db;create=true",
    }
    given = [f"spark.conf.{key}={value}" for key, value in conf.items()]
    with contextlib.chdir(tmp_path):
        with session(SparkSettings(conf=conf)) as spark:
            # The JVM may have started in the checkout, where Derby would leave its log.
            spark._jvm.System.setProperty("derby.stream.error.file", str(tmp_path / "derby.log"))
            spark.sql("create database bank")
            spark.read.parquet(str(data)).write.saveAsTable("bank.clients")
        assert prepared(prepare(tmp_path, "table:bank.clients", *given)) == prepared(
            prepare(tmp_path, data)
        )
        with pytest.raises(CellpipeError, match=r"cannot read the table 'bank\.nobody'"):
            prepare(tmp_path, "table:bank.nobody", *given)


@pytest.mark.heavy
def test_spark_prepares_lists_and_a_regression_as_one_process_does(tmp_path):
    data = saved(shop.visits(), tmp_path / "t.parquet")
    local, spark = (
        prepared(
            prepare(tmp_path / name, data, f"engine={name}", "objective=regression", label="spent")
        )
        for name in ("local", "spark")
    )
    assert local == spark
