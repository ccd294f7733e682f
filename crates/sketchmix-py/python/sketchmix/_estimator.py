"""What the scikit-learn estimators share."""

import sys
import threading
from numbers import Integral
from typing import Any, Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, validate_data

from . import _core, _pandas
from ._input import Floats, Labels, Reading, Table, require_public_columns, watcher
from ._kinds import is_pandas, is_plain, is_polars, is_pyarrow, is_streamed, unmasked
from ._model import Model
from ._notes import warn_of
from ._sketch import Sketch, learner, summarise

Result = TypeVar("Result", bound=NDArray[Any])
NOT_FINITE = "Input contains NaN or infinity. Pass missing='skip' to leave such rows out."
SHARED_OPTIONS = ("size", "decoder", "refine", "epsilon", "delta", "bounds")
# A lock for each estimator's partial_fit. Kept outside it, they need not be pickled.
_ADDING: WeakKeyDictionary[object, threading.Lock] = WeakKeyDictionary()


def _without_saved_index(table: Any) -> list[str]:
    """The columns of a pyarrow table, less the index of the pandas frame that it was made from."""
    levels = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in table.column_names if name not in levels]


def _without_null_columns(X: Any) -> Any:
    """The data, less any columns of a Polars frame whose type can hold no value."""
    if not is_polars(X):
        return X
    nulls = [name for name, dtype in X.schema.items() if dtype == sys.modules["polars"].Null]
    warn_of([_core.left_out_note(nulls)] if nulls else [])
    return X.drop(nulls)


class Accumulated:
    """The rows seen so far as a sketch, and its model once that is asked for."""

    def __init__(self, sketch: _core.Sketch | None, model: Model | None = None) -> None:
        self.finished, self.model = sketch, model
        self.stream: _core.Stream | None = None

    def sketch(self, open_ended: bool = False) -> _core.Sketch:
        sketch = self.stream.snapshot(open_ended) if self.stream else self.finished
        if sketch is None:
            raise NotFittedError("no rows have been added")
        return sketch

    def columns(self) -> list[str]:
        return self.stream.columns if self.stream else self.sketch().columns

    def __reduce__(self) -> tuple[Any, ...]:
        # A stream's first rows are still held, and must not reach the pickle.
        return Accumulated, (self.sketch(open_ended=True), self.model)


class SketchEstimator(BaseEstimator):
    """Fitting, in one pass or many, for any model.

    Parameters that every estimator takes:

    - `size`, `decoder`, `refine`, `epsilon`, `delta`, `bounds`: as on the command line.
    - `missing`: "error" refuses NaN and infinity. "skip" leaves such rows out, and gives them the label -1.
    - `random_state`: seeds the plan and the decoder. None is a fixed seed.
    - `verbose`: shows progress.
    """

    missing: str
    random_state: Any
    verbose: bool
    epsilon: float | None
    refine: int

    def _model_options(self) -> dict[str, Any]:
        raise NotImplementedError

    def _after_fit(self, table: Table | None) -> None:
        """Called with the rows of a `fit`, or with None when they are not at hand."""

    def _seed(self) -> int:
        state = self.random_state
        return (
            int(state or 0)
            if state is None or isinstance(state, Integral)
            else int(check_random_state(state).randint(2**31))
        )

    def _learner(self) -> _core.Learner:
        if self.missing not in ("error", "skip"):
            raise ValueError(f"missing is {self.missing!r}, but must be 'error' or 'skip'")
        return learner(
            seed=self._seed(), **self._model_options(), **{name: getattr(self, name) for name in SHARED_OPTIONS}
        )

    def _validated(self, X: Any, reset: bool) -> tuple[NDArray[Any], list[str] | None]:
        """Every column of an array or a frame, and their names if they have any."""
        if is_pyarrow(X):
            table = Reading(_without_saved_index(X)).table(X)
            if reset:
                self._adopt(table.names or [])
            return check_array(table.values, ensure_all_finite=False), table.names
        if is_pandas(X) and not reset:
            X = _pandas.aligned(X, self._state().columns())
        values = validate_data(self, unmasked(_without_null_columns(X)), reset=reset, ensure_all_finite=False)
        names = _pandas.labels(X) if is_pandas(X) else getattr(self, "feature_names_in_", None)
        return values, None if names is None else list(names)

    def _table(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> Table:
        if is_pyarrow(X) and isinstance(sample_weight, str):
            X, sample_weight = X.drop_columns([sample_weight]), X[sample_weight]
        values, names = self._validated(X, reset)
        self._is_single = values.dtype == np.float32
        table = Reading(weight=sample_weight).table(values)
        return Table(table.values, table.weights, names)

    def _adopt(self, columns: list[str]) -> None:
        """Take the inputs' names from a sketch."""
        self.n_features_in_ = len(columns)
        self.__dict__.pop("feature_names_in_", None)
        if columns != [f"x{index}" for index in range(len(columns))]:
            self.feature_names_in_ = np.array(columns, dtype=object)

    def _decode(self, decoder: _core.Learner, sketch: _core.Sketch, table: Table | None = None) -> Model:
        core, text, notes = decoder.decode(sketch, table.block() if table and self.refine else None)
        model = Model(core, text)
        # Too few components are noted first, and scikit-learn has a category for that.
        fewer = int(model.n_components < self._model_options()["k"])
        warn_of(notes[:fewer], ConvergenceWarning)
        warn_of(notes[fewer:])
        return model

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Sketch the rows and decode. `X` may also be paths, an Arrow stream or an iterator of batches."""
        self.__dict__.pop("_accumulated", None)
        progress, strict = watcher(self.verbose), self.missing == "error"
        if is_streamed(X):
            if self.refine or y is not None:
                raise ValueError("refine and y need X as an array")
            if self.epsilon is not None:
                require_public_columns(X)
            reading = Reading(weight=sample_weight, strict=strict, is_private=self.epsilon is not None)
            return self.fit_sketch(Sketch(summarise(self._learner(), X, None, reading, progress)))
        table = self._table(X, y, sample_weight, reset=True)
        sketcher, count = self._learner(), self._model_options()["k"]
        sketcher.check_fit(table.names or [f"x{index}" for index in range(table.values.shape[1])])
        if self.epsilon is None and len(table.values) < count:
            raise ValueError(f"n_samples={len(table.values)} should be at least the {count} components")
        # The sketch counts bad rows for free, unless it is private or has too few good ones to plan from.
        if strict and not np.isfinite(table.block(slice(None if self.epsilon else 1))[0]).all():
            raise ValueError(NOT_FINITE)
        sketch = table.sketch(sketcher, None, progress)
        if strict and sketch.skipped:
            raise ValueError(NOT_FINITE)
        self._accumulated = Accumulated(sketch, self._decode(sketcher, sketch, table))
        self._after_fit(table)
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows to the sketch. Decoding waits until a result is asked for."""
        if self.epsilon is not None or self.refine:
            raise ValueError(
                "partial_fit can be neither private nor refined; merge private sketches and use fit_sketch"
            )
        if getattr(X, "shape", ())[:1] == (0,):
            return self
        with _ADDING.setdefault(self, threading.Lock()):
            self._add(X, y, sample_weight)
        return self

    def _add(self, X: Any, y: Any, sample_weight: Any) -> None:
        is_first = not self.__sklearn_is_fitted__()
        table = self._table(X, y, sample_weight, reset=is_first)
        if self.missing == "error" and not all(np.isfinite(block[0]).all() for block in table.blocks()):
            raise ValueError(NOT_FINITE)
        state = Accumulated(None) if is_first else self._accumulated
        sketcher = self._learner()
        stream = state.stream or (sketcher.resume(state.finished) if state.finished else sketcher.stream(None))
        for block in table.blocks():
            stream.push(block)
        state.stream, state.model, self._accumulated = stream, None, state
        self._after_fit(None)

    def fit_sketch(self, sketch: Sketch) -> Self:
        """Decode a sketch, without any rows."""
        if not isinstance(sketch, Sketch):
            raise TypeError(f"expected a sketchmix.Sketch, but got {type(sketch).__name__}")
        if self.refine:
            raise ValueError("refine needs the rows, which a sketch does not have")
        facts = sketch.info()
        if self.epsilon is not None and (
            facts.get("epsilon", np.inf) > self.epsilon or facts["delta"] > (self.delta or 0)
        ):
            raise ValueError("the sketch is less private than epsilon and delta ask; give those to sketchmix.sketch")
        model = self._decode(self._learner(), sketch._core)
        self._adopt(model["columns"])
        self._is_single = False
        self._accumulated = Accumulated(sketch._core, model)
        self._after_fit(None)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "_accumulated" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "skip"
        return tags

    def _state(self) -> Accumulated:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit, partial_fit or fit_sketch.")
        return self._accumulated

    @property
    def sketch_(self) -> Sketch:
        """The sketch of all rows seen."""
        return Sketch(self._state().sketch())

    @property
    def model_(self) -> Model:
        """The decoded model, which `save` writes for the command line."""
        state = self._state()
        if state.model is None:
            state.model = self._decode(self._learner(), state.sketch())
        return state.model

    @property
    def weights_(self) -> Floats:
        """Each component's share of the rows."""
        return self._field("weights")

    def _field(self, name: str) -> Floats:
        return np.asarray(self.model_[name], np.float64)

    def _rows(self, X: Any) -> Any:
        self._state()
        # scikit-learn's checks take longer than scoring a thousand rows.
        if is_plain(X) and X.shape[1] == self.n_features_in_ and "feature_names_in_" not in vars(self):
            return X
        if is_pandas(X):
            # scikit-learn takes labels that are not text for positions.
            X = _pandas.aligned(X, self.model_["columns"])
            if X.ndim == 2 and list(map(str, X.columns)) == self.model_["columns"] != list(X.columns):
                return _pandas.numbers(X, self.model_["columns"])[0]
        if is_streamed(X) or is_pyarrow(X):
            return X
        return validate_data(self, unmasked(_without_null_columns(X)), reset=False, ensure_all_finite=False)

    def _complete(self, result: Result) -> Result:
        """The result, unless it shows that a row had a missing value."""
        if (
            self.missing == "error"
            and result.size
            and (result.min() < 0 if result.dtype.kind == "i" else np.isnan(result.min()))
        ):
            raise ValueError(NOT_FINITE)
        return result

    def sample(self, n_samples: int = 1) -> tuple[Floats, Labels]:
        """Rows drawn from the model, and the component of each."""
        return self.model_.sample(n_samples, self._seed())


def weighted_sum(scores: Floats, sample_weight: Any) -> tuple[float, float]:
    """The weighted sum of the scores that are not NaN, and their total weight."""
    if sample_weight is None and not np.isnan(total := scores.sum()):
        return float(total), len(scores)
    weights = (
        np.ones(len(scores))
        if sample_weight is None
        else np.broadcast_to(np.asarray(sample_weight, float), len(scores))
    )
    counted = ~np.isnan(scores) & (weights != 0)
    return float(scores[counted] @ weights[counted]), float(weights[counted].sum())
