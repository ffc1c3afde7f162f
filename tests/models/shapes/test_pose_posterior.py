"""Completing a shape from so few points that its pose is barely known."""

import numpy as np
import pytest
from scipy import special, stats

import likely as lk
from likely.models.shapes.distribution.attributes import ShapeAttribute


def supple(size, scale):
    rng = np.random.default_rng(1)
    mean, root = 2 * rng.normal(size=(12, size)), rng.normal(size=(3, 12, size)) / 3
    age = ShapeAttribute(np.array([40.0]), np.array([[5.0], [0], [2]]))
    return lk.ShapeDistribution(mean, root, 0.05, scale=scale, attributes={"age": age})


@pytest.mark.parametrize("noise", [0, 0.3])
def test_three_points_give_the_moments_of_a_grid_over_rotation_and_size(noise):
    own = supple(2, True)
    seen = 3 * own.sample(1, seed=4)[0, :3] @ [[0, 1], [-1, 0]] + 50
    after = own.condition(dict(enumerate(seen)), noise, align=True)
    # The last variable is the age. A very broad shift stands for an unknown position.
    root = np.c_[own.root.reshape(3, -1), [5, 0, 2]]
    root = np.r_[root, 1e3 * np.c_[np.tile(np.eye(2), 12), [0, 0]]]
    prior, logs, means, squares = root.T @ root + np.diag([0.05] * 24 + [0]), [], [], []
    for angle in np.linspace(-np.pi, np.pi, 90, endpoint=False):
        for size in 3 * np.exp(np.linspace(-1.5, 1.5, 40)):
            turn = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
            linear = np.eye(25)
            linear[:24, :24] = size * np.kron(np.eye(12), turn)
            mean, spread = np.r_[own.mean.ravel(), 40] @ linear, linear.T @ prior @ linear
            total, gap = spread[:6, :6] + noise**2 * np.eye(6), (seen - 50).ravel() - mean[:6]
            pull = np.linalg.solve(total, np.c_[gap, spread[:6]])
            logs.append(2 * np.log(size) - (gap @ pull[:, 0] + np.linalg.slogdet(total)[1]) / 2)
            means.append(mean + pull[:, 0] @ spread[:6])
            squares.append(means[-1] ** 2 + (spread - spread[:, :6] @ pull[:, 1:]).diagonal())
    weights = special.softmax(logs)
    mean = weights @ means
    std = np.sqrt(abs(weights @ squares - mean**2))
    age, stds = after.marginal("age"), np.sqrt(after.point_covariances.diagonal(0, 1, 2))
    assert (abs(np.r_[after.mean.ravel() - 50, age.mean] - mean) < 0.03 * std + 1e-4).all()
    assert np.r_[stds.ravel(), age.std] == pytest.approx(std, rel=0.05, abs=1e-3)


@pytest.mark.parametrize(("size", "scale"), [(2, False), (3, True)])
def test_regions_from_three_points_hold_the_rest_as_often_as_they_say(size, scale):
    own, rng, distances = supple(size, scale), np.random.default_rng(0), []
    for shape in own.sample(100, seed=0):
        seen, hidden = np.split(rng.permutation(12), [3])
        after = own.condition({at: shape[at] for at in seen}, align=True)
        misses, spreads = (after.mean - shape)[hidden], after.point_covariances[hidden]
        distances += list(np.einsum("pa,pab,pb->p", misses, np.linalg.inv(spreads), misses))
    assert 0.85 < np.mean(np.array(distances) < stats.chi2(size).ppf(0.9)) < 0.95
