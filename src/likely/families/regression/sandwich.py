"""The standard errors of reweighted lines. Each problem has just judged its final point."""

import math

import numpy as np

from likely.arrays import Floats
from likely.families.regression.errors import Errors
from likely.families.regression.held import HeldRows, LineProblem
from likely.families.regression.scales import S_CUTOFF, StudentScale
from likely.inference.losses import FAR, biweight_room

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
    return Errors(np.linalg.inv(factor).T * scale, noise, weight - count)


def mm_errors(problem: LineProblem, start: LineProblem, factor: Floats) -> Errors:
    """The sandwich that allows for the S-scale (Croux, Dhaene and Hoorelbeke)."""
    rows, z = problem.rows, _standardised(problem)
    weight, df = rows.weight, rows.weight - len(rows.columns)
    room = biweight_room(abs(_standardised(start)), S_CUTOFF)
    losses, slope = 1 - room * room * room, rows.total(6 * room * room * (1 - room))
    variation = rows.total((losses - df / weight / 2) ** 2)
    noise = np.array([[math.sqrt(variation * weight / df) / slope]])
    weights = problem.loss.weight(abs(z))
    inverse, terms = _whitened(rows, factor, weights)
    pulls, bends = rows.weighted(z * weights), rows.weighted(problem.loss.bend(abs(z)))
    curvature = _products(terms, bends)
    if np.linalg.eigvalsh(curvature)[0] > 1e-6:
        drift, shared = terms @ (bends * z) / slope, terms @ (pulls * losses)
        meat = _products(terms, pulls * z * weights) - np.outer(drift, shared)
        meat += np.outer(drift, drift * rows.total(losses**2 - 0.25) - shared)
        values, vectors = np.linalg.eigh(meat)
        if values[0] > 1e-6:  # not so where a term rests on one row, whose residual is then 0
            root = np.linalg.solve(curvature, vectors * np.sqrt(values))
            return Errors((inverse @ root).T * problem.scale, noise, df)
    return huber_errors(problem, factor)._replace(noise=noise)


def student_errors(problem: LineProblem, rule: StudentScale, factor: Floats) -> Errors:
    """From the observed information. At the truth, the coefficients share none with the noise."""
    rows, sizes = problem.rows, abs(_standardised(problem))
    inverse, terms = _whitened(rows, factor, problem.loss.weight(sizes))
    curvature = _products(terms, rows.weighted(problem.loss.bend(sizes)))
    moves = _inverse_root(curvature * (1 + 1 / rule.noise.df)) @ inverse.T * problem.scale
    noise = _inverse_root(-rule.summit.slopes.hessian)[:, ::-1]  # df, if it is free, came first
    noise = np.pad(noise, ((0, 0), (0, 2 - len(noise))))
    return Errors(moves, noise, rows.weight - len(terms))


def _standardised(problem: LineProblem) -> Floats:
    return np.clip(problem.residuals / problem.scale, -FAR, FAR)


def _whitened(rows: HeldRows, factor: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The triangle's inverse, and the terms made orthonormal by it, with 0 for rejected rows."""
    inverse = np.linalg.inv(factor)
    terms = inverse.T @ rows.columns
    terms[:, weights == 0] = 0
    return inverse, terms


def _products(terms: Floats, weights: Floats) -> Floats:
    return terms * weights @ terms.T


def _inverse_root(information: Floats) -> Floats:
    values, vectors = np.linalg.eigh(information)
    return (vectors / np.sqrt(np.maximum(abs(values), 1e-12))).T
