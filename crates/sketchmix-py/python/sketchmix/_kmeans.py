"""k-means."""

from typing import Any

import numpy as np
import sklearn.cluster
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ._estimator import SketchEstimator, weighted_sum
from ._input import Floats, Labels, Table
from ._kinds import rereadable


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, SketchEstimator):
    """k-means from a one-pass sketch. See `SketchEstimator` for the shared parameters.

    `standardize` measures each column in its standard deviations; centres stay in the input's units.
    `compute_labels` makes `fit` pass over an array once more, for `labels_` and `inertia_`. A private fit never does.
    """

    _labels: Labels | None
    _inertia: float | None

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        standardize: bool = False,
        compute_labels: bool = True,
        size: int | None = None,
        decoder: str = "auto",
        refine: int = 0,
        epsilon: float | None = None,
        delta: float | None = None,
        bounds: Any = None,
        missing: str = "error",
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters, self.standardize, self.compute_labels = n_clusters, standardize, compute_labels
        self.size, self.decoder, self.refine = size, decoder, refine
        self.epsilon, self.delta, self.bounds = epsilon, delta, bounds
        self.missing, self.random_state, self.verbose = missing, random_state, verbose

    def _model_options(self) -> dict[str, Any]:
        return {"k": self.n_clusters, "standardize": self.standardize}

    def _after_fit(self, table: Table | None) -> None:
        self._labels, self._inertia = None, None
        if table and self.compute_labels and self.epsilon is None:
            self._labels, distances = self.model_.assign(table.values)
            self._inertia = weighted_sum(distances, table.weights)[0]

    @property
    def cluster_centers_(self) -> Floats:
        return self._field("means")

    @property
    def labels_(self) -> Labels:
        """The centre of each row of the array that was fitted."""
        self._state()
        if self._labels is None:
            raise AttributeError("labels_ needs a fit to an array or frame that computes labels; call predict instead")
        return self._labels

    @labels_.setter
    def labels_(self, labels: Labels) -> None:
        self._labels = labels

    @property
    def inertia_(self) -> float:
        """The sum of squared distances: measured if labels were computed, and otherwise estimated from the sketch."""
        estimate = self.model_["report"]["estimated_score"]
        if self._inertia is None:
            return float("nan") if estimate is None else float(estimate * self.sketch_.info()["weight"])
        return self._inertia

    @property
    def _n_features_out(self) -> int:
        return self.model_.n_components

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Labels:
        self.fit(rereadable(X), sample_weight=sample_weight)
        return self.predict(X) if self._labels is None else self._labels

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Floats:
        return self.fit(rereadable(X), sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Labels:
        """The nearest centre of each row."""
        return self._complete(self.model_.predict(self._rows(X)))

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each centre."""
        return self._complete(self.model_.table(self._rows(X)))

    def score_samples(self, X: Any) -> Floats:
        """The negated squared distance from each row to its centre."""
        return -self._complete(self.model_.scores(self._rows(X)))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The negated sum of squared distances, as in scikit-learn."""
        return weighted_sum(self.score_samples(X), sample_weight)[0]

    def to_sklearn(self) -> Any:
        """A fitted `sklearn.cluster.KMeans`, after a scaler in a pipeline if the model standardises."""
        scales = self.model_.get("scales")
        # scikit-learn predicts only rows of the type that it was fitted to.
        centres = (self.cluster_centers_ / (1 if scales is None else scales)).astype("f4" if self._is_single else "f8")
        # Lloyd leaves centres in place when they are the only rows.
        twin = sklearn.cluster.KMeans(len(centres), init=centres, n_init=1, max_iter=1).fit(centres)
        twin.cluster_centers_, twin.inertia_ = centres, self.inertia_
        first = twin if scales is None else StandardScaler(with_mean=False).fit(np.array([-scales, scales]))
        if hasattr(self, "feature_names_in_"):
            first.feature_names_in_ = self.feature_names_in_
        return twin if scales is None else make_pipeline(first, twin)
