import os
import sys

import numpy as np
import pandas as pd
import pytest
import sketchmix
import sketchmix.spark
from conftest import assert_recovered, gap
from pyspark import TaskContext
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession


@pytest.fixture(scope="module")
def spark():
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    # Two threads, and up to three tries of a task.
    builder = SparkSession.builder.master("local[2,3]").config("spark.ui.enabled", "false")
    session = builder.config("spark.sql.shuffle.partitions", "2").getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="module")
def table(blobs):
    table = pd.DataFrame({"x": blobs[:, 0], "y.1": blobs[:, 1], "site": np.tile(["a", "b", None], 10_000)})
    table.loc[:4, "x"] = None
    return table


@pytest.fixture(scope="module")
def frame(spark, table):
    return spark.createDataFrame(table).repartitionByRange(8, "x").cache()


def test_spark_and_the_command_agree_and_merge(frame, table, tmp_path, command):
    ours = sketchmix.spark.sketch(frame, k=3)
    assert_recovered(sketchmix.KMeans(3).fit_sketch(ours).cluster_centers_)
    ours.save(tmp_path / "spark")
    table.to_parquet(tmp_path / "rows.parquet")
    command("sketch", tmp_path / "rows.parquet", "--plan", tmp_path / "spark", "-o", tmp_path / "command")
    command("merge", tmp_path / "spark", tmp_path / "command", "-o", tmp_path / "both")
    assert gap(ours, sketchmix.load(tmp_path / "command")) < 1e-6 and ours.skipped == 5
    assert sketchmix.load(tmp_path / "both").rows == 2 * 29_995


def test_many_and_empty_partitions_merge_in_a_tree(frame, table):
    expected = sketchmix.sketch(table[["x", "y.1"]], 3)
    assert gap(sketchmix.spark.sketch(frame.repartition(40, "site"), plan=expected), expected) < 1e-6
    assert sketchmix.spark.sketch(frame.limit(0), plan=expected).rows == 0


def test_a_retried_task_counts_once(spark, frame, table, tmp_path):
    def fail_once(batches):
        yield from batches
        if TaskContext.get().partitionId() == 3 and TaskContext.get().attemptNumber() == 0:
            (tmp_path / "failed").touch()
            raise RuntimeError("the first try fails after all its rows were read")

    expected, plain = sketchmix.sketch(table[["x", "y.1"]], 3), frame.withColumnRenamed("y.1", "y")
    assert (
        gap(
            sketchmix.spark.sketch(
                plain.mapInArrow(fail_once, plain.schema).withColumnRenamed("y", "y.1"), plan=expected
            ),
            expected,
        )
        < 1e-6
    )
    assert (tmp_path / "failed").exists()


def test_groups(frame, table):
    groups = sketchmix.spark.sketch_by(frame, "site", k=3)
    assert sorted(groups) == ["", "a", "b"]
    assert gap(groups["b"], sketchmix.sketch(table[table.site == "b"], plan=groups["a"])) < 1e-6


def test_vector_columns_are_sketched_and_labelled(frame):
    assembler = VectorAssembler(inputCols=["x", "y"], outputCol="features", handleInvalid="keep")
    vectors = assembler.transform(frame.withColumnRenamed("y.1", "y")).select("features", "site")
    model = sketchmix.KMeans(3).fit_sketch(sketchmix.spark.sketch(vectors, k=3))
    assert_recovered(model.cluster_centers_)
    counts = dict(sketchmix.spark.predict(vectors, model).groupBy("label").count().collect())
    assert counts.pop(None) == 5 and sorted(counts.values()) == [9995, 10_000, 10_000]
