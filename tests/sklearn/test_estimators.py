"""The estimators keep scikit-learn's conventions, and give the answers of `lk.fit`."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import likely as lk
from likely.sklearn import (
    Classifier,
    GaussianMixture,
    Imputer,
    OutlierDetector,
    Regressor,
    RobustRegressor,
)


@pytest.fixture(scope="module")
def birds(penguins):
    return pd.read_csv(penguins).iloc[::2]


@pytest.mark.filterwarnings("ignore")  # the checks' own data are often degenerate
@pytest.mark.parametrize(
    "estimator",
    [
        GaussianMixture(),
        GaussianMixture(2, covariance_type="diag"),
        Imputer(),
        OutlierDetector(),
        Classifier(),
        Regressor(),
        RobustRegressor(),
    ],
    ids=repr,
)
def test_scikit_learns_checks_pass(estimator):
    assert sum(check["status"] == "passed" for check in check_estimator(estimator)) > 40


def test_a_pipeline_on_a_messy_frame_is_searched_and_pickled(birds):
    X, y = birds.drop(columns="species"), birds["species"]
    pipeline = make_pipeline(Imputer(lk.table(2)), Classifier())
    grid = {"classifier__family": [lk.table(1), lk.table(3)]}
    search = GridSearchCV(pipeline, grid, cv=StratifiedKFold(2, shuffle=True, random_state=0))
    best = pickle.loads(pickle.dumps(search.fit(X, y).best_estimator_))
    assert search.best_params_ == {"classifier__family": lk.table(3)}
    assert best.score(X, y) > 0.95
    assert clone(best).get_params()["imputer__family"] == lk.table(2)


def test_the_imputer_fills_as_the_model_does(birds):
    pd.testing.assert_frame_equal(Imputer().fit_transform(birds), lk.fit(birds).impute(birds))


def test_columns_that_the_model_leaves_out_are_filled_too():
    X = np.c_[np.arange(21.0), np.full(21, 7.0), np.full(21, np.nan), np.sin(np.arange(21))]
    X = np.vstack([X, np.full(4, np.nan)])
    assert Imputer().fit_transform(X)[-1, :3].tolist() == [10, 7, 0]
    frame = pl.DataFrame({"x": X[:, 3], "site": ["a"] * 21 + [None]})
    assert Imputer().fit_transform(frame)["site"][-1] == "a"


def test_draws_follow_the_seed_and_keep_the_frame(birds):
    X = birds[["bill_length_mm", "body_mass_g"]].mask(np.eye(len(birds), 2, dtype=bool))
    first, again, other = (
        Imputer(lk.normal(), draw=True, random_state=seed).set_output(transform="pandas").fit(X)
        for seed in (1, 1, 2)
    )
    pd.testing.assert_frame_equal(first.transform(X), again.transform(X))
    pd.testing.assert_frame_equal(first.transform(X)[X.notna()], X)
    assert first.transform(X).iloc[0, 0] != other.transform(X).iloc[0, 0]


@pytest.mark.parametrize("step", [1, 5])
def test_diagonal_normals_are_naive_bayes(step):
    X, y = (part[::step] for part in datasets.load_wine(return_X_y=True))
    weights = 1 + np.arange(len(y)) % 3
    ours = Classifier(lk.normal("diagonal")).fit(X, 5 - y, weights)
    theirs = GaussianNB(var_smoothing=0).fit(X, 5 - y, weights)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize(
    "frame", [lambda X: X, lambda X: X.set_axis(range(7), axis=1), pl.DataFrame]
)
def test_the_classifier_takes_labels_and_empty_cells(birds, frame):
    X = frame(birds.drop(columns="species").rename(columns={"year": "Target"}))
    assert Classifier(lk.table(3)).fit(X, birds["species"]).score(X, birds["species"]) > 0.95


def test_the_regressors_intervals_follow_the_noise_and_hold_their_level():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(-2, 2, 2400), "machine": rng.choice(["old", "new"], 2400)})
    mean, std = 3 * X["x"], np.where(X["machine"] == "old", 2, 0.5)
    y = mean + std * rng.normal(size=2400)
    found = Regressor().fit(X[:1200], y[:1200])
    low, high = found.predict_interval(X[1200:], level=0.8).T
    assert np.mean((low < y[1200:]) & (y[1200:] < high)) == pytest.approx(0.8, abs=0.05)
    for noise in (0.5, 2):
        assert np.median((high - low)[std[1200:] == noise]) == pytest.approx(
            2.563 * noise, rel=0.25
        )
    assert np.std(found.predict(X[1200:]) - mean[1200:]) < 0.4


def test_the_regressor_takes_few_whole_targets_as_numbers():
    x = np.repeat([0.0, 1.0], 100)
    y = np.r_[np.arange(100) % 4 == 0, np.arange(100) % 4 > 0] * 10
    assert_allclose(Regressor().fit(x[:, None], y).predict([[0], [1]]), [2.5, 7.5], atol=1)


def test_the_imputer_fills_cells_that_do_not_apply():
    rng = np.random.default_rng(0)
    drives = rng.random(400) < 0.5
    X = np.c_[drives, np.where(drives, rng.normal(1600, 200, 400), np.nan), rng.normal(size=400)]
    assert np.isnan(lk.fit(X).impute(X)).any()
    assert (abs(Imputer().fit_transform(X)[~drives, 1] - 1600) < 600).all()


def test_the_detector_flags_its_level_and_ranks_the_farthest():
    X = np.random.default_rng(0).normal(size=(4000, 2))
    found = OutlierDetector(lk.normal(), level=0.05).fit(X)
    assert np.mean(found.predict(X) == -1) == pytest.approx(0.05, abs=0.01)
    assert (np.diff(found.score_samples([[3, 3], [100, 0], [200, 0], [1e6, 0]])) < 0).all()
    X[:400] += 1000
    flags = OutlierDetector(lk.robust(), contamination=0.05).fit_predict(X)
    assert np.count_nonzero(flags[:400] == -1) == 200 == np.count_nonzero(flags == -1)
    with pytest.raises(lk.DataError, match="only one"):
        OutlierDetector(level=0.1, contamination=0.1).fit(X)


def test_the_line_ignores_wrong_rows_and_redundant_columns():
    rng = np.random.default_rng(0)
    x, side = rng.normal(size=200), rng.integers(2, size=200)
    X, y = np.c_[x, side, 1 - side, np.ones(200)], 1 + 2 * x + 3 * side + rng.normal(0, 0.05, 200)
    X[:40, 0], y[:40] = X[:40, 0] + 30, -50
    line = RobustRegressor().fit(X, y)
    assert_allclose([line.intercept_, *line.coef_], [1, 2, 3, 0, 0], atol=0.03)
    assert_allclose(line.predict(X), X @ line.coef_ + line.intercept_)


def test_one_hot_columns_alone_give_each_groups_centre():
    side = np.arange(40) % 2
    y = 10 * side + np.tile([-1, -1, 1, 1], 10) + 1000 * (np.arange(40) >= 36)
    line = RobustRegressor().fit(np.c_[side, 1 - side], y)
    assert_allclose(line.predict([[0, 1], [1, 0]]), [0, 10], atol=1e-4)


def test_a_line_needs_complete_rows():
    X = np.where(np.eye(9), np.nan, np.arange(81).reshape(9, 9) % 7)
    with pytest.raises(lk.DataError, match="empty"):
        RobustRegressor().fit(X, np.arange(9))


def test_labels_become_indicators(birds):
    X, y = birds.dropna()[["island", "bill_length_mm"]], birds.dropna()["body_mass_g"]
    ours = RobustRegressor("squared").fit(X, y)
    indicators = pd.get_dummies(X, drop_first=True).iloc[:, [1, 2, 0]]
    assert ours.terms_ == ["island[Dream]", "island[Torgersen]", "bill_length_mm"]
    assert_allclose(ours.coef_, LinearRegression().fit(indicators, y).coef_)


def test_too_few_rows_are_interpolated_with_a_warning():
    X = np.random.default_rng(0).normal(size=(5, 8))
    with pytest.warns(ConvergenceWarning, match="too few"):
        line = RobustRegressor().fit(X, np.arange(5))
    assert_allclose(line.predict(X), np.arange(5), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"df": 3}, "df"), ({"loss": "squared", "max_iter": 5}, "takes no max_iterations")],
)
def test_an_argument_with_no_meaning_is_refused(options, message):
    with pytest.raises(lk.DataError, match=message):
        RobustRegressor(**options).fit(np.arange(9.0)[:, None], np.arange(9) ** 2)


@pytest.mark.parametrize(
    ("estimator", "answer"),
    [
        (Classifier(lk.table(2)), "predict_proba"),
        (OutlierDetector(lk.table(2)), "score_samples"),
        (Imputer(lk.table(2)), "transform"),
        (RobustRegressor(), "predict"),
        (GaussianMixture(2, random_state=0), "score_samples"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_the_scale_of_the_weights_does_not_matter(estimator, answer):
    X, y = datasets.load_iris(return_X_y=True)
    asked = np.where(np.eye(4, dtype=bool), np.nan, X[::40])

    def answers(weights):
        return getattr(clone(estimator).fit(X, y, weights), answer)(asked)

    assert_allclose(answers(np.full(150, 1 / 150)), answers(None), rtol=1e-3, atol=1e-6)
    for weights in (np.arange(150) % 4, 1 + np.sin(np.arange(150)) ** 2):
        assert_allclose(answers(weights / weights.sum()), answers(weights * 1e6), 1e-5, 1e-8)


@pytest.mark.parametrize(
    ("weights", "total"), [([0, 0.1, 0.3], 40), ([2, 3, 5], 30), ([1e-9, 1, 1], 30)]
)
def test_small_multiples_of_the_least_weight_are_copies_and_others_average_one(weights, total):
    found = Imputer(lk.normal()).fit(np.arange(30.0)[:, None], None, weights * 10)
    assert found.model_.total_weight == pytest.approx(total)


def test_adaboost_can_boost_the_classifier():
    X, y = datasets.load_iris(return_X_y=True)
    assert (
        AdaBoostClassifier(Classifier(), n_estimators=3, random_state=0).fit(X, y).score(X, y)
        > 0.95
    )


def test_a_class_that_cannot_be_fitted_is_an_error_that_names_it():
    rows, classes = [[1], [2], [3], [7], [8], [10]], list("aabccc")
    with pytest.warns(lk.ConvergenceWarning), pytest.raises(lk.DataError, match="Class 'b'"):
        Classifier(lk.normal()).fit(rows, classes)
