"""Ridge regressions, which trees start from. They are right for any pattern of unknown cells.

All terms are taken as jointly normal. A line reads some of them, fills the unknown ones with their
conditional means, and sums them.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from likely.arrays import Floats, Integers
from likely.checks import are_positions, finite
from likely.kernels.factors import factorise
from likely.kernels.features import sum_terms
from likely.kernels.gaussian_conditionals import gaussian_fill
from likely.kernels.serial import eigen
from likely.registry import saveable
from likely.summaries.scatter import Scatter, scatter_of

_MOST_TERMS, _FORWARD_TERMS = 48, 32
_RIDGES = np.geomspace(1e-8, 100, 31)
_EARLY_STEPS, _EARLY_ROWS, _LATE_STEPS = 5, 1024, 3  # of EM
_SELECTION = 5  # how much a choice among more terms flatters those chosen
_JITTER = 1e-6


@saveable
@dataclass(frozen=True)
class RidgeLine:
    """Some sums of the same terms.

    Attributes:
        terms: the positions of those that it reads, whose `means` and `precision` fill any gaps.
        coefficients: for each sum, an intercept and a slope for each term.
        doubts: the standard error of each sum at the means.
    """

    terms: Integers
    means: Floats
    precision: Floats
    coefficients: Floats
    doubts: Floats

    def checks(self) -> dict[str, bool]:
        width, sums = self.terms.size, self.doubts.size
        return {
            "terms": are_positions(self.terms, 2**31, width) and width <= _MOST_TERMS,
            "means": finite(self.means, width),
            "precision": finite(self.precision, width, width)
            and bool((np.linalg.eigvalsh(self.precision) > 0).all()),
            "coefficients": finite(self.coefficients, sums, width + 1),
            "doubts": finite(self.doubts, sums),
        }

    def completed(self, design: Floats) -> Floats:
        """`design`, which is (terms, rows), filled in place."""
        empty = np.isnan(design).sum(axis=0, dtype=np.uint8)
        if len(rows := np.flatnonzero(empty)):
            rows = rows[empty[rows].argsort(kind="stable")]  # a group takes its emptiest row's time
            cells = design.take(rows, axis=1)
            shares = np.ones((1, len(rows)))
            gaussian_fill(cells.T, shares, self.means[None], self.precision[None], cells.T)
            design[:, rows] = cells
        return design

    def drawn(self, rng: np.random.Generator) -> Self:
        """A line that the rows might as well have given."""
        noise = rng.standard_normal(self.coefficients.shape)
        noise[:, 1:] = noise[:, 1:] @ np.linalg.cholesky(self.precision).T
        noise[:, 0] -= noise[:, 1:] @ self.means
        return replace(self, coefficients=self.coefficients + self.doubts[:, None] * noise)


def summed(design: Floats, coefficients: Floats) -> Floats:
    """(sums, rows), from a design with no gaps."""
    sums = np.empty((len(coefficients), design.shape[1]))
    sum_terms(design, np.ascontiguousarray(coefficients), sums)
    return sums


class Moments(NamedTuple):
    """The terms' sums over the rows that trees are grown on, and over all rows."""

    fitted: Scatter
    whole: Scatter

    @classmethod
    def of(cls, design: Floats, fitted: Floats, held: Floats) -> "Moments":
        """By EM, from (rows, terms) in random order, and the rows' weights in each part."""
        width = design.shape[1]
        if not width:
            nothing = Scatter(1.0, 0, np.zeros(0), np.zeros((0, 0)), {})
            return cls(nothing, nothing)
        sums = Scatter(1.0, 0, np.zeros(width), np.eye(width), {})
        if np.isnan(design.min(initial=0)):
            for count, steps in (_EARLY_ROWS, _EARLY_STEPS), (4 * _EARLY_ROWS, _LATE_STEPS):
                cells, weights = _like_rows_together(design[:count], fitted[:count])
                for _ in range(steps):
                    sums = scatter_of(cells, weights, sums.mean, _precision(sums))
        precision = _precision(sums)
        first, second = (
            scatter_of(*_like_rows_together(design, weights), sums.mean, precision)
            for weights in (fitted, held)
        )
        return cls(first, first.merge(second))


def _like_rows_together(cells: Floats, weights: Floats) -> tuple[Floats, Floats]:
    rows = np.flatnonzero(weights)
    rows = rows[np.isnan(cells).sum(axis=1)[rows].argsort(kind="stable")]
    return cells[rows], weights[rows]


def _precision(sums: Scatter) -> Floats:
    width = len(sums.mean)
    covariance = sums.scatter / sums.weight + _JITTER * np.eye(width)
    whitener, precision = np.empty((2, 1, width, width))
    factorise(covariance.reshape(1, -1), whitener, precision, np.empty(1))
    return precision[0]


def regress(
    moments: Moments, allowed: Integers, targets: Integers, rows: float
) -> tuple[RidgeLine, Floats, Floats]:
    """The line for some terms from the best of those `allowed`, where `rows` rows have the targets.

    It also returns the coefficients that the held-out rows had no part in, and how much of the
    targets' variance each term accounts for.
    """
    fitted, whole = moments
    covariance = fitted.scatter / fitted.weight
    terms = _most_telling(covariance, allowed, targets)
    among, towards = np.ix_(terms, terms), np.ix_(terms, targets)
    rows /= 1 + _SELECTION * np.log(max(len(allowed) / _MOST_TERMS, 1))
    ridge = _best_ridge(covariance[among], covariance[towards], covariance[targets, targets], rows)
    found = []
    for sums in fitted, whole:
        precision = np.linalg.inv(sums.scatter[among] / sums.weight + ridge * np.eye(len(terms)))
        slopes = (precision @ sums.scatter[towards] / sums.weight).T
        found.append(np.c_[sums.mean[targets] - slopes @ sums.mean[terms], slopes])
    precision = np.linalg.inv(
        whole.scatter[among] / whole.weight + max(ridge, _JITTER) * np.eye(len(terms))
    )
    line = RidgeLine(
        terms, whole.mean[terms], (precision + precision.T) / 2, found[1], np.zeros(len(targets))
    )
    return line, found[0], (slopes.T * covariance[towards]).sum(axis=1)


def _most_telling(covariance: Floats, allowed: Integers, targets: Integers) -> Integers:
    """By forward selection, and then those that could stand in for the chosen."""
    if len(allowed) <= _MOST_TERMS:
        return allowed
    towards, left = covariance[np.ix_(allowed, targets)], covariance[allowed, allowed] + 1e-4
    alone, chosen = (towards**2).sum(axis=1), np.zeros(len(allowed), bool)
    factor = np.zeros((_FORWARD_TERMS, len(allowed)))
    for step in range(_FORWARD_TERMS):
        at = np.where(chosen, -1, (towards**2).sum(axis=1) / left).round(12).argmax()
        root, chosen[at] = np.sqrt(left[at]), True
        factor[step] = (covariance[allowed[at], allowed] - factor[:, at] @ factor) / root
        towards = towards - np.outer(factor[step], towards[at] / root)
        left = np.maximum(left - factor[step] ** 2, 1e-4)
    order = np.argsort(-np.where(chosen, np.inf, alone).round(12), kind="stable")
    return np.sort(allowed[order[:_MOST_TERMS]])


def _best_ridge(among: Floats, towards: Floats, variances: Floats, rows: float) -> float:
    """By generalised cross-validation."""
    sizes, axes = eigen(among)
    sizes, pulls = np.maximum(sizes, 0), ((axes.T @ towards) ** 2).sum(axis=1)
    ridged = sizes + _RIDGES[:, None]
    errors = np.maximum(variances.sum() - (pulls * (2 * ridged - sizes) / ridged**2).sum(axis=1), 0)
    spare = np.maximum(1 - 1.5 * (sizes / ridged).sum(axis=1) / rows, 1e-3)
    return float(_RIDGES[((errors + 1e-12) / spare**2).argmin()])
