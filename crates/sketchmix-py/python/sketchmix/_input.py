"""Whatever users pass as rows, as blocks of an array or as a source that Rust reads."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core, _pandas
from ._kinds import FLOATS, is_pandas, is_polars, is_pyarrow, is_source, paths, unmasked
from ._notes import warn_of

Floats: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.int32]
Block: TypeAlias = tuple[NDArray[Any], Floats | None, list[str] | None]
Progress: TypeAlias = Callable[[int, int | None], object]

# Ctrl-C is noticed between blocks, and an array of another type is converted one block at a time.
BLOCK_VALUES = 1 << 22
CSV_OPTIONS = ("header", "delimiter", "decimal_comma", "thousands", "quotes")


def _as_frame(data: Any) -> Any:
    return data.to_frame() if hasattr(data, "to_frame") and not hasattr(data, "columns") else data


def require_public_columns(data: Any) -> None:
    """Refuse inputs whose numeric columns would be chosen by looking at private rows."""
    columns = _as_frame(data).items() if is_pandas(data) else []
    if isinstance(data, Iterator) or any(column.dtype.kind == "O" or _pandas.is_empty(column) for _, column in columns):
        raise ValueError("which columns are numeric depends on the private rows; give columns, or a plan")


@dataclass(frozen=True)
class Reading:
    """How to take rows from an input."""

    columns: Sequence[str] | None = None
    weight: Any = None
    missing: Sequence[str | float] = ()
    strict: bool = False
    csv: Mapping[str, Any] | None = None
    whole_lists: bool = False
    is_private: bool = False

    def __post_init__(self) -> None:
        # A lone string would otherwise be read as its characters.
        for field in ("columns", "missing"):
            if isinstance(value := getattr(self, field), str | int | float):
                object.__setattr__(self, field, [value])
        if self.columns is not None:
            object.__setattr__(self, "columns", [str(label) for label in self.columns])
        if unknown := set(self.csv or ()) - set(CSV_OPTIONS):
            raise TypeError(f"csv has no option {min(unknown)!r}; its options are {', '.join(CSV_OPTIONS)}")

    def of(self, columns: list[str]) -> "Reading":
        """The same, on the columns of a plan, a stream or a model, if it has any yet."""
        return replace(self, columns=columns, whole_lists=self.whole_lists or self.columns is None) if columns else self

    def streams(self, data: Any) -> bool:
        """Whether the data is read as a source. An array of weights needs a frame as an array too."""
        return is_source(data) and (isinstance(self.weight, str | None) or not (is_polars(data) or is_pyarrow(data)))

    def options(self) -> dict[str, Any]:
        """The reader's options."""
        if not isinstance(self.weight, str | None):
            raise TypeError("with files and Arrow streams, sample_weight must be the name of a column")
        options = {name: getattr(self, name) for name in ("columns", "weight", "strict", "whole_lists")}
        return {**options, "missing": list(map(str, self.missing)), **(self.csv or {})}

    def source(self, data: Any, by: str | None = None) -> _core.Source:
        data = _as_frame(data)
        if is_polars(data):
            # Polars exports a column of nulls with a buffer that Arrow's interface does not allow.
            polars = sys.modules["polars"]
            data = data.cast({polars.Null: polars.Float32}) if polars.Null in data.dtypes else data
        source = _core.Source(paths(data) or data, {**self.options(), "by": by}, self.is_private)
        warn_of(source.notes)
        return source

    def table(self, data: Any) -> "Table":
        weights, names = self.weight, None
        if is_pandas(data):
            data = _as_frame(data)
            if isinstance(weights, str):
                if weights not in data:
                    raise ValueError(f"there is no column {weights!r} of weights")
                data, weights = data.drop(columns=weights), data[weights].to_numpy(float, na_value=np.nan)
            if (arrow := _pandas.as_arrow_if_lists(data)) is not None:
                return replace(self, weight=weights).table(arrow)
            data, names = _pandas.numbers(data, self.columns)
        elif is_source(data):
            source = replace(self, weight=None).source(data)
            table = np.concatenate([block[0] for block in source_blocks(source)])
            return replace(self, columns=source.columns)._array(table, weights, source.columns)
        return self._array(data, weights, names)

    def _array(self, data: Any, weights: Any, names: list[str] | None) -> "Table":
        if isinstance(weights, str):
            raise TypeError("an array has no named columns, so sample_weight must be an array too")
        if hasattr(data, "collect"):
            raise TypeError("collect a lazy frame first; for Spark, use sketchmix.spark")
        values = np.asarray(unmasked(data))
        if values.ndim != 2 or values.dtype.kind not in "biufO":
            raise ValueError(
                f"expected a 2-D array of real numbers, but got shape {values.shape} and type {values.dtype}"
            )
        if weights is not None:
            weights = np.require(np.full(len(values), weights) if np.isscalar(weights) else weights, float, ["C", "A"])
            if weights.shape != values.shape[:1]:
                raise ValueError(f"sample_weight has shape {weights.shape}, but there are {len(values)} rows")
        return Table(values, weights, names, self)


@dataclass(frozen=True)
class Table:
    """A 2-D array of any layout and real type."""

    values: NDArray[Any]
    weights: Floats | None
    names: list[str] | None
    reading: Reading = Reading()

    def block(self, rows: slice | list[int] = slice(None)) -> Block:
        """Some rows as native floats. They are not copied if they already are."""
        values = np.require(self.values[rows], np.float32 if self.values.dtype == np.float32 else np.float64, "A")
        if self.reading.missing:
            values = np.where(np.isin(values, np.array(self.reading.missing, values.dtype)), np.nan, values)
        if self.reading.strict and not np.isfinite(values).all():
            raise ValueError("the rows contain NaN or infinity")
        return values, None if self.weights is None else self.weights[rows], self.names

    def plan(self, learner: _core.Learner) -> _core.Sketch:
        wanted = self.reading.columns
        if wanted is not None and list(wanted) != self.names:
            absent = [name for name in wanted if name not in (self.names or [])]
            raise ValueError(f"the rows have no column {absent[0]!r}")
        rows = learner.pilot_rows(*self.values.shape) if self.weights is None else None
        pilot = self.block(rows) if rows else None
        # Mostly incomplete rows would leave too few, so then all are searched.
        return learner.plan(pilot if pilot and np.isfinite(pilot[0]).all(axis=1).mean() > 0.7 else self.block())

    def sketch(self, learner: _core.Learner, plan: _core.Sketch | None, progress: Progress | None) -> _core.Sketch:
        stream = learner.stream(plan or self.plan(learner))
        for block in self.blocks(progress):
            stream.push(block)
        return stream.finish()

    def blocks(self, progress: Progress | None = None) -> Iterator[Block]:
        count, width = self.values.shape
        # Blocks that must be copied are smaller, so that they stay in the cache.
        is_borrowed = self.values.flags.c_contiguous and self.values.dtype in FLOATS
        step = max(256, BLOCK_VALUES // max(1, width) // (1 if is_borrowed else 8))
        for start in range(0, max(count, 1), step):
            yield self.block(slice(start, start + step))
            if progress:
                progress(min(start + step, count), count)


def source_blocks(source: _core.Source) -> Iterator[Block]:
    """A source's rows, after an empty block that gives their width."""
    yield np.empty((0, len(source.columns))), None, None
    while (values := source.read()) is not None:
        yield values.reshape(-1, len(source.columns)), None, None


def blocks(data: Any, reading: Reading) -> Iterator[Block]:
    """Any input's rows in order, for applying a model."""
    if is_source(data):
        yield from source_blocks(reading.source(data))
    elif isinstance(data, Iterator):
        for batch in data:
            yield from blocks(batch, reading)
    else:
        yield from reading.table(data).blocks()


def feed(stream: _core.Stream, data: Any, reading: Reading, progress: Progress | None = None) -> None:
    """Add any input's rows to a stream. An iterator's progress is counted in batches."""
    if reading.streams(data):
        stream.push_source(reading.of(stream.columns).source(data))
    elif isinstance(data, Iterator):
        if not isinstance(reading.weight, str | None):
            raise TypeError("with batches, sample_weight must be the name of a column")
        for count, batch in enumerate(data, 1):
            feed(stream, batch, reading)
            if progress:
                progress(count, None)
    else:
        for block in reading.of(stream.columns).table(data).blocks(progress):
            stream.push(block)


def watcher(progress: bool | Progress) -> Progress | None:
    """The callback itself, or for True one that writes to standard error."""

    def report(done: int, total: int | None) -> None:
        text = f"{done / total:.0%}" if total else f"{done:,}"
        print(f"\rsketching: {text}", end="\n" if done == total else "", file=sys.stderr, flush=True)

    return progress if callable(progress) else report if progress else None
