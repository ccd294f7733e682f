"""Sketching and labelling Spark DataFrames. Install the `spark` extra.

Each task returns its sketch as an ordinary result, so a retried or speculative task counts once.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, cast

import pyarrow as pa
from pyspark import TaskContext
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.pandas.functions import arrow_udf
from pyspark.sql.types import ArrayType, DataType, FractionalType, NumericType

from . import _core
from ._input import Reading
from ._model import Model
from ._notes import warn_of
from ._sketch import Sketch
from ._sketch import plan as plan_rows

# The rows sampled for a plan, and for a wide table the values.
SAMPLED_ROWS = 32_768
SAMPLED_VALUES = 1 << 23
# The most sketches that reach the driver for one result.
FAN_IN = 32
PARTS = "key string, part long, sketch binary"


def _is_numeric(kind: DataType) -> bool:
    element = kind.elementType if isinstance(kind, ArrayType) else kind
    return isinstance(element, NumericType) or isinstance(kind, VectorUDT)


def _find(frame: DataFrame, name: str) -> str | None:
    """The frame's spelling of a name: exact, or else the only one that differs in case or surrounding spaces."""
    names = frame.columns
    matches = [name] if name in names else [own for own in names if own.strip().lower() == name.strip().lower()]
    return matches[0] if len(matches) == 1 else None


def _column(frame: DataFrame, name: str) -> Column:
    if (own := _find(frame, name)) is None:
        raise ValueError(f"the DataFrame has no column {name!r}")
    column = functions.col("`" + own.replace("`", "``") + "`")
    return functions.unwrap_udt(column) if isinstance(frame.schema[own].dataType, VectorUDT) else column


def _numeric(frame: DataFrame, others: Iterable[str | None]) -> list[str]:
    """The columns of numbers, arrays and vectors, less a saved row index and the `others`."""
    excluded = {_find(frame, name) for name in others if name}
    fields = zip(frame.schema, _core.are_row_indexes(frame.columns), strict=True)
    return [
        field.name
        for field, is_index in fields
        if _is_numeric(field.dataType) and not is_index and field.name not in excluded
    ]


def _sources(frame: DataFrame, wanted: Sequence[str], others: Sequence[str | None] = ()) -> list[str]:
    """The frame's columns that hold `wanted`, where the elements of a vector `v` are named v_0, v_1 and so on."""
    names = set(frame.columns)
    if list(wanted) == [f"x{index}" for index in range(len(wanted))] and "x0" not in names:
        return _numeric(frame, others)

    def holder(name: str) -> str:
        vector, _, element = name.rpartition("_")
        if name in names or (vector in names and element.isdigit()):
            return name if name in names else vector
        return _find(frame, name) or (element.isdigit() and _find(frame, vector)) or name

    return list(dict.fromkeys(map(holder, wanted)))


def _select(frame: DataFrame, names: list[str], by: str | None = None) -> DataFrame:
    """The columns under plain names, since parts of Spark misread dots."""
    columns = [_column(frame, name) for name in names] + ([_column(frame, by).cast("string")] if by else [])
    return frame.select(*(column.alias(f"c{index}") for index, column in enumerate(columns)))


def _default_columns(frame: DataFrame, others: Sequence[str | None]) -> list[str]:
    """The numeric columns that have any value. The rest are listed, as the command lists them."""
    numeric = _numeric(frame, others)
    rows = _select(frame, numeric)

    def is_filled(name: str, kind: DataType) -> Column:
        return (
            rows[name].isNotNull() & ~functions.isnan(name)
            if isinstance(kind, FractionalType)
            else rows[name].isNotNull()
        )

    counts = [functions.count_if(is_filled(field.name, field.dataType)) for field in rows.schema]
    # The first rows nearly always show a value in every column, which saves a pass.
    filled = rows.limit(1000).select(*counts).collect()[0] if counts else ()
    if not all(filled):
        filled = rows.select(*counts).collect()[0]
    used = [name for name, count in zip(numeric, filled, strict=True) if count]
    kept = {*used, *(_find(frame, name) for name in others if name)}
    if left_out := [name for name in frame.columns if name not in kept]:
        warn_of([_core.left_out_note(left_out)])
    return used


def _use_task_cores() -> int:
    """Limit the threads to this task's share of the executor, and return its partition."""
    context = TaskContext.get()
    _core.set_threads(context.cpus() if context else 1)
    return context.partitionId() if context else 0


def _refuse_privacy(plan: Sketch | None, options: dict[str, Any]) -> None:
    if options.keys() & {"epsilon", "delta", "bounds"} or (plan and plan._core.is_private):
        raise ValueError("a Spark sketch cannot be private, since each partition's exact sums leave its task")


def plan(
    frame: DataFrame, k: int, *, columns: Sequence[str] | None = None, weight: str | None = None, **options: Any
) -> Sketch:
    """A plan from a sample across all partitions. `options` are those of `sketchmix.plan`."""
    _refuse_privacy(None, options)
    wanted = Reading(columns).columns
    names = _default_columns(frame, [weight]) if wanted is None else _sources(frame, wanted, [weight])
    rows = _select(frame, names + ([weight] if weight else [])).dropna()
    first = rows.limit(1).toArrow() if names else None
    if not first:
        raise ValueError("the DataFrame has no numeric columns, or no complete rows, to plan from")
    count = max(1024, min(SAMPLED_ROWS, SAMPLED_VALUES * 8 // max(1, first.nbytes)))
    sample = rows.sample(fraction=min(1.0, count / rows.count()), seed=options.get("seed") or 0).toArrow()
    sample = sample.rename_columns(names + ([weight] if weight else []))
    return plan_rows(sample, k, columns=wanted, sample_weight=weight, **options)


_plan = plan


def _merged(sketches: Iterable[bytes], total: _core.Sketch) -> _core.Sketch:
    for contents in sketches:
        # Two partitions may well hold equal rows.
        total = total.merged(_core.Sketch(bytes(contents)), allow_repeats=True)
    return total


def _sketch_parts(
    frame: DataFrame,
    by: str | None,
    k: int | None,
    plan: Sketch | None,
    columns: Sequence[str] | None,
    weight: str | None,
    options: dict[str, Any],
) -> tuple[Sketch, dict[str, Sketch]]:
    if (k is None) == (plan is None) or (plan is not None and (options or columns)):
        raise TypeError("give either k, with any options, or plan")
    _refuse_privacy(plan, options)
    ungrouped = frame.drop(by) if by and columns is None else frame
    empty = (plan or _plan(ungrouped, k or 0, columns=columns, weight=weight, **options))._core.emptied()
    reading = Reading(columns, weight, options.get("missing", ())).of(empty.columns)
    names = _sources(frame, empty.columns, [weight, by]) + ([weight] if weight else [])
    # The key gets a name of its own, since its column may be sketched too.
    key_name = "_" * (1 + max(map(len, names), default=0)) if by else None
    is_large = str(frame.sparkSession.conf.get("spark.sql.execution.arrow.useLargeVarTypes", "false")).lower() == "true"
    text, binary = (pa.large_string(), pa.large_binary()) if is_large else (pa.string(), pa.binary())

    def result(key: str, part: int, total: _core.Sketch) -> pa.RecordBatch:
        return pa.record_batch(
            {"key": pa.array([key], text), "part": [part], "sketch": pa.array([total.to_bytes()], binary)}
        )

    def sketch_partition(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        part, sketcher = _use_task_cores(), _core.Learner()
        totals: dict[str, _core.Sketch] = {}
        for batch in batches:
            source = reading.source(batch.rename_columns(names + ([key_name] if by else [])), key_name)
            sketches = (
                sketcher.sketch_groups(source, empty, []) if by else {"": sketcher.sketch_source(source, empty, None)}
            )
            totals.update({key: totals.get(key, empty).merged(sketch, True) for key, sketch in sketches.items()})
        yield from (result(key, part, total) for key, total in totals.items())

    def merge_sorted(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        rows = (row for batch in batches for row in batch.to_pylist())
        for (key, part), run in groupby(rows, lambda row: (row["key"], row["share"])):
            yield result(key, part, _merged((row["sketch"] for row in run), empty))

    # Spark Connect does not tell the number of partitions, so their sketches are dealt into a fixed number of shares.
    parts = _select(frame, names, by).mapInArrow(sketch_partition, PARTS)
    parts = parts.withColumn("share", functions.col("part") % (1 if by else FAN_IN)).repartition("key", "share")
    parts = parts.sortWithinPartitions("key", "share", "part").mapInArrow(merge_sorted, PARTS)
    runs = groupby(sorted(parts.collect(), key=lambda row: (row["key"], row["part"])), lambda row: row["key"])
    totals = {key: _merged((row["sketch"] for row in run), empty) for key, run in runs}
    if any(total.skipped for total in totals.values()):
        warn_of(_merged((total.to_bytes() for total in totals.values() if total.skipped), empty).notes)
    return Sketch(empty), {key: Sketch(total) for key, total in totals.items()}


def sketch(
    frame: DataFrame,
    k: int | None = None,
    *,
    plan: Sketch | None = None,
    columns: Sequence[str] | None = None,
    weight: str | None = None,
    **options: Any,
) -> Sketch:
    """Sketch every partition and merge. The default columns are the numeric, array and vector ones."""
    empty, totals = _sketch_parts(frame, None, k, plan, columns, weight, options)
    return totals.get("", empty)


def sketch_by(
    frame: DataFrame,
    by: str,
    k: int | None = None,
    *,
    plan: Sketch | None = None,
    columns: Sequence[str] | None = None,
    weight: str | None = None,
    **options: Any,
) -> dict[str, Sketch]:
    """One sketch for each value of column `by`, as text, all on one plan. A null is the key ""."""
    return _sketch_parts(frame, by, k, plan, columns, weight, options)[1]


def predict(frame: DataFrame, model: Any, *, columns: Sequence[str] | None = None, output: str = "label") -> DataFrame:
    """The frame with a column of labels from a `Model` or a fitted estimator. An incomplete row's is null."""
    fitted: Model = getattr(model, "model_", model)
    reading = Reading(columns) if columns else Reading().of(fitted["columns"])
    names = _sources(frame, reading.columns or [])
    # Spark replaces a column whose name differs only in case.
    if output.lower() in map(str.lower, frame.columns):
        raise ValueError(f"the DataFrame already has a column {output!r}; pass another name as output")

    def label(*values: pa.Array) -> pa.Array:
        _use_task_cores()
        labels = fitted._core.predict(reading.table(pa.record_batch(list(values), names=names)).block())
        return pa.array(labels, mask=labels < 0)

    # The stubs of arrow_udf lack the form that infers its kind from type hints.
    return frame.withColumn(output, cast(Any, arrow_udf)(label, "int")(*(_column(frame, name) for name in names)))
