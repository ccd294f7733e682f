"""A decoded model of any kind."""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._input import BLOCK_VALUES, Block, Floats, Labels, Reading, blocks
from ._kinds import is_plain


class Model:
    """A model as the command line stores it. Index it by the fields of its JSON: `model["means"]`.

    Rows with a missing value get the label -1, and NaN elsewhere.
    """

    def __init__(self, core: _core.Model, text: str) -> None:
        self._core, self._text = core, text
        self._fields: dict[str, Any] = json.loads(text)

    def __getitem__(self, field: str) -> Any:
        value = self._fields[field]
        return np.array(value) if isinstance(value, list) and field not in ("columns", "targets") else value

    def get(self, field: str) -> Any:
        """A field, or None if this model lacks it."""
        return self[field] if field in self._fields else None

    def __repr__(self) -> str:
        return f"<sketchmix.Model {self['model']}, {self.n_components} components, {len(self['columns'])} columns>"

    @property
    def n_components(self) -> int:
        return len(self._fields.get("weights") or self._fields["components"])

    @property
    def targets(self) -> list[str]:
        """The columns that a regression predicts."""
        return list(self._fields.get("targets", []))

    def to_json(self) -> str:
        return self._text

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that the command line reads, atomically."""
        _core.write_text(path, self._text + "\n")

    def predict(self, data: Any) -> Labels:
        """The nearest centre or the most probable component of each row."""
        return self._apply(data, self._core.predict)

    def scores(self, data: Any) -> Floats:
        """Each row's squared distance (kmeans, pca) or log density. A regression's rows include its targets."""
        return self._apply(data, self._core.scores, self.targets)

    def assign(self, data: Any) -> tuple[Labels, Floats]:
        """Labels and scores in one pass."""
        parts = [self._core.assign(block, False) for block in self._blocks(data)]
        return _joined([part[0] for part in parts]), _joined([part[1] for part in parts])

    def table(self, data: Any) -> Floats:
        """Each row's distance to each centre (kmeans), or the probability of each component."""
        return self._apply(data, lambda block: self._core.assign(block, True)[2]).reshape(-1, self.n_components)

    def transform(self, data: Any) -> Floats:
        """A regression's expected targets, or the principal coordinates."""
        return self._apply(data, self._core.transform).reshape(-1, len(self.targets) or self.n_components)

    def reversed(self) -> "Model":
        """The regression of the inputs on the targets."""
        core = self._core.reversed()
        return Model(core, core.to_json())

    def sample(self, count: int, seed: int = 0) -> tuple[Floats, Labels]:
        """Rows over the columns and then the targets, and the component of each."""
        if not 1 <= count <= 1 << 31:
            raise ValueError(f"the number of samples is {count}, but must be between 1 and 2**31")
        values, labels = self._core.sample(count, seed)
        return values.reshape(count, -1), labels

    def _apply(self, data: Any, method: Callable[[Block], NDArray[Any]], more: list[str] | None = None) -> NDArray[Any]:
        return _joined([method(block) for block in self._blocks(data, more)])

    def _blocks(self, data: Any, more: list[str] | None = None) -> Iterable[Block]:
        if is_plain(data) and data.size <= BLOCK_VALUES:
            return [(data, None, None)]
        return blocks(data, Reading().of(self["columns"] + (more or [])))


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file."""
    text = Path(path).read_text(encoding="utf-8")
    return Model(_core.Model(text), text)
