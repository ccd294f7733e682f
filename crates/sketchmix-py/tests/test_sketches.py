import doctest
import multiprocessing
import pickle
import signal
import threading
import time
import tracemalloc

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sketchmix
from conftest import assert_recovered, gap


def test_the_package_example_runs():
    assert doctest.testmod(sketchmix) == (0, 5)


def test_algebra_and_storage(blobs, tmp_path):
    plan = sketchmix.plan(blobs, k=3)
    first, second = (sketchmix.sketch(part, plan=plan) for part in np.split(blobs, [7000]))
    whole = sketchmix.sketch(blobs, plan=plan)
    assert gap(sum([first, second]), whole) < 1e-6
    assert gap(whole - second, first) < 1e-6
    assert (first.decay(0.5) + second).info()["weight"] == 26_500
    assert sorted(first.compare(second).moved) == ["x0", "x1"]
    assert whole.sweep(range(2, 7)).suggested == 3
    whole.save(tmp_path / "whole")
    assert sketchmix.load(tmp_path / "whole") == whole == pickle.loads(pickle.dumps(whole))
    assert first.update(blobs[7000:]).rows == 30_000 and plan.rows == 0


def test_files_are_shared_with_the_command(blobs, tmp_path, command):
    np.save(tmp_path / "rows.npy", blobs)
    command("sketch", tmp_path / "rows.npy", "-k", 3, "-o", tmp_path / "sketch")
    sketch = sketchmix.load(tmp_path / "sketch")
    assert gap(sketch, sketchmix.sketch(blobs, 3)) < 1e-6
    sketch.decode(3, model="gmm").save(tmp_path / "model")
    expected = sketchmix.load_model(tmp_path / "model").scores(blobs).mean()
    assert float(command("score", tmp_path / "model", tmp_path / "rows.npy")) == pytest.approx(expected)


def test_every_kind_of_input_gives_the_same_sketch(blobs, tmp_path):
    rows = np.round(blobs * 8)
    frame = pd.DataFrame(rows, columns=["a", "b"])
    expected = sketchmix.sketch(frame, 3)
    shuffled = frame[["b", "a"]].assign(note="text")
    shuffled.to_csv(tmp_path / "rows.csv")
    shuffled.to_parquet(tmp_path / "rows.parquet")
    np.save(tmp_path / "rows.npy", rows)
    inputs = [
        rows.astype(np.float32),
        rows.astype(">f8"),
        rows.astype(np.int16),
        np.asfortranarray(rows),
        np.repeat(rows, 2, axis=1)[::-1, ::2],
        np.load(tmp_path / "rows.npy", mmap_mode="r"),
        rows.tolist(),
        shuffled,
        shuffled.convert_dtypes(),
        pl.from_pandas(shuffled),
        pa.table(shuffled).to_reader(max_chunksize=999),
        duckdb.sql("select * from shuffled"),
        tmp_path / "rows.csv",
        [str(tmp_path / "rows.parquet")],
        iter([rows[:1], shuffled[1:500], pa.table(shuffled[500:])]),
    ]
    for index, data in enumerate(inputs):
        assert gap(sketchmix.sketch(data, plan=expected), expected) < 1e-6, index
    assert sketchmix.plan(pl.from_pandas(frame), 3).fingerprint == expected.fingerprint


def test_a_long_array_is_not_copied_and_its_order_does_not_matter(blobs):
    rows = np.tile(blobs, (70, 1))
    tracemalloc.start()
    sketch = sketchmix.sketch(rows, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 10
    assert gap(sketchmix.sketch(np.asfortranarray(rows), 3), sketch) < 1e-6


def test_missing_values_are_counted_and_other_columns_listed(blobs):
    rows = blobs.copy()
    rows[:5, 0], rows[5:8, 1] = np.nan, -9999
    assert sketchmix.sketch(rows, 3, missing=[-9999]).skipped == 8
    assert sketchmix.sketch(np.ma.masked_equal(rows, -9999), 3).skipped == 8
    with pytest.raises(ValueError, match="NaN"):
        sketchmix.sketch(rows, 3, strict=True)
    with pytest.warns(UserWarning, match="site"):
        frame = pd.DataFrame({"x": blobs[:, 0].astype(object), "site": "a"})
        assert sketchmix.sketch(frame, 3).columns == ["x"]


def test_errors_are_ordinary_exceptions(blobs, tmp_path):
    sketch = sketchmix.sketch(blobs, 3)
    with pytest.raises(FileNotFoundError):
        sketchmix.sketch(tmp_path / "absent.csv", 3)
    with pytest.raises(ValueError, match="different plans"):
        sketch + sketchmix.sketch(blobs, 3, seed=1)
    with pytest.raises(ValueError, match="negative"):
        sketch.update(blobs, sample_weight=-np.ones(len(blobs)))
    with pytest.raises(TypeError, match="epsilon"):
        sketch.decode(3, epsilon=1)
    assert sketch.rows == 30_000


def test_a_private_sketch_decodes(blobs):
    plan = sketchmix.plan(k=3, columns=["x", "y"], bounds=(-5, 15), delta=1e-6)
    sketch = sketchmix.sketch(blobs, plan=plan, epsilon=4, delta=1e-6)
    assert sketch.info()["epsilon"] == 4
    assert_recovered(sketchmix.KMeans(3).fit_sketch(sketch).cluster_centers_)


@pytest.mark.parametrize("from_file", [False, True])
def test_progress_is_reported_and_ctrl_c_interrupts(blobs, tmp_path, from_file):
    rows, calls = np.tile(blobs, (200, 1)).astype(np.float32), []
    np.save(tmp_path / "rows.npy", rows)

    def interrupt(done, total):
        calls.append(done / total)
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        sketchmix.sketch(tmp_path / "rows.npy" if from_file else rows, 3, progress=interrupt)
    assert len(calls) == 1 and 0 < calls[0] < 1


def test_other_threads_run_during_a_decode(blobs):
    sketch, ticks = sketchmix.sketch(blobs, 100), 0
    worker = threading.Thread(target=sketch.decode, args=(100,))
    worker.start()
    while worker.is_alive():
        ticks += 1
        time.sleep(0.0005)
    assert ticks > 5


def count_rows(rows):
    return sketchmix.sketch(rows, 3).rows


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_gets_its_own_threads(blobs):
    assert count_rows(blobs) == 30_000
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_rows, [blobs]).get(timeout=120) == 30_000


def test_stored_rows_are_neither_lost_nor_repeated(blobs, tmp_path):
    np.save(rows := tmp_path / "rows.npy", blobs)
    (folder := tmp_path / "days").mkdir()
    monday = sketchmix.sketch(rows, 3)
    monday.save(folder / "mon.sketch")
    sketchmix.sketch(blobs[::2], plan=monday).save(folder / "tue.sketch")
    week, tuesday = sketchmix.load(folder), sketchmix.load(folder / "tue.sketch")
    for mistake in (
        lambda: week + tuesday,
        lambda: week - tuesday - tuesday,
        lambda: sketchmix.sketch([rows, rows], 3),
        lambda: sketchmix.plan(blobs, 3).save(folder / "mon.sketch"),
        lambda: week.decode(3).save(folder / "mon.sketch"),
    ):
        with pytest.raises(ValueError, match="allow_repeats|with rows"):
            mistake()
    with pytest.warns(UserWarning, match="already in"):
        assert week.update(rows).rows == 45_000
    assert (week + week).rows == 90_000 and week.plus(tuesday, allow_repeats=True).rows == 60_000
    assert week.update(rows, allow_repeats=True).rows == 75_000


def test_a_private_plan_binds(blobs):
    plan = pickle.loads(pickle.dumps(sketchmix.plan(k=3, columns=["x", "y"], bounds=(-5, 15), epsilon=2)))
    for data in (blobs, iter([blobs]), pa.table({"x": blobs[:, 0], "y": blobs[:, 1]})):
        assert sketchmix.sketch(data, plan=plan).info()["epsilon"] == 2
    with pytest.raises(ValueError, match="at most epsilon 2"):
        sketchmix.sketch(blobs, plan=plan, epsilon=3)
    with pytest.raises(ValueError, match="private"):
        plan.update(blobs)
