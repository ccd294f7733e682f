"""Sketches as values, and making them."""

import json
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._input import Progress, Reading, feed, require_public_columns, watcher
from ._kinds import paths
from ._model import Model
from ._notes import warn_of

DECODING = ("model", "decoder", "covariance", "targets", "standardize", "seed")
PLANNING = ("model", "standardize", "size", "layout", "law", "scale", "separation", "covariance", "seed")
PRIVACY = ("epsilon", "delta", "bounds", "expected_rows", "public_plan")
# Held only while a finished addition is merged in, so threads sketch their rows side by side.
_UPDATING = threading.Lock()


def only(options: dict[str, Any], allowed: Sequence[str]) -> None:
    """Refuse options that would have no effect."""
    for name, value in options.items():
        if value is not None and name not in allowed:
            raise TypeError(f"{name} is not an option here; the options are {', '.join(allowed)}")


def learner(**options: Any) -> _core.Learner:
    """The Rust learner for the command line's options. Bounds are (low, high), or one such pair per column."""
    if options.get("bounds") is not None:
        bounds = np.asarray(options["bounds"], float)
        if bounds.shape[-1:] != (2,):
            raise ValueError("bounds must be (low, high), or one such pair for each column")
        if bounds.shape == (2, 2) and isinstance(options["bounds"], tuple):
            raise ValueError("this could be (lows, highs) or two ranges; give a list of (low, high) for each column")
        options["bounds"] = [tuple(pair) for pair in bounds.reshape(-1, 2).tolist()]
    if options.get("covariance") is not None:
        options["covariance"] = np.asarray(options["covariance"], float).tolist()
    return _core.Learner(**options)


@dataclass(frozen=True)
class Comparison:
    """Whether two sketches differ beyond sampling noise."""

    distance: float
    noise: float
    p_value: float
    differs: bool
    columns: list[dict[str, Any]]
    """For each column, most changed first: name, shift, spread_ratio, z_score and moved."""

    @property
    def moved(self) -> list[str]:
        return [column["name"] for column in self.columns if column["moved"]]


@dataclass(frozen=True)
class Sweep:
    """The estimated mean squared distance or mean log density for each k, and the elbow."""

    scores: dict[int, float]
    suggested: int
    is_clear: bool


class Sketch:
    """A summary of any number of rows. Sketches of one plan support `+`, `-` and `sum`."""

    def __init__(self, core: _core.Sketch) -> None:
        self._core = core

    def __repr__(self) -> str:
        return f"<sketchmix.Sketch of {self.rows} rows, {len(self.columns)} columns, size {self.size}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sketch) and self._core == other._core

    def __add__(self, other: "Sketch") -> "Sketch":
        # Adding a sketch to itself is never an accident.
        return (
            self.plus(other, allow_repeats=self._core is other._core) if isinstance(other, Sketch) else NotImplemented
        )

    def __radd__(self, zero: int) -> "Sketch":
        return Sketch(self._core) if isinstance(zero, int) and zero == 0 else NotImplemented

    def __sub__(self, other: "Sketch") -> "Sketch":
        return self.minus(other) if isinstance(other, Sketch) else NotImplemented

    def plus(self, other: "Sketch", *, allow_repeats: bool = False) -> "Sketch":
        """The same as `+`, which refuses sketches that are known to share a file's rows."""
        return Sketch(self._core.merged(other._core, allow_repeats))

    def minus(self, other: "Sketch", *, allow_repeats: bool = False) -> "Sketch":
        """The same as `-`, which refuses rows that are known to have been subtracted already."""
        return Sketch(self._core.subtracted(other._core, allow_repeats))

    def info(self, values: bool = False) -> dict[str, Any]:
        """What `sketchmix info --json` prints. `values` adds origin, frequencies, real and imag."""
        facts: dict[str, Any] = json.loads(self._core.describe(values))
        return facts

    @property
    def rows(self) -> int:
        return self._core.rows

    @property
    def skipped(self) -> int:
        """Rows left out for a missing or infinite value. A private sketch does not count them."""
        return self._core.skipped

    @property
    def columns(self) -> list[str]:
        return self._core.columns

    @property
    def size(self) -> int:
        return int(self.info()["size"])

    @property
    def fingerprint(self) -> str:
        """A hash of the plan. Sketches merge if theirs are equal."""
        return str(self.info()["fingerprint"])

    def update(
        self, data: Any, sample_weight: Any = None, *, csv: Mapping[str, Any] | None = None, allow_repeats: bool = False
    ) -> "Sketch":
        """Add rows in place, from any thread, or fail and change nothing. A file that is already in is skipped."""
        sketcher = _core.Learner(allow_repeats=allow_repeats)
        reading = Reading(weight=sample_weight, csv=csv).of(self.columns)
        addition = self._core.emptied()

        def add_files(files: list[Any]) -> None:
            nonlocal addition
            new, notes = sketcher.sketch_new(files, reading.options(), self._core.merged(addition, True))
            addition = addition.merged(new, True)
            warn_of(notes)

        def other_batches() -> Iterator[Any]:
            for batch in data:
                if files := paths(batch):
                    add_files(files)
                else:
                    yield batch

        if files := paths(data):
            add_files(files)
        else:
            stream = sketcher.resume(addition)
            feed(stream, other_batches() if isinstance(data, Iterator) else data, reading)
            addition = addition.merged(stream.finish(), True)
        warn_of(addition.notes)
        with _UPDATING:
            self._core = self._core.merged(addition, allow_repeats or not addition.knows_inputs)
        return self

    def decay(self, factor: float) -> "Sketch":
        """A copy in which every row's weight is multiplied by `factor`."""
        return Sketch(self._core.decayed(factor))

    def compare(self, other: "Sketch", level: float = 0.05) -> Comparison:
        """Test whether `other`, a sketch of other rows, comes from the same distribution."""
        return Comparison(**json.loads(self._core.compare(other._core, level)))

    def sweep(self, k: Sequence[int], **options: Any) -> Sweep:
        """Estimate the score of each k in a range such as `range(2, 21)`."""
        only(options, DECODING)
        result = json.loads(learner(**options).sweep(self._core, min(k), max(k)))
        return Sweep(dict(result["scores"]), result["suggested"], result["is_clear"])

    def decode(self, k: int, **options: Any) -> Model:
        """Any model, with the options of `sketchmix decode`: `model`, `decoder`, `covariance`, `targets`, `seed`."""
        only(options, DECODING)
        core, text, notes = learner(k=k, **options).decode(self._core, None)
        warn_of(notes)
        return Model(core, text)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that the command line reads, atomically."""
        self._core.save(path)

    def to_bytes(self) -> bytes:
        return self._core.to_bytes()

    @staticmethod
    def from_bytes(contents: bytes) -> "Sketch":
        return Sketch(_core.Sketch(bytes(contents)))


def load(path: str | os.PathLike[str], *, allow_repeats: bool = False) -> Sketch:
    """Read a sketch file, or the sum of a folder's."""
    return Sketch(_core.Sketch.load(path, allow_repeats))


def plan(
    data: Any = None,
    k: int | None = None,
    *,
    columns: Sequence[str] | None = None,
    sample_weight: Any = None,
    missing: Sequence[str | float] = (),
    csv: Mapping[str, Any] | None = None,
    **options: Any,
) -> Sketch:
    """An empty sketch whose plan suits the rows, for up to `k` components. See `sketch` for the arguments.

    With `bounds` the plan is public: it uses only the column names, which `columns` may give instead of rows.
    Every sketch under it is private, within `epsilon` and `delta` if they are given here.
    """
    if k is None:
        raise TypeError("a plan needs k, the largest number of components that will be decoded")
    planner = learner(for_plan=True, k=k, **options)
    reading = Reading(columns, sample_weight, missing, csv=csv)
    if data is None:
        names = list(reading.columns or [])
        return Sketch(planner.plan((np.empty((0, len(names))), None, names)))
    if planner.is_private and columns is None:
        require_public_columns(data)
    if reading.streams(data):
        return Sketch(planner.plan_source(reading.source(data)))
    if isinstance(data, Iterator):
        return Sketch(summarise(planner, data, None, reading).emptied())
    return Sketch(reading.table(data).plan(planner))


def sketch(
    data: Any,
    k: int | None = None,
    *,
    plan: Sketch | None = None,
    columns: Sequence[str] | None = None,
    sample_weight: Any = None,
    missing: Sequence[str | float] = (),
    strict: bool = False,
    csv: Mapping[str, Any] | None = None,
    progress: bool | Progress = False,
    **options: Any,
) -> Sketch:
    """Sketch rows in one pass, under `plan` or under their own plan for up to `k` components.

    `data` is an array, a pandas or Polars frame, an Arrow stream, paths, or an iterator of those.
    `sample_weight` is an array or a column's name. Rows with NaN, infinity or a `missing` marker are
    skipped and counted, or with `strict` are an error. `progress` is True, or a function of (done, total).
    `csv` settles a file's header, delimiter, decimal_comma, thousands and quotes.

    `options` are the command line's: model, standardize, size, layout, law, scale, separation,
    covariance, seed, allow_repeats, and for privacy epsilon, delta, bounds, expected_rows and public_plan.
    A private plan applies its own budget.
    """
    if (k is None) == (plan is None):
        raise TypeError("give either k or plan")
    if plan is not None and not isinstance(plan, Sketch):
        raise TypeError(f"plan must be a Sketch, not {type(plan).__name__}; read a file with sketchmix.load")
    only(options, (*(("model", "seed") if plan else PLANNING), "allow_repeats", *PRIVACY))
    sketcher = learner(k=k, **options)
    reading = Reading(columns, sample_weight, missing, strict, csv, is_private=sketcher.is_private)
    if plan:
        sketcher.check_plan(list(reading.columns or []), plan._core)
    if sketcher.is_private and not plan and columns is None:
        require_public_columns(data)
    result = summarise(sketcher, data, plan._core if plan else None, reading, watcher(progress))
    warn_of(result.notes)
    return Sketch(result)


def summarise(
    sketcher: _core.Learner, data: Any, plan: _core.Sketch | None, reading: Reading, progress: Progress | None = None
) -> _core.Sketch:
    reading = reading.of(Sketch(plan).columns if plan else [])
    if reading.streams(data):
        return sketcher.sketch_source(reading.source(data), plan, progress)
    if isinstance(data, Iterator):
        stream = sketcher.stream(plan)
        feed(stream, data, reading, progress)
        return stream.finish()
    return reading.table(data).sketch(sketcher, plan, progress)
