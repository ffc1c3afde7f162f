"""The poses that a few points allow, where those range too widely to be treated as linear.

At any one rotation and size, the shape is Gaussian and the position drops out. Those few numbers
are integrated over by importance sampling, on fixed points. Their prior is the invariant one, under
which regions hold a shape as often as they say, whatever its true pose.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats
from likely.models.shapes.distribution.placing import Placed
from likely.models.shapes.distribution.pose import generators, matching

_LINEAR = 0.05  # the spread of a turn or of a log size, below which first order serves
_MOST_CELLS = 48
_POINTS, _DF = 512, 4
_MOST_ROUNDS = 12
_MOST_GROWTH = 2.5  # in log size. Noise alone can explain the points, if the shape shrinks to 0


class Poses(NamedTuple):
    """Weighted maps to the caller's frame, centred on the seen points, and what each expects.

    Attributes:
        points: the true places of the seen points, in that frame.
    """

    weights: Floats
    linears: Floats
    shifts: Floats
    coefficients: Floats
    points: Floats


def likely_poses(
    mean: Floats, root: Floats, residual: Floats, points: Floats, noise: Floats | None, at: Placed
) -> Poses | None:
    """None if the linear treatment `at` one pose serves, or if they cannot be found."""
    motions, size = at.observation.motions, mean.shape[1]
    if motions is None or mean.size > _MOST_CELLS:
        return None
    spread = at.observation.pose_root[size:] / motions.radius
    if at.settled and np.linalg.norm(spread) < _LINEAR:
        return None
    scale = len(spread) == len(generators(size, True))
    ways, (standard, log_proposed) = generators(size, scale), _fixed_points(len(spread))
    weigh = _Weigher(mean, root, residual, points, noise)
    linear = (at.pose if at.settled else matching(mean, points, scale)).linear
    spread = np.linalg.cholesky(spread @ spread.T).T / np.maximum(np.linalg.norm(spread), 1)
    best, most = None, 0.0
    for _ in range(_MOST_ROUNDS):
        amounts = standard @ spread
        changes, log_prior = _changes(amounts, ways, scale)
        logs, poses = weigh(changes @ linear)
        logs += log_prior - log_proposed
        if (count := _effective(logs)) > most:
            best, most = poses._replace(weights=scipy.special.softmax(logs)), count
        if most > 0.45 * _POINTS:
            break
        while _effective(logs) < 12:  # flatter weights lead the way to a narrow peak
            logs = logs / 2
        weights = scipy.special.softmax(logs)
        centre = weights @ amounts
        gaps = (amounts - centre) * np.sqrt(weights)[:, None]
        spread = np.linalg.cholesky(gaps.T @ gaps).T
        linear = _changes(centre[None], ways, scale)[0][0] @ linear
    return best if most > 20 else None


class _Weigher:
    """The density of the seen points under each linear map, from the differences between them."""

    def __init__(
        self, mean: Floats, root: Floats, residual: Floats, points: Floats, noise: Floats | None
    ) -> None:
        count, size = mean.shape
        self._mean, self._points, self._noise = mean, points - points.mean(axis=0), noise
        self._root = root.reshape(len(root), mean.size)
        self._contrasts = np.kron(scipy.linalg.helmert(count), np.eye(size))
        self._covariance = self._root.T @ self._root + scipy.linalg.block_diag(*residual)
        self._covariance += 1e-12 * np.trace(self._covariance) * np.eye(mean.size)
        self._covariance += 1e-18 * mean.var(axis=0).sum() * np.eye(mean.size)

    def __call__(self, linears: Floats) -> tuple[Floats, Poses]:
        (count, size), contrasts, backs = self._mean.shape, self._contrasts, np.linalg.inv(linears)
        inside = self._points @ backs
        errors = np.zeros((1, count * size, count * size))
        if self._noise is not None:
            blocks = backs.mT[:, None] @ self._noise @ backs[:, None]
            errors = np.einsum("npab,pq->npaqb", blocks, np.eye(count))
            errors = errors.reshape(len(linears), count * size, -1)
        total = contrasts @ (self._covariance + errors) @ contrasts.T
        surprise = (inside - self._mean).reshape(len(linears), -1, 1)
        pull = contrasts.T @ (np.linalg.inv(total) @ (contrasts @ surprise))
        logs = -((surprise * pull).sum(axis=(1, 2)) + np.linalg.slogdet(total)[1]) / 2
        logs += (count - 1) * np.linalg.slogdet(backs)[1]
        true = inside - (errors @ pull).reshape(inside.shape)
        shifts = true - self._mean - (self._covariance @ pull).reshape(inside.shape)
        shifts = (shifts.mean(axis=1, keepdims=True) @ linears)[:, 0]
        return logs, Poses(logs, linears, shifts, pull[..., 0] @ self._root.T, true @ linears)


def _changes(amounts: Floats, ways: Floats, scale: bool) -> tuple[Floats, Floats]:
    """The similarities that are the exponentials of these amounts, and the log prior there."""
    turns = len(ways) - scale
    skew, growth = np.tensordot(amounts[:, :turns], ways[:turns], 1), amounts[:, turns:].sum(axis=1)
    angles = np.linalg.norm(amounts[:, :turns], axis=1)
    half = np.sinc(angles / (2 * np.pi))
    # Rodrigues' formula.
    turned = np.sinc(angles / np.pi)[:, None, None] * skew + half[:, None, None] ** 2 * (
        skew @ skew / 2
    )
    allowed = (angles < np.pi) & (abs(growth) < _MOST_GROWTH)
    log_prior = np.where(allowed, (turns - 1) * np.log(np.where(allowed, half, 1)), -np.inf)
    sizes = np.exp(np.where(allowed, growth, 0))[:, None, None]
    return (np.eye(ways.shape[1]) + turned) * sizes, log_prior


def _effective(logs: Floats) -> float:
    return float(1 / (scipy.special.softmax(logs) ** 2).sum())


@cache
def _fixed_points(size: int) -> tuple[Floats, Floats]:
    """Evenly spread points of independent Student distributions, and their log density."""
    steps = np.sqrt([2, 3, 7])[: size - 1]
    places = np.arange(_POINTS // 2) + 0.5
    levels = np.c_[places / _POINTS, places[:, None] * steps % 1]
    half = scipy.special.stdtrit(_DF, levels)
    points = np.r_[half, -half]
    return points, -(_DF + 1) / 2 * np.log1p(points**2 / _DF).sum(axis=1)
