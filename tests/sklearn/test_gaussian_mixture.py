"""`GaussianMixture` against scikit-learn's own."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, norm
from sklearn import datasets, mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from likely.sklearn import GaussianMixture

IRIS = datasets.load_iris().data
TYPES = ["full", "tied", "diag", "spherical"]
FITTED = ["weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"]


def both(X, *arguments, **options):
    kinds = GaussianMixture, mixture.GaussianMixture
    return [kind(*arguments, random_state=0, **options).fit(X) for kind in kinds]


def assert_same(ours, theirs, X):
    for name in [*FITTED, "n_iter_", "converged_", "lower_bound_"]:
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name))
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6, 1e-8, err_msg=name)
    for name in ["predict", "predict_proba", "score_samples", "score", "bic", "aic"]:
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), 1e-6, 1e-9, err_msg=name)


def test_arguments_and_attributes_are_scikit_learns():
    assert GaussianMixture().get_params() == mixture.GaussianMixture().get_params()
    ours, theirs = both(IRIS, 2)
    assert set(vars(theirs)) <= set(vars(ours))


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize(
    "options",
    [
        {"init_params": "random", "n_init": 3, "reg_covar": 0.05},
        {"means_init": IRIS[[100, 0, 50]], "tol": 1e-5, "max_iter": 500},
        {"weights_init": [0.2, 0.3, 0.5], "reg_covar": 0},
    ],
)
def test_from_the_same_start_every_number_is_the_same(kind, options):
    ours, theirs = both(IRIS, 3, covariance_type=kind, **options)
    assert_same(ours, theirs, IRIS)
    assert_allclose(ours.lower_bounds_, theirs.lower_bounds_, 1e-8)
    assert ours.sample(7)[0].shape == (7, 4)


def test_a_partial_start_on_few_rows_is_scikit_learns():
    X = np.random.default_rng(0).normal(size=(40, 2))
    assert_same(*both(X, 3, weights_init=[0.2, 0.3, 0.5]), X)


@pytest.mark.parametrize("start", ["k-means++", "random_from_data"])
def test_starts_on_single_rows_are_scikit_learns(start):
    assert_same(*both(IRIS, 3, init_params=start), IRIS)


@pytest.mark.parametrize("kind", TYPES)
def test_a_whole_given_start_is_used(kind):
    first = mixture.GaussianMixture(2, covariance_type=kind, random_state=0).fit(IRIS[::3])
    start = {f"{name}_init": getattr(first, f"{name}_") for name in ("weights", "means")}
    start["precisions_init"] = first.precisions_
    assert_same(*both(IRIS, 2, covariance_type=kind, **start), IRIS)


@pytest.mark.parametrize("kind", TYPES)
def test_the_default_search_is_at_least_as_likely(kind):
    wine = datasets.load_wine().data
    ours, theirs = both(wine, 3, covariance_type=kind)
    assert ours.score(wine) > theirs.score(wine) - 1e-4


@pytest.mark.parametrize(
    ("X", "kind"),
    [
        (datasets.load_digits().data[:300], "full"),
        (datasets.load_digits().data[:300], "diag"),
        (np.c_[IRIS, np.ones(150)], "tied"),
        (np.c_[IRIS, IRIS[:, 0] + IRIS[:, 1]], "full"),
    ],
)
def test_reg_covar_carries_constant_and_dependent_columns(X, kind):
    ours, theirs = both(X, 3, covariance_type=kind)
    assert (ours.predict(X) == theirs.predict(X)).all()
    assert ours.score(X) == pytest.approx(theirs.score(X), abs=1e-5)


def test_dependent_columns_in_large_units_converge():
    X = np.c_[IRIS, IRIS[:, 0]] * 1e4
    assert GaussianMixture(3, random_state=0).fit(X).converged_


def test_warm_starts_take_one_step_each(capsys):
    options = {"max_iter": 1, "warm_start": True, "init_params": "random"}
    with pytest.warns(ConvergenceWarning):
        ours, theirs = both(IRIS, 3, **options, verbose=1, verbose_interval=1)
    lines = capsys.readouterr().out.splitlines()
    assert lines[:3] == lines[3:] != []
    with pytest.warns(ConvergenceWarning):
        assert_same(ours.fit(IRIS), theirs.fit(IRIS), IRIS)


def test_attributes_set_by_hand_are_what_answers():
    built = GaussianMixture(2, covariance_type="spherical")
    built.weights_, built.means_ = np.array([0.25, 0.75]), np.array([[0.0], [3.0]])
    built.precisions_cholesky_ = np.array([1, 0.5])
    expected = 0.25 * norm.pdf(1) + 0.75 * norm.pdf(1, 3, 2)
    assert_allclose(built.score_samples([[1]]), np.log([expected]))


def test_weights_are_copies():
    weights = np.random.default_rng(0).integers(4, size=150)
    options = {"means_init": IRIS[[0, 50]], "weights_init": [0.5, 0.5]}
    options["precisions_init"] = [np.eye(4)] * 2
    ours = GaussianMixture(2, **options).fit(IRIS, sample_weight=weights)
    copies = IRIS.repeat(weights, axis=0)
    theirs = mixture.GaussianMixture(2, **options).fit(copies)
    assert_same(ours, theirs, IRIS)
    assert ours.bic(IRIS, weights) == pytest.approx(theirs.bic(copies))


def test_empty_cells_are_integrated_out():
    X = multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], seed=0).rvs(400)
    seen = X[:, 0] < 0.3
    slope, intercept = np.polyfit(*X[seen].T, 1)
    X[~seen, 1] = np.nan
    found = GaussianMixture(tol=1e-13, max_iter=999, reg_covar=0).fit(X)
    x = X[:, 0]
    assert_allclose(found.means_[0], [x.mean(), intercept + slope * x.mean()], atol=1e-5)
    assert_allclose(found.score_samples([[1, np.nan]]), norm.logpdf(1, x.mean(), x.std()))


@pytest.mark.parametrize("start", ["kmeans", "k-means++", "random", "random_from_data"])
def test_every_start_takes_empty_cells_and_weights(start):
    X = np.where(np.random.default_rng(0).random(IRIS.shape) < 0.15, np.nan, IRIS)
    X[3] = np.nan
    options = {"init_params": start, "n_init": 4, "random_state": 0, "tol": 1e-4, "max_iter": 300}
    labels = GaussianMixture(2, **options).fit_predict(X, sample_weight=1 + np.arange(150) % 2)
    assert np.mean((labels == labels[0]) == (np.arange(150) < 50)) > 0.95


def test_a_search_over_a_frame_finds_the_blobs():
    X = pd.DataFrame(datasets.make_blobs(300, cluster_std=0.4, random_state=0)[0], columns=[*"ab"])
    search = GridSearchCV(
        GaussianMixture(random_state=0), {"n_components": [2, 3, 5]}, scoring=lambda g, X: -g.bic(X)
    )
    best = pickle.loads(pickle.dumps(search.fit(X).best_estimator_))
    assert best.n_components == 3
    assert best.distribution_.marginal("b").mean == pytest.approx(X["b"].mean())


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"reg_covar": 0}, np.c_[IRIS, np.ones(150)], "Raise reg_covar"),
        ({"n_components": 5}, IRIS[:4], "n_samples >= n_components"),
        ({}, np.c_[IRIS, np.full(150, np.nan)], "Column 4 is empty"),
        ({"means_init": [[1, 2]]}, IRIS, r"means_init should have the shape of \(1, 4\)"),
        ({"weights_init": [0.5]}, IRIS, "sum to 1"),
        ({"precisions_init": [-np.eye(4)]}, IRIS, "positive-definite"),
        ({"covariance_type": "round"}, IRIS, "covariance_type"),
    ],
)
def test_what_cannot_be_fitted_is_refused(options, X, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(**options).fit(X)
