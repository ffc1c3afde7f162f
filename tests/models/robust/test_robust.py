"""`lk.robust`: location and scatter that outliers do not move."""

import itertools
import pickle

import numpy as np
import pytest
from scipy import stats

import likely as lk
from likely.cli.main import run
from likely.core.uncertainty import flattened

each_estimator = pytest.mark.parametrize("estimator", ["mcd", "huber", "tukey"])
TRUTH = lk.MultivariateNormal([1, -2, 30], [[4, 1.2, -2], [1.2, 1, 0], [-2, 0, 9]])


def moments(model):
    found = model.parameters
    spread = found["covariance"] if "covariance" in found else found["std"] ** 2
    return np.atleast_1d(found["mean"]), np.atleast_2d(spread)


def assert_same(a, b, rtol=1e-8):
    for mine, theirs in zip(moments(a), moments(b), strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=rtol)
    assert a.bic == pytest.approx(b.bic, rel=rtol)


def messy(rows, seed, empty=0.0):
    rng = np.random.default_rng(seed)
    cells = TRUTH.sample(rows, rng)
    cells[::10] += 25
    return np.where(rng.random(cells.shape) < empty, np.nan, cells)


@pytest.mark.parametrize("name", ["stackloss", "starsCYG", "hbk", "phones"])
def test_the_mcd_is_robustbases_but_for_the_consistency_factor(shared, references, name):
    known = references[name]["mcd"]
    model = lk.fit(shared / f"{name}.csv", lk.robust(), columns=known["input"])
    assert model._fit.raw_log_determinant == pytest.approx(known["raw_logdet_ml"])
    width = len(known["input"])
    ours = 0.975 / stats.chi2.cdf(stats.chi2.ppf(0.975, width), width + 2)
    covariance = np.array(known["covariance"]) / known["reweighted_factors"]["consistency"] * ours
    np.testing.assert_allclose(model.parameters["mean"], known["center"])
    np.testing.assert_allclose(model.parameters["covariance"], covariance, rtol=1e-6)


@pytest.mark.parametrize("columns", [None, ["X1", "X2", "X3"]])
def test_exactly_the_first_fourteen_rows_of_hbk_are_flagged(shared, columns):
    flags = lk.fit(shared / "hbk.csv", lk.robust(), columns=columns).score(shared / "hbk.csv")
    assert np.flatnonzero(flags["outlier"]).tolist() == list(range(14))


@pytest.mark.parametrize("width", [1, 2])
def test_the_raw_mcd_is_the_best_of_all_halves(width):
    cells = np.random.default_rng(width).standard_t(2, size=(13, width))
    halves = map(list, itertools.combinations(range(13), (14 + width) // 2))
    best = min(np.linalg.slogdet(np.atleast_2d(np.cov(cells[h].T, ddof=0)))[1] for h in halves)
    assert lk.fit(cells, lk.robust())._fit.raw_log_determinant == pytest.approx(best)


@pytest.mark.parametrize("estimator", ["mcd", "tukey"])
@pytest.mark.parametrize("width", [1, 2, 3, 5, 15])
@pytest.mark.parametrize("empty", [0, 0.05])
def test_a_far_cluster_of_forty_percent_is_ignored(estimator, width, empty):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        cells = rng.normal(size=(500, width))
        cells[:200] += 100 / np.sqrt(width)
        cells[rng.random(cells.shape) < empty] = np.nan
        mean, covariance = moments(lk.fit(cells, lk.robust(estimator)))
        assert abs(mean).max() < 0.25
        assert 0.6 < covariance.diagonal().min() <= covariance.diagonal().max() < 1.6


@each_estimator
@pytest.mark.parametrize("width", [1, 3, 10])
def test_about_a_thousandth_of_clean_rows_are_flagged(estimator, width):
    samples = np.random.default_rng(1).normal(size=(16, 1000, width))
    flags = [lk.fit(cells, lk.robust(estimator)).score(cells)["outlier"] for cells in samples]
    assert 0.0004 < np.mean(flags) < 0.002


@each_estimator
@pytest.mark.parametrize("empty", [0, 0.25, [0, 0.7, 0]])
def test_the_estimate_is_consistent_at_the_normal(estimator, empty):
    rng = np.random.default_rng(2)
    cells = TRUTH.sample(30_000, rng)
    cells[rng.random(cells.shape) < empty] = np.nan
    mean, covariance = moments(lk.fit(cells, lk.robust(estimator)))
    stds = np.sqrt(TRUTH.covariance.diagonal())
    np.testing.assert_allclose(mean / stds, TRUTH.mean / stds, atol=0.03)
    assert abs((covariance - TRUTH.covariance) / np.outer(stds, stds)).max() < 0.045


@each_estimator
@pytest.mark.parametrize("width", [1, 2])
def test_standard_errors_match_the_spread_of_estimates(estimator, width):
    samples = TRUTH.sample(120_000, seed=8)[:, :width].reshape(120, 1000, width)
    models = [lk.fit(cells, lk.robust(estimator)) for cells in samples]
    spread = np.std([flattened(model.parameters) for model in models], axis=0)
    errors = np.mean([flattened(model.standard_errors) for model in models[:8]], axis=0)
    np.testing.assert_allclose(errors, spread, rtol=0.2)
    variances = models[0].parameter_covariance.diagonal()
    np.testing.assert_allclose(np.sqrt(variances), flattened(models[0].standard_errors))


def test_hubers_mean_has_its_known_efficiency():
    model = lk.fit(np.arange(100.0), lk.robust("huber", cutoff=1.345))
    efficiency = model.parameters["std"] ** 2 / 100 / model.standard_errors["mean"] ** 2
    assert efficiency == pytest.approx(0.95, abs=1e-4)


@pytest.mark.parametrize("far", [60, 1e12, 1e200])
def test_hubers_proposal_two_does_not_depend_on_how_far_an_outlier_is(far):
    model = lk.fit([9.1, 9.6, 9.9, 10, 10.2, 10.5, 11.3, far], lk.robust("huber"))
    expected = {"mean": 10.30114155347, "std": 1.005327249549}
    assert model.parameters == pytest.approx(expected, rel=1e-11)


@each_estimator
def test_absurd_cells_are_outliers_like_any_other(estimator):
    cells = TRUTH.sample(200, seed=3)
    cells[0], cells[1, 1] = 1e200, -1e300
    model = lk.fit(cells, lk.robust(estimator))
    np.testing.assert_allclose(model.parameters["mean"], TRUTH.mean, atol=0.6)
    assert model.score(cells)["outlier"][:2].all()


@each_estimator
def test_mostly_tied_values_have_scale_zero_and_say_why(estimator, tmp_path):
    values = [7] * 8 + [2, 40]
    with pytest.warns(lk.ConvergenceWarning, match="80% of the values .* tied at 7"):
        lk.fit(values, lk.robust(estimator)).save(tmp_path / "model")
    model = lk.load(tmp_path / "model")
    assert model.parameters == {"mean": 7, "std": 0}
    assert model.score(values)["outlier"].tolist() == [False] * 8 + [True] * 2
    assert model.impute(np.array([np.nan, 2])).tolist() == [7, 2]
    assert model.sample(2)["x0"].tolist() == [7, 7]
    assert "tied" in str(model)


@each_estimator
def test_degenerate_columns_are_refused_with_the_cause(estimator):
    a, b = np.random.default_rng(4).normal(size=(2, 60))
    family, mostly = lk.robust(estimator), np.arange(60) < 57
    for cells, cause in [
        ({"a": a, "b": np.where(mostly, 3, b)}, "'b' are tied at 3"),
        ({"a": a, "b": b, "c": a - 2 * b}, "'c' is a linear function of 'a', 'b'"),
        ({"a": a, "b": np.where(mostly, 2 * a, b)}, "'b' is a linear function of 'a'"),
        ({"a": a, "b": np.where(mostly, 2 * a, np.nan)}, "'b' is a linear function of 'a'"),
        (a.reshape(5, 12), "more rows than columns"),
        (np.column_stack([a, a * np.nan]), "'x1' is empty"),
    ]:
        with pytest.raises(lk.DataError, match=cause):
            lk.fit(cells, family)


@each_estimator
@pytest.mark.parametrize("columns", [None, 0])
@pytest.mark.parametrize("empty", [0, 0.1])
def test_weights_batches_and_units_compose(estimator, columns, empty):
    def fitted(cells, **arguments):
        return lk.fit(cells, lk.robust(estimator), columns=columns, **arguments)

    cells, weights = messy(150, 5, empty), np.arange(150) % 4
    assert_same(fitted(cells, weights=weights), fitted(np.repeat(cells, weights, axis=0)))
    model = fitted(cells)
    assert_same(fitted(lk.batches(lambda: iter([cells[:40], cells[40:]]))), model)
    mean, covariance = moments(model)
    units = np.array([1e-9, -3, 1e12])
    moved, units = moments(fitted((cells + 1000) * units)), units[: len(mean)]
    np.testing.assert_allclose(moved[0], (mean + 1000) * units, rtol=1e-9)
    np.testing.assert_allclose(moved[1], covariance * np.outer(units, units), rtol=1e-6)


def test_the_number_of_threads_changes_nothing(monkeypatch):
    cells, found = messy(40_000, 6), []
    for threads in "13":
        monkeypatch.setenv("LIKELY_THREADS", threads)
        found.append(lk.fit(cells, lk.robust("tukey")).distribution)
    assert found[0] == found[1]


@each_estimator
def test_a_saved_or_pickled_model_does_all_that_it_did(estimator, tmp_path):
    cells = messy(80, 7, 0.1)
    model = lk.fit(cells, lk.robust(estimator))
    assert model.log_likelihood == pytest.approx(model.score(cells)["log_density"].sum())
    model.save(tmp_path / "model")
    for copy in (lk.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert str(copy) == str(model)
        np.testing.assert_equal(copy.impute(cells), model.impute(cells))


def test_what_has_no_meaning_is_refused():
    for call, cause in [
        (lambda: lk.robust("mve"), "no estimator"),
        (lambda: lk.robust(cutoff=2), "cutoff is for"),
        (lambda: lk.fit([1, 2, 4], lk.robust(), tolerance=1e-3), "takes no tolerance"),
        (lambda: lk.fit([1, 2, 4], lk.robust()).update([3]), "cannot be updated"),
    ]:
        with pytest.raises(lk.DataError, match=cause):
            call()


def test_the_command_line_takes_the_estimator(penguins, capsys):
    with pytest.raises(SystemExit, match="0"):
        run(["fit", str(penguins), "--estimator", "huber", "--columns", "body_mass_g"])
    assert "robust(estimator='huber') by M-estimation" in capsys.readouterr().out
