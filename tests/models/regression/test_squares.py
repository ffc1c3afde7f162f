"""`lk.regression` by least squares, and its conjugate Bayesian version."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import linalg, stats

import likely as lk

PRIOR = lk.NormalInverseGamma(0.5, 0.2, 3, 2)


def table(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    x, kind = rng.normal(5, 2, rows), np.array(["c", "a", "b"])[np.arange(rows) * 3 // rows]
    return {"x": x, "kind": kind, "y": 1 + 2 * x + 3 * (kind == "b") + rng.normal(size=rows)}


def design(data):
    return np.column_stack([0 * data["x"] + 1, data["x"], data["kind"] == "b", data["kind"] == "c"])


def part(data, rows):
    return {name: column[rows] for name, column in data.items()}


def values(named):
    return np.array(list(named.values()))


@pytest.mark.parametrize("name", ["nist_longley", "nist_norris"])
def test_certified_answers_are_right_to_ten_digits(shared, references, name):
    known, model = references[name]["certified"], lk.fit(shared / f"{name}.csv", lk.regression("y"))
    expected = [*known["coefficients"], known["residual_sd"]]
    np.testing.assert_allclose(values(model.parameters), expected, rtol=1e-11)
    np.testing.assert_allclose(values(model.standard_errors)[:-1], known["se"], rtol=1e-11)


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-9, -3), (0, 20), (1, 3), (-1, 1)])
def test_ten_powers_lose_no_more_digits_than_qr(low, high):
    lost = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        powers = rng.uniform(low, high, (60, 1)) ** np.arange(11)
        y = powers.sum(axis=1) + rng.normal(size=60) * 0.01 * (seed % 2)
        with mpmath.workdps(80):
            a = mpmath.matrix(powers.tolist())
            exact = np.array(mpmath.lu_solve(a.T * a, a.T * mpmath.matrix(y.tolist())), float)
        q, r = np.linalg.qr(powers)
        ours = values(lk.fit(np.column_stack([y, powers[:, 1:]]), lk.regression(0)).parameters)
        both = ours[:-1], linalg.solve_triangular(r, q.T @ y)
        lost.append([np.log10(abs(found / exact.ravel() - 1).max()) for found in both])
    assert np.subtract(*np.mean(lost, axis=0)) < 0.3


def test_labels_errors_and_intervals_are_the_textbooks():
    data, model = table(), lk.fit(table(), lk.regression("y"))
    assert list(model.parameters) == ["intercept", "x", "kind[b]", "kind[c]", "scale"]
    terms = design(data)
    slopes, (squares,), *_ = np.linalg.lstsq(terms, data["y"])
    covariance = np.linalg.inv(terms.T @ terms) * squares / 56
    np.testing.assert_allclose(values(model.parameters), [*slopes, np.sqrt(squares / 56)])
    np.testing.assert_allclose(model.parameter_covariance[:4, :4], covariance)
    ends = stats.t.interval(0.95, 56, slopes[1], np.sqrt(covariance[1, 1]))
    assert model.intervals()["x"] == pytest.approx(ends)
    assert model.interval_of(lambda line: line.parameters["x"]) == pytest.approx(ends)
    assert model.intervals()["scale"] == pytest.approx(
        np.sqrt(squares / stats.chi2.isf([0.025, 0.975], 56))
    )
    spread = np.sqrt(squares / 56 + np.einsum("ra,ab,rb->r", terms, covariance, terms))
    new, found = stats.t(56, terms @ slopes, spread), model.predict(part(data, slice(None)), "y")
    np.testing.assert_allclose([found["lower"], found["upper"]], new.interval(0.9))
    tails = 2 * np.minimum(new.cdf(data["y"]), new.sf(data["y"]))
    np.testing.assert_allclose(model.score(data)["tail_probability"], tails)


def test_the_posterior_evidence_and_predictions_are_the_closed_forms():
    data = table()
    terms, y, model = design(data), data["y"], lk.fit(data, lk.regression("y"), prior=PRIOR)
    marginal = stats.multivariate_t(terms.sum(1) / 2, (np.eye(60) + terms @ terms.T * 5) * 2 / 3, 6)
    assert model.log_evidence == pytest.approx(marginal.logpdf(y))
    slopes = np.linalg.solve(terms.T @ terms + 0.2 * np.eye(4), terms.T @ y + 0.1)
    np.testing.assert_allclose(values(model.parameters)[:4], slopes)
    before = lk.fit(part(data, slice(59)), lk.regression("y"), prior=PRIOR)
    (predicted,) = before.score(part(data, [59]))["log_density"]
    assert model.log_evidence - before.log_evidence == pytest.approx(predicted)
    for name, error in model.standard_errors.items():
        assert model.posterior.marginal(name).std == pytest.approx(error)
    np.testing.assert_allclose(
        np.sqrt(model.parameter_covariance.diagonal()), values(model.standard_errors)
    )
    ends = model.interval_of(lambda line: line.parameters["x"])
    assert ends == pytest.approx(model.intervals()["x"], abs=0.01)
    peak = lk.fit(data, lk.regression("y"), prior=PRIOR, method="map").parameters
    assert peak["scale"] ** 2 == pytest.approx(model.posterior.mode[-1])


def test_a_posterior_serves_as_the_next_prior():
    data, family = table(), lk.regression("y")
    first = lk.fit(part(data, slice(0, None, 2)), family, prior=PRIOR)
    second = lk.fit(part(data, slice(1, None, 2)), family, prior=first.posterior)
    whole = lk.fit(data, family, prior=PRIOR)
    assert second.parameters == pytest.approx(whole.parameters)
    assert first.log_evidence + second.log_evidence == pytest.approx(whole.log_evidence)


def test_the_belief_is_a_normal_times_an_inverse_gamma():
    belief = lk.MultivariateNormalInverseGamma([0, 1], [[2, 1], [1, 3]], 5, 6, ["a", "b"])
    given = stats.multivariate_normal([0, 1], [[4, 2], [2, 6]]).logpdf([1, 1])
    expected = given + stats.invgamma(5, scale=6).logpdf(2)
    assert belief.logpdf({"a": 1, "b": 1, "variance": 2}) == pytest.approx(expected)
    draws = belief.sample(20_000, seed=0)
    np.testing.assert_allclose(draws.mean(axis=0), [0, 1, 1.5], atol=0.05)
    assert belief.entropy() == pytest.approx(-belief.logpdf(draws).mean(), abs=0.05)


@pytest.mark.parametrize("prior", [None, PRIOR])
def test_updates_and_merges_are_exact_even_with_new_labels(prior, tmp_path):
    def fitted(rows, **arguments):
        return lk.fit(part(table(), rows), lk.regression("y"), prior=prior, **arguments)

    whole, rest = fitted(slice(None)), part(table(), slice(10, None))
    fitted(slice(10)).save(tmp_path / "model")
    first = lk.load(tmp_path / "model")
    for found in (first.update(rest), fitted(slice(10, None)).merge(first)):
        assert found.parameters == pytest.approx(whole.parameters, rel=1e-11)
        assert (found.rows, found.bic) == pytest.approx((60, whole.bic))
    weighted = fitted(slice(None), weights=[0.25] * 10 + [1] * 50)
    assert first.update(rest, forget=0.25).parameters == pytest.approx(weighted.parameters)
    assert first.update(rest, forget=0.25).log_evidence is None


def test_a_prior_copes_with_collinear_predictors_and_few_rows():
    cells = np.random.default_rng(1).normal(size=(3, 8))
    model = lk.fit(np.column_stack([cells, cells[:, 1]]), lk.regression(0), prior=PRIOR)
    assert model.parameters["x1"] == pytest.approx(model.parameters["x8"])
    assert np.isfinite(model.predict([[np.nan] * 9], 0)["upper"]).all()


def test_many_blocks_far_from_zero_lose_nothing():
    x = np.arange(50_000)
    y = 3 * x + x * 7919 % 13
    slope = Fraction(int((2 * x - 49_999) @ y), int((2 * x - 49_999) @ x))
    model = lk.fit({"x": x + 1.7e12, "y": y - 1e13}, lk.regression("y"))
    assert model.parameters["x"] == pytest.approx(float(slope), rel=1e-14)


def test_empty_predictors_are_integrated_out():
    joint = lk.MultivariateNormal([1, 2, 3], [[2, 1, 1], [1, 3, 2], [1, 2, 4]])
    model = lk.fit(joint.sample(40_000, seed=2), lk.regression(2))
    found, truth = model.predict([[3, np.nan]], 2), joint.condition({0: 3}).marginal(1)
    assert (found["lower"][0], found["upper"][0]) == pytest.approx(truth.interval(0.9), abs=0.06)
    np.testing.assert_allclose(
        model.impute(np.array([[3, np.nan, np.nan]])), [[3, 3, 4]], atol=0.05
    )
    drawn = np.array(list(model.sample(20_000, seed=3).values()))
    np.testing.assert_allclose(np.cov(drawn), joint.covariance, atol=0.15)
