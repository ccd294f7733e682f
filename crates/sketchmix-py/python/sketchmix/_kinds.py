"""Telling the kinds of input apart, without importing the libraries that they come from."""

import os
import sys
from collections.abc import Iterator
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def _is_from(library: str, data: object, *types: str) -> bool:
    return library in sys.modules and isinstance(data, tuple(getattr(sys.modules[library], name) for name in types))


def is_pandas(data: object) -> bool:
    return _is_from("pandas", data, "DataFrame", "Series")


def is_polars(data: object) -> bool:
    return _is_from("polars", data, "DataFrame")


def is_pyarrow(data: object) -> bool:
    return _is_from("pyarrow", data, "Table", "RecordBatch")


def paths(data: Any) -> list[Any] | None:
    """The data as a list of paths, if it is one or several."""
    listed = data if isinstance(data, list | tuple) else [data]
    return list(listed) if listed and all(isinstance(item, str | os.PathLike) for item in listed) else None


def is_source(data: object) -> bool:
    """Whether Rust reads it: files, or anything with Arrow's interface but pandas, which would need pyarrow."""
    is_arrow = hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")
    return paths(data) is not None or (is_arrow and not is_pandas(data))


def is_streamed(data: object) -> bool:
    """Whether it is neither an array nor a frame."""
    return isinstance(data, Iterator) or (is_source(data) and not is_polars(data) and not is_pyarrow(data))


def is_plain(data: object) -> TypeGuard[NDArray[Any]]:
    """Whether it is a table of native floats that needs no check or conversion."""
    return type(data) is np.ndarray and data.ndim == 2 and data.size > 0 and data.dtype in FLOATS and data.flags.aligned


def rereadable(data: Any) -> Any:
    """The data itself, unless reading it once would use it up."""
    if isinstance(data, Iterator) or hasattr(data, "read_next_batch"):
        raise TypeError("a stream can be read only once; call fit, then predict on the rows again")
    return data


def unmasked(data: Any) -> Any:
    """The data with NaN for whatever a masked array hides."""
    return np.ma.filled(data.astype(float), np.nan) if np.ma.isMaskedArray(data) else data
