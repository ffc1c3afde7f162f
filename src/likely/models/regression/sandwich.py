"""The standard errors of reweighted lines. Each problem has just judged its final point."""

import math

import numpy as np

from likely.arrays import Floats
from likely.inference.optimisation.losses import FAR, biweight_room
from likely.models.regression.errors import Errors
from likely.models.regression.held import HeldRows, LineProblem
from likely.models.regression.scales import S_CUTOFF, StudentScale
from likely.summaries.triangle import inverse_of

_PIECE = 1024  # rows, which are too few to wake the threads of BLAS
_MAD_ERROR = 1.1664  # the relative standard error of the MAD of one normal row


def huber_errors(problem: LineProblem, factor: Floats) -> Errors:
    """Huber's: those of least squares with this triangle, at an adjusted scale."""
    rows, sizes = problem.rows, abs(_standardised(problem))
    weight, count = rows.weight, len(rows.columns)
    pulls, bends = sizes * problem.loss.weight(sizes), problem.loss.bend(sizes)
    bend = max(rows.total(bends) / weight, 1 / weight)
    correction = 1 + count * rows.total((bends - bend) ** 2) / (weight - 1) / (weight * bend**2)
    scale = problem.scale * math.sqrt(rows.total(pulls**2) / (weight - count)) * correction / bend
    noise = np.array([[_MAD_ERROR / math.sqrt(weight - count)]])
    return Errors(inverse_of(factor).T * scale, noise, weight - count)


def mm_errors(problem: LineProblem, start: LineProblem, factor: Floats) -> Errors:
    """The sandwich that allows for the S-scale (Croux, Dhaene and Hoorelbeke)."""
    rows, z = problem.rows, _standardised(problem)
    weight, df = rows.weight, rows.weight - len(rows.columns)
    room = biweight_room(abs(_standardised(start)), S_CUTOFF)
    losses, slope = 1 - room * room * room, rows.total(6 * room * room * (1 - room))
    slope = max(slope, 1e-3)  # it is 0 where a few rows are each exact or rejected
    variation = rows.total((losses - df / weight / 2) ** 2)
    noise = np.array([[math.sqrt(variation * weight / df) / slope]])
    weights = problem.loss.weight(abs(z))
    pulls, bends = rows.weighted(z * weights), rows.weighted(problem.loss.bend(abs(z)))
    inverse = inverse_of(factor)
    curvature, meat = _products(rows, inverse, bends, pulls * z * weights)
    if np.linalg.eigvalsh(curvature)[0] > 1e-6:
        drift = rows.projected(bends * z / slope) @ inverse
        shared = rows.projected(pulls * losses) @ inverse
        meat -= np.outer(shared, drift)
        meat += np.outer(drift, drift * rows.total(losses**2 - 0.25) - shared)
        values, vectors = np.linalg.eigh(meat)
        if values[0] > 1e-6:  # not so where a term rests on one row, whose residual is then 0
            root = np.linalg.solve(curvature, vectors * np.sqrt(values))
            return Errors((inverse @ root).T * problem.scale, noise, df)
    return huber_errors(problem, factor)._replace(noise=noise)


def student_errors(problem: LineProblem, rule: StudentScale, factor: Floats) -> Errors:
    """From the observed information. At the truth, the coefficients share none with the noise."""
    rows, sizes = problem.rows, abs(_standardised(problem))
    inverse = inverse_of(factor)
    (curvature,) = _products(rows, inverse, rows.weighted(problem.loss.bend(sizes)))
    moves = _inverse_root(curvature * (1 + 1 / rule.noise.df)) @ inverse.T * problem.scale
    # df, if it is free, came first.
    noise = _inverse_root(-rule.optimum.derivatives.hessian)[:, ::-1]
    noise = np.pad(noise, ((0, 0), (0, 2 - len(noise))))
    return Errors(moves, noise, rows.weight - len(factor))


def _standardised(problem: LineProblem) -> Floats:
    return np.clip(problem.residuals / problem.scale, -FAR, FAR)


def _products(rows: HeldRows, inverse: Floats, *weights: Floats) -> Floats:
    """For each of `weights`, the sums of products of the terms, made orthonormal by `inverse`."""
    sums = np.zeros((len(weights), *inverse.shape))
    for first in range(0, len(rows.target), _PIECE):
        terms = inverse.T @ rows.columns[:, first : first + _PIECE]
        for total, own in zip(sums, weights, strict=True):
            total += terms * own[first : first + _PIECE] @ terms.T
    return sums


def _inverse_root(information: Floats) -> Floats:
    values, vectors = np.linalg.eigh(information)
    return (vectors / np.sqrt(np.maximum(abs(values), 1e-12))).T
