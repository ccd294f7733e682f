"""k-means and mixture models from a one-pass sketch.

>>> import numpy, sketchmix
>>> rows = numpy.random.default_rng(0).normal(size=(9000, 2)) + numpy.repeat([[0], [8], [16]], 3000, axis=0)
>>> plan = sketchmix.plan(rows, k=3)
>>> both = sketchmix.sketch(rows[:4000], plan=plan) + sketchmix.sketch(rows[4000:], plan=plan)
>>> sorted(round(centre[0]) for centre in sketchmix.KMeans(3).fit_sketch(both).cluster_centers_)
[0, 8, 16]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._core import __version__, set_threads
from ._model import Model, load_model
from ._sketch import Comparison, Sketch, Sweep, load, plan, sketch

if TYPE_CHECKING:
    from ._gllim import GllimRegressor
    from ._kmeans import KMeans
    from ._mixtures import GaussianMixture, StableMixture

__all__ = [
    "Comparison",
    "GaussianMixture",
    "GllimRegressor",
    "KMeans",
    "Model",
    "Sketch",
    "StableMixture",
    "Sweep",
    "__version__",
    "load",
    "load_model",
    "plan",
    "set_threads",
    "sketch",
]

_ESTIMATORS = {
    "GaussianMixture": "_mixtures",
    "StableMixture": "_mixtures",
    "KMeans": "_kmeans",
    "GllimRegressor": "_gllim",
}


def __getattr__(name: str) -> Any:
    # Importing scikit-learn takes a second, which a worker that only sketches should not pay.
    if name not in _ESTIMATORS:
        raise AttributeError(f"module 'sketchmix' has no attribute {name!r}")
    return getattr(import_module(f"sketchmix.{_ESTIMATORS[name]}"), name)
