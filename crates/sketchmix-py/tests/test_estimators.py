import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from conftest import assert_recovered
from sketchmix import GaussianMixture, GllimRegressor, KMeans, StableMixture, sketch
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "the plan is drawn from a sample of the rows, and a row of "
    "weight n is one observation to the noise level where n copies are n",
}


@parametrize_with_checks(
    [KMeans(), GaussianMixture(), StableMixture(), GllimRegressor()],
    expected_failed_checks=lambda estimator: (
        EXPECTED_FAILURES if isinstance(estimator, KMeans | GllimRegressor) else {}
    ),
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_iris_is_clustered_as_well_as_by_lloyd():
    rows = load_iris().data
    assert KMeans(3).fit(rows).inertia_ < 1.01 * sklearn.cluster.KMeans(3, n_init=10, random_state=0).fit(rows).inertia_


@pytest.mark.parametrize("standardize", [False, True])
def test_kmeans_agrees_with_its_scikit_learn_twin(blobs, standardize):
    ours = KMeans(3, standardize=standardize).fit(blobs)
    twin = ours.to_sklearn()
    assert_recovered(ours.cluster_centers_)
    np.testing.assert_array_equal(ours.labels_, twin.predict(blobs))
    np.testing.assert_allclose(ours.transform(blobs), twin.transform(blobs), atol=1e-6)
    assert ours.score(blobs) == pytest.approx(twin.score(blobs)) == -ours.inertia_


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_gaussian_mixtures_agree_with_their_twins(blobs, covariance_type):
    ours = GaussianMixture(3, covariance_type=covariance_type).fit(blobs)
    twin = ours.to_sklearn()
    assert_recovered(ours.means_)
    np.testing.assert_allclose(ours.score_samples(blobs), twin.score_samples(blobs), atol=1e-6)
    np.testing.assert_allclose(ours.predict_proba(blobs), twin.predict_proba(blobs), atol=1e-6)
    assert ours.bic(blobs) == pytest.approx(twin.bic(blobs))
    rows, labels = ours.sample(5000)
    assert (ours.predict(rows) == labels).mean() > 0.999


def test_a_stable_mixture_finds_gaussian_and_cauchy_tails():
    random = np.random.default_rng(0)
    rows = np.r_[random.normal(size=60_000), 20 + random.standard_cauchy(40_000)][:, None]
    model = StableMixture(2).fit(rows)
    np.testing.assert_allclose(model.alphas_, [2, 1], atol=0.04)
    np.testing.assert_allclose(model.dispersions_.ravel(), [1, 2], rtol=0.08)


def test_regression_in_both_directions(blobs):
    targets = np.where(blobs[:, 0] > 5, 50 + 2 * blobs[:, 1], -blobs[:, 1]) + np.random.default_rng(1).normal(
        0, 0.3, len(blobs)
    )
    model = GllimRegressor(3).fit(blobs, targets)
    assert np.mean((model.predict(blobs) - targets) ** 2) < 0.095
    np.testing.assert_allclose(model.predict_inverse([52.0]), [[10, 1]], atol=0.1)
    np.testing.assert_allclose(
        model.log_density(blobs, targets), model.to_sklearn().score_samples(np.c_[blobs, targets]), atol=1e-5
    )
    stored = sketch(pd.DataFrame({"y": targets, "a": blobs[:, 0], "b": blobs[:, 1]}), 3, model="gllim")
    assert (
        GllimRegressor(3, targets=["y"]).fit_sketch(stored).score(pd.DataFrame(blobs, columns=["a", "b"]), targets)
        > 0.999
    )


def test_partial_fit_waits_to_decode_and_pickles_no_rows(blobs):
    model = KMeans(3).partial_fit(blobs[:1])
    with pytest.raises(ValueError, match="fewer rows"):
        model.predict(blobs)
    model.partial_fit(blobs[1:15_000])
    stored = pickle.dumps(model)
    assert blobs[77].tobytes() not in stored and len(stored) < 100_000
    for resumed in (model, pickle.loads(stored)):
        assert_recovered(resumed.partial_fit(blobs[15_000:]).cluster_centers_)


def test_weights_count(blobs):
    model = GaussianMixture(3, covariance_type="diag").fit(blobs, sample_weight=np.repeat([1, 2, 5], 10_000))
    np.testing.assert_allclose(model.weights_, [5 / 8, 2 / 8, 1 / 8], atol=0.005)


def test_nan_is_an_error_unless_skipped(blobs):
    rows = np.r_[blobs, [[np.nan, 0]]]
    with pytest.raises(ValueError, match="NaN"):
        KMeans(3).fit(rows)
    assert KMeans(3, missing="skip").fit(rows).labels_[-1] == -1


def test_files_and_batches_are_fitted_and_labelled(blobs, tmp_path):
    pd.DataFrame(blobs, columns=["x", "y"]).to_csv(tmp_path / "rows.csv", index=False)
    model = KMeans(3).fit(tmp_path / "rows.csv")
    assert list(model.feature_names_in_) == ["x", "y"]
    assert list(np.bincount(model.predict(tmp_path / "rows.csv"))) == [10_000] * 3
    assert_recovered(KMeans(3).fit(iter(np.split(blobs, 30))).cluster_centers_)
    with pytest.raises(TypeError, match="only once"):
        KMeans(3).fit_predict(iter([blobs]))


def test_a_grid_search_over_a_pipeline_needs_three_components(blobs):
    pipeline = make_pipeline(StandardScaler(), GaussianMixture(covariance_type="diag"))
    search = GridSearchCV(
        pipeline, {"gaussianmixture__n_components": [1, 2, 3]}, cv=ShuffleSplit(2, random_state=0)
    ).fit(blobs)
    assert search.best_params_ == {"gaussianmixture__n_components": 3}


def test_labels_say_when_they_are_absent(blobs):
    fitted = KMeans(3).fit(blobs)
    assert np.array_equal(fitted.labels_, fitted.predict(blobs))
    with pytest.raises(AttributeError, match="call predict"):
        _ = fitted.fit_sketch(sketch(blobs, k=3)).labels_


@pytest.mark.parametrize("rows", [1, 63, 2048, 2049, 30_000])
def test_plain_arrays_of_any_length_score_like_lists(blobs, rows):
    mixture = StableMixture(3).fit(blobs[::10])
    assert np.array_equal(mixture.score_samples(blobs[:rows]), mixture.score_samples(blobs[:rows].tolist()))
    with pytest.raises(ValueError, match="3 features"):
        mixture.predict(np.ones((rows, 3)))
