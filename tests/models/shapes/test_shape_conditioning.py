"""A distribution of shapes against the dense Gaussian that it stands for."""

import pickle

import numpy as np
import pytest
from scipy import linalg, stats

import likely as lk


@pytest.fixture(params=[2, 3])
def prior(request):
    rng, size = np.random.default_rng(1), request.param
    return lk.ShapeDistribution(
        5 * rng.normal(size=(7, size)), rng.normal(size=(3, 7, size)) / 4, 0.02
    )


def dense(own):
    flat = own.root.reshape(len(own.root), -1)
    return flat.T @ flat + linalg.block_diag(*own.residual)


def turn(size):
    return linalg.expm(
        np.triu(np.full((size, size), 2.0), 1) - np.tril(np.full((size, size), 2.0), -1)
    )


def evidence(prior):
    size, shape = prior.mean.shape[1], prior.sample(1, seed=2)[0]
    slanted = 0.01 * np.eye(size) + 0.2
    by_axis = np.arange(size) * 0.3
    noise = {1: 0.1, 4: list(by_axis), 5: lk.MultivariateNormal(np.zeros(size), slanted)}
    errors = [np.zeros((size, size)), 0.01 * np.eye(size), np.diag(by_axis**2), slanted]
    return {at: shape[at] for at in (0, 1, 4, 5)}, noise, linalg.block_diag(*errors)


def test_conditioning_equals_the_dense_formula_together_and_one_at_a_time(prior):
    values, noise, errors = evidence(prior)
    cells, whole = np.arange(prior.mean.size).reshape(7, -1)[list(values)].ravel(), dense(prior)
    gain = whole[:, cells] @ np.linalg.inv(whole[np.ix_(cells, cells)] + errors)
    mean = prior.mean.ravel() + gain @ (np.ravel(list(values.values())) - prior.mean.ravel()[cells])
    stepwise = prior
    for at, point in values.items():
        stepwise = stepwise.condition({at: point}, noise.get(at))
    for after in (prior.condition(values, noise), stepwise, pickle.loads(pickle.dumps(stepwise))):
        assert after.mean.ravel() == pytest.approx(mean, abs=1e-10)
        assert dense(after) == pytest.approx(whole - gain @ whole[cells], abs=1e-10)
        assert after.marginal(2).covariance == pytest.approx(after.point_covariances[2])


def test_two_measurements_of_a_point_equal_one_of_their_mean(prior):
    a, b = prior.mean[3] + 0.2, prior.mean[3] - 0.5
    twice = prior.condition({3: a}, 0.3).condition({3: b}, 0.3)
    once = prior.condition({3: (a + b) / 2}, 0.3 / 2**0.5)
    assert twice.mean == pytest.approx(once.mean)
    assert dense(twice) == pytest.approx(dense(once))


def test_an_exact_point_may_be_repeated_but_not_contradicted(prior):
    after = prior.condition({3: prior.mean[3] + 0.2})
    assert after.condition({3: prior.mean[3] + 0.2}).mean == pytest.approx(after.mean)
    with pytest.raises(lk.DataError, match="impossible"):
        after.condition({3: prior.mean[3]})


def test_density_entropy_and_draws_are_those_of_the_dense_gaussian(prior):
    peer, drawn = (
        stats.multivariate_normal(prior.mean.ravel(), dense(prior)),
        prior.sample(20000, 0),
    )
    assert prior.logpdf(drawn[:3]) == pytest.approx(peer.logpdf(drawn[:3].reshape(3, -1)))
    assert prior.entropy() == pytest.approx(peer.entropy())
    assert np.cov(drawn.reshape(len(drawn), -1).T) == pytest.approx(peer.cov, abs=0.02)
    assert prior.expect(lambda shape: shape) == pytest.approx(prior.mean)
    assert prior.marginal([4, 1]).marginal(1) == prior.marginal(1)


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(("factor", "origin"), [(1e-9, 0), (40, 1e7)])
def test_an_aligned_answer_moves_with_the_callers_frame(prior, noise, factor, origin):
    values, linear = evidence(prior)[0], factor * turn(prior.mean.shape[1])
    here = prior.condition(values, noise, align=True)
    moved = {at: point @ linear + origin for at, point in values.items()}
    there = prior.condition(moved, noise * factor, align=True)
    assert (there.mean - origin) @ np.linalg.inv(linear) == pytest.approx(here.mean, abs=1e-7)
    expected = linear.T @ here.point_covariances @ linear / factor**2
    assert there.point_covariances / factor**2 == pytest.approx(expected, abs=1e-7)


def test_regions_allow_for_an_uncertain_pose(prior):
    size, distances = prior.mean.shape[1], []
    for shape in 3 * prior.sample(200, seed=0) @ turn(size):
        after = prior.condition(dict(enumerate(shape[:5])), align=True)
        distances.append(after.marginal(6).mahalanobis(shape[6]) ** 2)
    assert 0.85 < np.mean(np.array(distances) < stats.chi2(size).ppf(0.9)) < 0.95


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ({0: [1, 2, 3]}, {"align": True}, "too few to fix a pose"),
        ({0: [1, 1, 1], 1: [2, 2, 2], 2: [4, 4, 4]}, {"align": True}, "one line"),
        ({9: [1, 2, 3]}, {}, "no landmark 9"),
        ({0: [1, 2]}, {}, "needs 3 coordinates"),
        ({0: [1, 2, 3]}, {"noise": {1: 0.1}}, "not measured"),
        ({0: [1, 2, 3]}, {"noise": -1}, "noise must be"),
        ({0: [1, 2, 3]}, {"noise": np.eye(3)}, "ambiguous"),
    ],
)
def test_bad_evidence_is_refused(values, options, message):
    own = lk.ShapeDistribution(np.vander(np.arange(4.0), 3), np.ones((1, 4, 3)), 0.1)
    with pytest.raises(lk.DataError, match=message):
        own.condition(values, **options)
