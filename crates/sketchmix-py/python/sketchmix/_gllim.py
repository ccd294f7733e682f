"""Regression by Gaussian locally linear mapping."""

from typing import Any, Self

import numpy as np
import sklearn.mixture
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_array

from ._estimator import SketchEstimator, weighted_sum
from ._input import Floats, Reading, Table
from ._kinds import unmasked
from ._mixtures import precision_factors
from ._sketch import Sketch


class GllimRegressor(MultiOutputMixin, RegressorMixin, SketchEstimator):
    """A mixture of affine maps, learnt from a sketch of inputs and targets together.

    `targets` names the columns to predict in a sketch or a file. See `SketchEstimator` for the shared parameters.
    """

    _input_names: list[str]

    def __init__(
        self,
        n_components: int = 1,
        *,
        targets: list[str] | None = None,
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
        self.n_components, self.targets = n_components, targets
        self.size, self.decoder, self.refine = size, decoder, refine
        self.epsilon, self.delta, self.bounds = epsilon, delta, bounds
        self.missing, self.random_state, self.verbose = missing, random_state, verbose

    def _model_options(self) -> dict[str, Any]:
        return {"k": self.n_components, "model": "gllim", "targets": self.targets or vars(self).get("_target_names")}

    def _table(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> Table:
        if y is None:
            raise ValueError("GllimRegressor requires y to be passed, but the target y is None")
        X, names = self._validated(X, reset)
        y = check_array(unmasked(y), ensure_2d=False, ensure_all_finite=False, input_name="y")
        if len(X) != len(y):
            raise ValueError(f"X and y have inconsistent numbers of samples: {len(X)} and {len(y)}")
        names = names or (self._input_names if not reset else [f"x{index}" for index in range(X.shape[1])])
        outputs = y.reshape(len(y), -1)
        if reset:
            # The suffix keeps the targets' names apart from any input's.
            suffix = "_" * max((len(name) for name in names if name.startswith("y")), default=0)
            self._target_names = self.targets or [f"y{index}{suffix}" for index in range(outputs.shape[1])]
            self._input_names, self._is_flat = names, y.ndim == 1
        table = Reading(weight=sample_weight).table(np.column_stack([X, outputs]))
        return Table(table.values, table.weights, names + list(self._target_names))

    def fit_sketch(self, sketch: Sketch, targets: list[str] | None = None) -> Self:
        """Decode a sketch whose columns include the `targets`, given here or as the parameter."""
        self._target_names = list(self.targets or targets or [])
        self._is_flat = len(self._target_names) == 1
        super().fit_sketch(sketch)
        self._input_names = self.model_["columns"]
        return self

    @property
    def means_(self) -> Floats:
        """Each component's mean input."""
        return self._field("means")

    @property
    def covariances_(self) -> Floats:
        """Each component's covariance of the inputs."""
        return self._field("input_covariances")

    @property
    def slopes_(self) -> Floats:
        """Components by targets by inputs."""
        return self._field("slopes")

    @property
    def intercepts_(self) -> Floats:
        return self._field("intercepts")

    @property
    def noise_covariances_(self) -> Floats:
        return self._field("noise_covariances")

    def predict(self, X: Any) -> Floats:
        """The expected targets."""
        targets = self._complete(self.model_.transform(self._rows(X)))
        return targets[:, 0] if self._is_flat else targets

    def predict_inverse(self, y: Any) -> Floats:
        """The expected inputs, given targets."""
        targets = check_array(unmasked(y), ensure_2d=False, ensure_all_finite=False)
        return self._complete(self.model_.reversed().transform(targets.reshape(len(targets), -1)))

    def component_probabilities(self, X: Any) -> Floats:
        """The probability of each component for each row of inputs."""
        return self._complete(self.model_.table(self._rows(X)))

    def log_density(self, X: Any, y: Any) -> Floats:
        """The joint log density of each row of inputs and targets."""
        return self._complete(self.model_.scores(np.column_stack([self._rows(X), unmasked(y)])))

    def bic(self, X: Any, y: Any) -> float:
        """The Bayesian information criterion of the joint mixture; lower is better."""
        total, count = weighted_sum(self.log_density(X, y), None)
        width = self.n_features_in_ + len(self.model_.targets)
        return -2 * total + (len(self.weights_) * (width + 1) * (width + 2) / 2 - 1) * float(np.log(count))

    def to_sklearn(self) -> Any:
        """The joint law of inputs and then targets, as a fitted `sklearn.mixture.GaussianMixture`."""
        cross = self.slopes_ @ self.covariances_
        of_targets = cross @ self.slopes_.swapaxes(1, 2) + self.noise_covariances_
        twin = sklearn.mixture.GaussianMixture(len(self.weights_), random_state=self.random_state)
        twin.weights_ = self.weights_
        twin.means_ = np.hstack([self.means_, np.einsum("ktd,kd->kt", self.slopes_, self.means_) + self.intercepts_])
        twin.covariances_ = np.block([[self.covariances_, cross.swapaxes(1, 2)], [cross, of_targets]])
        twin.precisions_cholesky_ = precision_factors(twin.covariances_)
        twin.n_features_in_ = twin.means_.shape[1]
        return twin
