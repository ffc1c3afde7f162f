"""The probability of each class of a column: its labels, or its piles and its body."""

import numpy as np
import scipy

from likely.arrays import Floats
from likely.kernels.boosting import LOGISTIC, SOFTMAX

_CALIBRATION_ROWS, _NEWTON_STEPS = 4096, 7
_SUREST = 12.0  # the log odds that a line alone may give


def loss_for(classes: int) -> int:
    return LOGISTIC if classes == 2 else SOFTMAX


def outputs_for(classes: int) -> int:
    """How many scores give the probabilities."""
    return classes if classes > 2 else classes - 1


def starting_scores(log_odds: Floats) -> Floats:
    """From each class's log odds against the rest, (outputs, rows)."""
    log_odds = np.clip(log_odds, -_SUREST, _SUREST)
    if len(log_odds) == 1:
        return log_odds
    return (log_odds - np.sqrt(log_odds * log_odds + 2)) / 2  # near the log of a sigmoid


def probabilities_of(scores: Floats) -> Floats:
    """(classes, rows)."""
    if len(scores) == 1:
        return scipy.special.expit(np.r_[-scores, scores])
    odds = np.exp(scores - scores.max(axis=0))
    return odds / odds.sum(axis=0)


def calibrate(sums: Floats, codes: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """A logistic regression of each class, against the rest, on its own row of `sums`.

    It returns the intercepts, the slopes, and the information about each intercept.
    """
    classes = np.arange(len(sums)) + (len(sums) == 1)
    counts = np.bincount(codes.astype(np.intp), weights, classes[-1] + 1)[classes]
    prior = np.log(counts + 0.5) - np.log(weights.sum() - counts + 0.5)
    rows = np.flatnonzero(weights)[:_CALIBRATION_ROWS]
    x, hits, shares = sums[:, rows], codes[rows] == classes[:, None], weights[rows]
    intercepts, slopes, varies = prior.copy(), np.zeros(len(sums)), x.any(axis=1)
    x, hits, a, b = x[varies], hits[varies], intercepts[varies], slopes[varies]
    information = counts * (1 - counts / weights.sum())
    for _ in range(_NEWTON_STEPS):
        chances = 1 / (1 + np.exp(np.clip(-a[:, None] - b[:, None] * x, -50, 50)))
        residuals, curvatures = shares * (hits - chances), shares * chances * (1 - chances)
        aa, ab = curvatures.sum(axis=1) + 0.1, np.einsum("kr,kr->k", curvatures, x)
        bb = np.einsum("kr,kr,kr->k", curvatures, x, x) + 0.1
        u = residuals.sum(axis=1) - 0.1 * (a - prior[varies])
        v = np.einsum("kr,kr->k", residuals, x) - 0.1 * b
        steps = np.array([bb * u - ab * v, aa * v - ab * u]) / (aa * bb - ab * ab)
        a, b = (a, b) + steps / np.maximum(abs(steps).max(axis=0) / 2, 1)
        information[varies] = aa * weights.sum() / shares.sum()
    intercepts[varies], slopes[varies] = a, b
    return intercepts, slopes, information
