"""sketchmix.spark beside MLlib, on one local Spark and one cached DataFrame."""

import os
import sys
import tempfile

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import sketchmix
import sketchmix.spark
from common import header, row, run_parts, sse, timed
from pyspark.ml import clustering
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

# MLlib's default of 100 would take a quarter of an hour, so its time here is a lower bound.
EM_STEPS = 10


def mllib() -> None:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    builder = (
        SparkSession.builder.master("local[*]").config("spark.driver.memory", "10g").config("spark.ui.enabled", "false")
    )
    spark = (
        builder.config("spark.driver.host", "127.0.0.1").config("spark.ui.showConsoleProgress", "false").getOrCreate()
    )
    rows = datasets.ckm(0).draw(10_000_000, 0)
    some, names = rows[:500_000], [f"x{index}" for index in range(10)]
    with tempfile.TemporaryDirectory() as folder:
        for index, part in enumerate(np.split(rows, 8)):
            pyarrow.parquet.write_table(pa.table(dict(zip(names, part.T, strict=True))), f"{folder}/{index}.parquet")
        # Each side gets its own best form of the rows, cached before the clock starts.
        frame = spark.read.parquet(folder).cache()
        vectors = VectorAssembler(inputCols=names, outputCol="features").transform(frame).select("features").cache()
        frame.count(), vectors.count(), sketchmix.spark.sketch(frame.limit(1000), 2)
        header("1e7 rows, d = k = 10", "seconds", "mean squared distance or log density")
        for model in ["kmeans", "gmm-full"]:
            seconds, ours = timed(
                lambda model=model: sketchmix.spark.sketch(frame, 10, model=model).decode(10, model=model), 2
            )
            row(f"sketchmix, {model}", f"{seconds:.1f}", float(ours.scores(some).mean()))
        seconds, theirs = timed(lambda: clustering.KMeans(k=10, seed=0).fit(vectors))
        row("MLlib KMeans", f"{seconds:.1f}", sse(some, np.array(theirs.clusterCenters())))
        seconds, theirs = timed(lambda: clustering.GaussianMixture(k=10, seed=0, maxIter=EM_STEPS).fit(vectors))
        terms = [
            np.log(weight) + multivariate_normal(one.mean, one.cov.toArray()).logpdf(some)
            for weight, one in zip(theirs.weights, theirs.gaussians, strict=True)
        ]
        row(
            f"MLlib GaussianMixture, {theirs.summary.numIter} steps",
            f"{seconds:.1f}",
            float(logsumexp(terms, axis=0).mean()),
        )


if __name__ == "__main__":
    run_parts(mllib)
