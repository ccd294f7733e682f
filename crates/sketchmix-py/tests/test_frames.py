"""Frames and Arrow streams get the columns and the warnings that the command gives their files."""

import sqlite3
import subprocess
import threading
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sketchmix
from conftest import PROGRAM, assert_recovered, gap
from sketchmix import GllimRegressor, KMeans


@pytest.fixture
def mixed(blobs):
    frame = pd.DataFrame({"Unnamed: 0": range(3000), "x": blobs[::10, 0], "site": "a", "void": np.nan})
    frame = frame.assign(flag=frame.x > 5, month=pd.Period("2020-01"), e=list(blobs[::10]))
    frame.loc[0, "x"] = np.nan
    return frame


@pytest.mark.parametrize("lists", [False, True])
def test_every_route_has_the_commands_columns_and_notes(mixed, tmp_path, lists):
    frame, path = mixed if lists else mixed.drop(columns="e"), tmp_path / "rows.parquet"
    frame.to_parquet(path)
    line = [PROGRAM, "sketch", path, "-k", "3", "-o", tmp_path / "sketch"]
    notes = subprocess.run(line, capture_output=True, text=True, check=True).stderr.replace("note: ", "").splitlines()
    assert "Unnamed: 0, site, void, flag, month" in notes[0] and notes[1].startswith("1 rows")
    for data in (frame, pq.read_table(path), path, pq.read_table(path).to_reader()):
        with pytest.warns(UserWarning) as caught:
            assert sketchmix.sketch(data, 3).columns == (["x", "e_0", "e_1"] if lists else ["x"])
        assert [(str(warning.message), warning.filename) for warning in caught] == [(note, __file__) for note in notes]


def test_fits_warn_as_the_command_does():
    rows = np.random.default_rng(0).lognormal(0, 2.5, (50_000, 3))
    with pytest.warns(UserWarning, match="far rows"):
        fitted = KMeans(8).fit(rows)
    with pytest.warns(UserWarning, match="far rows"):
        fitted.sketch_.decode(8)


@pytest.mark.filterwarnings("ignore:left out")
def test_columns_without_numbers_are_left_out(blobs):
    flags = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([1, 0] * 15_000, pa.int8()))
    for data in (pa.table({"x": blobs[:, 0], "flag": flags}), pl.DataFrame({"x": blobs[:, 0], "none": None})):
        assert sketchmix.sketch(data, 3).columns == ["x"]


def test_estimators_take_a_pyarrow_table_as_a_frame(blobs):
    frame, weights = pd.DataFrame({"x": blobs[:, 0], "y": blobs[:, 1], "flag": blobs[:, 0] > 5}), np.arange(30_000) % 3
    table = pa.table(frame)
    ours, theirs = (KMeans(3).fit(data, sample_weight=weights) for data in (table, frame))
    assert list(ours.feature_names_in_) == ["x", "y", "flag"] and np.array_equal(ours.labels_, theirs.labels_)
    assert np.array_equal(ours.predict(table), ours.labels_)
    assert GllimRegressor(3).fit(table.select(["x", "y"]), frame.x + frame.y).score(table, frame.x + frame.y) > 0.99
    assert sketchmix.sketch(table.select(["x"]), 3, sample_weight=weights).info()["weight"] == 30_000
    with pytest.raises(ValueError, match="site"):
        KMeans(3).fit(pa.table(frame.assign(site="a")))


@pytest.mark.parametrize("labels", [[400, 410], [0, 1]])
def test_integer_labels_are_matched(blobs, labels):
    frame = pd.DataFrame(blobs * [1, 2], columns=labels)
    whole, swapped = sketchmix.sketch(frame, 3), frame[labels[::-1]]
    assert gap(sketchmix.sketch(swapped, plan=whole), whole) < 1e-6
    assert np.array_equal(whole.decode(3).predict(swapped), whole.decode(3).predict(frame))
    if labels[0]:
        for model in (KMeans(3).fit_sketch(whole), KMeans(3).fit(frame)):
            assert np.array_equal(model.predict(swapped), model.predict(frame))


def test_longer_lists_are_an_error(blobs):
    model = sketchmix.sketch(pa.table({"e": list(blobs)}), 3).decode(3)
    for longer in (pa.table({"e": [[1.0] * 4]}), pd.DataFrame({"e": [[1.0] * 4]})):
        with pytest.raises(ValueError, match="have 4 numbers"):
            model.predict(longer)


def test_a_reader_runs_on_the_callers_thread_and_may_call_back(blobs):
    model, database = KMeans(3).fit(blobs), sqlite3.connect(":memory:")
    database.execute("create table rows (x, y)").executemany("insert into rows values (?, ?)", np.tile(blobs, (4, 1)))

    def batches():
        cursor = database.execute("select * from rows")
        while rows := cursor.fetchmany(10_000):
            assert len(model.predict(np.array(rows))) == 10_000
            yield pa.record_batch(list(zip(*rows, strict=True)), names=["x", "y"])

    sketchmix.set_threads(1)
    try:
        reader = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.float64(), "y": pa.float64()}), batches())
        assert sketchmix.sketch(reader, 3).rows == 120_000
    finally:
        sketchmix.set_threads(0)


def test_rows_from_many_threads_all_count(blobs):
    total, model = sketchmix.plan(blobs, 3), KMeans(3)

    def add():
        for _ in range(5):
            total.update(blobs)
            model.partial_fit(blobs)

    threads = [threading.Thread(target=add) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert total.rows == model.sketch_.rows == 20 * len(blobs)


def test_what_scikit_learn_takes_is_taken(blobs):
    single = blobs.astype(np.float32)
    for standardize in (False, True):
        model = KMeans(3, standardize=standardize).fit(single, sample_weight=2.0)
        assert np.array_equal(model.to_sklearn().predict(single), model.labels_)
        assert model.score(single, sample_weight=2.0) == pytest.approx(-model.inertia_)
    assert_recovered(KMeans(3).partial_fit(blobs[:0]).partial_fit(blobs).partial_fit(blobs[:0]).cluster_centers_)


def test_sparks_far_timestamps_pass_through(tmp_path, command):
    rows = pa.table({"x": [1.0, 2.0], "until": pa.array([datetime(9999, 12, 31), datetime(1500, 1, 1)])})
    pq.write_table(rows, tmp_path / "rows.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    sketchmix.sketch(rows, 1, columns="x").decode(1).save(tmp_path / "model")
    lines = command("predict", tmp_path / "model", tmp_path / "rows.parquet", "--keep", "until").splitlines()
    assert [line[:10] for line in lines[1:]] == ["9999-12-31", "1500-01-01"]


def test_csv_options_reach_the_reader(tmp_path):
    (tmp_path / "rows.csv").write_text('x\n"1,400"\n"1,600"\n')
    assert sketchmix.sketch(tmp_path / "rows.csv", 1, csv={"thousands": ","}).decode(1)["means"] == pytest.approx(1500)


def test_estimators_leave_out_the_saved_index_of_a_pyarrow_table(blobs):
    frame = pd.DataFrame(blobs, columns=["x", "y"]).sample(frac=1, random_state=0)
    assert_recovered(KMeans(3).fit(pa.table(frame)).cluster_centers_)


@pytest.mark.parametrize("labels", [[0, 1], [1, 0], [410, 400]])
def test_estimators_match_integer_labels_in_later_frames(blobs, labels):
    frame = pd.DataFrame(blobs * [1, 2], columns=labels)
    swapped = frame[labels[::-1]]
    model = KMeans(3).partial_fit(frame).partial_fit(swapped)
    assert_recovered(model.cluster_centers_ / [1, 2])
    assert np.array_equal(model.predict(swapped), model.predict(frame))


def test_an_iterator_of_paths_counts_no_file_twice(blobs, tmp_path):
    files = [tmp_path / name for name in ("a.npy", "b.npy", "copy.npy")]
    for file, rows in zip(files, (blobs, blobs + 1, blobs), strict=True):
        np.save(file, rows)
    with pytest.raises(ValueError, match="allow_repeats"):
        sketchmix.sketch(iter(files), 3)
    sketch = sketchmix.sketch(iter(files[:2]), 3)
    with pytest.warns(UserWarning, match="already in"):
        assert sketch.update(iter([files[2], blobs[:5]])).rows == 60_005
    np.save(tmp_path / "grown.npy", np.r_[blobs, blobs[:5] + 2])
    with pytest.raises(ValueError, match="allow_repeats"):
        sketch.update(iter([tmp_path / "grown.npy"]))
    assert sketchmix.sketch(iter(files), 3, allow_repeats=True).rows == 90_000


@pytest.mark.filterwarnings("ignore:left out")
def test_categories_are_columns_if_they_are_numbers(blobs, tmp_path):
    frame = pd.DataFrame({"x": blobs[:99, 0], "size": [10, 20, 40] * 33, "site": ["a", "b", "c"] * 33})
    frame = frame.astype({"size": "category", "site": "category"})
    frame.to_parquet(tmp_path / "rows.parquet")
    assert sketchmix.sketch(frame, 2).columns == sketchmix.sketch(tmp_path / "rows.parquet", 2).columns == ["x", "size"]


def test_estimators_leave_out_a_polars_column_of_nulls(blobs):
    frame = pl.DataFrame({"x": blobs[:, 0], "none": None, "y": blobs[:, 1]})
    with pytest.warns(UserWarning, match="left out.*none"):
        model = KMeans(3).fit(frame)
        assert np.array_equal(model.predict(frame), model.labels_)
    assert_recovered(model.cluster_centers_)
