"""Gaussian and stable mixtures."""

from typing import Any

import numpy as np
import sklearn.mixture
from sklearn.base import DensityMixin

from ._estimator import SketchEstimator, weighted_sum
from ._input import Floats, Labels
from ._kinds import rereadable

KINDS = {"full": "gmm-full", "tied": "gmm-tied", "diag": "gmm", "spherical": "gmm-spherical"}


def precision_factors(covariances: Floats) -> Floats:
    """The upper triangular U with U @ U.T the inverse of each covariance, as scikit-learn keeps it."""
    return np.triu(np.linalg.inv(np.linalg.cholesky(covariances)).swapaxes(-1, -2)).astype(np.float64)


class Mixture(DensityMixin, SketchEstimator):
    """What any mixture says of rows."""

    def _shape_parameters(self, components: int, width: int) -> int:
        raise NotImplementedError

    @property
    def means_(self) -> Floats:
        return self._field("means")

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Labels:
        return self.fit(rereadable(X), sample_weight=sample_weight).predict(X)

    def predict(self, X: Any) -> Labels:
        """The most probable component of each row."""
        return self._complete(self.model_.predict(self._rows(X)))

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each component for each row."""
        return self._complete(self.model_.table(self._rows(X)))

    def score_samples(self, X: Any) -> Floats:
        """The log density of each row."""
        return self._complete(self.model_.scores(self._rows(X)))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log density."""
        total, weight = weighted_sum(self.score_samples(X), sample_weight)
        return total / weight

    def _criterion(self, X: Any) -> tuple[float, float, int]:
        total, count = weighted_sum(self.score_samples(X), None)
        components, width = self.means_.shape
        return -2 * total, count, components * (width + 1) - 1 + self._shape_parameters(components, width)

    def bic(self, X: Any) -> float:
        """The Bayesian information criterion; lower is better."""
        deviance, count, parameters = self._criterion(X)
        return deviance + parameters * float(np.log(count))

    def aic(self, X: Any) -> float:
        """Akaike's information criterion; lower is better."""
        deviance, _, parameters = self._criterion(X)
        return deviance + 2 * parameters


class GaussianMixture(Mixture):
    """A Gaussian mixture from a one-pass sketch. See `SketchEstimator` for the shared parameters.

    `covariance_type` is "full", "tied", "diag" or "spherical", and shapes `covariances_` as in scikit-learn.
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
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
        self.n_components, self.covariance_type = n_components, covariance_type
        self.size, self.decoder, self.refine = size, decoder, refine
        self.epsilon, self.delta, self.bounds = epsilon, delta, bounds
        self.missing, self.random_state, self.verbose = missing, random_state, verbose

    def _model_options(self) -> dict[str, Any]:
        if self.covariance_type not in KINDS:
            raise ValueError(f"covariance_type is {self.covariance_type!r}, but must be one of {', '.join(KINDS)}")
        return {"k": self.n_components, "model": KINDS[self.covariance_type]}

    @property
    def _fitted_type(self) -> str:
        return next(name for name, kind in KINDS.items() if kind == self.model_["model"])

    def _shape_parameters(self, components: int, width: int) -> int:
        triangle = width * (width + 1) // 2
        counts = {"full": components * triangle, "tied": triangle, "diag": components * width, "spherical": components}
        return counts[self._fitted_type]

    @property
    def covariances_(self) -> Floats:
        if self._fitted_type == "diag":
            return self._field("variances")
        matrices = self._field("covariances")
        return np.asarray({"full": matrices, "tied": matrices[0], "spherical": matrices[:, 0, 0]}[self._fitted_type])

    @property
    def precisions_cholesky_(self) -> Floats:
        if self._fitted_type in ("diag", "spherical"):
            return 1 / np.sqrt(self.covariances_)
        return precision_factors(self.covariances_)

    @property
    def precisions_(self) -> Floats:
        root = self.precisions_cholesky_
        return root * root if self._fitted_type in ("diag", "spherical") else root @ root.swapaxes(-1, -2)

    @property
    def lower_bound_(self) -> float:
        """The mean log density that the sketch predicts for its rows."""
        return float(self.model_["report"]["estimated_score"] or np.nan)

    @property
    def converged_(self) -> bool:
        """True once fitted, since a sketch that cannot be decoded raises an error."""
        return self.model_ is not None

    def to_sklearn(self) -> Any:
        """A fitted `sklearn.mixture.GaussianMixture` with the same parameters."""
        twin = sklearn.mixture.GaussianMixture(
            len(self.weights_), covariance_type=self._fitted_type, random_state=self.random_state
        )
        names = (
            "weights_",
            "means_",
            "covariances_",
            "precisions_",
            "precisions_cholesky_",
            "lower_bound_",
            "converged_",
        )
        for name in (*names, "n_features_in_", "feature_names_in_"):
            if hasattr(self, name):
                setattr(twin, name, getattr(self, name))
        return twin


class StableMixture(Mixture):
    """A mixture of elliptic alpha-stable laws, for heavy tails. See `SketchEstimator` for the shared parameters."""

    def __init__(
        self,
        n_components: int = 1,
        *,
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
        self.n_components = n_components
        self.size, self.decoder, self.refine = size, decoder, refine
        self.epsilon, self.delta, self.bounds = epsilon, delta, bounds
        self.missing, self.random_state, self.verbose = missing, random_state, verbose

    def _model_options(self) -> dict[str, Any]:
        return {"k": self.n_components, "model": "stable"}

    def _shape_parameters(self, components: int, width: int) -> int:
        return components * (width + 1)

    @property
    def dispersions_(self) -> Floats:
        """Each component's diagonal of Σ, which is its covariance at alpha 2."""
        return self._field("dispersions")

    @property
    def alphas_(self) -> Floats:
        return self._field("alphas")
