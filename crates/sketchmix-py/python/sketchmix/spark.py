"""Sketching and labelling Spark DataFrames. Install the `spark` extra.

Each task returns its sketch as an ordinary result, so a retried or speculative task counts once.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, cast

import pyarrow as pa
from pyspark import TaskContext
from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.pandas.functions import arrow_udf
from pyspark.sql.types import ArrayType, DataType, NumericType

from . import _core
from ._input import Reading
from ._model import Model
from ._sketch import Sketch
from ._sketch import plan as plan_rows

# The rows sampled for a plan, and for a wide table the values.
SAMPLED_ROWS = 32_768
SAMPLED_VALUES = 1 << 23
# The sketches that one task, or the driver, merges.
FAN_IN = 32
PARTS = "key string, part long, sketch binary"


def _is_numeric(kind: DataType) -> bool:
    return isinstance(kind.elementType if isinstance(kind, ArrayType) else kind, NumericType | VectorUDT)


def _column(frame: DataFrame, name: str) -> Column:
    if name not in frame.columns:
        raise ValueError(f"the DataFrame has no column {name!r}")
    column = functions.col("`" + name.replace("`", "``") + "`")
    return vector_to_array(column) if isinstance(frame.schema[name].dataType, VectorUDT) else column


def _sources(frame: DataFrame, wanted: Sequence[str] | None, others: Sequence[str | None] = ()) -> list[str]:
    """The frame's columns that hold `wanted`, where the elements of a vector `v` are named v_0, v_1 and so on."""
    numeric = [field.name for field in frame.schema if _is_numeric(field.dataType) and field.name not in others]
    if wanted is None or (list(wanted) == [f"x{index}" for index in range(len(wanted))] and "x0" not in frame.columns):
        return numeric
    holders = (
        name if name in frame.columns or name.rpartition("_")[0] not in numeric else name.rpartition("_")[0]
        for name in wanted
    )
    return list(dict.fromkeys(holders))


def _select(
    frame: DataFrame, wanted: Sequence[str] | None, weight: str | None, by: str | None = None
) -> tuple[DataFrame, list[str]]:
    """The needed columns under plain names, since parts of Spark misread dots, and their real names."""
    names = _sources(frame, wanted, [weight, by]) + ([weight] if weight else [])
    columns = [_column(frame, name) for name in names] + ([_column(frame, by).cast("string")] if by else [])
    return frame.select(*(column.alias(f"c{index}") for index, column in enumerate(columns))), names + (
        [by] if by else []
    )


def _use_task_cores() -> int:
    """Limit the threads to this task's share of the executor, and return its partition."""
    context = TaskContext.get()
    _core.set_threads(context.cpus() if context else 1)
    return context.partitionId() if context else 0


def plan(
    frame: DataFrame, k: int, *, columns: Sequence[str] | None = None, weight: str | None = None, **options: Any
) -> Sketch:
    """A plan from a sample across all partitions. `options` are those of `sketchmix.plan`."""
    if options.keys() & {"epsilon", "delta", "bounds"}:
        raise ValueError("a Spark sketch cannot be private, since each partition's exact sums leave its task")
    rows, names = _select(frame, columns, weight)
    rows = rows.dropna()
    first = rows.limit(1).toArrow()
    if not first.num_rows:
        raise ValueError("the DataFrame has no complete rows to plan from")
    wanted = max(1024, min(SAMPLED_ROWS, SAMPLED_VALUES * 8 // max(1, first.nbytes)))
    sample = rows.sample(fraction=min(1.0, wanted / rows.count()), seed=options.get("seed") or 0).toArrow()
    return plan_rows(sample.rename_columns(names), k, sample_weight=weight, **options)


_plan = plan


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
    shared = plan or _plan(frame, k or 0, columns=_sources(frame, columns, [weight, by]), weight=weight, **options)
    empty = shared._core.emptied()
    reading = Reading(shared.columns, weight, options.get("missing", ()))
    rows, names = _select(frame, shared.columns, weight, by)

    def sketch_partition(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        part, sketcher = _use_task_cores(), _core.Learner()
        totals: dict[str, _core.Sketch] = {}
        for batch in batches:
            source = reading.source(batch.rename_columns(names), by)
            sketches = (
                sketcher.sketch_groups(source, empty, []) if by else {"": sketcher.sketch_source(source, empty, None)}
            )
            totals.update({key: totals.get(key, empty).merged(sketch) for key, sketch in sketches.items()})
        for key, total in totals.items():
            yield pa.record_batch({"key": [key], "part": [part], "sketch": [total.to_bytes()]})

    def merge_group(group: pa.Table) -> pa.Table:
        ordered = group.sort_by("part")
        total = reduce(_core.Sketch.merged, map(_core.Sketch, ordered["sketch"].to_pylist()))
        return pa.table(
            {"key": ordered["key"][:1], "part": [ordered["part"][0].as_py() // FAN_IN], "sketch": [total.to_bytes()]}
        )

    parts, count = rows.mapInArrow(sketch_partition, PARTS), rows.rdd.getNumPartitions()
    while count > (1 if by else FAN_IN):
        parts = parts.groupBy("key", functions.floor(functions.col("part") / FAN_IN)).applyInArrow(merge_group, PARTS)
        count = -(-count // FAN_IN)
    totals: dict[str, Sketch] = {}
    for key, _, contents in sorted(parts.collect(), key=lambda row: row["part"]):
        totals[key] = totals.get(key, Sketch(empty)) + Sketch.from_bytes(contents)
    return Sketch(empty), totals


def sketch(
    frame: DataFrame,
    k: int | None = None,
    *,
    plan: Sketch | None = None,
    columns: Sequence[str] | None = None,
    weight: str | None = None,
    **options: Any,
) -> Sketch:
    """Sketch every partition and merge in a tree. The default columns are the numeric, array and vector ones."""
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
    names = _sources(frame, columns or fitted["columns"])
    if output in frame.columns:
        raise ValueError(f"the DataFrame already has a column {output!r}; pass another name as output")

    def label(*values: pa.Array) -> pa.Array:
        _use_task_cores()
        labels = fitted.predict(pa.record_batch(list(values), names=names))
        return pa.array(labels, mask=labels < 0)

    # The stubs of arrow_udf lack the form that infers its kind from type hints.
    return frame.withColumn(output, cast(Any, arrow_udf)(label, "int")(*(_column(frame, name) for name in names)))
