import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sketchmix
import sketchmix.spark
from conftest import assert_recovered, gap
from pyspark import TaskContext
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession

pytestmark = pytest.mark.filterwarnings("ignore:left out", "ignore:.*were skipped")
HERE = Path(__file__).parent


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
    command("merge", tmp_path / "spark", tmp_path / "command", "--allow-repeats", "-o", tmp_path / "both")
    assert gap(ours, sketchmix.load(tmp_path / "command")) < 1e-6 and ours.skipped == 5
    assert sketchmix.load(tmp_path / "both").rows == 2 * 29_995


def test_many_and_empty_partitions_merge(frame, table):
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


def test_the_released_example_runs(frame):
    names = runpy.run_path(HERE / "released" / "spark.py.txt", {"frame": frame.withColumnRenamed("site", "day")})
    assert sum(names["by_day"].values()).rows == names["sketch"].rows == 29_995
    assert names["labelled"].select("label").distinct().count() == 11


def test_named_columns_are_the_ones_used(spark):
    rows = [(float(row), row % 2 == 0, "a", [1.0, row % 7 / 1, row % 5 / 1], None, 0) for row in range(100)]
    frame = spark.createDataFrame(rows, "x double, flag boolean, s string, e array<double>, void double, Label int")
    for columns in (["flag", "x"], ["e_2", "e_1"], ["X", "e"]):
        ours = sketchmix.spark.sketch(frame, 2, columns=columns)
        assert gap(ours, sketchmix.sketch(frame.toArrow(), 2, columns=columns)) < 1e-6
    with pytest.raises(ValueError, match='"s"'):
        sketchmix.spark.sketch(frame, 2, columns=["x", "s"])
    with pytest.warns(UserWarning, match="flag, s, void"):
        assert sketchmix.spark.plan(frame, 2).columns == ["x", "e_0", "e_1", "e_2", "Label"]
    with pytest.raises(ValueError, match="already has"):
        sketchmix.spark.predict(frame, ours.decode(2))
    with pytest.raises(ValueError, match="private"):
        sketchmix.spark.sketch(frame, plan=sketchmix.plan(k=2, columns=["x"], bounds=(0, 99), epsilon=1))


@pytest.mark.parametrize("large", ["false", "true"])
def test_null_and_sparse_vectors_and_arrays(spark, tmp_path, large):
    dense = np.c_[np.arange(60.0), np.zeros(60), np.arange(60) % 7]
    vectors = [Vectors.sparse(3, [0, 2], row[::2]) if row[0] % 2 else Vectors.dense(row) for row in dense]
    rows = [(vector, vector.toArray().tolist()) for vector in vectors] + [(None, None)] * 60
    frame = spark.createDataFrame(spark.sparkContext.parallelize(rows, 2), ["v", "a"])
    spark.conf.set("spark.sql.execution.arrow.useLargeVarTypes", large)
    try:
        ours = sketchmix.spark.sketch(frame, 2)
        labels = [row.label for row in sketchmix.spark.predict(frame, ours.decode(2)).collect()]
    finally:
        spark.conf.unset("spark.sql.execution.arrow.useLargeVarTypes")
    assert ours.skipped == 60 and gap(ours, sketchmix.sketch(np.c_[dense, dense], plan=ours)) < 1e-6
    assert labels == [*ours.decode(2).predict(np.c_[dense, dense]), *[None] * 60]
    frame.select("v").write.parquet(str(tmp_path / "vectors"))
    stored = sketchmix.sketch(tmp_path / "vectors", 2)
    assert stored.columns == ["v_0", "v_1", "v_2"] and gap(stored, sketchmix.sketch(dense, plan=stored)) < 1e-6


CONNECT = """
import sketchmix.spark
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession

builder = SparkSession.builder.remote("local[2]").config("spark.connect.grpc.binding.address", "127.0.0.1")
spark = builder.config("spark.ui.enabled", "false").getOrCreate()
rows = [("ab"[row % 2], Vectors.dense([row % 2 * 50 + row % 7, row % 5])) for row in range(200)]
frame = spark.createDataFrame(rows, ["site", "v"])
whole = sketchmix.spark.sketch(frame, 2)
groups = sketchmix.spark.sketch_by(frame, "site", plan=whole)
pairs = sketchmix.spark.predict(frame, whole.decode(2)).select("site", "label").distinct()
print(whole.rows, groups["b"].rows, pairs.count())
spark.stop()
"""


def test_spark_connect(spark):
    # One process cannot hold both kinds of session.
    result = subprocess.run([sys.executable, "-c", CONNECT], capture_output=True, text=True, timeout=600)
    assert result.stdout.split() == ["200", "100", "2"], result.stderr
