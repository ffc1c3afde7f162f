"""Covariances of every rank and scale, and the algebra of normals and their mixtures."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from likely.distributions.composite.mixture import Mixture
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.gaussian.multivariate_student_t import MultivariateStudentT
from likely.distributions.scalar.gamma import Gamma
from likely.distributions.scalar.normal import Normal
from likely.errors import DataError

COVARIANCE = np.array([[4, 1, 2], [1, 3, -1], [2, -1, 5.0]])
BLOB = MultivariateNormal([1, 2, 3], COVARIANCE, ["x", "y", "z"])
HUMPS = Mixture([0.3, 0.7], [Normal(-2, 1), Normal(3, 0.5)])


@pytest.mark.parametrize("rows", [5, 3000])
@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_densities_match_scipy_in_any_units(rows, unit):
    x, mean, shape = BLOB.sample(rows, seed=0), BLOB.mean, COVARIANCE
    for ours, theirs in [
        (MultivariateNormal(mean * unit, shape * unit**2), stats.multivariate_normal(mean, shape)),
        (
            MultivariateStudentT(4, mean * unit, shape * unit**2),
            stats.multivariate_t(mean, shape, 4),
        ),
        (
            MultivariateStudentT(np.inf, mean * unit, shape * unit**2),
            stats.multivariate_normal(mean, shape),
        ),
    ]:
        assert_allclose(ours.logpdf(x * unit) + 3 * np.log(unit), theirs.logpdf(x), atol=1e-10)
        assert ours.entropy() - 3 * np.log(unit) == pytest.approx(theirs.entropy())


def test_columns_in_very_different_units_are_not_singular():
    d = MultivariateNormal([0, 0], [[1e-14, 0.005], [0.005, 1e10]])
    assert d.logpdf([1e-7, -1e5]) == pytest.approx(0.9111341558046, abs=1e-12)


def test_a_singular_normal_lives_on_its_line():
    d = MultivariateNormal([0, 0], [[1, 3], [3, 9]])
    assert_allclose(d.logpdf([[1, 3], [1, 2]]), [-2.570231079702, -np.inf])
    x = d.sample(5000, seed=0)
    assert_allclose(x[:, 1], 3 * x[:, 0])
    assert np.isfinite(d.logpdf(x)).all()
    assert d.condition({0: 2}).marginal(0).support == pytest.approx((6, 6))
    with pytest.raises(DataError, match="impossible"):
        d.observe(np.eye(2), [1, 2], noise=0)


def test_invalid_covariances_get_different_errors():
    with pytest.raises(DataError, match="not symmetric"):
        MultivariateNormal([0, 0], [[2, 1.5], [0.2, 1]])
    with pytest.raises(DataError, match=r"not positive semidefinite.* -0\.8"):
        MultivariateNormal([0, 0, 0], [[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]])


def test_a_kalman_filter_matches_an_independent_one_over_ten_thousand_steps():
    move, sensor = np.array([[1, 0.1], [0, 1]]), np.array([[1.0, 0]])
    jolt = MultivariateNormal([0, 0], 1e-3 * np.outer([0.05, 1], [0.05, 1]))
    state, mean, covariance = MultivariateNormal([0, 0], [100, 100]), np.zeros(2), 100 * np.eye(2)
    found, expected = [], []
    for seen in np.random.default_rng(0).normal(size=10_000).cumsum():
        state = (state.affine(move) + jolt).observe(sensor, [seen], 0.5)
        mean, covariance = move @ mean, move @ covariance @ move.T + jolt.covariance
        gain = covariance[0] / (covariance[0, 0] + 0.25)
        mean, covariance = (
            mean + gain * (seen - mean[0]),
            covariance - np.outer(gain, covariance[0]),
        )
        found.append([state.mean, *state.covariance])
        expected.append([mean, *covariance])
    assert_allclose(found, expected, rtol=1e-9, atol=1e-10)
    assert np.linalg.eigvalsh(np.array(found)[:, 1:]).min() > 0


@pytest.mark.parametrize("vague", [1e3, 1e10, 1e50])
def test_a_vague_prior_leaves_the_measurement_its_own_error(vague):
    for after in (
        Normal(0, vague).fuse(Normal(3, 1e-6)),
        Normal(3, 1e-6).fuse(Normal(0, vague)),
        BLOB.affine(vague * np.eye(3)).condition({1: 3}, noise=1e-6).marginal(1),
    ):
        assert (after.mean, after.std) == pytest.approx((3, 1e-6), rel=1e-9, abs=0)


def test_fusing_adds_precisions_and_matches_variables_by_name():
    other = MultivariateNormal([0, 5, 1], [1, 2, 3], ["z", "x", "y"])
    precision = np.linalg.inv(COVARIANCE) + np.diag([1 / 2, 1 / 3, 1])
    pull = np.linalg.solve(COVARIANCE, [1, 2, 3]) + np.array([5 / 2, 1 / 3, 0])
    assert_allclose(BLOB.fuse(other).covariance, np.linalg.inv(precision))
    assert_allclose(BLOB.fuse(other).mean, np.linalg.solve(precision, pull))
    assert_allclose((BLOB - other).mean, [-4, 1, 3])
    assert_allclose((2 * BLOB + other).covariance, 4 * COVARIANCE + np.diag([2, 3, 1]))


def test_distances_axes_and_whitening_follow_from_the_covariance():
    x = BLOB.sample(4, seed=0)
    squared = np.sum((x - x[0]) * np.linalg.solve(COVARIANCE, (x - x[0]).T).T, axis=1)
    assert_allclose(BLOB.mahalanobis(x, x[0]), np.sqrt(squared))
    assert_allclose(np.linalg.norm(BLOB.whiten(x), axis=1), BLOB.mahalanobis(x))
    stds, axes = BLOB.principal_axes()
    assert_allclose(stds**2, np.linalg.eigvalsh(COVARIANCE)[::-1])
    assert_allclose(axes.T * stds**2 @ axes, COVARIANCE)
    assert (Normal(1, 2).whiten(-3), Normal(1, 2).mahalanobis(-3)) == (-2, 2)


@pytest.mark.parametrize(
    "d",
    [BLOB, MultivariateStudentT(3, [0, 0], [1, 4]), Mixture([0.2, 0.8], [BLOB, BLOB * 0.5 + 9])],
)
def test_a_region_holds_its_level(d):
    assert d.region(0.9).contains(d.sample(50_000, seed=0)).mean() == pytest.approx(0.9, abs=0.005)


def test_the_algebra_on_mixtures_of_one_number_matches_quadrature():
    x, other = np.linspace(-30, 30, 6001), Mixture([0.5, 0.5], [Normal(0, 2), Normal(2, 1)])
    for result, density in [
        (HUMPS.fuse(other), HUMPS.pdf(x) * other.pdf(x)),
        (Normal(0, 2).fuse(HUMPS), HUMPS.pdf(x) * stats.norm.pdf(x, 0, 2)),
        (HUMPS.observe(2, [1, 3], 4), HUMPS.pdf(x) * stats.norm.pdf([[1], [3]], 2 * x, 4).prod(0)),
        (HUMPS + other, np.convolve(HUMPS.pdf(x), other.pdf(x), "same")),
        (HUMPS.affine(-2, 1), HUMPS.pdf((1 - x) / 2)),
    ]:
        assert {type(part) for part in result.components} == {Normal}
        assert_allclose(result.pdf(x), density / integrate.trapezoid(density, x), atol=1e-12)
    with pytest.raises(DataError, match="Gamma"):
        HUMPS.fuse(Gamma(2, 1))


def test_the_algebra_on_joint_mixtures_is_exact():
    d, x = Mixture([0.2, 0.8], [BLOB, BLOB * 0.5 + 2]), BLOB.sample(6, seed=0)
    for other in BLOB + 1, d:
        ratios = d.fuse(other).logpdf(x) - d.logpdf(x) - other.logpdf(x)
        assert np.ptp(ratios) < 1e-10
        assert_allclose((other + d).covariance, d.covariance + other.covariance)
    assert_allclose(np.cov(d.whiten(d.sample(50_000, seed=0)).T), np.eye(3), atol=0.04)
