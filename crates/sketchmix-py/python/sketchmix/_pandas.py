"""The columns of a pandas frame, chosen and named as the command would for its file."""

import sys
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._notes import warn_of

NUMERIC_KINDS = ("floating", "integer", "mixed-integer-float", "decimal")


def labels(frame: Any) -> list[str] | None:
    """The column labels as text, or None for pandas' own 0, 1, 2."""
    is_numbered = all(isinstance(label, Integral) and label == at for at, label in enumerate(frame.columns))
    return None if is_numbered else [str(label) for label in frame.columns]


def _is_numbered(frame: Any) -> bool:
    """Whether the labels are 0, 1, 2 in any order."""
    are_integers = all(isinstance(label, Integral) for label in frame.columns)
    return are_integers and sorted(frame.columns) == list(range(len(frame.columns)))


def aligned(frame: Any, columns: Sequence[str]) -> Any:
    """A frame whose labels are not all text, in the order of `columns`. Failing that, 0, 1, 2 stand for positions."""
    if frame.ndim != 2 or all(isinstance(label, str) for label in frame.columns):
        return frame
    places = {str(label): at for at, label in enumerate(frame.columns)}
    order = [places[name] for name in columns if name in places]
    if len(order) != len(frame.columns):
        order = np.argsort(frame.columns).tolist() if _is_numbered(frame) else list(range(len(frame.columns)))
    return frame if order == sorted(order) else frame.iloc[:, order]


def _first_value(column: Any) -> Any:
    """The first cell that is not missing, or None."""
    # Nearly always that is the first of all, and the rest need not be searched.
    filled = column.iloc[:1].dropna()
    return next(iter(filled if len(filled) else column.dropna()), None)


def is_empty(column: Any) -> bool:
    return len(column) > 0 and _first_value(column) is None


def _is_numeric(column: Any) -> bool:
    values = column.cat.categories if column.dtype.name == "category" else column
    return sys.modules["pandas"].api.types.infer_dtype(values) in NUMERIC_KINDS


def _holds_lists(column: Any) -> bool:
    return column.dtype.kind == "O" and isinstance(_first_value(column), list | np.ndarray)


def as_arrow_if_lists(frame: Any) -> Any:
    """A pyarrow table of a frame that has lists, which only the Arrow reader expands. Otherwise None."""
    if "pyarrow" not in sys.modules or all(dtype.kind != "O" for dtype in frame.dtypes):
        return None
    if not any(_holds_lists(column) for _, column in frame.items()):
        return None
    arrow = sys.modules["pyarrow"]

    def array(column: Any) -> Any:
        is_text = column.dtype.kind == "O" and not _holds_lists(column) and not _is_numeric(column)
        return arrow.array(column.astype(str) if is_text else column)

    return arrow.table([array(column) for _, column in frame.items()], names=list(map(str, frame.columns)))


def numbers(frame: Any, wanted: Sequence[str] | None) -> tuple[NDArray[Any], list[str] | None]:
    """The `wanted` columns or else the numeric ones, and their names unless they have only positions."""
    names = [str(label) for label in frame.columns]
    is_named = True
    if wanted is not None and set(wanted) <= set(names):
        order = {name: place for place, name in enumerate(wanted)}
        used = sorted((at for at, name in enumerate(names) if name in order), key=lambda at: order[names[at]])
    else:
        indexes, columns = _core.are_row_indexes(names), [column for _, column in frame.items()]
        is_used = [
            not is_index and _is_numeric(column) and (wanted is not None or not is_empty(column))
            for is_index, column in zip(indexes, columns, strict=True)
        ]
        used = [at for at, kept in enumerate(is_used) if kept]
        if not all(is_used):
            warn_of([_core.left_out_note([name for name, kept in zip(names, is_used, strict=True) if not kept])])
        if _is_numbered(frame) and (wanted or not labels(frame)):
            used, is_named = sorted(used, key=lambda at: frame.columns[at]), False
    if used != list(range(len(names))):
        frame = frame.iloc[:, used]
    is_plain = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes)
    values = frame.to_numpy() if is_plain else frame.to_numpy(float, na_value=np.nan)
    return values, [names[at] for at in used] if is_named else None
