"""Whatever users pass as rows, as blocks of an array or as a source that Rust reads."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from . import _core

Floats: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.int32]
Block: TypeAlias = tuple[NDArray[Any], Floats | None, list[str] | None]
Progress: TypeAlias = Callable[[int, int | None], object]

# Ctrl-C is noticed between blocks, and an array of another type is converted one block at a time.
BLOCK_VALUES = 1 << 22
FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
NUMERIC_KINDS = ("floating", "integer", "mixed-integer-float", "decimal")


def _is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_pandas(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame | sys.modules["pandas"].Series)


def _paths(data: Any) -> list[Any] | None:
    if _is_path(data):
        return [data]
    return list(data) if isinstance(data, list | tuple) and data and all(map(_is_path, data)) else None


def is_source(data: object) -> bool:
    """Whether Rust reads it: files, or anything with Arrow's interface but pandas, which would need pyarrow."""
    is_arrow = hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")
    return _paths(data) is not None or (is_arrow and not _is_pandas(data))


def is_streamed(data: object) -> bool:
    """Whether it is something that scikit-learn cannot take as an array."""
    is_polars = "polars" in sys.modules and isinstance(data, sys.modules["polars"].DataFrame)
    return isinstance(data, Iterator) or (is_source(data) and not is_polars)


def is_plain(data: object) -> TypeGuard[NDArray[Any]]:
    """Whether it is a table of native floats that needs no check or conversion."""
    return type(data) is np.ndarray and data.ndim == 2 and data.size > 0 and data.dtype in FLOATS and data.flags.aligned


def require_public_columns(data: Any) -> None:
    """Refuse inputs whose numeric columns would be chosen by looking at private rows."""
    if isinstance(data, Iterator) or (
        _is_pandas(data) and any(dtype.kind == "O" for dtype in np.atleast_1d(data.dtypes))
    ):
        raise ValueError("which columns are numeric depends on the private rows; give columns, or a plan")


def rereadable(data: Any) -> Any:
    """The data itself, unless reading it once would use it up."""
    if isinstance(data, Iterator) or hasattr(data, "read_next_batch"):
        raise TypeError("a stream can be read only once; call fit, then predict on the rows again")
    return data


def unmasked(data: Any) -> Any:
    """The data with NaN for whatever a masked array hides."""
    return np.ma.filled(data.astype(float), np.nan) if np.ma.isMaskedArray(data) else data


@dataclass(frozen=True)
class Reading:
    """How to take rows from an input."""

    columns: Sequence[str] | None = None
    weight: Any = None
    missing: Sequence[str | float] = ()
    strict: bool = False

    def __post_init__(self) -> None:
        # A lone string would otherwise be read as its characters.
        for field in ("columns", "missing"):
            if isinstance(value := getattr(self, field), str | int | float):
                object.__setattr__(self, field, [value])

    def of(self, columns: list[str]) -> "Reading":
        """The same, on the columns of a plan, a stream or a model, if it has any yet."""
        return replace(self, columns=columns) if columns else self

    def source(self, data: Any, by: str | None = None) -> _core.Source:
        if self.weight is not None and not isinstance(self.weight, str):
            raise TypeError("with files and Arrow data, sample_weight must be the name of a column")
        columns = None if self.columns is None else list(self.columns)
        data = data.to_frame() if hasattr(data, "to_frame") and not hasattr(data, "columns") else data
        return _core.Source(_paths(data) or data, columns, self.weight, by, list(map(str, self.missing)), self.strict)

    def table(self, data: Any) -> "Table":
        weights, names = self.weight, None
        if _is_pandas(data):
            data, weights, names = self._from_pandas(data.to_frame() if data.ndim == 1 else data)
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
            weights = np.require(weights, np.float64, ["C", "A"])
            if weights.shape != values.shape[:1]:
                raise ValueError(f"sample_weight has shape {weights.shape}, but there are {len(values)} rows")
        return Table(values, weights, names, self)

    def _from_pandas(self, frame: Any) -> tuple[Any, Any, list[str] | None]:
        weights = self.weight
        if isinstance(weights, str):
            if weights not in frame:
                raise ValueError(f"there is no column {weights!r} of weights")
            frame, weights = frame.drop(columns=weights), frame[weights].to_numpy(float, na_value=np.nan)
        is_named = any(isinstance(name, str) for name in frame.columns)
        if is_named and self.columns is not None and all(name in frame for name in self.columns):
            frame = frame[list(self.columns)]
        else:
            infer = sys.modules["pandas"].api.types.infer_dtype
            used = [name != "Unnamed: 0" and infer(column) in NUMERIC_KINDS for name, column in frame.items()]
            if not all(used):
                others = ", ".join(str(name) for name, is_used in zip(frame.columns, used, strict=True) if not is_used)
                warnings.warn(f"left out these columns, which are not numeric: {others}", stacklevel=5)
                frame = frame.loc[:, used]
        is_plain = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes)
        values = frame.to_numpy() if is_plain else frame.to_numpy(float, na_value=np.nan)
        return values, weights, [str(name) for name in frame.columns] if is_named else None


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


def blocks(data: Any, reading: Reading) -> Iterator[Block]:
    """Any input's rows in order, for applying a model."""
    if is_source(data):
        source = reading.source(data)
        yield np.empty((0, len(source.columns))), None, None
        while (values := source.read()) is not None:
            yield values.reshape(-1, len(source.columns)), None, None
    elif isinstance(data, Iterator):
        for batch in data:
            yield from blocks(batch, reading)
    else:
        yield from reading.table(data).blocks()


def feed(stream: _core.Stream, data: Any, reading: Reading, progress: Progress | None = None) -> None:
    """Add any input's rows to a stream. An iterator's progress is counted in batches."""
    if is_source(data):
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
