"""The probability of each class of a column: its labels, or its piles and its body."""

import numpy as np
import scipy

from likely.arrays import Flags, Floats
from likely.kernels.boosting import LOGISTIC, SOFTMAX

_CALIBRATION_ROWS, _NEWTON_STEPS = 4096, 30
_PRIOR, _CLOSE = 0.1, 0.01  # the precision of intercepts and slopes, and a step too small to take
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
    information = counts * (1 - counts / weights.sum())
    start = np.array([prior, np.zeros(len(sums))])
    best, steps, least = start.copy(), np.zeros(start.shape), np.full(len(sums), np.inf)
    going = np.flatnonzero(x.any(axis=1))
    for _ in range(_NEWTON_STEPS):
        if not len(going):
            break
        tried = best[:, going] + steps[:, going]
        loss, step, bend = _newton(tried, start[:, going], x[going], hits[going], shares)
        # A rare class's first steps overshoot far, and are halved until they gain.
        gained = loss < least[going]
        steps[:, going] = np.where(gained, step, steps[:, going] / 2)
        own = going[gained]
        best[:, own], least[own] = tried[:, gained], loss[gained]
        information[own] = bend[gained] * weights.sum() / shares.sum()
        going = going[abs(steps[:, going]).max(axis=0) > _CLOSE]
    return best[0], best[1], information


def _newton(
    point: Floats, start: Floats, x: Floats, hits: Flags, shares: Floats
) -> tuple[Floats, Floats, Floats]:
    """The loss at these intercepts and slopes, the next step, and each intercept's curvature."""
    odds = np.clip(point[0, :, None] + point[1, :, None] * x, -50, 50)
    inverses, pulls = 1 + np.exp(-odds), _PRIOR * (point - start)
    chances = 1 / inverses
    loss = np.einsum("kr,r->k", np.log(inverses) + odds * ~hits, shares)
    residuals, curvatures = shares * (hits - chances), shares * chances * (1 - chances)
    aa, ab = curvatures.sum(axis=1) + _PRIOR, np.einsum("kr,kr->k", curvatures, x)
    bb = np.einsum("kr,kr,kr->k", curvatures, x, x) + _PRIOR
    u, v = residuals.sum(axis=1) - pulls[0], np.einsum("kr,kr->k", residuals, x) - pulls[1]
    steps = np.array([bb * u - ab * v, aa * v - ab * u]) / (aa * bb - ab * ab)
    steps /= np.maximum(abs(steps).max(axis=0) / 2, 1)
    return loss + (pulls * (point - start)).sum(axis=0) / 2, steps, aa
